"""Offers completions for what lies before the cursor."""

import asyncio
from typing import TYPE_CHECKING

from omni.core.lines import ends_in_mention
from omni.surfaces.tui.link import Link
from omni.surfaces.tui.menu import Menu
from omni.surfaces.tui.prompt import PromptInput

if TYPE_CHECKING:
    from omni.session.completion import Completion


class Completing:
    def __init__(self, prompt: PromptInput, menu: Menu, link: Link) -> None:
        self._prompt, self._menu, self._link = prompt, menu, link
        self._typed = ""
        self._found: list[Completion] = []
        self._found_for = ""
        self._search: asyncio.Task[None] | None = None
        self._tabbed = ""  # the text at which tab was pressed, if that was before its paths had come

    def offer(self, *, again: bool = False) -> None:
        typed = self._prompt.before_cursor
        if typed == self._typed and not again:
            return
        self._typed = typed
        if not (session := self._link.opened):
            return
        if not ends_in_mention(typed):
            self._show(session.completer.commands(typed) if typed.startswith("/") else [])
        elif not self._search:
            self._search = asyncio.create_task(self._find_paths())

    def dismiss(self) -> None:
        """Until the text changes again."""
        self._typed = self._prompt.before_cursor
        if self._search:
            self._search.cancel()
        self._search, self._tabbed = None, ""
        self._show([])

    def claim(self, key: str) -> bool:
        self.offer()  # the message about the last change may still be on its way
        if self._found_for != self._typed:
            self._tabbed = self._typed if key == "tab" and self._search else self._tabbed
            return False
        if not self._found:
            return False
        if key in ("up", "down"):
            self._menu.move(1 if key == "down" else -1)
        elif key == "escape":
            self.dismiss()
        elif key == "tab" or (key == "enter" and self._menu.index >= 0):
            was_whole = self.accept()
            return key == "tab" or not was_whole
        return key in ("up", "down", "escape")

    def accept(self) -> bool:
        """Says whether enter should go on to send the line: only if it is clear what was meant."""
        chosen = self._found[max(self._menu.index, 0)]
        begun = self._typed[chosen.start :].lower()
        is_meant = self._menu.index > 0 or [one for one in self._found if one.text.startswith(begun)] == [chosen]
        was_whole = begun == chosen.text.rstrip().lower() or (is_meant and not chosen.text.startswith("@"))
        self._prompt.replace_span(chosen.start, len(self._typed), chosen.text)
        return was_whole

    async def _find_paths(self) -> None:
        """One search at a time, and then another if the text has moved on."""
        completer, typed = (await self._link.ready()).completer, None
        while self._tabbed or (typed != self._typed and ends_in_mention(self._typed)):
            typed = self._tabbed or self._typed
            found = await asyncio.to_thread(completer.paths, typed)
            if typed == self._tabbed:
                self._tabbed = ""
                if found and self._prompt.before_cursor.startswith(typed):
                    self._prompt.replace_span(found[0].start, len(typed), found[0].text)
            elif typed == self._typed:
                self._show(found)
        self._search = None

    def _show(self, found: list["Completion"]) -> None:
        was_shown, self._found, self._found_for = bool(self._found), found, self._typed
        if found or was_shown:
            # After "/mode " or "@src/", enter sends the line as it is, unless the user moves into the list.
            self._menu.show(found, index=-1 if self._typed.endswith((" ", "/")) and self._typed != "/" else 0)
