"""An open question: what is asked, all that it is about, and the choices."""

from textual.app import ComposeResult
from textual.containers import VerticalGroup, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from omni.core.events import Question
from omni.core.text import revealed
from omni.surfaces.tui.rows import diff_lines, styled


class QuestionPanel(VerticalGroup):
    DEFAULT_CSS = """
    QuestionPanel {
        display: none;
        padding: 0 1;
        border: round $warning;
        border-subtitle-color: $warning;
        & VerticalScroll { height: auto; max-height: 45vh; scrollbar-size-vertical: 1; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._detail, self._choices = Static(markup=False), Static(markup=False)
        self.scroller = VerticalScroll(self._detail, can_focus=False)

    def compose(self) -> ComposeResult:
        yield self.scroller
        yield self._choices

    def on_mount(self) -> None:
        for attribute in ("scroll_y", "virtual_size", "show_vertical_scrollbar"):
            self.watch(self.scroller, attribute, lambda: self.call_after_refresh(self._say_what_is_below), init=False)

    def show(self, question: Question) -> None:
        lines = [(question.title, "bold")]
        if question.reason:
            lines.append((f"It asks because {question.reason}.", "$muted"))
        if question.command:
            lines.append((f"$ {question.command}", "$secondary"))
        if question.diff:
            lines += diff_lines(question.diff)
        self._detail.update(Content("\n").join(styled(revealed(text), style) for text, style in lines))
        # A space that does not break keeps each key beside its label.
        choices = (styled(f"[{c.key}]\xa0", "bold $warning") + styled(revealed(c.label)) for c in question.choices)
        self._choices.update(Content("  ").join(choices))
        self.display = True
        self.scroller.scroll_home(animate=False)

    def _say_what_is_below(self) -> None:
        below = self.scroller.max_scroll_y - self.scroller.scroll_offset.y
        self.border_subtitle = f"↓ {below:,} more · PgDn" if below > 0 else ""
