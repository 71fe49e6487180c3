"""What the REPL prints beyond what a task does: reasoning, steering and the output of `!` commands."""

import sys

from omni.core import events as ev
from omni.core.text import one_line, printable
from omni.surfaces.plain.printer import Printer

_ANCHOR_CHARACTERS = 200  # enough of the live output's end to find it again in a clipped result
_CLIPPED = " bytes left out ...]\n"
_ADVICE_TO_THE_MODEL = "\n[For the rest, "


class ReplPrinter(Printer):
    def __init__(self, *, show_thinking: bool) -> None:
        super().__init__(sys.stdout)
        self._show_thinking = show_thinking
        self._mid_thought = self._has_thought = False
        self._users_call = self._shown = self._unshown = ""

    def show(self, event: ev.Event) -> None:
        match event:
            case ev.ReasoningDelta() if self._show_thinking:
                self._think(event.text)
                return
            case ev.ModelReply():
                if self._show_thinking and not self._has_thought:
                    self._think(event.reasoning)
                self._has_thought = False
            case ev.ToolStart(by_user=True):
                self._users_call, self._shown, self._unshown = event.id, "", ""
            case ev.ToolOutput() if event.id == self._users_call:
                self._show_live(event.text)
            case ev.ToolResult() if event.id == self._users_call:
                if rest := _not_yet_shown(event.output, self._shown):
                    self._say(rest + "\n")
                return
            case ev.TurnSteer():
                self.tell(f"Sent to the model: {one_line(event.text, 80)}")
        self._end_thought()
        super().show(event)

    def tell(self, text: str) -> None:
        self._end_thought()
        self._progress(text)

    def _think(self, text: str) -> None:
        if not (text := printable(text)):
            return
        self._stop_reminding()
        if not self._mid_thought:
            self._end_line()
            text = f"Thinking: {text.lstrip()}"
        print(text, end="", file=sys.stderr, flush=True)
        self._mid_thought = self._has_thought = True

    def _end_thought(self) -> None:
        if self._mid_thought:
            self._mid_thought = False
            print(file=sys.stderr, flush=True)

    def _show_live(self, text: str) -> None:
        """Whole lines, and of a progress bar only its last state, as the result has them."""
        *lines, self._unshown = (self._unshown + text).split("\n")
        text = printable("".join(line.rstrip("\r").rpartition("\r")[2] + "\n" for line in lines))
        self._shown += text
        self._say(text)


def _not_yet_shown(result: str, shown: str) -> str:
    """Such as a last line that had no line break, and the exit code."""
    shown = shown.rstrip()
    if result.startswith(shown):
        return result.removeprefix(shown).lstrip("\n")
    tail = result.rpartition(_CLIPPED)[2].partition(_ADVICE_TO_THE_MODEL)[0]
    return tail.rpartition(shown[-_ANCHOR_CHARACTERS:])[2].lstrip("\n")
