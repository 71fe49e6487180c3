"""Finding memories by their embeddings, which the index keeps by model and text."""

import heapq
import math
import sqlite3
from array import array
from collections.abc import Mapping, Sequence
from operator import mul

from omni.store.memories import Memory
from omni.store.memory_index import MemoryIndex
from omni.store.memory_search import Scored

# Comparing whole vectors is slow in Python, so their signs, a bit for each dimension, choose this many to compare.
COMPARED = 100
Vector = Sequence[float]


class MemoryVectors:
    def __init__(self, index: MemoryIndex, model: str) -> None:
        self._index, self._model, self._project = index, model, index.memories.project

    def missing(self, limit: int) -> list[str] | None:
        """Texts that have no vector yet, newest first. `None` if no memory applies here."""

        def find(connection: sqlite3.Connection) -> list[str] | None:
            here = "SELECT text FROM memories WHERE project IN ('', ?)"
            if not connection.execute(f"{here} LIMIT 1", (self._project,)).fetchall():
                return None
            rows = connection.execute(
                f"""{here} AND NOT EXISTS (SELECT 1 FROM vectors WHERE model = ? AND vectors.text = memories.text)
                ORDER BY row DESC LIMIT ?""",
                (self._project, self._model, limit),
            )
            return [text for (text,) in rows]

        return self._index.using(find)

    def save(self, vectors: Mapping[str, Vector]) -> None:
        rows = [(self._model, text, _signs(one), array("f", _unit(one)).tobytes()) for text, one in vectors.items()]
        if rows:
            self._index.using(lambda index: index.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows))

    def nearest(self, prompt: Vector, unrelated: Sequence[Vector], limit: int, min_score: float) -> list[Scored]:
        """Unrelated texts have a cosine of 0.1 with one model and 0.7 with another, so `unrelated` sets the zero."""
        prompt, wanted = _unit(prompt), int.from_bytes(_signs(prompt))
        zero = min(sum(_dot(prompt, _unit(one)) for one in unrelated) / len(unrelated), 0.99)

        def find(connection: sqlite3.Connection) -> list[Scored]:
            rows = connection.execute(
                """SELECT row, vectors.rowid, signs FROM memories CROSS JOIN vectors INDEXED BY vector_signs
                USING (text) WHERE model = ? AND project IN ('', ?)""",
                (self._model, self._project),
            )
            found = []
            for row, key, _ in heapq.nsmallest(
                COMPARED, rows, lambda one: (int.from_bytes(one[2]) ^ wanted).bit_count()
            ):
                [(data,)] = connection.execute("SELECT vector FROM vectors WHERE rowid = ?", (key,))
                if len(data) != 4 * len(prompt):  # the name now stands for another model
                    connection.execute(
                        "DELETE FROM vectors WHERE model = ? AND length(vector) = ?", (self._model, len(data))
                    )
                    return []
                if (score := (_dot(prompt, array("f", data)) - zero) / (1 - zero)) >= min_score:
                    [fields] = connection.execute("SELECT id, text, tags, project FROM memories WHERE row = ?", (row,))
                    found.append((score, Memory(*fields)))
            return sorted(found, key=lambda one: -one[0])[:limit]

        return self._index.using(find)


def _unit(vector: Vector) -> Vector:
    length = math.hypot(*vector) or 1
    return [value / length for value in vector]


def _dot(one: Vector, other: Vector) -> float:
    return float(sum(map(mul, one, other)))


def _signs(vector: Vector) -> bytes:
    return int("".join("01"[value > 0] for value in vector), 2).to_bytes(len(vector) // 8 + 1)
