"""Finding memories by the words that they share with a prompt.

FTS5 picks the candidates. Its BM25 only orders them, and has no scale on which to say "none of these", so they are
scored again from 0 to 1.
"""

import math
import sqlite3
from collections.abc import Collection

from omni.store.memories import Memory
from omni.store.memory_index import MemoryIndex
from omni.store.memory_terms import excerpt, terms_of, weight

CANDIDATES = 100
MAX_POSTINGS = 1_500  # the prompt's rarest terms choose the candidates, until they match this many
LEAST_SHARED = 0.55  # more than one common word weighs, and less than two
# Past these weights, more words do not make a text any less about those that it shares.
PROMPT_WEIGHT_CAP, MEMORY_WEIGHT_CAP = 12.0, 8.0
FREQUENT = 20  # a term in more memories than this, and in more than one of every so many, says less

Scored = tuple[float, Memory]


def relevant(index: MemoryIndex, prompt: str, limit: int, min_score: float) -> list[Scored]:
    """The best first."""
    return [
        (score, memory)
        for score, shared, memory in _ranked(index, prompt)
        if shared >= LEAST_SHARED and score >= min_score
    ][:limit]


def matching(index: MemoryIndex, words: str) -> list[Memory]:
    """For someone who is looking: any shared word will do."""
    return [memory for _, _, memory in _ranked(index, words)]


def _ranked(index: MemoryIndex, prompt: str) -> list[tuple[float, float, Memory]]:
    """Each candidate, with its score and the weight of what it shares."""
    [asked] = terms_of([excerpt(prompt)])

    def rank(connection: sqlite3.Connection) -> list[tuple[float, float, Memory]]:
        [(entries,)] = connection.execute("SELECT entries FROM source")
        holders: dict[str, int] = {}
        for term in asked:
            holders.update(connection.execute("SELECT term, doc FROM vocabulary WHERE term = ?", (term,)))
        weights = {term: weight(term) * _rarity(number, entries) for term, number in holders.items()}
        prompt_weight = _capped(sum(map(weight, asked)), PROMPT_WEIGHT_CAP)
        found = []
        for terms, *fields in _candidates(connection, _rarest(holders), index.memories.project):
            own = terms.split()
            shared = sum(weights.get(term, 0) for term in own)
            memory_weight = _capped(sum(map(weight, own)), MEMORY_WEIGHT_CAP)
            found.append((min(shared / math.sqrt(prompt_weight * memory_weight), 1), shared, Memory(*fields)))
        return sorted(found, key=lambda one: -one[0])

    return index.using(rank)


def _capped(total: float, cap: float) -> float:
    """It still grows slowly, since long texts share more words by chance."""
    return total if total <= cap else cap * (1 + math.log(total / cap))


def _rarity(holders: int, entries: int) -> float:
    usual = max(FREQUENT, entries / FREQUENT)
    return 1 if holders <= usual else math.sqrt(usual / holders)


def _rarest(holders: dict[str, int]) -> list[str]:
    chosen: list[str] = []
    postings = 0
    for term in sorted(holders, key=holders.__getitem__):
        if chosen and (postings + holders[term] > MAX_POSTINGS):
            break
        postings += holders[term]
        chosen.append(term)
    return chosen


def _candidates(connection: sqlite3.Connection, terms: Collection[str], project: str) -> list[tuple[str, ...]]:
    if not terms:
        return []
    return connection.execute(
        """WITH best AS (
            SELECT row, bm25(search) AS place FROM search CROSS JOIN memories ON row = search.rowid
            WHERE search MATCH ? AND project IN ('', ?) ORDER BY place, row DESC LIMIT ?)
        SELECT terms, id, text, tags, project FROM best CROSS JOIN memories USING (row)
        CROSS JOIN search ON search.rowid = best.row ORDER BY place, row DESC""",
        (" OR ".join(f'"{term}"' for term in terms), project, CANDIDATES),
    ).fetchall()
