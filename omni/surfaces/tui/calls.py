"""A tool call in the transcript."""

from textual.content import Content

from omni.core import events as ev
from omni.core.text import count
from omni.surfaces.tui.children import ChildView
from omni.surfaces.tui.diffs import diff_rows
from omni.surfaces.tui.entries import Entry
from omni.surfaces.tui.rows import DETAIL, INDENT, Row, styled, text_rows
from omni.surfaces.wording import failure_gist

LIVE_LINES = 5
LIVE_CHARACTERS = 16_000
FOLDED_DIFF_LINES = 14


class Call(Entry):
    """One line for a tool call. Folded, it still shows a diff, a running command's last lines, or why it failed."""

    compact = folds = True

    def __init__(self, name: str, subject: str, diff: str = "") -> None:
        self._name, self._subject, self._diff = name, subject, diff
        self.children: list[ChildView] = []
        self._live = self._denial = ""
        self._result: ev.ToolResult | None = None

    @property
    def kind(self) -> str:
        return self._name

    @property
    def text(self) -> str:
        return "\n".join([self._subject, self._diff, self._denial or self._output])

    @property
    def _output(self) -> str:
        return (self._result.output if self._result else self._live).rstrip()

    def pieces(self) -> list[tuple[str, str]]:
        return [("diff", self._diff) if self._diff else ("output", self._output), (self._name, self._subject)]

    def update(self, event: ev.ToolOutput | ev.ToolDenied | ev.ToolResult) -> None:
        match event:
            case ev.ToolOutput():
                self._live = (self._live + event.text)[-LIVE_CHARACTERS:]
            case ev.ToolDenied():
                self._denial = f"Not run: {event.reason}"
            case ev.ToolResult():
                self._result, self._live = event, ""
        self.changed()

    def rows(self) -> list[Row]:
        children = [child.row(under=self._name) for child in self.children]
        title = styled(self._name, "bold") + styled(f" {self._subject}".rstrip()) + styled(self._size(), "$muted")
        return [Row(title, self._mark(), INDENT, wraps=self.expanded), *children, *self._details()]

    def _mark(self) -> Content:
        if self._denial:
            return styled("⊘ ", "$warning")
        if not self._result:
            return styled("● ", "$primary")
        return styled("✓ ", "$success") if self._result.ok else styled("✗ ", "$error")

    def _size(self) -> str:
        if self.children:
            return " · ctrl+t opens"
        if not (self._result and self._result.ok):
            return ""
        if self._diff:
            signs = [line[:1] for line in self._diff.partition("\n@@")[2].split("\n")[1:]]
            return f" · +{signs.count('+')} −{signs.count('-')}"
        lines = self._output.count("\n") + 1
        return f" · {count(lines, 'line')}" * (lines > 1)

    def _details(self) -> list[Row]:
        result = self._result
        if self._denial:
            return text_rows(self._denial, "$warning", DETAIL)
        if result and not (result.ok or self.expanded or self.children):
            return text_rows(failure_gist(result), "$error", DETAIL)
        rows = (
            diff_rows(self._diff, DETAIL, None if self.expanded else FOLDED_DIFF_LINES)
            if not result or result.ok
            else []
        )
        output = self._output
        if output and self.expanded:
            return rows + text_rows(output, "$muted", DETAIL)
        if output and result and self._name == "ask_user":
            return text_rows(output, "$muted", DETAIL)
        if output and not result:
            last = (line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n")[-LIVE_LINES:])
            return rows + [Row(styled(line, "$muted"), DETAIL, wraps=False) for line in last]
        return rows
