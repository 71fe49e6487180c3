"""Prose and identifiers, reduced to words that can be compared."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a an the and or but if so of to in on at by for from with as is are was were be been it its this that these
        those i we you they them my our your me not no do does did don doesn t s can could should would will must may
        have has had get got when what why how which where who there then than also too only just even still now all
        any each some one please fix bug wrong work works fine out up into about like want need make code test tests
        fail fails failing failed pass passes error def self return const let var function class import none null true
        false new else assert equal""",
    )
)
# The members of each language's own types.
PYTHON_MEMBERS = frozenset(name for kind in (str, bytes, list, dict, set, int, float, Counter) for name in dir(kind))
SCRIPT_MEMBERS = frozenset(
    re.findall(
        r"\w+",
        """length size map filter reduce find findIndex some every includes indexOf join split slice splice sort reverse
        concat flat flatMap forEach push pop shift unshift keys values entries has get set add delete trim toLowerCase
        toUpperCase startsWith endsWith replace replaceAll match test exec padStart padEnd repeat substring charAt
        toString toFixed localeCompare at then catch message""",
    )
)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    """Crude, but the same for both sides: "shipped" and "ships" both become "ship"."""
    stem = re.sub(r"(?<=\w{3})(?:ies|ied|iest|ing|est|ed|es|(?<!s)s|e|y)$", "", word)
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem


def words(text: str) -> list[str]:
    found = map(str.lower, _WORD.findall(text))
    return [_stem(word) for word in found if len(word) > 1 and word not in _COMMON]


def relevance(query: Iterable[str], documents: Sequence[Mapping[str, int]]) -> list[float]:
    """BM25 for each document's word counts, scaled so that the best has 1."""
    wanted = set(query)
    holders = Counter(word for document in documents for word in wanted & document.keys())
    rarity = {word: math.log(1 + (len(documents) - n + 0.5) / (n + 0.5)) for word, n in holders.items()}
    lengths = [sum(document.values()) for document in documents]
    usual = sum(lengths) / max(len(lengths), 1) or 1
    scores = [
        sum(rarity[w] * document[w] / (document[w] + 0.8 + 0.4 * length / usual) for w in wanted & document.keys())
        for document, length in zip(documents, lengths, strict=True)
    ]
    best = max(scores, default=0) or 1
    return [score / best for score in scores]
