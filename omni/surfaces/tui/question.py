"""An open question: what is asked, all that it is about, and the choices."""

from textual.app import ComposeResult
from textual.containers import VerticalGroup, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from omni.core.events import Question
from omni.core.text import revealed
from omni.surfaces.tui.diffs import diff_lines
from omni.surfaces.tui.rows import styled

SHORT_CHOICES = 70  # cells, for all of them


class QuestionPanel(VerticalGroup):
    DEFAULT_CSS = """
    QuestionPanel {
        display: none;
        padding: 0 1;
        border: round $warning;
        border-subtitle-color: $warning;
        &.open { border: round $primary; }
        & VerticalScroll { height: auto; max-height: 4; scrollbar-size-vertical: 1; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._detail, self._choices = Static(markup=False), Static(markup=False)
        self.scroller = VerticalScroll(self._detail, can_focus=False)
        self._room = 0
        self._offered: list[Content] = []
        self._packed_for = 0  # a width

    def compose(self) -> ComposeResult:
        yield self.scroller
        yield self._choices

    def on_mount(self) -> None:
        self.screen.screen_layout_refresh_signal.subscribe(self, lambda _: self._fit())
        self.watch(self.scroller, "scroll_y", self._say_what_is_below, init=False)

    def show(self, question: Question) -> None:
        lines = [(question.title, "bold")]
        if question.reason:
            lines.append((f"It asks because {question.reason}.", "$muted"))
        if question.command:
            lines.append((f"$ {question.command}", "$secondary"))
        if question.diff:
            diff = diff_lines(question.diff)
            lines += diff[2:] if question.diff.startswith("--- ") else diff  # the title names the file
        parts = [styled(revealed(text), style) for text, style in lines]
        self._offered = [styled(f"[{c.key}] ", "bold $warning") + styled(revealed(c.label)) for c in question.choices]
        if question.takes_text and sum(one.cell_length for one in self._offered) > SHORT_CHOICES:
            parts += self._offered[:-1]  # where they scroll
            del self._offered[:-1]
        self._detail.update(Content("\n").join(parts))
        self._pack_choices()
        self.set_class(question.takes_text, "open")
        self.scroller.scroll_home(animate=False)

    def _pack_choices(self) -> None:
        """As many to a line as fit whole, so that no label is parted from its key or runs into the next."""
        self._packed_for = self.screen.size.width
        room, lines = self._packed_for - self.styles.gutter.width - self.styles.margin.width, self._offered[:1]
        for choice in self._offered[1:]:
            if (joined := lines[-1] + Content("  ") + choice).cell_length <= room:
                lines[-1] = joined
            else:
                lines.append(choice)
        self._choices.update(Content("\n").join(lines))

    def _fit(self) -> None:
        """Takes what room the screen can spare, so that neither the choices nor the prompt are pushed off it."""
        if not self.display:
            return
        if self._packed_for != self.screen.size.width:
            self._pack_choices()
        widgets = self.screen.displayed_children
        fixed = [one for one in widgets if not (one.styles.height and one.styles.height.is_fraction)]
        taken = sum(one.outer_size.height for one in fixed) - self.scroller.outer_size.height
        height = self.screen.size.height
        if (room := max(height - taken - max(height // 8, 1), 2)) != self._room:
            self._room = self.scroller.styles.max_height = room
        self._say_what_is_below()

    def _say_what_is_below(self) -> None:
        below = self.scroller.max_scroll_y - self.scroller.scroll_offset.y
        if (subtitle := f"↓ {below:,} more · PgDn" if below > 0 else "") != (self.border_subtitle or ""):
            self.border_subtitle = subtitle
