"""Splitting a script into its simple commands, in one pass, whether or not it is well-formed.

The words come from here rather than from tree-sitter's tree, which differs from bash without reporting an
error: it splits a word at an escaped newline, joins a line that starts with a backslash to the one before,
and misses backticks in here-documents. Its recovery from errors also takes quadratic time.
"""

import re
from collections import Counter

from omni.safety.shell.syntax import PIPES, Command, Piece, Redirect, Script, Word, spelling
from omni.safety.shell.words import WordReader

_BLANK = re.compile(r"(?:[ \t]|\\\n)*+(?:#[^\n]*)?")
_REDIRECT = re.compile(r"\d*+(?:<<<|<<-?|<>|<&|>&|>>|>\||[<>](?!\())|&>>?")
_OPERATOR = re.compile(r"&&|\|\||\|&|;;&?|;&|[;&|()\n]")
_EMPTY_PARENTHESES = re.compile(r"\([ \t]*\)")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=", re.ASCII)
_KEYWORDS = frozenset({"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}", "esac"})
_HEADS = frozenset({"for", "select", "case", "function", "coproc", "[["})
_NEEDS_MORE = ("&&", "||", *PIPES)


class _Sequence:
    """The commands at one level of substitution, and the groups that are open there."""

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.current = Command()
        self.groups: list[tuple[str, str]] = []  # what opened each, and the function whose body it is
        self.open_functions: Counter[str] = Counter()
        self.declared = ""  # a function whose body comes next

    def end_command(self, joiner: str) -> bool:
        """Whether there was one to end."""
        command = self.current
        exists = bool(command.words or command.assignments or command.redirects)
        if exists:
            command.after = joiner
            command.is_recursive = bool(command.words and self.open_functions.get(spelling(command.words[0])))
            self.commands.append(command)
        elif command.before in _NEEDS_MORE and joiner in ("\n", "(", "{"):
            joiner = command.before
        elif command.before in (")", "}") and self.commands and joiner in ("&", *PIPES):
            self.commands[-1].after = joiner
        self.current = Command(before=joiner)
        return exists

    def open(self, opener: str) -> None:
        self.groups.append((opener, self.declared))
        self.open_functions[self.declared] += bool(self.declared)
        self.declared = ""

    def close(self, opener: str) -> None:
        if self.groups and self.groups[-1][0] == opener:
            function = self.groups.pop()[1]
            self.open_functions[function] -= bool(function)

    def declare_function(self) -> None:
        if self.current.words:
            self.declared = spelling(self.current.words.pop())
        self.end_command("()")


class _Scanner(WordReader):
    def __init__(self, text: str, depth: int) -> None:
        super().__init__(text, depth)
        self._documents: list[Redirect] = []  # here-documents whose bodies start on the next line
        self._has_endless_document = False

    def read_commands(self, *, until_parenthesis: bool = False) -> list[Command]:
        sequence = _Sequence()
        while True:
            self.take(_BLANK)
            if self.at >= len(self.text):
                break
            if sequence.declared and self.text[self.at] == "{":
                self.at += 1
                sequence.open("{")
            elif operator := self.take(_REDIRECT):
                sequence.current.redirects.append(self._read_redirect(operator.lstrip("0123456789")))
            elif self.take(_EMPTY_PARENTHESES):
                self.is_simple = False
                sequence.declare_function()
            elif operator := self.take(_OPERATOR):
                if operator == ")" and until_parenthesis and not sequence.groups:
                    break
                self._add_operator(sequence, operator)
            elif word := self.read_word():
                self._add_word(sequence, word)
        is_cut_short = sequence.current.before in _NEEDS_MORE
        if not sequence.end_command("") and is_cut_short:
            self.is_simple = False
        return sequence.commands

    def _add_operator(self, sequence: _Sequence, operator: str) -> None:
        ended = sequence.end_command(operator)
        if operator == "\n":
            self._read_documents()
        elif not ended or operator not in (";", "&", *_NEEDS_MORE):
            self.is_simple = False
        if operator == "(":
            sequence.open("(")
        elif operator == ")":
            sequence.close("(")

    def _add_word(self, sequence: _Sequence, word: Word) -> None:
        words = sequence.current.words
        bare = word[0].text if word[0].kind == "text" and not word[0].is_quoted else ""
        keyword = bare if len(word) == 1 else ""
        head = spelling(words[0]) if len(words) == 1 else ""
        if head == "function":
            words[0] = word
            sequence.declare_function()
        elif keyword in _KEYWORDS and (not words or head in ("time", "coproc")):
            self.is_simple = False
            sequence.end_command(keyword)
            if keyword == "{":
                sequence.open("{")
            elif keyword in ("}", "esac"):
                sequence.close("{" if keyword == "}" else "case")
        elif not words and _ASSIGNMENT.match(bare):
            sequence.current.assignments.append(word)
        else:
            if not words and keyword in _HEADS:
                self.is_simple = False
                if keyword == "case":
                    sequence.open("case")
            words.append(word)

    def _read_redirect(self, operator: str) -> Redirect:
        self.take(_BLANK)
        redirect = Redirect(operator, self.read_word())
        self.is_simple &= bool(redirect.target)
        if operator in ("<<", "<<-"):
            self._documents.append(redirect)
        return redirect

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for document in documents:
            body = self._read_body(spelling(document.target), "\t" if document.operator == "<<-" else "")
            if any(piece.is_quoted for piece in document.target):
                document.target = [Piece("text", body, True)]
            else:
                reader = _Scanner(body, self.depth + 1)
                document.target = reader.read_quoted("")
                self.is_simple &= reader.is_simple and "\\\n" not in body  # a joined line can be the delimiter

    def _read_body(self, delimiter: str, indent: str) -> str:
        start = self.at
        while not self._has_endless_document and start < len(self.text):
            end = self.text.find("\n", start)
            end = len(self.text) if end < 0 else end
            if self.text[start:end].lstrip(indent) == delimiter:
                body, self.at = self.text[self.at : start], end + 1
                return body
            start = end + 1
        # It may have been a shift, as in $((1 << 2)), so the lines that follow are read as commands.
        self._has_endless_document, self.is_simple = True, False
        return ""


def scan(text: str, depth: int = 0) -> Script:
    scanner = _Scanner(text, depth)
    return Script(scanner.read_commands(), scanner.is_simple)
