"""The line under the prompt: the settings in force, and what the conversation has used."""

from typing import TYPE_CHECKING

from textual.content import Content
from textual.widget import Widget

from omni.core import events as ev
from omni.surfaces.tui.rows import styled
from omni.surfaces.wording import dollars

if TYPE_CHECKING:
    from omni.session.session import Session

SANDBOX_DELAY_SECONDS = 0.3  # looking for it must not hold up a first prompt
_MODE_STYLES = {"plan": "$secondary", "build": "$primary", "auto": "$warning"}
_FEWEST_TIMED_TOKENS = 8
_SHORTEST_MODEL = 24


class StatusLine(Widget):
    DEFAULT_CSS = "StatusLine { height: 1; padding: 0 2; color: $muted; }"

    def __init__(self) -> None:
        super().__init__()
        self._state: ev.SessionState | None = None
        self._sandbox: str | None = None
        self._used: int | None = 0  # unknown from when the history is cut until the next request is counted
        self._speed = self._cost = 0.0

    def find_sandbox(self, session: "Session") -> None:
        async def find() -> None:
            self._sandbox = await session.sandbox_name()
            self.refresh()

        self.set_timer(SANDBOX_DELAY_SECONDS, find)

    def replay(self, earlier: list[ev.Event]) -> None:
        self._used, self._speed, self._cost = 0, 0.0, 0.0
        for event in earlier:
            if not isinstance(event, ev.SessionState):
                self.take(event)
        self.refresh()

    def take(self, event: ev.Event) -> None:
        if isinstance(event, ev.SessionState):
            self._state = event
        elif isinstance(event, ev.ModelUsage):
            self._count(event)
        elif isinstance(event, ev.Compacted | ev.Masked | ev.Rewound):
            self._used = None
        else:
            return
        self.refresh()

    def _count(self, event: ev.ModelUsage) -> None:
        self._cost += event.cost or 0
        if event.role:
            return
        self._used = event.usage.input + event.usage.output or self._used
        # A reply that came in one piece says nothing of the speed.
        if event.usage.output >= _FEWEST_TIMED_TOKENS and event.seconds - event.waited > event.seconds / 20 > 0:
            self._speed = event.usage.output / (event.seconds - event.waited)

    def render(self) -> Content:
        if not (state := self._state):
            return styled("starting")
        parts = {
            "mode": styled(state.mode, f"bold {_MODE_STYLES[state.mode]}"),
            "model": styled(state.model, "$foreground"),
            "strategy": styled(state.strategy),
            "sandbox": styled("no sandbox", "$warning")
            if self._sandbox == ""
            else styled("sandbox" * bool(self._sandbox)),
            "speed": styled(f"{self._speed:,.0f} tok/s" * bool(self._speed)),
            "window": self._share_of(state.window),
            "cost": styled(dollars(self._cost) * bool(self._cost)),
        }
        return self._fitted({name: part for name, part in parts.items() if part.plain})

    def _share_of(self, window: int) -> Content:
        size = f"{window / 1000:,.0f}k"
        if self._used is None:
            return styled(f"{size} window")
        full = min(self._used / max(window, 1), 1)
        return styled(f"{full:.0%} of {size}", "$warning" if full >= 0.8 else "")

    def _fitted(self, parts: dict[str, Content]) -> Content:
        """What matters least goes first. The lack of a sandbox is always said."""

        def spare() -> int:
            return self.size.width - sum(part.cell_length + 3 for part in parts.values()) + 4

        def shorten_model(least: int) -> None:
            if spare() < 0:
                parts["model"] = parts["model"].truncate(
                    max(parts["model"].cell_length + spare(), least), ellipsis=True
                )

        shorten_model(_SHORTEST_MODEL)
        for name in ("sandbox" * bool(self._sandbox), "speed", "strategy"):
            if spare() < 0:
                parts.pop(name, None)
        shorten_model(6)
        right = Content(" · ").join([parts.pop(name) for name in ("speed", "window", "cost") if name in parts])
        left = Content(" · ").join(parts.values())
        return left.pad_right(max(self.size.width - left.cell_length - right.cell_length, 1)) + right
