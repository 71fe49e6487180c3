"""Tells an answer to a question from typing that was meant for the prompt."""

import time
from collections.abc import Callable

from textual import events
from textual.timer import Timer

from omni.core.commands import Answer
from omni.core.events import Question
from omni.surfaces.tui.prompt import PromptInput

READING_SECONDS = 0.5  # a key this soon after the question appeared was pressed without seeing it
TYPING_SECONDS = 0.8  # and one this soon after another is part of some text
ALONE_SECONDS = 0.4  # the wait for a second key, which would make the first the start of a word


class Answering:
    """Every key goes into the prompt. A choice's key answers only if it stands alone there, with quiet around it."""

    def __init__(self, prompt: PromptInput, send: Callable[[Answer], None]) -> None:
        self._prompt, self._send = prompt, send
        self._question: Question | None = None
        self._deaf_until = 0.0
        self._pending: Timer | None = None
        self._giving_reason = False
        self._set_aside = ""

    @property
    def is_open(self) -> bool:
        return self._question is not None

    def open(self, question: Question) -> None:
        self._question = question
        self.deafen()

    def deafen(self) -> None:
        self._cancel_pending()
        self._deaf_until = max(self._deaf_until, time.monotonic() + READING_SECONDS)

    def close(self) -> None:
        self._cancel_pending()
        self._question, self._giving_reason = None, False
        if self._set_aside:
            self._prompt.set_text("\n".join(filter(None, [self._set_aside, self._prompt.text])))
            self._set_aside = ""

    def claim(self, event: events.Key) -> bool:
        was_pending, listening = self._cancel_pending(), event.time >= self._deaf_until
        if event.is_printable or event.key in ("backspace", "enter"):
            self._deaf_until = max(self._deaf_until, event.time + TYPING_SECONDS)
        if not self._question:
            return False
        typed = self._prompt.text
        if event.key == "enter" and was_pending:
            self._choose()
        elif event.key == "enter" and self._question.takes_text and typed.strip():
            self._answer(*((typed.strip(),) if self._is_choice(typed.strip()) else ("n", typed.strip())))
        elif event.key == "enter" and self._giving_reason:
            self._answer("n", typed.strip())
        elif event.key == "ctrl+n" or (event.key == "escape" and self._giving_reason):
            self._giving_reason = not self._giving_reason
        elif event.key == "tab" and typed and not self._giving_reason:
            self._set_aside = "\n".join(filter(None, [self._set_aside, typed]))
            self._deaf_until = 0
            self._prompt.clear()
        else:
            begins_word = self._question.takes_text and event.character == "n"
            if listening and not (typed or self._giving_reason or begins_word) and self._is_choice(event.character):
                self._pending = self._prompt.set_timer(ALONE_SECONDS, self._choose)
            return False
        return True

    def hints(self) -> tuple[str, str] | None:
        """The prompt's placeholder, and the line under it."""
        if not self._question:
            return None
        if self._giving_reason:
            return "Why not, or what to do instead", "enter refuses with this reason · esc goes back"
        if self._question.takes_text:
            return "Press a choice's key, or write your answer", "enter answers" * bool(self._prompt.text)
        is_blocked = self._prompt.text and not self._pending
        hint = "tab sets this aside, to answer · enter queues it" if is_blocked else ""
        return "Press a choice's key, or ctrl+n to say why not", hint

    def _is_choice(self, key: str | None) -> bool:
        return self._question is not None and any(choice.key == key for choice in self._question.choices)

    def _cancel_pending(self) -> bool:
        pending, self._pending = self._pending, None
        if pending:
            pending.stop()
        return pending is not None

    def _choose(self) -> None:
        self._pending = None
        if self._is_choice(self._prompt.text):
            self._answer(self._prompt.text)

    def _answer(self, choice: str, reason: str = "") -> None:
        if self._question:
            self._prompt.clear()
            self._send(Answer(self._question.id, choice, reason))
