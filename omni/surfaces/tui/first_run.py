"""The screen that gets someone with no model to a prompt."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input, Static

from omni.core.errors import OmniError
from omni.core.text import one_line
from omni.session.first_run import SERVICES, CheckedKey, Download, Guide, Offer, Survey, reason
from omni.session.setup import Setup
from omni.surfaces.tui.first_run_widgets import DownloadBar, KeyField, OfferList
from omni.surfaces.tui.rows import styled

Page = Literal["models", "download", "services", "key"]


class FirstRun(Screen[Setup | None]):
    """`why` is the error that led here. It is dismissed with the setup to start from, or `None` if the user leaves."""

    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    FirstRun {
        align: center middle;
        overflow: hidden;
        background: $background;
        & > Vertical { max-width: 76; max-height: 22; padding: 0 2; }
        & #intro { margin-bottom: 1; max-height: 4; }
        & #hints { dock: bottom; height: 1; }
        & OfferList { height: 1fr; }
        & DownloadBar { height: 3; }
        & KeyField, & KeyField:focus {
            padding: 0 1;
            border: round $primary;
            background: $background;
            background-tint: $background 0%;
            & > .input--placeholder { color: $muted; }
            & > .input--cursor { color: $foreground; background: $background; text-style: reverse; }
        }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Go back", priority=True),
        Binding("ctrl+c", "leave", "Leave", priority=True),
    ]

    def __init__(self, setup: Setup, why: str) -> None:
        super().__init__()
        self._guide, self._why = Guide(setup), one_line(reason(why), 160)
        self._page: Page = "models"
        self._survey: Survey | None = None
        self._picked: Offer | None = None  # on the first page
        self._adapter = ""  # whose key is being asked for
        self._unchecked: CheckedKey | None = None  # a second Enter saves it
        self._heading, self._intro = Static(markup=False), Static(id="intro", markup=False)
        self._status, self._hints = Static(markup=False), Static(id="hints", markup=False)
        self._offers, self._bar, self._key = OfferList(), DownloadBar(), KeyField()

    def compose(self) -> ComposeResult:
        yield Vertical(self._heading, self._intro, self._offers, self._bar, self._key, self._status, self._hints)

    def on_mount(self) -> None:
        self._show_models()
        self._start(self._look)

    def action_leave(self) -> None:
        self.workers.cancel_node(self)
        self.dismiss(None)

    def action_back(self) -> None:
        self.workers.cancel_node(self)
        if self._page == "models":
            self.dismiss(None)
        elif self._page == "key":
            self._show_services()
        else:
            self._show_models()

    def on_offer_list_picked(self, message: OfferList.Picked) -> None:
        offer = message.offer
        if self._page == "services" and offer.value:
            self._show_key(offer.value)
        elif self._page == "models":
            self.workers.cancel_node(self)
            self._picked = offer
            if offer.action == "key":
                self._show_services()
            else:
                self._start(self._look if offer.action == "look" else partial(self._take, offer))

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        if self._page == "key" and event.value:
            self.workers.cancel_node(self)
            self._unchecked = None
            self._say(self._guide.shadow(self._adapter), "$warning")
            self._hint(enter="check and save", esc="back")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if event.value.strip():
            self._start(self._submit_key)

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        async def reported() -> None:
            try:
                await work()
            except OmniError as error:
                if self._page == "download":
                    self._show_models()
                self._key.clear()  # nobody can mend what they cannot see
                self._say(str(error), "$error")

        self.run_worker(reported, exclusive=True)  # type: ignore[arg-type]

    async def _look(self) -> None:
        self._say("Looking for Ollama…")
        before, self._survey = self._survey, await self._guide.survey()
        self._show_models()
        if self._survey == before:
            self._say("Still no answer from Ollama.", "$warning")

    async def _take(self, offer: Offer) -> None:
        if offer.action == "pull":
            self._turn_to("download", f"Downloading {offer.label}", "If you stop, it resumes next time.", self._bar)
            self._hint(esc="stop")
            self._bar.show(Download())
            async with aclosing(self._guide.pull(offer)) as steps:
                async for step in steps:
                    self._bar.show(step)
        self.dismiss(self._guide.use(offer.value))

    async def _submit_key(self) -> None:
        if not (checked := self._unchecked):
            self._say(f"Checking it with {SERVICES[self._adapter]}…")
            checked = await self._guide.check_key(self._adapter, self._key.value)
            if checked.doubt:
                self._unchecked = checked
                self._say(f"The key could not be checked. {checked.doubt}", "$warning")
                self._hint(enter="save it anyway", esc="back")
                return
        self.dismiss(self._guide.save_key(checked))

    def _show_models(self) -> None:
        self._turn_to("models", "Welcome to Omni", f"{self._why} Pick one to begin.", self._offers)
        self._hint(**{"↑↓": "move"}, enter="choose", esc="leave")
        if self._survey:
            self._offers.show(self._survey, self._picked)

    def _show_services(self) -> None:
        self._turn_to("services", "Paste an API key", "Which service is it for?", self._offers)
        self._hint(**{"↑↓": "move"}, enter="choose", esc="back")
        services = self._guide.services()
        self._offers.show(services, next((one for one in services.offers if one.value == self._adapter), None))

    def _show_key(self, adapter: str) -> None:
        self._adapter = adapter
        self._turn_to("key", f"Your {SERVICES[adapter]} key", self._guide.about_key(adapter), self._key)
        self._hint(enter="check and save", esc="back")
        self._say(self._guide.shadow(adapter), "$warning")

    def _turn_to(self, page: Page, heading: str, intro: str, body: Widget) -> None:
        self._page, self._unchecked = page, None
        self._key.clear()
        self._heading.update(styled(heading, "bold"))
        self._intro.update(styled(intro, "$muted"))
        for widget in (self._offers, self._bar, self._key):
            widget.display = widget is body
        self.set_focus(body if body.can_focus else None)
        self._say("")

    def _say(self, text: str, style: str = "$muted") -> None:
        self._status.display = bool(text)
        self._status.update(styled(text, style))

    def _hint(self, **keys: str) -> None:
        hints = (styled(key) + styled(f" {what}", "$muted") for key, what in keys.items())
        self._hints.update(styled(" · ", "$muted").join(hints))
