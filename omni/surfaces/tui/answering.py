"""Tells an answer to a question from typing that was meant for the prompt."""

import time

from textual import events
from textual.timer import Timer

from omni.core.commands import Answer
from omni.core.events import Question
from omni.core.lines import ends_in_mention, is_shell
from omni.surfaces.tui.link import Link
from omni.surfaces.tui.prompt import PromptInput

READING_SECONDS = 0.5  # a key this soon after the question appeared was pressed without seeing it
TYPING_SECONDS = 0.8  # and one this soon after another is part of some text
ALONE_SECONDS = 0.4  # the wait for a second key, which would make the first the start of a word
_WITHOUT_ENTER = "yne123456789"  # any other choice grants more, and is as likely to be a word's first letter


class Answering:
    """Every key goes into the prompt. A choice's key answers only if it stands alone there, with quiet around it."""

    def __init__(self, prompt: PromptInput, link: Link) -> None:
        self._prompt, self._link = prompt, link
        self._question: Question | None = None
        self._seen_at = self._quiet_at = 0.0
        self._pending: Timer | None = None
        self._giving_reason = False
        self._began_unseen = False  # what is in the prompt was begun before the question could have been read
        self._set_aside = ""

    @property
    def is_open(self) -> bool:
        return self._question is not None

    def open(self, question: Question) -> None:
        self._question = question
        self.deafen()
        if question.draft:  # the user has just asked to edit it
            self._set_aside = self._prompt.text
            self._prompt.set_text(question.draft)

    def deafen(self) -> None:
        self._cancel_pending()
        self._seen_at = time.monotonic() + READING_SECONDS
        self._began_unseen = not (self._question and self._question.draft)

    def close(self) -> None:
        self._cancel_pending()
        if self._question and self._question.draft:
            self._prompt.clear()
        self._question, self._giving_reason = None, False
        if self._set_aside:
            self._prompt.set_text("\n".join(filter(None, [self._set_aside, self._prompt.text])))
            self._set_aside = ""

    def claim(self, event: events.Key) -> bool:
        self._cancel_pending()
        is_seen, is_quiet, typed = event.time >= self._seen_at, event.time >= self._quiet_at, self._prompt.text
        if event.is_printable or event.key in ("backspace", "enter"):
            self._quiet_at = event.time + TYPING_SECONDS
        if not self._question:
            return False
        if event.key == "enter":
            return self._enter(self._question, typed.strip())
        if event.key == "ctrl+n" or (event.key == "escape" and self._giving_reason):
            self._giving_reason = not self._giving_reason
            return True
        if event.key == "tab" and typed and is_seen and self._may_set_aside(typed):
            self._set_aside = "\n".join(filter(None, [self._set_aside, typed]))
            self._quiet_at = 0
            self._prompt.clear()
            return True
        if not typed:
            self._began_unseen = not is_seen
            if is_seen and is_quiet and self._answers_alone(self._question, event.character or ""):
                self._pending = self._prompt.set_timer(ALONE_SECONDS, self._choose)
        return False

    def hints(self) -> tuple[str, str] | None:
        """The prompt's placeholder, and the line under it."""
        if not (question := self._question):
            return None
        if self._giving_reason:
            return "Why not, or what to do instead", "enter refuses with this reason · esc goes back"
        if question.draft:
            return "The steps, one a line", "ctrl+j new line · ctrl+g editor · enter keeps it"
        typed, hint = self._prompt.text.strip(), ""
        if typed and not self._pending:
            answers = self._is_answer(question, typed)
            hint = "enter answers" if answers else "tab sets this aside, to answer · enter queues it"
        return (
            f"Press a choice's key, or {'write your answer' if question.takes_text else 'ctrl+n to say why not'}",
            hint,
        )

    def _enter(self, question: Question, typed: str) -> bool:
        if self._giving_reason:
            self._answer("n", typed)
        elif not self._is_answer(question, typed):
            return False
        elif self._is_choice(typed):
            self._answer(typed)
        else:
            self._answer("n", typed)
        return True

    def _is_answer(self, question: Question, typed: str) -> bool:
        is_words = question.takes_text and bool(typed) and not (is_shell(typed) or self._link.is_command(typed))
        return not self._began_unseen and (self._is_choice(typed) or is_words)

    def _may_set_aside(self, typed: str) -> bool:
        """Not where tab would complete."""
        return not (self._giving_reason or typed.startswith("/") or ends_in_mention(self._prompt.before_cursor))

    def _answers_alone(self, question: Question, key: str) -> bool:
        begins_words = self._giving_reason or (question.takes_text and not key.isdigit())
        return self._is_choice(key) and key in _WITHOUT_ENTER and not begins_words

    def _is_choice(self, key: str) -> bool:
        return self._question is not None and any(choice.key == key for choice in self._question.choices)

    def _cancel_pending(self) -> None:
        if self._pending:
            self._pending.stop()
        self._pending = None

    def _choose(self) -> None:
        self._pending = None
        if self._is_choice(self._prompt.text):
            self._answer(self._prompt.text)

    def _answer(self, choice: str, reason: str = "") -> None:
        if self._question:
            self._prompt.clear()
            self._link.send(Answer(self._question.id, choice, self._prompt.unfolded(reason)))
