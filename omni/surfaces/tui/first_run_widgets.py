"""The parts of the first-run screen. None of them tells anything by colour alone."""

from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input

from omni.core.text import one_line
from omni.session.first_run import Download, Offer, Survey
from omni.surfaces.tui.rows import INDENT, NOTHING, Row, styled

_Line = tuple[Content, Offer | None]


class OfferList(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k,ctrl+p", "move(-1)"),
        Binding("down,j,ctrl+n,tab", "move(1)"),
        Binding("enter", "pick"),
    ]

    class Picked(Message):
        def __init__(self, offer: Offer) -> None:
            super().__init__()
            self.offer = offer

    def __init__(self) -> None:
        super().__init__()
        self._survey: Survey | None = None
        self._at = self._top = 0
        self._shown: list[_Line] = []

    def show(self, survey: Survey, at: Offer | None = None) -> None:
        self._survey, self._top = survey, 0
        self._at = survey.offers.index(at if at and at in survey.offers else survey.default)
        self.refresh()

    def action_move(self, by: int) -> None:
        if self._survey:
            self._at = (self._at + by) % len(self._survey.offers)
            self.refresh()

    def action_pick(self) -> None:
        if self._survey:
            self.post_message(self.Picked(self._survey.offers[self._at]))

    def on_click(self, event: events.Click) -> None:
        """A first click only points, so that a stray one starts no download."""
        if self._survey and event.y < len(self._shown) and (offer := self._shown[event.y][1]):
            if (index := self._survey.offers.index(offer)) == self._at:
                self.action_pick()
            self.action_move(index - self._at)

    def render(self) -> Content:
        if not self._survey:
            return NOTHING
        lines, room = self._lines(self._survey, spaced=True), self.size.height
        if len(lines) > room:
            lines = self._lines(self._survey, spaced=False)
        self._shown = self._window(lines, self._survey.offers[self._at], room) if len(lines) > room else lines
        return Content("\n").join(line for line, _ in self._shown)

    def _window(self, lines: list[_Line], current: Offer, height: int) -> list[_Line]:
        """What fits around the current offer, and a last line that counts the rest."""
        room, at = max(height - 1, 1), [offer for _, offer in lines].index(current)
        self._top = min(self._top, len(lines) - room, at - 1) if self._at else 0
        self._top = max(self._top, at - room + 1, 0)
        hidden = {"↑": lines[: self._top], "↓": lines[self._top + room :]}
        counts = {arrow: sum(1 for _, offer in part if offer) for arrow, part in hidden.items()}
        more = "  ".join(f"{arrow} {number} more" for arrow, number in counts.items() if number)
        return [*lines[self._top : self._top + room], (INDENT + styled(more, "$muted"), None)]

    def _lines(self, survey: Survey, *, spaced: bool) -> list[_Line]:
        width = self.size.width
        column = min(max(len(offer.label) for offer in survey.offers), max(width // 2, 4))
        lines: list[_Line] = []
        for group in survey.groups:
            lines += [(NOTHING, None)] * bool(spaced and lines)
            lines += [(styled(group.title, "bold $muted"), None)] * bool(group.title)
            if group.note:
                lines += [(line, None) for line in Row(styled(group.note, "$muted"), INDENT, INDENT).lines(width)]
            for offer in group.offers:
                is_current = offer == survey.offers[self._at]
                label = f"{'❯' if is_current else ' '} {one_line(offer.label, column):{column}}  "
                line = styled(label, "bold $primary" if is_current else "") + styled(offer.detail, "$muted")
                lines.append((line.truncate(width, ellipsis=True), offer))
        return lines


class DownloadBar(Widget):
    _step = Download()

    def show(self, step: Download) -> None:
        if step != self._step:
            self._step = step
            self.refresh()

    def render(self) -> Content:
        room = max(self.size.width - 5, 1)
        done = room * self._step.percent // 100
        bar = styled("━" * done, "$primary") + styled("─" * (room - done), "$rule")
        return bar + styled(f"{self._step.percent:4}%\n") + styled(self._step.words, "$muted")


class KeyField(Input):
    def __init__(self) -> None:
        super().__init__(password=True, placeholder="Paste the key here", select_on_focus=False)
        self.cursor_blink = False  # a blink is a timer

    def _on_paste(self, event: events.Paste) -> None:
        """Input keeps only the first line, and a copied key often has a break before or inside it."""
        event.prevent_default()
        event.stop()
        self.replace("".join(event.text.split()), *self.selection)
