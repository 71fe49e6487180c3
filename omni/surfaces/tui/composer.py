"""The foot of the screen: the prompt, and the menu and the question that share its keys."""

from collections.abc import Callable

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalGroup

from omni.core import events as ev
from omni.core.lines import is_shell
from omni.surfaces.tui.answering import Answering
from omni.surfaces.tui.completing import Completing
from omni.surfaces.tui.keys import SHORTCUTS
from omni.surfaces.tui.link import Link
from omni.surfaces.tui.menu import Menu
from omni.surfaces.tui.picking import Picker, Picking
from omni.surfaces.tui.prompt import PLACEHOLDER, PromptInput
from omni.surfaces.tui.question import QuestionPanel
from omni.surfaces.tui.recalling import Recalling

_ACTIONS = {one.key: one.action for one in SHORTCUTS}


class Composer(VerticalGroup):
    """Every key passes through `_claim`, in the order in which it was pressed."""

    DEFAULT_CSS = """
    Composer PromptInput { border-subtitle-color: $muted; }
    Composer PromptInput.shell, Composer PromptInput.shell:focus { border: round $secondary; }
    """

    def __init__(self, link: Link, submit: Callable[[str], None], act: Callable[[str], object]) -> None:
        super().__init__()
        self.question, self.prompt, self._menu = QuestionPanel(), PromptInput(self._claim), Menu()
        self._answering, self._recalling = Answering(self.prompt, link), Recalling(self.prompt, link)
        self._completing = Completing(self.prompt, self._menu, link)
        self._picking = Picking(self.prompt, self._menu, self._picker_changed)
        self._submit, self._act = submit, act

    def compose(self) -> ComposeResult:
        yield from (self.question, self._menu, self.prompt)

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.SessionStart() if not self._picking.picker:
                self._completing.offer(again=True)
            case ev.Question():
                self.question.show(event)
                self._answering.open(event)
            case ev.Answered():
                self._answering.close()
            case _:
                return
        self._show_state()

    def pick(self, picker: Picker) -> None:
        self._completing.dismiss()
        self._picking.open(picker)

    def write(self, text: str) -> None:
        """In place of the draft, which the up arrow then brings back."""
        self._recalling.remember(self.prompt.whole_text)
        self.prompt.set_text(self.prompt.folded(text))

    def type_in(self, typed: str) -> None:
        """Keys from before the first frame. One whole line is sent, and several may be a paste."""
        line, _, rest = typed.partition("\n")
        self.prompt.paste(typed if rest.strip() else line)
        if not rest.strip():
            self._enter()

    def give_back(self, text: str) -> None:
        """Before whatever has been typed since."""
        if self._picking.picker:
            self._recalling.remember(text)
        else:
            self.prompt.set_text("\n".join(filter(None, [self.prompt.folded(text), self.prompt.text])))

    def ignore_keys_briefly(self) -> None:
        """For when the user comes back from elsewhere, and has not yet seen an open question."""
        self._answering.deafen()

    def on_text_area_selection_changed(self) -> None:
        self.on_text_area_changed()

    def on_text_area_changed(self) -> None:
        if self._picking.picker:
            self._picking.filter()
        else:
            self._completing.offer()
        self._show_state()

    def on_menu_clicked(self) -> None:
        if self._picking.picker:
            self._picking.choose()
        else:
            self._completing.accept()

    def _picker_changed(self) -> None:
        self._answering.deafen()
        if not self._picking.picker:
            self._completing.dismiss()
        self._show_state()

    def _show_state(self) -> None:
        picker = self._picking.picker
        is_command = not picker and is_shell(self.prompt.before_cursor[:20] + "x")
        self.question.display = self._answering.is_open and not picker
        self.prompt.set_class(is_command, "shell")
        if picker:
            waiting = "a question is waiting · " * self._answering.is_open
            placeholder, hint = "Type to search", f"{waiting}{picker.hint} · esc closes"
        else:
            placeholder, hint = self._answering.hints() or (PLACEHOLDER, "shell command" * is_command)
        self.prompt.placeholder = placeholder
        if hint != (self.prompt.border_subtitle or ""):
            self.prompt.border_subtitle = hint

    def _claim(self, event: events.Key) -> bool:
        if self._picking.picker:
            return self._picking.claim(event.key)
        if self._answering.claim(event):
            self._show_state()
            return True
        if self._completing.claim(event.key):
            return True
        if not self._answering.is_open and self._recalling.claim(event.key):
            self._completing.dismiss()  # or a recalled command's menu would take the next arrow
            return True
        if action := _ACTIONS.get(event.key) or self._action_when_empty(event.key):
            self._act(action)
        elif event.key == "enter":
            self._enter()
        return bool(action) or event.key in ("enter", "tab")

    def _action_when_empty(self, key: str) -> str:
        return "" if self.prompt.text else {"question_mark": "help", "ctrl+d": "leave"}.get(key, "")

    def _enter(self) -> None:
        before, text = self.prompt.before_cursor, self.prompt.whole_text
        if before.endswith("\\"):
            self.prompt.replace_span(len(before) - 1, len(before), "\n")
        elif text.strip():
            self.prompt.clear()
            self._recalling.remember(line := text.strip("\n").rstrip())
            self._submit(line)
