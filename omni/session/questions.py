"""Asking the person at the surface."""

import asyncio
from collections.abc import Callable

from omni.core.commands import Answer
from omni.core.events import Answered, Event, Question
from omni.core.text import encodable


class Questions:
    """Puts one question at a time, and takes only an answer to that very question."""

    def __init__(self, emit: Callable[[Event], object], *, attended: bool) -> None:
        self._emit, self.attended = emit, attended
        self._one_at_a_time = asyncio.Lock()
        self._open: tuple[Question, asyncio.Future[Answer]] | None = None

    async def ask(self, question: Question) -> Answer | None:
        if not self.attended:
            return None
        async with self._one_at_a_time:
            future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
            self._open, answer = (question, future), None
            self._emit(question)
            try:
                answer = await future
                return answer
            finally:
                self._open = None
                self._emit(Answered(question.id, answer.choice if answer else ""))

    def answer(self, answer: Answer) -> None:
        if not self._open:
            return
        question, future = self._open
        if answer.id == question.id and not future.done() and any(c.key == answer.choice for c in question.choices):
            future.set_result(Answer(answer.id, answer.choice, encodable(answer.text)))
