"""The foot of the screen: the prompt, and the menu and the question that share its keys."""

from collections.abc import Callable
from dataclasses import dataclass

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.message import Message

from omni.core import events as ev
from omni.core.commands import Answer
from omni.surfaces.tui.answering import Answering
from omni.surfaces.tui.completions import Completion, Completions
from omni.surfaces.tui.prompt import PromptInput
from omni.surfaces.tui.question import QuestionPanel


class Composer(VerticalGroup):
    DEFAULT_CSS = "Composer PromptInput { border-subtitle-color: $muted; }"

    @dataclass
    class Submitted(Message):
        text: str

    def __init__(self, complete: Callable[[str], list[Completion]], answer: Callable[[Answer], None]) -> None:
        super().__init__()
        self.question, self.prompt = QuestionPanel(), PromptInput(self._claim)
        self._menu, self._answering = Completions(complete), Answering(self.prompt, answer)

    def compose(self) -> ComposeResult:
        yield from (self.question, self._menu, self.prompt)

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.Question():
                self.question.show(event)
                self._answering.open(event)
            case ev.Answered():
                self.question.display = False
                self._answering.close()

    def on_text_area_changed(self) -> None:
        self._menu.offer(self.prompt.text)
        self._answering.show_hints()

    def _claim(self, event: events.Key) -> bool:
        if self._answering.claim(event) or self._claim_for_menu(event.key):
            return True
        if event.key == "enter" and (text := self.prompt.text).strip():
            self.prompt.clear()
            self.post_message(self.Submitted(text.strip("\n").rstrip()))
        return event.key in ("enter", "tab")

    def _claim_for_menu(self, key: str) -> bool:
        self._menu.offer(self.prompt.text)  # the message about the last change may still be on its way
        if not (chosen := self._menu.chosen):
            return False
        match key:
            case "up" | "down":
                self._menu.move(1 if key == "down" else -1)
            case "escape":
                self._menu.dismiss()
            case "tab" | "enter":
                self.prompt.set_text(chosen.text)
        return key in ("up", "down", "escape", "tab")
