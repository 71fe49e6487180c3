"""Adding the memories that bear on a prompt to the end of it."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from omni.config.bundled import prompt
from omni.config.paths import Paths
from omni.config.settings import MemorySettings
from omni.core.errors import OmniError
from omni.core.events import Notice, Recalled
from omni.core.messages import AssistantMessage, UserMessage
from omni.core.text import encodable
from omni.engine import Hook, Stop, Turn

if TYPE_CHECKING:  # someone with no memories never loads the store
    from omni.providers.rows import Target
    from omni.store.memories import Memory
    from omni.store.memory_index import MemoryIndex
    from omni.store.memory_search import Scored

EMBEDDED_PER_TURN = 32
EMBEDDED_CHARACTERS = 1_000  # of the prompt: many embedding models take only 512 tokens
CHARACTERS_PER_WINDOW_TOKEN = 0.4  # so memories take about a tenth of the window at most


class Recall(Hook):
    def __init__(self, paths: Paths, settings: MemorySettings, embedder: "Callable[[], Target] | None") -> None:
        self._paths, self._settings, self._embedder = paths, settings, embedder
        self._is_due = False
        self._last_warning = ""

    async def before_turn(self, turn: Turn) -> Stop | None:
        self._is_due = True
        return None

    async def before_request(self, turn: Turn) -> Stop | None:
        """Not sooner, so that memories come after whatever else is added to the prompt."""
        is_due, self._is_due = self._is_due, False
        try:
            if is_due and self._paths.memory.exists():
                _tell(turn, await self._find(turn))
        except Exception as error:  # the turn can do without
            self._warn(turn, "Nothing was recalled from memory.", error)
        return None

    async def _find(self, turn: Turn) -> "list[Memory]":
        from omni.store.memories import Memories
        from omni.store.memory_index import MemoryIndex
        from omni.store.memory_search import relevant

        settings = self._settings
        index = MemoryIndex(Memories(self._paths.memory, self._paths.project), self._paths.memory_index)
        found = await asyncio.to_thread(relevant, index, turn.request, settings.k, settings.min_score)
        if self._embedder:
            try:
                found += await self._by_meaning(turn, index, self._embedder())
            except OmniError as error:
                self._embedder = None  # or every prompt would wait for it to fail again
                self._warn(turn, "memory.embeddingModel failed, so this conversation recalls by words alone.", error)
        best_first = sorted(found, key=lambda one: -one[0])
        return [*{memory.text: memory for _, memory in best_first}.values()][: settings.k]

    async def _by_meaning(self, turn: Turn, index: "MemoryIndex", target: "Target") -> "list[Scored]":
        from omni.providers.embeddings import embed
        from omni.store.memory_vectors import MemoryVectors

        cache = MemoryVectors(index, f"{target.row.name}:{target.model}")
        missing = await asyncio.to_thread(cache.missing, EMBEDDED_PER_TURN)
        redact = turn.engine.executor.context.redactor.text
        asked = encodable(redact(turn.request)).strip()
        if missing is None or not asked:
            return []
        if len(asked) > EMBEDDED_CHARACTERS:
            asked = f"{asked[: EMBEDDED_CHARACTERS // 2]}\n{asked[-EMBEDDED_CHARACTERS // 2 :]}"
        unrelated = prompt("memory/unrelated").splitlines()
        own, *others = await embed(target, [asked, *unrelated, *map(redact, missing)])
        await asyncio.to_thread(cache.save, dict(zip(missing, others[len(unrelated) :], strict=True)))
        settings = self._settings
        return await asyncio.to_thread(cache.nearest, own, others[: len(unrelated)], settings.k, settings.min_score)

    def _warn(self, turn: Turn, outcome: str, error: Exception) -> None:
        text = f"{outcome} {error if isinstance(error, OmniError) else repr(error)}"
        if text != self._last_warning:
            self._last_warning = text
            turn.emit(Notice(text, "warning"))


def _tell(turn: Turn, memories: "list[Memory]") -> None:
    room = turn.engine.provider.info.window * CHARACTERS_PER_WINDOW_TOKEN
    added: dict[str, str] = {}
    for memory in memories:
        if added and len(memory.text) > room:
            continue
        room -= len(memory.text)
        note = prompt("memory/recalled", text=memory.text)
        if _is_in_sight(turn, memory.text, note):
            turn.guidance.append(note)  # a driver that makes its own prompts does not show the history
        else:
            turn.brief(note)
            added[memory.id] = memory.text
    if added:
        turn.emit(Recalled(added))


def _is_in_sight(turn: Turn, text: str, note: str) -> bool:
    """It was recalled before, or the model saved it itself, and that has not been summarised away."""
    said = turn.engine.executor.context.redactor.text(note)
    for message in turn.history.messages:
        if isinstance(message, UserMessage) and said in message.text:
            return True
        if isinstance(message, AssistantMessage) and any(
            call.name == "remember" and call.arguments.get("text") == text for call in message.calls
        ):
            return True
    return False
