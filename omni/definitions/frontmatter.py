"""Splits a Markdown file into its front matter, in YAML or JSON, and its body."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

MAX_DEPTH = 12
MAX_CHARACTERS = 32_000

Keys = tuple[str, ...]  # from the top, down to one value
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_TOO_DEEP = "The front matter is nested over {} deep. Flatten it."
# These are compiled on first use, which most starts never reach.
_PROSE_KEY = r"(description|argument-hint|when_to_use):[ \t]+(?![|>][-+]?\s*$)(\S.*)"
_ANY_KEY = r"""(?!(?:Context|[Uu]ser|[Aa]ssistant|Examples?|[Cc]ommentary):)["']?[\w-]+["']?[ \t]*[:=]"""
_GUARD_KEY = r"""(?i)[\s"'-]*(?:(?:dis)?allowed[-_]?)?(?:tool|permis)[\w-]*["']?\s*[:=\uff1a]"""


class Invalid(Exception):
    """The text names the cause and the fix."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class Document(Struct, frozen=True):
    values: dict[str, Any]
    body: str
    head: str | None = None  # the front matter as written, after blank lines that keep its line numbers
    lines: dict[Keys, int] = {}

    def line(self, *keys: str) -> int:
        """Of this key, or else of the nearest key above it."""
        if self.lines:
            return next((self.lines[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in self.lines), 1)
        head, at = self.head or "", 0
        for key in keys:
            if found := re.compile(re.escape(json.dumps(key, ensure_ascii=False)) + r"\s*:").search(head, at):
                at = found.start()
        return head.count("\n", 0, at) + 1


def parse(text: str, *, depth: int = MAX_DEPTH, mends_prose: bool = True) -> Document:
    """`text` has LF line ends. Raises `Invalid`."""
    lines = text.split("\n")
    start = next((n for n, line in enumerate(lines) if line.strip()), 0)
    if lines[start].strip() != "---":
        _refuse_stray_front_matter(lines[start : start + 40], start)
        return Document({}, text.strip())
    end = next((n for n in range(start + 1, len(lines)) if lines[n].rstrip() == "---"), None)
    if end is None:
        raise Invalid(start + 1, "The front matter never ends. Add a line of `---` after it.")
    head, body = "\n" * (start + 1) + "\n".join(lines[start + 1 : end]), "\n".join(lines[end + 1 :]).strip()
    if len(head) > MAX_CHARACTERS:
        raise Invalid(start + 1, f"The front matter is over {MAX_CHARACTERS} characters. Move text to the body.")
    if head.lstrip().startswith("{"):
        return Document(_json(head, depth), body, head)
    try:
        values, key_lines = _yaml(head, depth)
    except Invalid:
        if not mends_prose or (mended := _with_prose_quoted(head)) == head:
            raise
        values, key_lines = _yaml(mended, depth)
    return Document(values, body, head, key_lines)


def _refuse_stray_front_matter(lines: list[str], start: int) -> None:
    """Taking it for the body would drop its restrictions."""
    for number, line in enumerate(lines):
        if line.startswith("```"):
            return
        if line.lstrip('{ "').startswith(("tools", "permission", "disallowed")) and re.match(
            _GUARD_KEY, line.lstrip("{")
        ):
            fix = "Start the file with a line of `---`, and end the settings with another."
            raise Invalid(start + number + 1, f"This setting is outside the front matter. {fix}")


def _json(head: str, depth: int) -> dict[str, Any]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                at = max(head.rfind(json.dumps(key, ensure_ascii=False)), 0)
                raise Invalid(head.count("\n", 0, at) + 1, f"`{key}` is given twice. Keep one.")
            found[key] = value
        return found

    try:
        values: dict[str, Any] = json.loads(head, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise Invalid(error.lineno, f"The front matter is not valid JSON: {error.msg}. Correct it.") from None
    except RecursionError:
        raise Invalid(1, _TOO_DEEP.format(depth)) from None
    except ValueError:
        raise Invalid(1, "A number in the front matter is too long. Shorten it.") from None
    level: list[Any] = [values]
    for _ in range(depth):
        inner = (item for one in level for item in (one.values() if isinstance(one, dict) else one))
        if not (level := [item for item in inner if isinstance(item, dict | list)]):
            return values
    raise Invalid(1, _TOO_DEEP.format(depth))


def _yaml(head: str, depth: int) -> tuple[dict[str, Any], dict[Keys, int]]:
    """Built from the parser's events, so that no tag, alias or merge is ever acted on."""
    import yaml

    lines: dict[Keys, int] = {}
    events: Iterator[Any] = yaml.parse(head, getattr(yaml, "CSafeLoader", yaml.SafeLoader))

    def until(end: type) -> Iterator[Any]:
        while not isinstance(event := next(events), end):
            yield event

    def build(event: Any, keys: Keys) -> Any:
        line = event.start_mark.line + 1
        lines.setdefault(keys, line)
        if event.anchor or event.tag:
            raise Invalid(line, "YAML aliases and tags are not read. Put a value that starts with * & or ! in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style else _plain(event.value)
        if len(keys) >= depth:
            raise Invalid(line, _TOO_DEEP.format(depth))
        if isinstance(event, yaml.SequenceStartEvent):
            return [build(item, (*keys, str(n))) for n, item in enumerate(until(yaml.SequenceEndEvent))]
        found: dict[str, Any] = {}
        for key in until(yaml.MappingEndEvent):
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarEvent) or key.anchor or key.tag or key.value == "<<":
                raise Invalid(line, "A key must be plain text. Put it in quotes.")
            if key.value in found:
                raise Invalid(line, f"`{key.value}` is given twice. Keep one.")
            lines[*keys, key.value] = line
            found[key.value] = build(next(events), (*keys, key.value))
        return found

    try:
        documents = [build(next(events), ()) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else head.count("\n", 0, getattr(error, "position", 0)) + 1
        cause = getattr(error, "problem", None) or "a character that is not allowed"
        fix = "Indent with spaces, close each bracket, and put a value with : * or # in single quotes."
        if "\xa0" in head:
            fix = "It holds no-break spaces, as text from a web page does. Replace them with ordinary ones."
        raise Invalid(min(line, head.count("\n") + 1), f"This is not valid YAML: {cause}. {fix}") from None
    if len(documents) > 1 or (documents and not isinstance(documents[0], dict)):
        raise Invalid(2, "The front matter is not a set of keys. Write each line as `key: value`.")
    return (documents[0] if documents else {}), lines


def _plain(word: str) -> Any:
    """As in YAML 1.2, where `no` is a word."""
    if word.isascii() and word.isdigit() and len(word) < 19:
        return int(word)
    return _WORDS.get(word.lower(), word)


def _with_prose_quoted(head: str) -> str:
    """Claude Code writes descriptions that are not YAML. Only prose is mended, and every line keeps its number."""
    lines = head.split("\n")
    for number, line in enumerate(lines):
        if found := re.fullmatch(_PROSE_KEY, line):
            end = number + 1
            while end < len(lines) and not (re.match(_ANY_KEY, lines[end]) or re.match(_GUARD_KEY, lines[end])):
                end += 1
            prose = "\n".join([found[2], *lines[number + 1 : end]]).strip()
            if prose[0] == prose[-1] and prose[0] in "'\"":
                prose = prose[1:-1]
            quoted = json.dumps(prose.replace("\\n", "\n"), ensure_ascii=False)
            lines[number:end] = [f"{found[1]}: {quoted}", *[""] * (end - number - 1)]
    return "\n".join(lines)
