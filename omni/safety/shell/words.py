"""Reading one word: its quotes, escapes, variables and substitutions."""

import re
from abc import ABC, abstractmethod

from omni.safety.shell.syntax import MAX_DEPTH, Command, Piece, TooDeepError, Word

_BARE = re.compile(r"""[^ \t\n;&|()<>\\'"$`]+""")
_IN_BRACES = re.compile(r"""[^}\\'"$`]+""")
_IN_QUOTES = re.compile(r'[^\\"$`]+')
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII)
_PARAMETER = re.compile(r"(\w*)(:?[-=?+]|%%?|##?|)", re.ASCII)
_ANSI_BODY = re.compile(r"(?:[^'\\]|\\.)*+", re.DOTALL)
_BACKTICK_BODY = re.compile(r"(?:[^`\\]|\\.)*+", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:x([\da-fA-F]{1,2})|u([\da-fA-F]{1,4})|U0000([\da-fA-F]{4})|([0-7]{1,3})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


def printable(text: str) -> str:
    """Without what no path can hold: NUL, which bash drops, and lone surrogates."""
    return text.replace("\0", "").encode(errors="replace").decode()


def decode_escapes(text: str) -> str:
    def decode(match: re.Match[str]) -> str:
        if digits := match[1] or match[2] or match[3]:
            return printable(chr(int(digits, 16)))
        return printable(chr(int(match[4], 8) % 256)) if match[4] else _ESCAPED.get(match[5], match[0])

    return _ESCAPE.sub(decode, text)


class WordReader(ABC):
    def __init__(self, text: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise TooDeepError
        self.text, self.at, self.depth = text, 0, depth
        self.is_simple = True

    @abstractmethod
    def read_commands(self, *, until_parenthesis: bool = False) -> list[Command]: ...

    def take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        if not match:
            return ""
        self.at = match.end()
        return match[0]

    def read_word(self, bare: re.Pattern[str] = _BARE) -> Word:
        word: Word = []
        while self.at < len(self.text):
            character = self.text[self.at]
            if run := self.take(bare):
                word.append(Piece("text", run, False))
            elif character == "\\":
                word += self._read_escape(is_quoted=False)
            elif character in "'\"":
                word += self._read_quotes(character)
            elif character in "$`" or self.text.startswith(("<(", ">("), self.at):
                word += self._read_expansion(is_quoted=False)
            else:
                break
        return word

    def read_quoted(self, closer: str) -> Word:
        """Up to the closing double quote, or, with no `closer`, all of a here-document."""
        word = [Piece("text", "", True)]
        while self.at < len(self.text):
            character = self.text[self.at]
            if run := self.take(_IN_QUOTES):
                word.append(Piece("text", run, True))
            elif character == "\\":
                word += self._read_escape(is_quoted=True)
            elif character == '"':
                self.at += 1
                if closer:
                    return word
                word.append(Piece("text", '"', True))
            else:
                word += self._read_expansion(is_quoted=True)
        self.is_simple &= not closer
        return word

    def _read_escape(self, *, is_quoted: bool) -> Word:
        character = self.text[self.at + 1 : self.at + 2]
        self.at += 2
        if character == "\n":
            return []
        self.is_simple &= bool(character)
        keeps_backslash = is_quoted and character not in '$`"\\'
        return [Piece("text", "\\" * keeps_backslash + character, True)]

    def _read_quotes(self, quote: str) -> Word:
        self.at += 1
        end = self.text.find(quote, self.at)
        if end < 0:  # Read on as if it were not there, so that it hides nothing.
            self.is_simple = False
            return []
        if quote == '"':
            return self.read_quoted(quote)
        text, self.at = self.text[self.at : end], end + 1
        return [Piece("text", text, True)]

    def _read_expansion(self, *, is_quoted: bool) -> Word:
        first, second = self.text[self.at], self.text[self.at + 1 : self.at + 2]
        self.at += 1
        if first == "`":
            self.is_simple = False
            body = re.sub(r"\\([`$\\])", r"\1", self.take(_BACKTICK_BODY))
            self.at += 1
            commands = type(self)(body, self.depth + 1).read_commands()
            return [Piece("substitution", "`...`", is_quoted, commands=commands)]
        if second in ("(", "{"):
            return [self._read_nested(second, is_quoted=is_quoted)]
        if name := self.take(_NAME):
            return [Piece("variable", name, is_quoted)]
        if second == "'" and not is_quoted:
            self.is_simple = False
            self.at += 1
            body = self.take(_ANSI_BODY)
            self.at += 1
            return [Piece("text", decode_escapes(body), True)]
        if second == '"' and not is_quoted:
            self.is_simple = False
            return []
        self.is_simple &= second not in ("[", "\\")  # old arithmetic, or an expansion split over two lines
        return [Piece("text", "$", True)]

    def _read_nested(self, opener: str, *, is_quoted: bool) -> Piece:
        self.at += 1
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooDeepError
        if opener == "(":
            self.is_simple = False
            piece = Piece("substitution", "$(...)", is_quoted, commands=self.read_commands(until_parenthesis=True))
        else:
            head = _PARAMETER.match(self.text, self.at)
            assert head  # every part of the pattern is optional
            self.at = head.end()
            piece = Piece("variable", head[1], is_quoted, head[2], self.read_word(_IN_BRACES))
            self.is_simple &= not piece.operator and not piece.operand and self.at < len(self.text)
            self.at += 1
        self.depth -= 1
        return piece
