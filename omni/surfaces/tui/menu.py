"""The list above the prompt, for completions and pickers."""

from collections.abc import Sequence
from typing import Protocol

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from omni.core.text import one_line
from omni.surfaces.tui.rows import styled

MOST_SHOWN = 10


class Listed(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def help(self) -> str: ...


class Menu(Widget):
    DEFAULT_CSS = """
    Menu {
        display: none;
        height: auto;
        padding: 0 1;
        border-title-color: $primary;
        border-title-style: bold;
        &.titled { border-top: solid $rule; }
    }
    """
    ALLOW_SELECT = False

    class Clicked(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.index = 0  # -1 while none is marked
        self._items: Sequence[Listed] = ()
        self._top, self._empty, self._wanted = 0, "", ""

    def show(
        self, items: Sequence[Listed], *, index: int = 0, title: str = "", empty: str = "", typed: str = ""
    ) -> None:
        """With a title it stays in view when there are no items, and says `empty`."""
        self._items, self.index, self._top, self._empty, self._wanted = items, index, 0, empty, typed
        self.display = bool(items or title)
        self.set_class(bool(title), "titled")
        self.border_title = styled(f" {title} · {len(items):,} " if len(items) > 1 else f" {title} ")
        self.refresh(layout=True)

    def move(self, step: int) -> None:
        """A single step goes round; a page stops at the end."""
        if count := len(self._items):
            wanted = max(self.index, 0) + step if self.index >= 0 else min(step, 0)
            self.index = wanted % count if abs(step) == 1 else min(max(wanted, 0), count - 1)
            self.refresh()

    @property
    def page(self) -> int:
        return min(max(self.screen.size.height // 3, 3), MOST_SHOWN)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and self._top + offset.y < len(self._items):
            self.index = self._top + offset.y
            self.post_message(self.Clicked())

    def get_content_height(self, *_: object) -> int:
        return max(min(len(self._items), self.page), 1)

    def render(self) -> Content:
        if not self._items:
            return styled(f"  {self._empty}", "$muted")
        self._top = min(max(self._top, self.index - self.page + 1), max(self.index, 0))
        shown = self._items[self._top : self._top + self.page]
        width, helps = self.size.width - 2, max(len(one.help) for one in shown)
        column = min(max(styled(one.label).cell_length for one in shown), max(width - helps - 2, width // 2))
        lines = [self._line(one, column, width, number == self.index) for number, one in enumerate(shown, self._top)]
        return Content("\n").join(lines)

    def _line(self, item: Listed, column: int, width: int, is_marked: bool) -> Content:
        label = styled(one_line(item.label, 400), "bold $primary" if is_marked else "").truncate(
            column, ellipsis=True, pad=True
        )
        if self._wanted and (found := label.plain.lower().find(self._wanted.lower())) >= 0:
            label = label.stylize("underline", found, found + len(self._wanted))
        line = (label + styled(f"  {one_line(item.help, 400)}".rstrip(), "$muted")).truncate(
            width, ellipsis=True, pad=True
        )
        return (styled("▸ ", "$primary") + line).stylize_before("on $surface") if is_marked else Content("  ") + line
