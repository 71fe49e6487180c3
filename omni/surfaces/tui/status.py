"""The lines around the prompt: what is going on, what is queued, and the settings in force."""

import time

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from omni.core import events as ev
from omni.core.text import one_line, printable
from omni.surfaces.tui.rows import styled

_MODE_STYLES = {"plan": "$secondary", "build": "$primary", "auto": "$warning"}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAME_SECONDS = 0.25  # slow, because a local model wants every core
_QUEUED_SHOWN = 3


class StatusLine(Widget):
    DEFAULT_CSS = "StatusLine { height: 1; padding: 0 2; color: $muted; }"

    def __init__(self, state: ev.SessionState) -> None:
        super().__init__()
        self._state, self._used = state, 0

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.SessionStart():
                self._used = 0
            case ev.SessionState():
                self._state = event
            case ev.ModelUsage():
                self._used = event.usage.input or self._used
            case _:
                return
        self.refresh()

    def render(self) -> Content:
        state, width = self._state, self.size.width
        full = self._used / max(state.window, 1)
        mode = styled(state.mode, f"bold {_MODE_STYLES[state.mode]}")
        window = styled(f"{full:.0%} of {state.window / 1000:,.0f}k", "$warning" if full >= 0.8 else "")
        model = styled(state.model, "$foreground")
        strategy = styled(f" · {state.strategy}")
        room = max(width - mode.cell_length - strategy.cell_length - window.cell_length - 5, 8)
        left = Content.assemble(mode, " · ", model.truncate(room, ellipsis=True), strategy)
        return left.pad_right(max(width - left.cell_length - window.cell_length, 1)) + window


class Activity(Widget):
    """The current wait and how long it has lasted. Its clock runs only while there is one."""

    DEFAULT_CSS = "Activity { height: 1; padding: 0 1; color: $muted; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self) -> None:
        super().__init__()
        self._what = self._hint = ""
        self._since = 0.0
        self._running_calls: dict[str, str] = {}

    def on_mount(self) -> None:
        self._clock = self.set_interval(_FRAME_SECONDS, self.refresh, pause=True)

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.Waiting():
                self._begin(event.what)
            case ev.ReasoningDelta():
                self._begin("Thinking")
            case ev.TextDelta():
                self._begin("Writing")
            case ev.ModelRetry():
                self._begin("Waiting to try again")
            case ev.ToolStart():
                self._running_calls[event.id] = event.name
                self._work()
            case ev.ToolResult():
                self._running_calls.pop(event.id, None)
                self._work()
            case ev.TurnStart() | ev.ModelReply() | ev.Answered():
                self._work()
            case ev.Question() | ev.TurnEnd() | ev.SessionIdle():
                self._begin("")

    def hint(self, text: str) -> None:
        self._hint = text
        self.refresh()

    def render(self) -> Content:
        if self._hint or not self._what:
            return styled(f"  {self._hint}", "$warning")
        elapsed = time.monotonic() - self._since
        minutes, seconds = divmod(int(elapsed), 60)
        clock = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
        spinner = styled(_SPINNER[int(elapsed / _FRAME_SECONDS) % len(_SPINNER)], "$primary")
        return spinner + styled(f" {self._what}", "$foreground") + f" · {clock} · esc interrupts"

    def _work(self) -> None:
        names = ", ".join(dict.fromkeys(self._running_calls.values()))
        self._begin(f"Running {names}" if names else "Working")

    def _begin(self, what: str) -> None:
        if what == self._what:
            return
        self._what, self._since = what, time.monotonic()
        if what:
            self._clock.resume()
        else:
            self._clock.pause()
        self.refresh()


class Queued(Static):
    """Prompts that were sent during a turn and have not reached the model yet."""

    DEFAULT_CSS = """
    Queued { display: none; padding: 0 1; color: $muted; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self) -> None:
        super().__init__(markup=False)
        self._texts: list[str] = []

    def add(self, text: str) -> None:
        self._show([*self._texts, text])

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.TurnSteer(text=text) | ev.TurnStart(prompt=text) if text in self._texts:
                self._texts.remove(text)
                self._show(self._texts)
            case ev.SessionIdle():
                self._show([])

    def _show(self, texts: list[str]) -> None:
        self._texts, self.display = texts, bool(texts)
        self.update("\n".join(f"↳ queued: {one_line(printable(text), 200)}" for text in texts[-_QUEUED_SHOWN:]))
