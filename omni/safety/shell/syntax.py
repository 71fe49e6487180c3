"""The commands and words that a script is made of."""

from typing import Literal

from msgspec import Struct

MAX_DEPTH = 16  # of substitutions, wrappers and nested shells; a deeper line is denied
PIPES = ("|", "|&")


class TooDeepError(Exception):
    """The line nests or repeats itself further than it is followed."""


class Piece(Struct):
    """A stretch of a word. `text` is a variable's name, or else the characters without their quotes."""

    kind: Literal["text", "variable", "substitution"]
    text: str
    is_quoted: bool
    operator: str = ""  # as in ${name:-operand}
    operand: "Word | None" = None
    commands: "list[Command] | None" = None  # what a substitution runs


Word = list[Piece]


class Redirect(Struct):
    operator: str
    target: Word  # for a here-document, its body


class Command(Struct):
    before: str = ""  # the operator or keyword on each side
    after: str = ""
    assignments: list[Word] = []
    words: list[Word] = []
    redirects: list[Redirect] = []
    is_recursive: bool = False  # it calls a function from within that function's own body


class Script(Struct):
    commands: list[Command]
    is_simple: bool  # well-formed, with no substitution, group, keyword or function


def spelling(word: Word) -> str:
    return "".join(f"${piece.text}" if piece.kind == "variable" else piece.text for piece in word)
