"""The running session: commands in, events out."""

import asyncio
from collections.abc import AsyncGenerator
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from omni.core.commands import Answer, Command, Interrupt, RunProtocol, SetMode, Submit
from omni.core.errors import NoModelError, OmniError, StorageError, UsageError
from omni.core.events import (
    Event,
    Mode,
    ModelUsage,
    Notice,
    SessionStart,
    SessionState,
)
from omni.core.lines import is_prompt
from omni.core.provider import Provider
from omni.core.text import count, encodable
from omni.engine import Engine, Hook, Turn
from omni.providers.choice import ModelChooser
from omni.session import slash
from omni.session.assembly import Assembled, Surroundings, assemble, make_mcp_servers
from omni.session.guarding import make_redactor
from omni.session.indexing import open_index
from omni.session.jobs import Jobs
from omni.session.library import library_of
from omni.session.questions import Questions
from omni.session.recall import TypedLines
from omni.session.record import Record
from omni.session.roles import Roles
from omni.session.setup import Setup
from omni.store.trace import copy_trace, read_trace

if TYPE_CHECKING:
    from omni.session.completion import Completer
    from omni.session.undoing import Undoer


class Session:
    """Make one with `open`. A surface needs only `send`, `events`, `close` and the properties."""

    parts: Assembled
    record: Record

    def __init__(self, setup: Setup, *, attended: bool) -> None:
        self.setup = setup
        self._redactor = make_redactor(setup)
        self.chooser = ModelChooser(setup.options, setup.environment, setup.settings, setup.plugin.providers)
        self.library, self._roles = library_of(setup), Roles(setup.settings, self.chooser)
        self.command_table = slash.COMMANDS | {
            name: own for name, own in slash.library.users_commands(self.library).items() if name not in slash.COMMANDS
        }
        self._questions = Questions(self.emit, attended=attended)
        self.mcp = make_mcp_servers(setup, self._redactor, lambda text: self.emit(Notice(encodable(text), "warning")))
        self.typed = TypedLines(setup, self._redactor)
        self._events: asyncio.Queue[Event] = asyncio.Queue()
        self._jobs = Jobs(self)
        self._spent = 0.0
        self.keeps_choices = attended  # a model or a theme that is picked becomes the default

    @classmethod
    async def open(cls, setup: Setup, *, attended: bool) -> "Session":
        """`attended` says whether a person is there to answer questions. Raises `OmniError` if it cannot start."""
        session, options = cls(setup, attended=attended), setup.options
        wanted = options.resume is not None or options.continue_last
        record = Record(setup, await session._find(options.resume) if wanted else None)
        try:
            last = next((e for e in reversed(record.earlier) if isinstance(e, SessionState) and not e.stands_in), None)
            provider, why = await session._first_model(last)
            # Plan mode is kept and auto is not: resuming never grants more than was asked for.
            mode: Mode = "plan" if last and last.mode == "plan" else setup.settings.modes.default
            await session._begin(record, provider, options.mode or mode)
        except BaseException:
            await record.close()
            raise
        for warning in (*setup.warnings, *(f"Ignoring {fault}" for fault in session.library.faults)):
            session.emit(Notice(encodable(warning), "warning"))
        if why:
            session.emit(Notice(f"Using {provider.info.label}: {why}. --model picks another."))
        if session.mcp:
            session.mcp.start()
        return session

    @property
    def engine(self) -> Engine:
        return self.parts.engine

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def can_resume(self) -> bool:
        return self.record.is_saved or bool(self.record.earlier)

    @property
    def is_empty(self) -> bool:
        return not self.engine.history.messages

    @property
    def state(self) -> SessionState:
        info = self.engine.provider.info
        return SessionState(
            info.label,
            self.engine.executor.gate.mode,
            self.engine.driver.name,
            info.window,
            info.endpoint,
            bool(self.parts.escalation.usual),
            self.parts.adapter.promotion,
        )

    @property
    def transcript(self) -> list[Event]:
        """The events of a resumed conversation, up to where it was resumed."""
        return self.record.earlier

    @property
    def commands(self) -> list[slash.SlashCommand]:
        return list(self.command_table.values())

    @cached_property
    def completer(self) -> "Completer":
        from omni.session.completion import Completer

        return Completer(self.setup.paths.project, lambda: self.commands)

    @property
    def attended(self) -> bool:
        return self._questions.attended

    async def sandbox_name(self) -> str:
        """Empty if commands are not confined. Finding out takes a process, so it is left until somebody asks."""
        sandbox = self.engine.executor.gate.sandbox
        mechanism = await asyncio.to_thread(lambda: sandbox.mechanism)
        return mechanism.name if mechanism else ""

    async def events(self) -> AsyncGenerator[Event, None]:
        while True:
            yield await self.next_event()

    async def next_event(self) -> Event:
        return await self._events.get()

    def send(self, command: Command) -> None:
        """Returns at once. Each `Submit` is followed, sooner or later, by a `SessionIdle`."""
        match command:
            case Answer():
                self._questions.answer(command)
            case Interrupt():
                self._jobs.interrupt()
            case SetMode():
                self.set_mode(command.mode)
            case Submit():
                is_literal = command.literal or (is_prompt(command.text) and not slash.takes_lines(self, command.text))
                self._jobs.submit(Submit(encodable(command.text), is_literal, command.agent, command.images))
            case RunProtocol():
                inputs = {encodable(name): encodable(text) for name, text in command.inputs.items()}
                self._jobs.submit(RunProtocol(encodable(command.name), encodable(command.text), inputs, command.resume))

    async def close(self) -> None:
        await self._jobs.close()
        if self.mcp:
            await self.mcp.close()
        await self._end()
        self.engine.provider.close()
        self._roles.close()

    def emit(self, event: Event) -> Event:
        """The one way to the disk, the screen and the model's history, and so the place where secrets are redacted."""
        event = self._redactor.struct(event)
        if isinstance(event, ModelUsage):
            self._spent += event.cost or 0
        self.record.add(event)
        self._events.put_nowait(event)
        return event

    def between_turns(self) -> Turn:
        """For a command that acts on the conversation as a hook would."""
        return Turn(self.engine, "")

    def outside_the_agent(self, guard: Hook | None = None) -> Turn:
        """With no hook but the `guard`, for what the user does. What that changes is not for /undo to take back."""
        return Turn(msgspec.structs.replace(self.engine, hooks=[guard] if guard else []), "")

    def child_transcript(self, child: str) -> list[Event]:
        return [record.event for record in read_trace(self.setup.paths.child_traces / f"{child}.jsonl").records]

    @property
    def undoer(self) -> "Undoer":
        from omni.session.undoing import Undoer

        engine = self.engine
        workspace = engine.executor.context.workspace
        return Undoer(self.record.timeline, workspace, engine.snapshots, self.between_turns().emit, self._questions.ask)

    def set_mode(self, mode: Mode) -> None:
        self.engine.executor.gate.mode = mode
        self.emit(self.state)

    async def set_model(self, name: str) -> None:
        old, self.engine.provider = self.engine.provider, await self.chooser.named(name, self.engine.provider)
        old.close()
        self.engine.driver = await self.parts.adapter.meet(self.engine.provider.info)
        self.emit(self.state)
        if self.keeps_choices and self.chooser.is_found_by_name(self.engine.provider.info):
            self.setup.choices.keep("model", self.state.model)

    async def clear(self) -> None:
        await self._move_to(Record(self.setup))

    async def switch_to(self, fragment: str | None) -> None:
        """Leaves this conversation for an earlier one: by default, the project's latest."""
        wanted = await self._find(fragment, other_than=self.id)
        if wanted != self.id:
            await self._move_to(Record(self.setup, wanted))

    async def fork(self, fragment: str | None) -> None:
        """Goes on in a copy of a conversation: by default, of this one."""
        original = self.id if fragment is None else await self._find(fragment)
        if original == self.id:
            if not self.can_resume:
                raise UsageError("There is no saved conversation to fork yet.")
            self.record.save()
        await self._move_to(Record(self.setup, copy_trace(self.setup.paths.traces, original)))

    async def _move_to(self, record: Record) -> None:
        running = sum(job.code is None for job in self.engine.executor.context.shell.jobs)

        async def move() -> None:
            await self._end()
            await self._begin(record, self.engine.provider, self.state.mode)

        moving = asyncio.ensure_future(move())
        try:
            await asyncio.shield(moving)
        finally:
            await moving  # stopped halfway, it would leave the session with no conversation
        if running:
            self.emit(Notice(f"Stopped {count(running, 'background job')} of the last conversation."))

    async def _first_model(self, last: SessionState | None) -> tuple[Provider, str]:
        try:
            return await self.chooser.first(last)
        except OmniError as error:
            if not self.setup.uses_picked_model:
                raise
            picked = f"{self.setup.settings.adapter}:{self.setup.settings.model}"
            raise NoModelError(f"You last picked {picked}. {error}\n--model names another.") from error

    async def _find(self, fragment: str | None, other_than: str = "") -> str:
        index = open_index(self.setup)
        if fragment is not None:
            return index.find(fragment)
        for summary in await index.recent(encodable(str(self.setup.paths.project)), limit=2):
            if summary.id != other_than:
                return summary.id
        raise StorageError("This folder has no earlier conversation. `omni sessions --all` lists the others.")

    async def _begin(self, record: Record, provider: Provider, mode: Mode) -> None:
        self.record = record
        project = encodable(str(self.setup.paths.project))
        self.emit(SessionStart(record.id, project, resumed=bool(record.earlier)))
        around = Surroundings(
            setup=self.setup,
            library=self.library,
            chooser=self.chooser,
            roles=self._roles,
            record=record,
            questions=self._questions,
            redactor=self._redactor,
            outside_tools=self.mcp,
            sink=self.emit,
            set_mode=self.set_mode,
            state_changed=lambda: self.emit(self.state),
            spent=self._spent,
        )
        self.parts = await assemble(around, provider, mode)
        self.emit(self.state)
        if record.damaged:
            self.emit(Notice(f"Skipped {count(record.damaged, 'damaged line')} of this conversation.", "warning"))
        if record.timeline.was_cut_short:
            self.emit(
                Notice("Omni was killed while it tested the old code. /redo brings the turn's work back.", "warning")
            )
        if name := self.engine.history.unfinished_protocol:
            self.emit(Notice(f"The last run of {name} did not finish. /protocol resume goes on with it."))
        was_in = next((e.project for e in reversed(record.earlier) if isinstance(e, SessionStart)), project)
        if was_in != project:
            self.emit(Notice(f"This conversation was in {was_in}. It goes on in {project}.", "warning"))

    async def _end(self) -> None:
        await self.parts.close()
        await self.record.close()
