"""Keeping one conversation on disk."""

from contextlib import suppress

from omni.core.errors import StorageError
from omni.core.events import TRANSIENT, Event, FilesUndone, Rewound, TurnStart
from omni.core.messages import ToolCall
from omni.engine import Hook, Turn
from omni.session.indexing import open_index
from omni.session.setup import Setup
from omni.session.timeline import Timeline
from omni.store.trace import Trace, new_session_id


class Record(Hook):
    """As a hook it stops a turn whose events cannot be saved, so that no work is done off the record."""

    def __init__(self, setup: Setup, session: str | None = None, *, is_child: bool = False) -> None:
        """A child's is new, and lies apart, so that it is not listed among the conversations."""
        self.id = session or new_session_id()
        self.earlier: list[Event] = []
        self.damaged = 0
        self._setup = setup
        self._is_child = is_child
        self._trace = Trace((setup.paths.child_traces if is_child else setup.paths.traces) / f"{self.id}.jsonl")
        self._enabled = setup.settings.storage.traces_enabled
        self.is_saved = False  # a conversation without a prompt leaves no file
        if session and not is_child:
            contents = self._trace.resume()
            self.earlier, self.damaged = [record.event for record in contents.records], contents.damaged
        self.timeline = Timeline()
        for event in self.earlier:
            self.timeline.apply(event)
        self.timeline.close()

    def add(self, event: Event) -> None:
        self.timeline.apply(event)
        if not self._enabled or isinstance(event, TRANSIENT):
            return
        self._trace.append(event)
        self.is_saved |= isinstance(event, TurnStart | FilesUndone | Rewound)
        with suppress(StorageError):  # raised again by the next hook point, where the turn can stop cleanly
            self._flush()

    def save(self) -> None:
        """Raises `StorageError` if the disk refuses."""
        self._flush(durable=True)

    def _flush(self, *, durable: bool = False) -> None:
        if self.is_saved:
            self._trace.flush(durable=durable)

    async def before_request(self, turn: Turn) -> None:
        self._flush()

    async def before_call(self, turn: Turn, call: ToolCall, only_reads: bool) -> None:
        self._flush()

    async def before_finish(self, turn: Turn) -> None:
        self.save()

    async def close(self) -> None:
        with suppress(StorageError):  # a failed save was reported in its turn, and the index catches up by itself
            if self.is_saved:
                self._flush(durable=True)
            if self.is_saved and not self._is_child:
                await open_index(self._setup).update(self.id)
        self._trace.close()
