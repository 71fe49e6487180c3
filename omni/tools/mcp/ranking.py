"""Finding tools by a few words."""

import math
import re
from collections.abc import Sequence

from omni.core.tool import ToolSpec

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_FILLER = frozenset({"a", "an", "and", "for", "in", "is", "mcp", "of", "on", "or", "the", "to", "tool", "with"})
_NAME_WEIGHT = 3


def words(text: str) -> set[str]:
    """Split at case changes too, and cut to a rough stem, so that `listIssues` meets "listing an issue"."""
    found = {word.lower() for word in _WORD.findall(text)}
    return {re.sub(r"(?<=...)(ies|ing|ed|es|e|s|y)$", "", word) for word in found} - _FILLER


def rank(query: str, specs: Sequence[ToolSpec]) -> list[ToolSpec]:
    """Those that match, best first. A rare word counts for more, and so does one in the name."""
    names = [words(spec.name) for spec in specs]
    texts = [
        name | words(" ".join([spec.description, *spec.parameters["properties"]]))
        for name, spec in zip(names, specs, strict=True)
    ]
    spread = {word: sum(word in text for text in texts) for word in words(query)}
    weights = {word: math.log(1 + len(specs) / found) for word, found in sorted(spread.items()) if found}
    quoted = set(re.findall(r"[\w-]+", query))

    def score(at: int) -> tuple[bool, float, int]:
        name = specs[at].name
        is_named = name in quoted or name.split("__", 2)[-1] == query.strip()
        total = sum(
            weight * (_NAME_WEIGHT if word in names[at] else word in texts[at]) for word, weight in weights.items()
        )
        return is_named, total, -len(name)

    scores = {at: found for at in range(len(specs)) if any((found := score(at))[:2])}
    return [specs[at] for at in sorted(scores, key=scores.__getitem__, reverse=True)]
