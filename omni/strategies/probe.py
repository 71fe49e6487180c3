"""Measuring a model with a few cheap requests. Its calls are read and never run."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from omni.config.bundled import prompt
from omni.core.errors import ToolsUnsupported
from omni.core.messages import AssistantMessage, Message, ToolMessage, UserMessage
from omni.core.profile import Profile
from omni.core.provider import Request
from omni.engine import Turn

MAX_TOKENS = 2000
REPLY_TOKENS = 250
FIRST_REQUEST_TOKENS = 400 + REPLY_TOKENS  # at most, in the text form
ENOUGH_CHARACTERS = 300  # of prose: a model that has made no call by then is not going to
VERBOSE_CHARACTERS = 40
Render = Callable[[Sequence[Message]], Request]


class Probe:
    """A fault of the server's is raised, so that an outage is never taken for a weak model."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._before = turn.usage

    @property
    def _tokens(self) -> int:
        return self._turn.usage.input + self._turn.usage.output - self._before.input - self._before.output

    async def run(self, native: Render | None, text: Render | None) -> Profile:
        """Tries each given way of making calls, until one works."""
        pong = await self._ask("follows instructions", Request("", [UserMessage(prompt("probe/obey"))]), 60)
        profile = Profile(
            calls="none",
            uses_results=False,
            obeys=pong.text.strip(" \n.!\"'*`").lower() == "pong",
            verbose=len(pong.text) > VERBOSE_CHARACTERS,
        )
        for way, render in (("native", native), ("text", text)):
            with suppress(ToolsUnsupported):
                if render and (uses_results := await self._edits_a_file(render)) is not None:
                    profile = msgspec.structs.replace(profile, calls=way, uses_results=uses_results)
                    break
        return msgspec.structs.replace(profile, tokens=self._tokens)

    async def _edits_a_file(self, render: Render) -> bool | None:
        """Whether it changes a file in the light of what the file says. `None` if it makes no valid call at all."""
        messages: list[Message] = [UserMessage(prompt("probe/task"))]
        before = self._tokens
        if before + FIRST_REQUEST_TOKENS > MAX_TOKENS:
            return None
        first = await self._ask("calls tools", render(messages), ENOUGH_CHARACTERS)
        if not first.calls or first.calls[0].problem:
            return None
        if first.calls[0].name not in ("read_file", "grep", "bash"):
            return False  # it wrote without looking
        if 2 * self._tokens - before + REPLY_TOKENS + 50 > MAX_TOKENS:
            return True  # no room to find out, and a real turn can still step it down
        call = first.calls[0]
        messages += [AssistantMessage(first.text, first.reasoning, (call,), first.replay)]
        messages += [ToolMessage(call.id, call.name, prompt("probe/file"))]
        second = await self._ask("uses results", render(messages), ENOUGH_CHARACTERS)
        for call in second.calls:
            old, everything = call.arguments.get("old_text"), str(call.arguments)
            fits = old.strip() in prompt("probe/file") if old else "wait_seconds" in everything or "17" in everything
            if not call.problem and fits and "45" in everything:
                return True
        return any(call.name == "read_file" != first.calls[0].name for call in second.calls)

    async def _ask(self, whether: str, request: Request, characters: int) -> AssistantMessage:
        sampling = msgspec.structs.replace(request.sampling, temperature=0, max_tokens=REPLY_TOKENS)
        reply = await self._turn.ask_aside(
            f"Probing whether the model {whether}",
            msgspec.structs.replace(request, sampling=sampling, brief=True),
            lambda text: len(text) > characters and "{" not in text,
        )
        message = (await self._turn.read(reply)).message
        if reply.cut_off and message.reasoning and not (message.text or message.calls):
            raise StillReasoning
        return message


class StillReasoning(Exception):
    """The model spent the probe's tokens on reasoning that cannot be switched off, so nothing was learnt."""
