"""Keeping each request inside the model's window."""

import asyncio
import re
from collections.abc import Sequence

from omni.config.bundled import prompt
from omni.context.fitting import BYTES_PER_TOKEN, call_line, masked, parts_of, recent_start, size_of, transcript
from omni.core.errors import ConfigError, ContextOverflow, OmniError, ProviderError
from omni.core.events import Compacted, Masked, Notice, ToolResult
from omni.core.messages import AssistantMessage, ToolMessage, UserMessage
from omni.core.provider import Request, Sampling
from omni.core.text import after_thinking, clip, columns
from omni.engine import Hook, Step, Stop, Turn

MAX_REPLY_TOKENS = 16_000
# Shares of the room for a prompt. Each rewrite costs the server its cache, so one frees enough for many steps.
RECENT, ONE_RESULT, MASKING_SUFFICES, USERS_WORDS, SUMMARY = 0.25, 0.3, 0.72, 0.25, 0.1
PLAN = 0.6  # of the room for messages; a longer plan would leave none for the work
LEAST_RATIO, MOST_RATIO = 1.5, 4.5  # bytes for a token
MAX_OVERFLOWS = 4  # in a row
MAX_FRUITLESS = 2  # in a row
AFTER_REFUSAL = 0.85  # of a request that the server found too large
WORTH_KEEPING = 300  # bytes of a prompt that does not fit whole


class Window(Hook):
    """Goes after every hook that adds notes. It masks old results first, and summarises only if that is not enough."""

    def __init__(self) -> None:
        self._model = ""
        self._named: int | None = None  # in tokens, by a server that refused a request
        self._ceiling: int | None = None  # in bytes, so that a better ratio does not count the same error twice
        self._ratio, self._is_calibrated = BYTES_PER_TOKEN, False
        self._sent = (0, 0, 0)  # the last request's bytes; before it, the input tokens and the uncounted requests
        self._overflows = self._fruitless = 0
        self._has_warned = False

    def size(self, turn: Turn) -> int:
        info = turn.engine.provider.info
        if info.label != self._model:
            self._model, self._named, self._ceiling = info.label, None, None
            self._ratio, self._is_calibrated = BYTES_PER_TOKEN, False
        size = self._named or info.window
        return min(size, int(self._ceiling / self._ratio)) if self._ceiling else size

    async def before_turn(self, turn: Turn) -> None:
        self._overflows = self._fruitless = 0

    async def before_request(self, turn: Turn) -> Stop | None:
        room = self.room(turn)
        if (used := self._used(turn)) > room * MASKING_SUFFICES and not self._is_calibrated and turn.steps:
            await self._count_exactly(turn, used)
            room = self.room(turn)
        turn.engine.executor.room = int(room * ONE_RESULT)
        if used > room:
            if self._system_size(turn) > self.size(turn) * MOST_RATIO:  # some servers would cut it without a word
                return Stop("error", self._too_small(turn))
            await self._shrink(turn, room)
            used = self._used(turn)
        elif not self._overflows:
            self._fruitless = 0
        if self._fruitless >= MAX_FRUITLESS:
            return Stop("unfinished", self._too_small(turn))
        self._sent = used, turn.own_input, turn.history.estimated
        return None

    async def after_step(self, turn: Turn, step: Step, results: Sequence[ToolResult]) -> None:
        self._overflows = 0
        sent, counted = self._sent[0], turn.own_input - self._sent[1]
        if sent and counted and turn.history.estimated == self._sent[2]:
            self._ratio, self._is_calibrated = min(max(sent / counted, LEAST_RATIO), MOST_RATIO), True
            if sent / counted > 10 and counted > 1000 and not self._has_warned:
                self._has_warned = True
                text = f"The server counted only {counted:,} tokens of about {sent // 4:,}."
                turn.emit(Notice(f"{text} It may be cutting the prompt: give its window with --context.", "warning"))

    async def on_error(self, turn: Turn, error: OmniError) -> bool:
        messages = turn.history.messages
        has_images = any(not isinstance(one, AssistantMessage) and one.images for one in messages)
        blames_images = not isinstance(error, ContextOverflow) and re.search(
            r"(?i)image|multimodal|\bvision", str(error)
        )
        if has_images and blames_images:  # or every later request fails too
            turn.emit(Notice(f"The model would not take an image, so images are left out: {error}", "warning"))
            return self._mask(turn, len(messages))
        if not isinstance(error, ContextOverflow) or not self._sent[0] or self._overflows >= MAX_OVERFLOWS:
            return False
        self._overflows += 1
        refused, ceiling = self._sent[0], self._ceiling
        if error.window and error.window < (self._named or turn.engine.provider.info.window):
            self._named = error.window
        if self.room(turn) > refused * AFTER_REFUSAL:  # our estimate of the request was too low
            self._ceiling = int(refused * AFTER_REFUSAL)
        if self._used(turn) > self.room(turn):
            await self._shrink(turn, self.room(turn))
        if self._used(turn) >= refused:
            self._ceiling = ceiling
            if self._is_crowded(turn):
                raise ProviderError(self._too_small(turn)) from error
            return False
        turn.emit(Notice(f"The server's window was full. Going on as if it holds {self.size(turn):,} tokens."))
        return True

    async def compact(self, turn: Turn) -> str:
        """On the user's word: all but the last exchange becomes a summary."""
        before, messages = self._used(turn), turn.history.messages
        if not before or not await self._summarise_steps(turn, recent_start(messages, 0), self.room(turn)):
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

    def room(self, turn: Turn) -> int:
        """For a prompt, in bytes."""
        size = self.size(turn)
        return int((size - _reply_tokens(size)) * self._ratio)

    def _system_size(self, turn: Turn) -> int:
        request = turn.engine.driver.next_request(turn)
        return len(request.system.encode()) if request else 0

    def _is_crowded(self, turn: Turn) -> bool:
        """By the system prompt, which is never shortened."""
        return self._system_size(turn) > self.room(turn) / 2

    def _too_small(self, turn: Turn) -> str:
        problem = f"A window of {self.size(turn):,} tokens cannot hold even one step."
        if not self._is_crowded(turn):
            return f"{problem} Raise --context."
        return (
            f"{problem} The system prompt takes about {self._system_size(turn) / self._ratio:,.0f}, with AGENTS.md "
            "and the systemPrompt setting. Shorten those and start Omni again, or raise --context."
        )

    def _plan(self, turn: Turn, room: int) -> str:
        return clip(turn.history.plan, int(self._room_for_messages(turn, room) * PLAN))

    def _room_for_messages(self, turn: Turn, room: int) -> int:
        fixed = max(self._used(turn) - sum(map(size_of, turn.history.messages)), 0)
        return max(room - fixed, room // 4)

    def _used(self, turn: Turn) -> int:
        size = self.size(turn)
        # Not by the ratio, which moves at each step: a change in the schemas costs the server its cache.
        steady = int(self._ceiling / BYTES_PER_TOKEN) if self._ceiling else size
        turn.engine.executor.toolbox.window = min(steady, self._named or turn.engine.provider.info.window)
        request = turn.engine.driver.next_request(turn)
        return sum(parts_of(request).values()) if request else 0

    async def _count_exactly(self, turn: Turn, used: int) -> None:
        """For a server that gives no counts. It is worth the wait only once the window is filling."""
        from omni.context.tokens import count_tokens

        self._is_calibrated = True
        sample = transcript(turn.history.messages, used)
        if tokens := await asyncio.to_thread(count_tokens, sample):
            self._ratio = min(len(sample.encode()) / tokens * 0.9, MOST_RATIO)

    async def _shrink(self, turn: Turn, room: int) -> None:
        """Gives up the least useful thing first, until there is room."""
        history, recent = turn.history, int(self._room_for_messages(turn, room) * RECENT)
        start, newest = recent_start(history.messages, recent), recent_start(history.messages, 0)
        self._mask(turn, start)
        if self._used(turn) > room * MASKING_SUFFICES and sum(map(size_of, history.messages[newest:][:1])) > recent:
            self._mask(turn, newest + 1)  # such as a file that it has just written
        if self._used(turn) > room * MASKING_SUFFICES:
            await self._summarise_steps(turn, start, room)
        # Masking what the model has not yet read wastes the step that fetched it.
        is_fruitless = self._used(turn) > room and self._mask(turn, len(history.messages))
        must_stay = len("".join([*self._own_words(turn), self._plan(turn, room)]).encode())
        if self._used(turn) > room and sum(map(size_of, history.messages)) - must_stay > room * RECENT:
            # A long last answer, or an earlier prompt that never fitted, would fail every request from now on.
            is_fruitless = is_fruitless or isinstance(history.messages[-1], ToolMessage)
            await self._summarise(turn, len(history.messages), room)
        self._fruitless = self._fruitless + 1 if is_fruitless else 0

    def _own_words(self, turn: Turn) -> list[str]:
        return turn.history.said_in_last_turn if turn.request else []

    def _mask(self, turn: Turn, before: int) -> bool:
        if all(masked(message) == message for message in turn.history.messages[:before]):
            return False
        turn.emit(Masked(before))
        turn.engine.executor.context.seen.clear()  # it may not rewrite a file from its memory of it
        return True

    async def _summarise_steps(self, turn: Turn, before: int, room: int) -> bool:
        if has_steps := any(isinstance(message, AssistantMessage) for message in turn.history.messages[:before]):
            await self._summarise(turn, before, room)
        return has_steps

    async def _summarise(self, turn: Turn, before: int, room: int) -> None:
        history = turn.history
        said, own = list(history.said), len(self._own_words(turn))
        earlier = len(said) - own
        kept = "".join(f"\n\n{one.text}\n\n" for one in history.messages[before:] if isinstance(one, UserMessage))
        while said and (found := kept.rfind(f"\n\n{said[-1]}\n\n")) >= 0:  # the latest are still there
            kept = kept[: found + 2]
            said.pop()
        words = _as_fit(said[:earlier], int(self._room_for_messages(turn, room) * USERS_WORDS)) + said[earlier:]
        if (plan := self._plan(turn, room)) != history.plan:
            text = "The plan is too long for the window, so its middle is left out. Raise --context to keep all of it."
            turn.emit(Notice(text, "warning"))
        parts = {
            "said": "\n\n".join(words),
            "plan": plan,
            "changed": clip(", ".join(history.changed), int(room * SUMMARY)),
            "summary": clip(await self._summary(turn, before, room), int(room * SUMMARY)),
            "undone": clip("\n".join(history.undo_notes), int(room * SUMMARY)),
        }
        sections = [prompt(f"window/{name}", text=text) for name, text in parts.items() if text]
        mode = [prompt("system/plan-mode")] * history.is_planning
        turn.emit(Compacted(before, "\n\n".join([prompt("window/compacted"), *sections, *mode])))
        turn.engine.executor.context.seen.clear()

    async def _summary(self, turn: Turn, before: int, room: int) -> str:
        old = turn.history.messages[:before]
        tokens = min(int(room * SUMMARY / self._ratio), 2000)
        try:
            room = min(room, int((await turn.model("summariser")).info.window * BYTES_PER_TOKEN))
            asked = prompt("window/summarise", transcript=transcript(old, int(room * 0.6)), words=tokens // 2)
            request = Request("", [UserMessage(asked)], sampling=Sampling(max_tokens=tokens), brief=True)
            reply = await turn.ask_aside("Compacting the conversation", request, role="summariser")
            if summary := after_thinking(reply.text).strip():
                return summary
        except (ProviderError, ConfigError) as error:
            turn.emit(
                Notice(f"No summary could be made, so the last calls are listed in its place: {error}", "warning")
            )
        calls = [call for message in old if isinstance(message, AssistantMessage) for call in message.calls]
        return "\n".join(map(call_line, calls[-20:]))


def _reply_tokens(window: int) -> int:
    return min(window // 5, MAX_REPLY_TOKENS)


def _as_fit(said: list[str], room: int) -> list[str]:
    """The first prompt and the latest, each where it was last said. Then the two ends of one that is too long."""
    last_said = {text: position for position, text in enumerate(said)}
    by_worth = dict.fromkeys([*said[:1], *reversed(said)])
    chosen: dict[str, str] = {}
    for text in by_worth:
        if (size := len(text.encode()) + 2) <= room:
            chosen[text] = text
            room -= size
    if room >= WORTH_KEEPING and (long := next((text for text in reversed(said) if text not in chosen), "")):
        chosen[long] = clip(long, room)
    return [chosen[text] for text in sorted(chosen, key=last_said.__getitem__)]
