"""The table of text formats. To add one, write its parser and give it a row.

A parser returns `None` only if it has read no more than a few characters past its opener. Otherwise it returns a
piece that covers what it read, which keeps a scan linear.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from omni.calls.attempt import Attempt
from omni.calls.text import markdown, react, reasoning, tagged, untagged
from omni.calls.text.python_calls import CALL
from omni.calls.text.source import CLOSING_TAG, END_TOKEN, NAME, OPENING_TAG, THINK_END, Piece, Source
from omni.calls.text.xml_calls import DSML, GLM, INVOKE, QWEN

_TRAILER = re.compile(rf"(?:\s*+(?:{CLOSING_TAG}|{END_TOKEN}|</s>))*+")


@dataclass(frozen=True)
class Format:
    """`hints` are cheap to look for, and a reply with none of them is spared compiling `opener`."""

    hints: tuple[str, ...]
    opener: str
    parse: Callable[[Source, re.Match[str]], Piece | None]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.opener, re.MULTILINE)


def after_closing_tags(text: str, position: int) -> int:
    trailer = _TRAILER.match(text, position)
    return trailer.end() if trailer else position


def _wrapped(source: Source, opener: re.Match[str]) -> Piece | None:
    """Models mix one family's wrapper with another's body, so any body may follow any opening tags."""
    for body in _BODIES:
        found = body.pattern.match(source.text, opener.end()) if source.has_any(body.hints) else None
        if found and (piece := body.parse(source, found)):
            return piece
    return Piece("prose", opener.start() + len(opener[0].rstrip()))


def _only_tagged_calls(body: Source) -> Sequence[Attempt]:
    """The calls in a fence that holds tagged calls and nothing else."""
    attempts: list[Attempt] = []
    rest = 0
    while rest < len(body.text):
        openers = ((row, row.pattern.match(body.text, rest)) for row in _TAGGED if body.has_any(row.hints))
        piece = next((row.parse(body, found) for row, found in openers if found), None)
        if piece is None or piece.kind != "calls":
            return ()
        attempts += piece.attempts
        rest = after_closing_tags(body.text, piece.end)
        while body.text[rest : rest + 1].isspace():
            rest += 1
    return attempts


_XML = (
    Format(("<function",), QWEN.call, QWEN.parse),
    Format(("DSML",), DSML.call, DSML.parse),
    Format(("invoke",), INVOKE.call, INVOKE.parse),
)
_BODIES = (
    Format(("{",), tagged.JSON_BODY, tagged.json_body),
    *_XML,
    Format(("<arg_key>",), rf"(?P<label>{NAME})(?=\s*+<arg_key>)", GLM.parse),
    Format(("(",), tagged.PYTHON_BODY, tagged.python_body),
    Format(("",), tagged.NAMED_BODY, tagged.named_body),
)
_TAGGED = (
    Format(("<", "[TOOL_"), rf"(?:(?:{OPENING_TAG})\s*+)++", _wrapped),
    *_XML,
    Format(("<arg_key>",), GLM.call, GLM.parse),
    # Mistral's, Kimi's and Gemma's calls when the server has swallowed the opening token.
    Format(
        ("[ARGS]", "call:", "argument_begin"),
        rf"^(?=call:[\w.-]{{1,128}}+\{{|{NAME}(?:{tagged.SEPARATOR})){tagged.NAMED_BODY}",
        tagged.named_body,
    ),
)

# The opener that comes first in the text wins, and then the row that comes first here.
FORMATS = (
    Format(("```", "~~~"), markdown.FENCE, partial(markdown.fence, read_tagged=_only_tagged_calls)),
    Format(("`",), r"(?<!`)`{1,4}(?!`)", markdown.inline_code),
    Format((">",), r"^[ \t]{0,8}(?:[-*] )?>", markdown.quoted),
    Format(("\n\n    ", "\n\n\t"), r"(?<=\n\n)(?: {4}|\t)", markdown.quoted),
    Format(("think", "THINK", "thought"), reasoning.THINK_START, reasoning.think),
    Format(("think", "THINK"), THINK_END, reasoning.lone_think_end),
    Format(("<|message|>",), reasoning.HARMONY_HEADER, reasoning.harmony),
    Format(("<|message|>",), reasoning.HARMONY_END, reasoning.harmony_end),
    *_TAGGED,
    Format(("Action",), react.ACTION, react.action),
    Format(("Action",), react.ACTION_IN_ONE, react.action_in_one),
    Format(("Thought", "Final "), react.LABEL, react.label),
    Format(("Observation",), react.OBSERVATION, react.observation),
    Format(
        ("<|", "<｜", "functools"),
        r"(?:<[｜|][^<>\s]{1,40}[｜|]>\s*+|\bfunctools)(?=\{|\[\s*+\{)",
        untagged.json_behind_token,
    ),
    Format(("{",), r"""(?:\[\s*+)?\{(?=\s*+(?:\}|["'][^"'\n]{1,128}+["']\s*+:))""", untagged.bare_json),
    Format(("(",), rf"(?<![\w\])])\[\s*+{CALL}|^{CALL}(?=\s*+\w++\s*+=)", untagged.bare_python),
)
