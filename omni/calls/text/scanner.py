"""One pass over a reply, from left to right. What a parser has read is never read again as markup."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from heapq import heappop, heappush

from omni.calls.attempt import Attempt
from omni.calls.text.formats import FORMATS, after_closing_tags
from omni.calls.text.source import Piece, Source
from omni.core.tool import ToolSpec

Placed = tuple[int, Piece]  # a piece and where it starts


def scan(text: str, tools: Mapping[str, ToolSpec], cut_off: bool) -> tuple[str, list[str], list[Attempt]]:
    """Splits a reply into its prose, its passages of reasoning and its calls."""
    pieces = _without_examples(text, _with_unopened_reasoning(text, _pieces(Source(text, tools, cut_off))))
    if not pieces:
        return text, [], []
    starts = [0, *(piece.end for _, piece in pieces)]
    ends = [*(start for start, _ in pieces), len(text)]
    prose = "".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    return (
        prose.strip(),
        [piece.reasoning.strip() for _, piece in pieces],
        [attempt for _, piece in pieces for attempt in piece.attempts],
    )


def _pieces(source: Source) -> Iterator[Placed]:
    """Everything that is not prose."""
    upcoming = [(0, rank) for rank, row in enumerate(FORMATS) if source.has_any(row.hints)]
    position = 0
    while upcoming:
        start, rank = heappop(upcoming)
        row = FORMATS[rank]
        opener = source.search(row.pattern, max(start, position))
        if opener is None:
            continue
        if opener.start() > start:
            heappush(upcoming, (opener.start(), rank))
            continue
        heappush(upcoming, (start + 1, rank))
        piece = row.parse(source, opener)
        if piece is None:
            continue
        if piece.kind == "calls":
            piece = replace(piece, end=after_closing_tags(source.text, piece.end))
            source.has_calls |= not piece.only_if_last
        elif piece.kind == "reasoning-end":
            source.has_calls = False
        position = piece.end
        if piece.kind != "prose":
            source.prose_start = position
            yield start, piece


def _with_unopened_reasoning(text: str, pieces: Iterator[Placed]) -> list[Placed]:
    """All that comes before a lone closing think tag turns out to have been reasoning."""
    kept: list[Placed] = []
    settled = 0
    for start, piece in pieces:
        if piece.kind == "reasoning-end":
            del kept[settled:]
            begin = kept[-1][1].end if kept else 0
            kept.append((begin, Piece("reasoning", piece.end, reasoning=text[begin:start])))
            settled = len(kept)
        else:
            kept.append((start, piece))
    return kept


def _without_examples(text: str, pieces: list[Placed]) -> list[Placed]:
    """Untagged calls count only if they end the reply, or lead up to calls that do."""
    kept: list[Placed] = []
    following, ends_reply = len(text), True
    for start, piece in reversed(pieces):
        leads_to_calls = bool(kept) and kept[-1][0] == following and kept[-1][1].only_if_last
        ends_reply = ends_reply and (leads_to_calls or not text[piece.end : following].strip())
        if ends_reply or not piece.only_if_last:
            kept.append((start, piece))
        following = start
    return kept[::-1]
