"""Turns a session's events into updates."""

from collections.abc import Callable

from acp import schema

from omni.core import events as ev
from omni.core.messages import Image
from omni.core.text import fenced
from omni.surfaces.acp.calls import Calls
from omni.surfaces.acp.content import image_block, text_block
from omni.surfaces.acp.outbox import Update
from omni.surfaces.acp.plans import checklist
from omni.surfaces.acp.streaming import ProseStream, Stream
from omni.surfaces.wording import event_line, protocol_heading


class Narrator:
    def __init__(self, calls: Calls, send: Callable[[Update], None], window: int) -> None:
        self._calls, self._send, self._window = calls, send, window
        self._words, self._thoughts = ProseStream(), Stream()
        self._request_ended = False
        self._gap = ""  # editors run chunks together, so this goes before the next one
        self._has_spoken = False
        self._used, self._cost = 0, 0.0

    def retell(self, event: ev.Event) -> None:
        """For a replay, in which the editor does not have the user's side either."""
        match event:
            case ev.TurnStart():
                self._calls.abandon()
                self._quote(event.prompt, event.images)
            case ev.TurnSteer():
                self._quote(event.text)
        self.take(event)

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.TextDelta():
                self._begin_if_new()
                self._say(self._words.add(event.text))
            case ev.ReasoningDelta():
                self._begin_if_new()
                self._think(self._thoughts.add(event.text))
            case ev.ModelReply():
                self._think(self._thoughts.finish(event.reasoning))
                self._say(self._words.finish(event.text))
                self._end_reply()
            case ev.ModelRetry():
                self._end_reply()
            case ev.ModelUsage():
                self._count(event)
            case ev.SessionState():
                self._window = event.window
            case ev.CommandOutput():
                self.remark(fenced(event.text) if "\n" in event.text or "  " in event.text else event.text)
            case ev.Plan() | ev.ProtocolProgress():
                self._send(checklist(event))
            case ev.ProtocolEnd():
                self._send(checklist(event))
                self.remark("\n\n".join([protocol_heading(event), *(f"Wrote `{one}`" for one in event.files.values())]))
            case ev.TurnEnd():
                self._say(self._words.cut_short())
                self._end_reply()
                self._calls.abandon()
                self.remark(event.reason if event.status != "interrupted" else "")
        self._calls.take(event)
        if line := event_line(event):
            heading = f"**{line.tone.title()}:** " * (line.tone in ("warning", "error"))
            self.remark("> " + heading + line.text.replace("\n", "\n> "))

    def hear_prompt(self) -> None:
        self._gap, self._has_spoken = "", False

    def remark(self, text: str) -> None:
        """A paragraph of Omni's own."""
        self._end_paragraph()
        self._say(text)
        self._end_paragraph()

    def _quote(self, text: str, images: tuple[Image, ...] = ()) -> None:
        self.hear_prompt()
        self._send(schema.UserMessageChunk(content=text_block(text)))
        for image in images:
            self._send(schema.UserMessageChunk(content=image_block(image)))

    def _say(self, text: str) -> None:
        if text:
            self._send(schema.AgentMessageChunk(content=text_block(self._gap + text)))
            self._gap, self._has_spoken = "", True

    def _think(self, text: str) -> None:
        if text:
            self._send(schema.AgentThoughtChunk(content=text_block(text)))

    def _end_paragraph(self) -> None:
        self._gap = "\n\n" * self._has_spoken

    def _end_reply(self) -> None:
        self._words, self._thoughts, self._request_ended = ProseStream(), Stream(), False
        self._end_paragraph()

    def _begin_if_new(self) -> None:
        """A step may start again after its request ended, with no reply in between."""
        if self._request_ended:
            self._end_reply()

    def _count(self, event: ev.ModelUsage) -> None:
        self._cost += event.cost or 0
        if not event.role:
            self._used, self._request_ended = event.usage.input + event.usage.output, True
        cost = schema.Cost(amount=self._cost, currency="USD") if self._cost else None
        self._send(schema.UsageUpdate(used=self._used, size=self._window, cost=cost))
