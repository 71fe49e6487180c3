"""A person at the app, through Textual's Pilot."""

import asyncio
import time

from textual import events

from omni.surfaces.tui.entries import Ending
from omni.surfaces.tui.prompt import PromptInput
from omni.surfaces.tui.transcript import Transcript


class User:
    def __init__(self, pilot, session):
        self.pilot, self.session, self.app = pilot, session, pilot.app
        self.prompt, self.transcript = self.app.query_one(PromptInput), self.app.query_one(Transcript)

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def burst(self, *keys):
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    async def submit(self, text):
        self.app.post_message(events.Paste(text))
        await until(lambda: self.prompt.text.endswith(text))
        await asyncio.sleep(0.03)
        await self.pilot.press("enter")

    async def press(self, *keys):
        """Quicker than the Pilot's, and never so soon after other text that it would be taken for a paste."""
        for key in keys:
            if key in ("enter", "tab"):
                await asyncio.sleep(0.03)
            self.burst(key)
            await asyncio.sleep(0.005)

    async def say(self, text):
        """Submits a prompt, and waits for its turn to end."""
        entries = self.transcript.conversation.entries
        before = len(entries)
        self.burst(*text)
        await until(lambda: self.prompt.text == text)
        await self.press("enter")
        await until(lambda: any(isinstance(entry, Ending) for entry in entries[before:]), lambda: self.screen)

    async def opens(self, command, title):
        self.burst(*command)
        await until(lambda: self.prompt.text == command)
        await self.press("enter")
        await self.sees(title)

    async def no_longer_sees(self, text):
        await until(lambda: text not in self.screen, lambda: f"{text!r} is still in\n{self.screen}")

    async def has_typed(self, text):
        await until(lambda: self.prompt.text == text, lambda: f"the prompt holds {self.prompt.text!r}")

    async def sees(self, text):
        await until(lambda: text in self.screen, lambda: f"{text!r} is not in\n{self.screen}")


async def until(condition, why=lambda: "it never happened"):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline, why()
        await asyncio.sleep(0.03)


def call(name, **arguments):
    return {"calls": [{"name": name, "arguments": arguments}]}
