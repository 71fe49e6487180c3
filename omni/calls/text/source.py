"""What every parser is given, and what it returns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from omni.calls.attempt import Attempt
from omni.calls.names import tool_name
from omni.core.messages import Json
from omni.core.tool import ToolSpec

NAME = r"[A-Za-z_][\w.:-]{0,127}+"
_WRAPPER = r"(?:\w{1,20}:|[｜|]DSML[｜|])?(?i:tool_?calls?|function_?calls?|tool_use|tool_code|calls)"
OPENING_TAG = (
    rf"<{_WRAPPER}>|\[TOOL_(?:CALLS?|REQUEST)\]|<start_function_call>|<\|tool_calls?\|?>|<\|python_(?:tag|start)\|>"
    r"|<[｜|]tool[▁_ ]calls?[▁_ ](?:section_)?(?:begin|start)[｜|]>"
)
CLOSING_TAG = (
    rf"</{_WRAPPER}>|</function>|\[(?:/TOOL_CALLS?|END_TOOL_REQUEST)\]|<end_function_call>|<tool_call\|>"
    r"|<[｜|]tool[▁_ ]calls?[▁_ ](?:section_)?end[｜|]>|<\|(?:python_end|eom_id|call|/tool_calls?)\|>"
)
END_TOKEN = r"<\|(?:eot_id|eot|eom|im_end|end|return|end_?of_?text)\|>|<｜end▁of▁sentence｜>|<end_of_turn>"
THINK_END = r"</(?:\w{1,20}:)?think(?:ing)?>|\[/THINK\]|◁/think▷"

_LEAD_LENGTH = 500
_RESUME = re.compile(rf"{CLOSING_TAG}|(?=\[TOOL_CALLS\]|^<tool_call>|^Observation|{THINK_END})", re.MULTILINE)
_THINK_END_LINE = re.compile(rf"^(?:{THINK_END})", re.MULTILINE)


@dataclass(frozen=True)
class Piece:
    """What a parser found between its opener and `end`. Only prose stays in the answer."""

    kind: Literal["prose", "markup", "reasoning", "reasoning-end", "calls"]
    end: int
    attempts: Sequence[Attempt] = ()
    reasoning: str = ""
    only_if_last: bool = False  # these calls are an example if an explanation follows them


@dataclass
class Source:
    text: str
    tools: Mapping[str, ToolSpec]
    cut_off: bool
    prose_start: int = 0
    has_calls: bool = False
    _searches: dict[re.Pattern[str], tuple[int, re.Match[str] | None]] = field(default_factory=dict)
    _hinted: dict[tuple[str, ...], bool] = field(default_factory=dict)

    def has_any(self, hints: tuple[str, ...]) -> bool:
        if hints not in self._hinted:
            self._hinted[hints] = any(hint in self.text for hint in hints)
        return self._hinted[hints]

    def search(self, pattern: re.Pattern[str], start: int) -> re.Match[str] | None:
        """Remembers its last answer, so that many openers with no closer cost one pass and not one each."""
        searched_from, found = self._searches.get(pattern, (len(self.text) + 1, None))
        if start < searched_from or (found and found.start() < start):
            found = pattern.search(self.text, start)
            self._searches[pattern] = start, found
        return found

    def lead(self, position: int) -> str:
        """The prose that comes just before `position`."""
        return self.text[max(self.prose_start, position - _LEAD_LENGTH) : position].strip()

    def schema(self, written: str) -> Json:
        name = tool_name(written, self.tools)
        return self.tools[name].parameters if name else {}

    def names_a_tool(self, attempts: Sequence[Attempt]) -> bool:
        return any(tool_name(attempt.name, self.tools) for attempt in attempts)

    def calls(self, attempts: Sequence[Attempt], end: int) -> Piece:
        """A broken call reaches to its closing tag, so that nothing in its arguments is taken for a call."""
        if attempts and attempts[-1].fault:
            resume = self.search(_RESUME, end)
            end = resume.end() if resume else len(self.text)
        return Piece("calls", end, attempts)

    def unclosed(self, start: int, end: int) -> Piece:
        """Prose that opens something and never closes it, which must not hide the end of the reasoning."""
        found = self.search(_THINK_END_LINE, start)
        return Piece("prose", min(end, found.start()) if found else end)
