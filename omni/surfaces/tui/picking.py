"""Picking from a list. The prompt becomes the search field, so that no key is lost to a change of focus."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from omni.core.errors import OmniError
from omni.surfaces.tui.menu import Menu
from omni.surfaces.tui.prompt import PromptInput

Act = Callable[[], object]


@dataclass(frozen=True)
class Item:
    label: str
    help: str
    choose: Act
    preview: Act | None = None
    on_tab: Act | None = None


@dataclass(frozen=True)
class Picker:
    title: str
    find: Callable[[str], Awaitable[Sequence[Item]]]
    hint: str
    empty: str = "Nothing fits."
    on_cancel: Act | None = None


def fitting(items: Sequence[Item], typed: str) -> list[Item]:
    """Those that hold every word; first, those whose label does."""
    words = typed.casefold().split()
    found = [one for one in items if all(word in f"{one.label} {one.help}".casefold() for word in words)]
    return sorted(found, key=lambda one: not all(word in one.label.casefold() for word in words))


class Picking:
    def __init__(self, prompt: PromptInput, menu: Menu, on_change: Act) -> None:
        self._prompt, self._menu, self._on_change = prompt, menu, on_change
        self.picker: Picker | None = None
        self._items: Sequence[Item] = ()
        self._draft = self._typed = ""
        self._search: asyncio.Task[Sequence[Item]] | None = None

    def open(self, picker: Picker) -> None:
        self.cancel()
        self.picker, self._draft, self._items = picker, self._prompt.text, ()
        self._prompt.clear()
        self._menu.show((), title=picker.title, empty="Looking…")
        self._on_change()
        self._look()

    def filter(self) -> None:
        if self._prompt.text != self._typed:
            self._look()

    def claim(self, key: str) -> bool:
        self.filter()
        steps = {"up": -1, "down": 1, "ctrl+r": 1, "ctrl+f": 1, "pageup": -self._menu.page, "pagedown": self._menu.page}
        if key in steps:
            self._menu.move(steps[key])
            self._preview()
        elif key in ("escape", "ctrl+c"):
            self.cancel()
        elif key in ("enter", "tab"):
            self.choose(by_tab=key == "tab")
        return key in (*steps, "escape", "ctrl+c", "enter", "tab")

    def choose(self, *, by_tab: bool = False) -> None:
        if not (search := self._search):
            return
        index, is_listed = self._menu.index * search.done(), search.done()

        def act_of() -> Act | None:
            items = () if search.cancelled() else search.result()
            return (items[index].on_tab if by_tab else items[index].choose) if items else None

        if not is_listed:  # the first item is meant, and the keys that follow are for the prompt
            self._search = None
            self._close()
            search.add_done_callback(lambda _: act() if (act := act_of()) else None)
        elif act := act_of():
            self._close()
            act()

    def cancel(self) -> None:
        if picker := self.picker:
            self._close()
            if picker.on_cancel:
                picker.on_cancel()

    def _close(self) -> None:
        if self._search:
            self._search.cancel()
        self.picker = self._search = None
        self._menu.show(())
        self._prompt.set_text(self._draft)
        self._on_change()

    def _look(self) -> None:
        if self._search:
            self._search.cancel()
        self._typed = self._prompt.text
        self._search = asyncio.create_task(self._find(self.picker, self._typed.strip())) if self.picker else None

    async def _find(self, picker: Picker, typed: str) -> Sequence[Item]:
        try:
            items, empty = await picker.find(typed), picker.empty
        except OmniError as error:
            items, empty = (), str(error)
        if picker is self.picker:
            self._items = items
            self._menu.show(items, title=picker.title, empty=empty, typed=typed)
            self._preview()
        return items

    def _preview(self) -> None:
        if self._items and (preview := self._items[self._menu.index].preview):
            preview()
