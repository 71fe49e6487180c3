"""Formats that put each argument between tags: Qwen, `<invoke>`, DeepSeek's DSML and GLM.

Values are not escaped, so a tag inside one is told from a tag that ends it by what surrounds it.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from omni.calls.attempt import Attempt
from omni.calls.json_calls import read_arguments
from omni.calls.literals import Reader, Unreadable, read_whole
from omni.calls.names import argument_name
from omni.calls.schema import properties
from omni.calls.text.source import CLOSING_TAG, END_TOKEN, NAME, OPENING_TAG, THINK_END, Piece, Source
from omni.core.messages import Json

_LABEL = r"""(?:=|\s{1,9}name\s?=\s?)["']?(?P<label>[^<>"'\n]{1,128}+)["']?(?P<attributes>[^<>\n]{0,80}+)>"""
_DSML = r"[｜|]DSML[｜|] ?"
_NAMESPACE = r"(?:\w{1,20}:)?"
# These two share the tag for arguments, so either may be quoted in a value of the other.
_ANY_CALL = r"<(?:function|invoke)[= ][^<>\n]{1,200}+>(?=\s*+<parameter)"
_ANY_CALL_END = r"</(?:function|invoke)>"


def _without_groups(pattern: str) -> str:
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)


@dataclass(frozen=True)
class Grammar:
    """Patterns for the four tags of a format. Those that open give the name as the group `label`."""

    call: str
    call_end: str
    argument: str
    argument_end: str
    pads_values: bool = False

    @cached_property
    def _next(self) -> re.Pattern[str]:
        return re.compile(rf"\s*+(?:{self.argument}|(?P<end>{self.call_end}|(?={CLOSING_TAG}|{OPENING_TAG})))")

    @cached_property
    def _landmarks(self) -> re.Pattern[str]:
        call, argument = _without_groups(self.call), _without_groups(self.argument)
        outside = rf"{CLOSING_TAG}|{OPENING_TAG}|{END_TOKEN}|{THINK_END}|\Z"
        return re.compile(
            rf"(?P<closed>(?:{self.argument_end})(?=\s*+(?:{argument}|{self.call_end}|{outside})))"
            rf"|(?P<call>{call}(?=\s*+{argument})|{_ANY_CALL})"
            rf"|(?P<argument>{self.argument})|(?P<wrapper><tool_call>)|(?P<other_end>(?!{self.call_end}){_ANY_CALL_END})"
            rf"|(?P<end>(?:{self.call_end}|</tool_call>)(?P<final>(?=\s*+(?:{outside}|{call})))?)"
        )

    def parse(self, source: Source, opener: re.Match[str]) -> Piece | None:
        text, at, name = source.text, opener.end(), opener["label"].strip()
        reader = Reader(text, at)
        if reader.peek() == "{":
            attempts = read_arguments(name, reader)
            closer = self._next.match(text, reader.at)
            return source.calls(attempts, closer.end() if closer and closer["end"] else reader.at)
        unseen = set(properties(source.schema(name)))
        arguments: Json = {}
        while (tag := self._next.match(text, at)) and tag["end"] is None:
            key = tag["label"].strip()
            unseen.discard(argument_name(key, unseen) or "")
            bounds = self._value_end(text, tag.end(), unseen)
            if bounds is None:
                return Piece("calls", len(text), [Attempt(name, fault="cut-off")])
            arguments[key] = self._value(text[tag.end() : bounds[0]], tag)
            at = bounds[1]
        if tag:
            return Piece("calls", tag.end(), [Attempt(name, arguments)])
        following = Reader(text, at).peek()
        if not arguments and following not in ("", "<"):
            return None  # prose that mentions the tag
        if source.cut_off or not arguments:
            return source.calls([Attempt(name, fault="cut-off" if source.cut_off else "unreadable")], at)
        return Piece("calls", at, [Attempt(name, arguments)])

    def _value_end(self, text: str, start: int, unseen: Collection[str]) -> tuple[int, int] | None:
        """Where a value ends and where the next tag starts; `None` if the reply ends first."""
        quoted_calls = quoted_wrappers = 0
        unclosed: tuple[int, int] | None = None  # the answer if the value's own closing tag never comes
        for mark in self._landmarks.finditer(text, start):
            here = mark.start()
            if unclosed and (mark["call"] or mark["argument"]):
                break  # the next call has begun
            if mark["call"]:
                quoted_calls += 1
            elif quoted_calls:
                quoted_calls -= bool(mark["end"] or mark["other_end"])
            elif mark["wrapper"]:
                quoted_wrappers += 1
            elif quoted_wrappers and mark["end"] == "</tool_call>":
                quoted_wrappers -= 1
            elif mark["closed"]:
                return here, mark.end()
            elif mark["argument"] and argument_name(mark["label"], unseen):
                if self._comes_unclosed(text, mark):
                    return here, here
            elif mark["final"] is not None and not unclosed:
                unclosed = here, here
        return unclosed

    def _comes_unclosed(self, text: str, argument: re.Match[str]) -> bool:
        """Where tags stand on their own lines, one in the middle of a line belongs to the value."""
        return not self.pads_values or text[argument.start() - 1] == "\n" or text.startswith("\n", argument.end())

    def _value(self, value: str, tag: re.Match[str]) -> object:
        if self.pads_values and "name" not in tag[0].partition("=")[0]:
            newline = "\r\n" if value.startswith("\r\n") else "\n"
            return value.removeprefix(newline).removesuffix(newline)
        if 'string="false"' in tag[0] and value.strip().startswith(('"', "null", "[", "{")):
            with suppress(Unreadable):
                return read_whole(value)
        return value


QWEN = Grammar(rf"<function{_LABEL}", "</function>", rf"<param(?:eter)?{_LABEL}", "</param(?:eter)?>", pads_values=True)
INVOKE = Grammar(
    rf"<{_NAMESPACE}invoke{_LABEL}",
    rf"</{_NAMESPACE}invoke>",
    rf"<{_NAMESPACE}parameter{_LABEL}",
    rf"</{_NAMESPACE}parameter>",
)
DSML = Grammar(rf"<{_DSML}invoke{_LABEL}", rf"</{_DSML}invoke>", rf"<{_DSML}parameter{_LABEL}", rf"</{_DSML}parameter>")
GLM = Grammar(
    rf"(?:<tool_call>\s{{0,9}}|(?<![^\n]))(?P<label>{NAME})(?=\s{{0,9}}<arg_key>)",
    "</tool_call>",
    r"<arg_key>(?P<label>[^<>]{1,128}+)</arg_key>\s{0,9}<arg_value>",
    "</arg_value>",
)
