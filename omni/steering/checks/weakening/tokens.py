"""Source as tokens, in which layout, comments and the style of quotes make no difference.

Python's blocks get braces and its statements semicolons, so that one reader serves every language.
"""

import re
from collections.abc import Iterator, Sequence

_LANGUAGES = {"py": "python", "go": "go", "rs": "rust"} | dict.fromkeys(
    ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "javascript"
)

# Closing quotes are optional, so that an unclosed string is scanned once and not again from each later quote.
_DOUBLE = r'"(?:[^"\\\n]|\\.)*+"?'
_SINGLE = r"'(?:[^'\\\n]|\\.)*+'?"
_TRIPLE = r'"""(?:[^"\\]|\\.|"(?!""))*+(?:""")?' + r"|'''(?:[^'\\]|\\.|'(?!''))*+(?:''')?"
_REGEX = r"(?:(?<=[(,=:])|(?<=[(,=:] ))/(?:[^/\\\n]|\\.)++/?"
_SLASH_COMMENT = r"//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?"
_COMMENTS_AND_STRINGS = {
    "python": (r"#[^\n]*+|\\\n", f"{_TRIPLE}|{_DOUBLE}|{_SINGLE}"),
    "javascript": (_SLASH_COMMENT, rf"{_DOUBLE}|{_SINGLE}|`(?:[^`\\]|\\.)*+`?|{_REGEX}"),
    "go": (_SLASH_COMMENT, f"{_DOUBLE}|{_SINGLE}|`[^`]*+`?"),
    "rust": (_SLASH_COMMENT, r'r#+"(?:[^"]|"(?!#))*+(?:"#+)?|"(?:[^"\\]|\\.)*+"?' + r"|'(?:[^'\\\n]|\\.)'"),
}
_PATTERNS = {
    language: re.compile(
        rf"(?P<comment>{comment})|(?P<string>{string})|(?P<newline>\n[ \t]*+)"
        r"|\d[\w.]*+|[\w$]++|[=!]==?|[<>]=|=>|&&|\|\||\S",
        re.S,
    )
    for language, (comment, string) in _COMMENTS_AND_STRINGS.items()
}
OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
_CONSTANTS = frozenset({"True", "False", "None", "true", "false", "null", "undefined", "nil", "NaN"})


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(path.rpartition(".")[2])


def is_literal(token: str) -> bool:
    return token[0] == '"' or token[0].isdigit() or token in _CONSTANTS


def tokenize(text: str, language: str) -> list[str]:
    """Every string starts with a double quote, and has no closing one."""
    found = _PATTERNS[language].finditer(text.removeprefix("\ufeff").replace("\r\n", "\n") + "\n")
    tokens: list[str] = []
    for token in _with_blocks(found) if language == "python" else _flat(found):
        if token in CLOSERS and tokens and tokens[-1] == ",":
            tokens.pop()
        tokens.append(token)
    return tokens


def _spelling(found: re.Match[str]) -> str:
    if found.lastgroup != "string":
        return found[0]
    return '"' + found[0].replace("\\'", "'").replace('\\"', '"').strip("\"'`")


def _flat(matches: Iterator[re.Match[str]]) -> Iterator[str]:
    """Semicolons are optional in these languages, so only the one that shows a bare `return` is kept."""
    last = ""
    for found in matches:
        if found.lastgroup == "newline" or found[0] == ";":
            if last == "return":
                yield (last := ";")
        elif found.lastgroup != "comment":
            if last == "return" and found[0] == "}":
                yield ";"
            yield (last := _spelling(found))


def _with_blocks(matches: Iterator[re.Match[str]]) -> Iterator[str]:
    indents = [0]
    for indent, line in _logical_lines(matches):
        if all(token[0] == '"' for token in line):  # a docstring, or code that was quoted out
            continue
        while indent <= indents[-1] - 1:
            indents.pop()
            yield "}"
        header = _header_length(line)
        if header == len(line):
            indents.append(indent + 1)
            yield from (*line[:-1], "{")
        elif header:
            yield from (*line[: header - 1], "{", *line[header:], ";", "}")
        else:
            yield from (*line, ";")
    yield from "}" * (len(indents) - 1)


def _header_length(line: Sequence[str]) -> int:
    """The tokens up to and with the colon that opens a block."""
    if line[-1] == ":":
        return len(line)
    if line[0] in ("def", "async", "class", "if", "elif", "else", "for", "while", "with", "try", "except", "finally"):
        return next((index + 1 for index in top_level(line) if line[index] == ":"), 0)
    return 0


def _logical_lines(matches: Iterator[re.Match[str]]) -> Iterator[tuple[int, list[str]]]:
    indent, depth, line = 0, 0, list[str]()
    for found in matches:
        if found.lastgroup == "newline":
            if not depth:
                yield indent, line
                indent, line = len(found[0]) - 1, []
        elif found.lastgroup != "comment":
            line.append(_spelling(found))
            depth = max(depth + (found[0] in OPENERS) - (found[0] in CLOSERS), 0)
    yield indent, line


def top_level(tokens: Sequence[str]) -> Iterator[int]:
    """The indexes of the tokens that no bracket encloses."""
    depth = 0
    for index, token in enumerate(tokens):
        depth += (token in OPENERS) - (token in CLOSERS)
        if not depth:
            yield index


def closing_brackets(tokens: Sequence[str]) -> dict[int, int]:
    """Where each bracket closes. One that never does lasts to the end."""
    closes, opened = {}, []
    for index, token in enumerate(tokens):
        if token in OPENERS:
            opened.append(index)
        elif token in CLOSERS and opened:
            closes[opened.pop()] = index
    return closes | dict.fromkeys(opened, len(tokens) - 1)
