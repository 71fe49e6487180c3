"""Reads JSON, Python and Gemma literals. It forgives syntax, but never guesses at a value or supplies an ending."""

import re
from collections.abc import Iterator

from omni.calls.attempt import MAX_DEPTH, Fault, Number
from omni.core.messages import Json

_ENVELOPE_DEPTH = 4  # what a call's own wrapping may add to the depth of its arguments
_SPACE = re.compile(r"\s*+")
_SPACE_AND_COMMENTS = re.compile(r"(?:\s++|#[^\n]*+)*+")
_KEY = re.compile(r"[\w$.-]++")
_WORD = re.compile(r"[\w.+-]++")
_NUMBER = re.compile(r"-?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_QUOTE = re.compile(r"""(?P<verbatim><\|"\|>|<escape>)|(?P<raw>[rR])?(?P<quote>"{3}|'{3}|"|')""")
_STRING_BODIES = {
    quote: re.compile(rf"(?:[^\\{quote[0]}]++|\\.|(?!{quote}){quote[0]})*+", re.DOTALL)
    for quote in ('"', "'", '"""', "'''")
}
_UNICODE_ESCAPE = r"u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}"
_JSON_ESCAPE = re.compile(rf"""\\({_UNICODE_ESCAPE}|["\\/bfnrt])""")
_PYTHON_ESCAPE = re.compile(
    rf"""\\({_UNICODE_ESCAPE}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{{4}}|x[0-9a-fA-F]{{2}}|[0-3][0-7]{{2}}|["'\\\nabfnrtv])"""
)
_ESCAPED = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\n": ""}


class Unreadable(ValueError):
    def __init__(self, fault: Fault) -> None:
        self.fault: Fault = fault


class Reader:
    """A cursor that only moves forward. After `Unreadable`, `at` is where reading stopped."""

    def __init__(self, text: str, at: int = 0, *, python: bool = False) -> None:
        self.text = text
        self.at = at
        self._python = python

    def peek(self) -> str:
        """Skips white space and returns the next character, or "" at the end."""
        if space := (_SPACE_AND_COMMENTS if self._python else _SPACE).match(self.text, self.at):
            self.at = space.end()
        return self.text[self.at : self.at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self.at += found
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self.peek()
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def failure(self) -> Unreadable:
        return Unreadable("unreadable" if self.peek() else "cut-off")

    def items(self, closer: str) -> Iterator[None]:
        """Yields once for each item up to `closer`; the caller reads the item."""
        while not self.take(closer):
            yield
            if not self.take(",") and self.peek() != closer:
                raise self.failure()

    def value(self, depth: int = 0) -> object:
        if depth > MAX_DEPTH + _ENVELOPE_DEPTH:
            raise Unreadable("unreadable")
        if self.take("{"):
            return self._object(depth)
        for opener, closer in ("[]", "()"):
            if self.take(opener):
                return [self.value(depth + 1) for _ in self.items(closer)]
        if quote := self.match(_QUOTE):
            parts = [self._string(quote)]
            while self._python and (quote := self.match(_QUOTE)):
                parts.append(self._string(quote))
            return "".join(parts)
        return self._word()

    def _object(self, depth: int) -> Json:
        members = {}
        for _ in self.items("}"):
            if quote := self.match(_QUOTE):
                key = self._string(quote)
            elif bare := self.match(_KEY):
                key = bare[0]
            else:
                raise self.failure()
            if not self.take(":"):
                raise self.failure()
            members[key] = self.value(depth + 1)
        return members

    def _word(self) -> object:
        found = self.match(_WORD)
        word = found[0] if found else ""
        if word.lower() in _WORDS:
            return _WORDS[word.lower()]
        if _NUMBER.fullmatch(word):
            return int(word) if _INTEGER.fullmatch(word) else Number(word)
        raise self.failure()

    def _string(self, opening: re.Match[str]) -> str:
        start, quote = self.at, opening["verbatim"] or opening["quote"]
        if opening["verbatim"]:
            end = self.text.find(quote, start)
        else:
            body = _STRING_BODIES[quote].match(self.text, start)
            end = body.end() if body and self.text.startswith(quote, body.end()) else -1
        if end < 0:
            self.at = len(self.text)
            raise Unreadable("cut-off")
        self.at = end + len(quote)
        if opening["verbatim"] or opening["raw"]:
            return self.text[start:end]
        escapes = _JSON_ESCAPE if quote == '"' and not self._python else _PYTHON_ESCAPE
        return escapes.sub(_unescaped, self.text[start:end])


def read_whole(text: str) -> object:
    reader = Reader(text)
    value = reader.value()
    if reader.peek():
        raise Unreadable("unreadable")
    return value


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    if "\\" in code:
        return bytes.fromhex(code[1:5] + code[7:]).decode("utf-16-be")
    return chr(int(code, 8) if code.isdigit() else int(code[1:], 16))
