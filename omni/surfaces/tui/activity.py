"""The line above the prompt that says what is going on."""

import time

from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget

from omni.core import events as ev
from omni.surfaces.tui.rows import styled

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAME_SECONDS = 0.25  # slow, because a local model wants every core


class Activity(Widget):
    """The current wait and how long it has lasted. Its clock runs only while there is one."""

    DEFAULT_CSS = "Activity { height: 1; padding: 0 1; color: $muted; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self) -> None:
        super().__init__()
        self._what = self._hint = ""
        self._since = 0.0
        self._is_following = True
        self._running_calls: dict[str, str] = {}
        self._hint_timer: Timer | None = None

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
                self._begin(f"Retrying, for try {event.attempt + 1}")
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

    def hint(self, text: str, seconds: float = 3) -> None:
        if self._hint_timer:
            self._hint_timer.stop()
        self._hint, self._hint_timer = text, self.set_timer(seconds, lambda: self.hint("")) if text else None
        self.refresh()

    def show_place(self, is_following: bool) -> None:
        if is_following != self._is_following:
            self._is_following = is_following
            self.refresh()

    def render(self) -> Content:
        left = styled(f"  {self._hint}", "$warning") if self._hint or not self._what else self._wait()
        if self._is_following:
            return left
        right = styled("  ↓ latest: ctrl+l ", "$primary")
        return left.truncate(max(self.size.width - right.cell_length, 1), ellipsis=True, pad=True) + right

    def _wait(self) -> Content:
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
