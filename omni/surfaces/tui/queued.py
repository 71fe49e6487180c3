"""What was sent while Omni was busy, listed above the prompt until it is dealt with."""

from textual.widgets import Static

from omni.core import events as ev
from omni.core.lines import is_prompt
from omni.core.text import one_line, printable

MOST_SHOWN = 3


class Queued(Static):
    DEFAULT_CSS = """
    Queued { display: none; padding: 0 1; color: $muted; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self) -> None:
        super().__init__(markup=False)
        self._texts: list[str] = []  # prompts and shell lines, which an event announces
        self._commands: list[str] = []
        self._in_turn = self._is_asking = self._is_stopping = False

    def add(self, text: str) -> None:
        self._texts.append(text)
        self._show()

    def hold(self, command: str, *, runs_during_a_turn: bool) -> bool:
        """Lists a slash command if it has to wait, and says whether it does."""
        waits = not self._is_stopping and (not runs_during_a_turn if self._in_turn else self._is_asking)
        if waits:
            self._commands.append(command)
            self._show()
        return waits

    def interrupt(self) -> None:
        """The session drops what is queued, but will run what is sent from now on."""
        self._is_stopping = self._in_turn or self._is_asking

    def take(self, event: ev.Event) -> None:
        if isinstance(event, ev.TurnStart | ev.TurnEnd):
            self._in_turn = isinstance(event, ev.TurnStart)
        match event:
            case ev.TurnSteer(text=text) | ev.TurnStart(prompt=text):
                # A secret in the text has been redacted by now, so it may not be found as it was typed.
                prompts = [one for one in self._texts if is_prompt(one)]
                self._drop(text if text in prompts else next(iter(prompts), ""))
            case ev.ToolStart() | ev.ToolDenied() if not self._in_turn:
                self._drop(next((one for one in self._texts if not is_prompt(one)), ""))
            case ev.Question() | ev.Answered():
                self._is_asking = isinstance(event, ev.Question)
            case ev.SessionIdle():
                self._is_stopping = False

    def due_after(self, event: ev.Event) -> list[str]:
        """Takes out the commands that waited for this."""
        if self._in_turn or self._is_stopping or not (self._commands and isinstance(event, ev.TurnEnd | ev.Answered)):
            return []
        due, self._commands = self._commands, []
        self._show()
        return due

    def unsent(self) -> str:
        """Takes out what is still here once the session is idle, as after an interruption."""
        if texts := self._texts + self._commands:
            self._texts, self._commands = [], []
            self._show()
        return "\n".join(texts)

    def _drop(self, text: str) -> None:
        if text in self._texts:
            self._texts.remove(text)
            self._show()

    def _show(self) -> None:
        texts = (self._texts + self._commands)[-MOST_SHOWN:]
        self.display = bool(texts)
        self.update("\n".join(f"↳ queued: {one_line(printable(text), 200)}" for text in texts))
