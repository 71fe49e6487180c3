"""Tell a model whose edit matched nothing what the file really says."""

from omni.tools.locating import Document, split_lines

_CUTOFF = 60
_ANCHORS = 4
_PLACES_PER_ANCHOR = 5
_CHARS_COMPARED = 4000
_LINES_SHOWN = 20
_LINE_WIDTH = 400
_MOST_LINES_SEARCHED_INSIDE = 5000
_SHORTEST_TELLING_TEXT = 8


def describe_miss(document: Document, readings: list[tuple[str, str]]) -> str:
    """Explain a miss, given each pair of old and new text that the model may have meant."""
    message = "old_text is not in the file."
    if line := _line_of_finished_edit(document, readings):
        message += f" new_text is already at line {line}, so this edit may be done."
    lines = [line[:_LINE_WIDTH] for line in document.folded]
    if not document.lines[-1]:
        lines.pop()
    wanted = [[line.strip()[:_LINE_WIDTH] for line in split_lines(old.strip())] for old, _ in readings]
    places = [place for old in wanted for place in _similar_places(lines, old)]
    if not places:
        return f"{message} Read the file again and copy the lines exactly."
    _, rows = max(places, key=lambda place: place[0])
    where = f"lines {rows[0] + 1}-{rows[-1] + 1}" if len(rows) > 1 else f"line {rows[0] + 1}"
    shown = "\n".join(_clip(document.lines[row]) for row in rows)
    shown = shown.encode(errors="replace").decode()  # undecodable bytes cannot be sent to a model
    return f"{message} The nearest text is at {where}. If you meant it, copy old_text from it exactly:\n{shown}"


def _line_of_finished_edit(document: Document, readings: list[tuple[str, str]]) -> int | None:
    text = "\n".join(document.folded)
    for old, new in readings:
        needle = "\n".join(Document(new.strip()).folded)
        # What is left after a deletion was there before it too, and so proves nothing.
        if len(needle) >= _SHORTEST_TELLING_TEXT and new.strip() not in old and (position := text.find(needle)) >= 0:
            return text.count("\n", 0, position) + 1
    return None


def _similar_places(lines: list[str], old: list[str]) -> list[tuple[float, range]]:
    """Score only the windows around lines like the longest old ones, which keeps the search linear."""
    from rapidfuzz import fuzz, process

    wanted = "\n".join(old)[:_CHARS_COMPARED]
    places = []
    for anchor in sorted(filter(None, dict.fromkeys(old)), key=len, reverse=True)[:_ANCHORS]:
        for _, _, row in process.extract(
            anchor, lines, scorer=fuzz.ratio, score_cutoff=_CUTOFF, limit=_PLACES_PER_ANCHOR
        ):
            first = max(0, row - old.index(anchor))
            window = lines[first : first + len(old)]
            if score := fuzz.ratio(wanted, "\n".join(window)[:_CHARS_COMPARED], score_cutoff=_CUTOFF):
                places.append((score, _rows_to_show(first, window, old)))
    if not places and len(old) == 1 and len(lines) <= _MOST_LINES_SEARCHED_INSIDE:
        longer = {row: line for row, line in enumerate(lines) if len(line) > len(wanted)}
        if best := process.extractOne(wanted, longer, scorer=fuzz.partial_ratio, score_cutoff=80):
            places.append((best[1], range(best[2], best[2] + 1)))
    return places


def _rows_to_show(first: int, window: list[str], old: list[str]) -> range:
    """All of a short window; of a long one, the part around the first difference."""
    differs = next((index for index, line in enumerate(window) if line != old[index]), 0)
    skipped = max(0, min(differs - _LINES_SHOWN // 2, len(window) - _LINES_SHOWN))
    return range(first + skipped, first + min(len(window), skipped + _LINES_SHOWN))


def _clip(line: str) -> str:
    return line if len(line) <= _LINE_WIDTH else f"{line[:_LINE_WIDTH]} [line cut short]"
