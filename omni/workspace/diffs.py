"""Showing how a file changed."""

from rapidfuzz.distance import Indel

CONTEXT = 3
# Aligning lines takes time and memory in proportion to the product of the two lengths.
MAX_ALIGNED_PAIRS = 400_000_000

_Gap = tuple[int, int, int, int]  # old lines [0]:[1] became new lines [2]:[3]


def unified_diff(name: str, before: str | None, after: str | None) -> str:
    """`None` stands for no file."""
    old, new = _lines(before), _lines(after)
    lines = [f"--- {'/dev/null' if before is None else name}", f"+++ {'/dev/null' if after is None else name}"]
    for gaps in _hunks(_gaps(old, new)):
        lead, trail = min(CONTEXT, gaps[0][0]), min(CONTEXT, len(old) - gaps[-1][1])
        position, end = gaps[0][0] - lead, gaps[-1][1] + trail
        lines.append(f"@@ -{_span(position, end)} +{_span(gaps[0][2] - lead, gaps[-1][3] + trail)} @@")
        for old_start, old_end, new_start, new_end in gaps:
            lines += [f" {line}" for line in old[position:old_start]]
            lines += [f"-{line}" for line in old[old_start:old_end]]
            lines += [f"+{line}" for line in new[new_start:new_end]]
            position = old_end
        lines += [f" {line}" for line in old[position:end]]
    return "\n".join(lines)


def _lines(text: str | None) -> list[str]:
    """An unended last line carries its marker, so that it also differs from the same line with an end."""
    *ended, last = (text or "").split("\n")
    return [*ended, f"{last}\n\\ No newline at end of file"] if last else ended


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _gaps(old: list[str], new: list[str]) -> list[_Gap]:
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[-1 - i] != new[-1 - i]), shorter - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > MAX_ALIGNED_PAIRS:
        return [(head, head + len(old), head, head + len(new))]
    gaps, i, j = [], 0, 0
    for block in Indel.editops(old, new).as_matching_blocks():
        if (i, j) != (block.a, block.b):
            gaps.append((head + i, head + block.a, head + j, head + block.b))
        i, j = block.a + block.size, block.b + block.size
    return gaps


def _hunks(gaps: list[_Gap]) -> list[list[_Gap]]:
    hunks: list[list[_Gap]] = []
    for gap in gaps:
        if hunks and gap[0] - hunks[-1][-1][1] <= 2 * CONTEXT:
            hunks[-1].append(gap)
        else:
            hunks.append([gap])
    return hunks
