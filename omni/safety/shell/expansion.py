"""What words come to once braces, `~` and the variables that the line itself reveals are expanded."""

import posixpath
import re
from collections.abc import Iterable
from itertools import islice, product

from omni.safety.shell.syntax import Command, Piece, Word
from omni.safety.shell.words import decode_escapes

# Lone surrogates never occur in a scanned line, so they can stand for quoted characters and for gaps.
_SPECIAL = "*?[]{},~ \t\n"
_MASKS = "".join(chr(0xD800 + index) for index in range(len(_SPECIAL)))
_MASK, _UNMASK = str.maketrans(_SPECIAL, _MASKS), str.maketrans(_MASKS, _SPECIAL)
UNKNOWN = "\ud8ff"
_MAX_ALTERNATIVES = 64
_MAX_VALUE = 4096
_SPARE_CHARACTERS = 200_000  # how much expansion may add to one line
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}|\{(-?\d{1,9}|[A-Za-z])\.\.(-?\d{1,9}|[A-Za-z])(?:\.\.-?\d+)?\}")
_WILDCARD = re.compile(r"[*?]|\[[^\[]*\]")
_FIELD = re.compile(r"[^ \t\n]+")


class Argument(str):
    """An expanded word. `is_glob` is true if it holds a wildcard that was not quoted."""

    is_glob = False


def as_argument(masked: str) -> Argument:
    """Text that no shell has scanned counts as unquoted."""
    argument = Argument(masked.translate(_UNMASK))
    argument.is_glob = bool(_WILDCARD.search(masked))
    return argument


def is_literal(word: Word) -> bool:
    if any(piece.kind != "text" for piece in word):
        return False
    masked = "".join(piece.text.translate(_MASK) if piece.is_quoted else piece.text for piece in word)
    return not (masked.startswith("~") or _WILDCARD.search(masked) or _BRACES.search(masked))


def printed_by(program: str, arguments: list[Argument]) -> str:
    """Roughly what echo or printf writes."""
    words = [word for word in arguments if word not in ("-e", "-n", "-E", "-ne", "-en", "--")]
    if program == "printf" and words and "%" in words[0]:
        values = iter(words[1:])
        return decode_escapes("\n".join([re.sub("%[sb]", lambda _: next(values, ""), words[0]), *values]))
    return decode_escapes(" ".join(words))


class Expander:
    def __init__(self, home: str, project: str) -> None:
        self._home, self._spare = home, _SPARE_CHARACTERS
        self.variables = {"HOME": [home], "PWD": [project], "IFS": [" "], "USER": [posixpath.basename(home)]}
        self.has_overflowed = False  # some word had more alternatives than were listed

    def arguments(self, words: Iterable[Word]) -> list[Argument]:
        return [
            as_argument(self._with_home(field))
            for word in words
            for masked in self._alternatives(word)
            for unbraced in self._without_braces(masked)
            for field in _FIELD.findall(unbraced) or [""]
        ]

    def texts(self, word: Word) -> list[str]:
        """For a word that is not split, such as a here-document."""
        return [self._with_home(masked).translate(_UNMASK) for masked in self._alternatives(word)]

    def assign(self, assignment: str) -> None:
        name, _, value = assignment.partition("=")
        self.remember(name, [self._with_home(value)])

    def remember(self, name: str, values: Iterable[str]) -> None:
        """The assignment may be in a branch that is skipped, so the first value and the latest few all count."""
        known = self.variables.get(name, [])
        kept = [*known[:1], *known[1:][-3:], *(value for value in values if len(value) <= _MAX_VALUE)]
        self.variables[name] = list(dict.fromkeys(kept))[:_MAX_ALTERNATIVES]

    def _afford(self, characters: int) -> bool:
        self._spare -= characters
        self.has_overflowed |= self._spare < 0
        return self._spare >= 0

    def _alternatives(self, word: Word) -> list[str]:
        choices = [
            [value.translate(_MASK) if piece.is_quoted else value for value in self._values(piece)] for piece in word
        ]
        found: list[str] = []
        for choice in islice(product(*choices), _MAX_ALTERNATIVES):
            if found and not self._afford(len(found[-1]) + len(word)):
                break
            found.append("".join(choice))
        return found

    def _values(self, piece: Piece) -> list[str]:
        if piece.kind == "text":
            return [piece.text]
        values = self._output(piece.commands or []) if piece.kind == "substitution" else self._parameter(piece)
        if piece.text == "HOME" and self._spare < 0:
            return [self._home]
        return values if values and self._afford(sum(map(len, values))) else [UNKNOWN]

    def _parameter(self, piece: Piece) -> list[str]:
        values = self.variables.get(piece.text, [])
        operands = self.texts(piece.operand) if piece.operand else []
        if piece.operator.endswith(("-", "=", "+")):
            return operands if piece.operator.endswith("+") else values or operands
        if piece.operator == "%" and operands == ["/*"]:
            return [posixpath.dirname(value) for value in values]
        return values if piece.operator.endswith("?") or operands in ([], ["/"]) else []

    def _output(self, commands: list[Command]) -> list[str]:
        program, *rest = (self.arguments(commands[0].words) if len(commands) == 1 else []) or [Argument()]
        if program == "pwd":
            return self.variables["PWD"]
        if program in ("echo", "printf"):
            return [printed_by(program, rest)]
        if program == "dirname" and rest:
            return [posixpath.dirname(rest[-1]) or "."] * (UNKNOWN not in rest[-1])
        if program in ("which", "realpath", "readlink", "command") and rest:
            return [rest[-1]]
        return []

    def _with_home(self, masked: str) -> str:
        if not masked.startswith("~"):
            return masked
        user, slash, rest = masked[1:].partition("/")
        if user and not re.fullmatch(r"[\w.+-]+", user):
            return masked
        known = {"": self._home, "+": self.variables["PWD"][-1], "root": "/root"}
        return known.get(user, posixpath.join(posixpath.dirname(self._home), user)) + slash + rest

    def _without_braces(self, masked: str) -> list[str]:
        done: list[str] = []
        pending = [masked]
        while pending:
            text = pending.pop()
            match = _BRACES.search(text) if "{" in text else None
            items = _brace_items(match) if match else []
            if match and self._afford(len(text) * len(items)):
                pending += [text[: match.start()] + item + text[match.end() :] for item in reversed(items)]
            else:
                done.append(text)
        return done


def _brace_items(match: re.Match[str]) -> list[str]:
    if match[1]:
        return match[1].split(",")
    if match[2].isalpha() and match[3].isalpha():
        low, high = sorted((ord(match[2]), ord(match[3])))
        return [chr(code) for code in range(low, high + 1)]
    return [match[2], match[3]]  # the numbers in between are paths of the same kind
