"""Keeping each request inside the model's window."""

import asyncio
import re
from collections.abc import Sequence

from omni.config.bundled import prompt
from omni.context.fitting import BYTES_PER_TOKEN, call_line, masked, parts_of, recent_start, transcript
from omni.core.errors import ContextOverflow, OmniError, ProviderError
from omni.core.events import Compacted, Masked, Notice, ToolResult
from omni.core.messages import AssistantMessage, UserMessage
from omni.core.provider import Request, Sampling
from omni.core.text import clip, columns
from omni.engine import Hook, Step, Stop, Turn

MAX_REPLY_TOKENS = 16_000
# Shares of the room for a prompt. Each rewrite costs the server its cache, so one frees enough for many steps.
RECENT, ONE_RESULT, MASKING_SUFFICES, USERS_WORDS, SUMMARY = 0.25, 0.3, 0.72, 0.25, 0.1
MAX_OVERFLOWS = 4  # in a row
MAX_FRUITLESS = 2


class Window(Hook):
    """Goes after every hook that adds notes. It masks old results first, and summarises only if that is not enough."""

    def __init__(self) -> None:
        self._model = ""
        self._learnt: int | None = None
        self._ratio, self._is_calibrated = BYTES_PER_TOKEN, False
        self._sent = (0, 0, 0)  # the last request's bytes; before it, the input tokens and the uncounted requests
        self._overflows = self._fruitless = 0
        self._has_warned = False

    def size(self, turn: Turn) -> int:
        info = turn.engine.provider.info
        if info.label != self._model:
            self._model, self._learnt, self._ratio, self._is_calibrated = info.label, None, BYTES_PER_TOKEN, False
        return self._learnt or info.window

    async def before_turn(self, turn: Turn) -> None:
        self._overflows = self._fruitless = 0

    async def before_request(self, turn: Turn) -> Stop | None:
        room = self._room(turn)
        if (used := self._used(turn)) > room * MASKING_SUFFICES and not self._is_calibrated and turn.steps:
            await self._count_exactly(turn, used)
            room = self._room(turn)
        turn.engine.executor.room = int(room * ONE_RESULT)
        if used > room:
            await self._shrink(turn, room)
            used = self._used(turn)
        if self._fruitless >= MAX_FRUITLESS:
            return Stop(
                "unfinished", f"A window of {self.size(turn):,} tokens cannot hold even one step. Raise --context."
            )
        self._sent = used, turn.usage.input, turn.history.estimated
        return None

    async def after_step(self, turn: Turn, step: Step, results: Sequence[ToolResult]) -> None:
        self._overflows = 0
        sent, counted = self._sent[0], turn.usage.input - self._sent[1]
        if sent and counted and turn.history.estimated == self._sent[2]:
            self._ratio, self._is_calibrated = min(max(sent / counted, 1.5), 4.5), True
            if sent / counted > 10 and counted > 1000 and not self._has_warned:
                self._has_warned = True
                text = f"The server counted only {counted:,} tokens of about {sent // 4:,}."
                turn.emit(Notice(f"{text} It may be cutting the prompt: give its window with --context.", "warning"))

    async def on_error(self, turn: Turn, error: OmniError) -> bool:
        messages = turn.history.messages
        has_images = any(not isinstance(one, AssistantMessage) and one.images for one in messages)
        if has_images and re.search(r"(?i)image|multimodal|vision", str(error)):  # or every later request fails too
            turn.emit(Notice(f"The model would not take an image, so images are left out: {error}", "warning"))
            return self._mask(turn, len(messages))
        if not isinstance(error, ContextOverflow) or not self._sent[0] or self._overflows >= MAX_OVERFLOWS:
            return False
        self._overflows += 1
        believed, refused = self.size(turn), int(self._sent[0] / self._ratio)
        # If it names no smaller window, then our estimate of the request was too low, and that is the size to go by.
        self._learnt = error.window if error.window and error.window < believed else int(min(believed, refused) * 0.85)
        await self._shrink(turn, self._room(turn))
        if self._used(turn) >= self._sent[0]:
            self._learnt = error.window
            return False
        turn.emit(Notice(f"The server's window was full. Going on as if it holds {self._learnt:,} tokens."))
        return True

    async def compact(self, turn: Turn) -> str:
        """On the user's word: all but the last exchange becomes a summary."""
        before = self._used(turn)
        if not before or not await self._summarise(turn, recent_start(turn.history.messages, 0), self._room(turn)):
            return "There is nothing to compact."
        return f"From about {before / self._ratio:,.0f} tokens to {self._used(turn) / self._ratio:,.0f}."

    def describe(self, turn: Turn) -> str:
        size = self.size(turn)
        if not (request := turn.engine.driver.next_request(turn)):
            return f"This strategy makes a small prompt for each step. The window is {size:,} tokens."
        tokens = {name: round(part / self._ratio) for name, part in parts_of(request).items()}
        tokens["Kept for the reply"] = _reply_tokens(size)
        tokens["Free"] = max(size - sum(tokens.values()), 0)
        rows: list[tuple[str, ...]] = [(name, f"{n:>9,}", f"{n / size:>4.0%}") for name, n in tokens.items()]
        basis = "the server's last count" if self._is_calibrated else "their size in bytes"
        return f"{columns(rows)}\nTokens of {size:,}, estimated from {basis}."

    def _room(self, turn: Turn) -> int:
        """For a prompt, in bytes."""
        size = self.size(turn)
        return int((size - _reply_tokens(size)) * self._ratio)

    def _used(self, turn: Turn) -> int:
        request = turn.engine.driver.next_request(turn)
        return sum(parts_of(request).values()) if request else 0

    async def _count_exactly(self, turn: Turn, used: int) -> None:
        """For a server that gives no counts. It is worth the wait only once the window is filling."""
        from omni.context.tokens import count_tokens

        self._is_calibrated = True
        if tokens := await asyncio.to_thread(count_tokens, transcript(turn.history.messages, used)):
            self._ratio = min(len(transcript(turn.history.messages, used).encode()) / tokens * 0.9, 4.5)

    async def _shrink(self, turn: Turn, room: int) -> None:
        messages = turn.history.messages
        start = recent_start(messages, int(room * RECENT))
        self._mask(turn, start)
        if self._used(turn) > room * MASKING_SUFFICES:
            await self._summarise(turn, start, room)
        # Masking what the model has not yet read wastes the step that fetched it.
        is_fruitless = self._used(turn) > room and self._mask(turn, len(messages))
        self._fruitless = self._fruitless + 1 if is_fruitless else 0

    def _mask(self, turn: Turn, before: int) -> bool:
        if all(masked(message) == message for message in turn.history.messages[:before]):
            return False
        turn.emit(Masked(before))
        turn.engine.executor.context.seen.clear()  # it may not rewrite a file from its memory of it
        return True

    async def _summarise(self, turn: Turn, before: int, room: int) -> bool:
        history = turn.history
        old, kept = history.messages[:before], history.messages[before:]
        if not any(isinstance(message, AssistantMessage) for message in old):
            return False
        still_there = "\n".join(message.text for message in kept if isinstance(message, UserMessage))
        parts = {
            "said": "\n\n".join(
                _verbatim([text for text in history.said if text not in still_there], turn.request, room)
            ),
            "plan": history.plan,
            "changed": clip(", ".join(history.changed), int(room * SUMMARY)),
            "summary": clip(await self._summary(turn, before, room), int(room * SUMMARY)),
        }
        sections = [prompt(f"window/{name}", text=text) for name, text in parts.items() if text]
        mode = [prompt("system/plan-mode")] * history.is_planning
        turn.emit(Compacted(before, "\n\n".join([prompt("window/compacted"), *sections, *mode])))
        turn.engine.executor.context.seen.clear()
        return True

    async def _summary(self, turn: Turn, before: int, room: int) -> str:
        old = turn.history.messages[:before]
        tokens = min(int(room * SUMMARY / self._ratio), 2000)
        asked = prompt("window/summarise", transcript=transcript(old, int(room * 0.6)), words=tokens // 2)
        request = Request("", [UserMessage(asked)], sampling=Sampling(max_tokens=tokens), brief=True)
        try:
            reply = await turn.ask_aside("Compacting the conversation", request)
            if summary := reply.text.rpartition("</think>")[2].strip():
                return summary
        except ProviderError as error:
            turn.emit(
                Notice(f"No summary could be made, so the last calls are listed in its place: {error}", "warning")
            )
        calls = [call for message in old if isinstance(message, AssistantMessage) for call in message.calls]
        return "\n".join(map(call_line, calls[-20:]))


def _reply_tokens(window: int) -> int:
    return min(window // 5, MAX_REPLY_TOKENS)


def _verbatim(said: list[str], request: str, room: int) -> list[str]:
    """This turn's words whatever their size; then the first prompt and the latest, as far as there is room."""
    left = room * USERS_WORDS
    chosen = {position for position, text in enumerate(said) if text in request}
    for position in (0, *reversed(range(len(said)))) if said else ():
        if position not in chosen and (size := len(said[position].encode())) <= left:
            chosen.add(position)
            left -= size
    return list(dict.fromkeys(said[position] for position in sorted(chosen)))
