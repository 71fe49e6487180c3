"""Finding any of a set of strings in a text, in time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

SHORTEST = 8
_FEW = 200  # up to here, a search for each is quicker than one pass in Python


class Needles:
    """None may be shorter than `SHORTEST`."""

    def __init__(self, needles: Iterable[str] = ()) -> None:
        self.all = frozenset(needles)

    def found_in(self, text: str) -> set[str]:
        if len(self.all) <= _FEW:
            return {needle for needle in self.all if needle in text}
        return {needle for _, needle in self._places(text)}

    def replaced(self, text: str, replacement: Callable[[str], str]) -> str:
        """Where one begins with another, the longer is taken."""
        if len(self.all) <= _FEW:
            for needle in sorted(self.all, key=len, reverse=True):
                text = text.replace(needle, replacement(needle))
            return text
        pieces, done = [], 0
        for start, needle in self._places(text):
            if start + len(needle) > done:
                pieces += [text[done:start], replacement(needle)]
                done = start + len(needle)
        return "".join(pieces) + text[done:]

    def _places(self, text: str) -> Iterator[tuple[int, str]]:
        lengths = self._lengths
        for start in range(len(text) - SHORTEST + 1):
            for length in lengths.get(text[start : start + SHORTEST], ()):
                if (found := text[start : start + length]) in self.all:
                    yield start, found

    @cached_property
    def _lengths(self) -> dict[str, list[int]]:
        """Of the needles that begin in each way, longest first."""
        lengths = defaultdict(set)
        for needle in self.all:
            lengths[needle[:SHORTEST]].add(len(needle))
        return {head: sorted(found, reverse=True) for head, found in lengths.items()}
