"""Replace the text that an edit names, forgiving slips of form but never of content."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from omni.core.errors import ToolError
from omni.tools.locating import Document, Match, find_exact, find_ignoring_line_ends, find_loosely, split_lines
from omni.tools.nearest import describe_miss
from omni.tools.placeholders import find_placeholder

_LINES_LISTED = 8
_LINE_END = re.compile(r"\r?\n")
_LINE_NUMBER = re.compile(r"[ \t]*\d+(\t|→|[:|])")
_ESCAPE = re.compile(r"\\(.)")
_UNESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
# A model may escape everything twice, or all but the backslashes, or only line breaks, or only quotes.
_ESCAPE_SLIPS = ("nrt\"'\\", "nrt\"'", "nr", "\"'")


class _Reading(NamedTuple):
    """What the model may have meant by its old and new text."""

    old: str
    new: str
    numbered: bool = False


def replace(text: str, old: str, new: str, *, every: bool = False) -> str:
    """Return `text` with `old` replaced by `new`, or raise a `ToolError` that says what to do next."""
    if old == new:
        raise ToolError("old_text and new_text are the same. Put the changed text in new_text.")
    if not old and text:
        raise ToolError("old_text is empty. To insert, copy a nearby line into old_text and repeat it in new_text.")
    if not old:
        return new
    document = Document(text)
    readings = list(_readings(old, new))
    for reading in readings:
        if matches := _find(document, reading, every):
            return _apply(text, matches, reading, every)
    raise ToolError(describe_miss(document, [(reading.old, reading.new) for reading in readings]))


def _find(document: Document, reading: _Reading, every: bool) -> list[Match]:
    old, new = reading.old, reading.new
    if reading.numbered:
        # Only whole lines: else `404: "gone"` would pass for a numbered copy of part of `410: "gone"`.
        matches = find_loosely(document, old, new, every, whole_lines=True)
        return [match for match in matches if not match.reindented] or matches
    return (
        find_exact(document.text, old, new, every)
        or find_ignoring_line_ends(document, old, new, every)
        or find_loosely(document, old, new, every)
    )


def _apply(text: str, matches: list[Match], reading: _Reading, every: bool) -> str:
    if len(matches) > 1 and not every:
        raise ToolError(_describe_ambiguity(text, matches))
    if placeholder := find_placeholder(reading.old, reading.new):
        raise ToolError(
            f"new_text has a placeholder in place of real code: {placeholder}\n"
            "Write that code out in full, or edit only the lines that change."
        )
    edited = _splice(text, matches)
    if edited == text:
        raise ToolError("The file already has new_text there, so nothing changed. Go on to the next step.")
    return edited


def _describe_ambiguity(text: str, matches: list[Match]) -> str:
    lines = dict.fromkeys(str(text.count("\n", 0, match.start) + 1) for match in matches[:_LINES_LISTED])
    where = ("lines " if len(lines) > 1 else "line ") + ", ".join(lines)
    more = " and further on" if len(matches) > _LINES_LISTED else ""
    return (
        f"old_text matches {len(matches)} places, at {where}{more}. "
        "Add surrounding lines to old_text to pick one, or set replace_all to change them all."
    )


def _splice(text: str, matches: list[Match]) -> str:
    pieces = []
    done = 0
    next_break = -1
    last_break = text.rfind("\n")
    for start, end, new, _ in matches:
        if "\n" in new and last_break >= 0:
            if next_break < start <= last_break:  # remembered, or many matches on one long line would be quadratic
                next_break = text.find("\n", start)
            own_break = next_break if start <= last_break else last_break
            own_ending = "\r\n" if text.endswith("\r", 0, own_break) else "\n"
            new = _with_endings(new, _LINE_END.findall(text, start, end) or [own_ending])
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


def _with_endings(new: str, endings: list[str]) -> str:
    """Give each line of `new` the ending of the line it replaces, and extra lines the last one."""
    if "\r\n" in new and len(set(endings)) > 1:
        return new  # the model saw the mix and spelled it out
    remaining = iter(endings)
    return _LINE_END.sub(lambda _: next(remaining, endings[-1]), new)


def _readings(old: str, new: str) -> Iterator[_Reading]:
    """Yield the literal reading first, then those that undo escaping, line numbers or both."""
    spellings = {old: new}
    if "\\" in old:
        for kinds in _ESCAPE_SLIPS:
            spellings.setdefault(_unescape(old, kinds), _unescape(new, _escapes_to_undo(old, new, kinds)))
    for spelled_old, spelled_new in spellings.items():
        yield _Reading(spelled_old, spelled_new)
        if unnumbered := _without_line_numbers(spelled_old, spelled_new):
            yield unnumbered


def _unescape(text: str, kinds: str) -> str:
    return _ESCAPE.sub(lambda found: _UNESCAPED.get(found[1], found[1]) if found[1] in kinds else found[0], text)


def _escapes_to_undo(old: str, new: str, kinds: str) -> str:
    """A real line break shows that `new` was not escaped as a whole, so its other escapes may be code."""
    if "\n" not in new.rstrip("\n"):
        return kinds
    slipped = set(_ESCAPE.findall(old)) & set(kinds)
    return "" if "n" in slipped and "\n" not in old else "".join(slipped)


def _without_line_numbers(old: str, new: str) -> _Reading | None:
    old_lines, new_lines = split_lines(old), split_lines(new)
    filled = [line for line in old_lines if line.strip()]
    first = _LINE_NUMBER.match(filled[0]) if filled else None
    if not first:
        return None
    separator = re.escape(first[1])
    padded = first[1] in ":|" and all(re.match(rf"[ \t]*\d+({separator}( |$)|$)", line) for line in filled)
    prefix = re.compile(rf"[ \t]*\d+(?:{separator}{' ?' if padded else ''}|$)")
    if not all(prefix.match(line) for line in filled):
        return None
    # Models often number only the lines they kept. A stray `1: "a"` among plain lines is content.
    numbered = [bool(prefix.match(line)) and first[1] in line for line in new_lines if line.strip()]
    if any(numbered) and (numbered[0] or numbered[-1] or 2 * sum(numbered) >= len(numbered)):
        new = _strip_prefix(new_lines, prefix)
    return _Reading(_strip_prefix(old_lines, prefix), new, numbered=True)


def _strip_prefix(lines: list[str], prefix: re.Pattern[str]) -> str:
    return "\n".join(line[found.end() :] if (found := prefix.match(line)) else line for line in lines)
