"""The things that a transcript holds. They are plain objects, so thousands of them cost little."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from textual.content import Content

from omni.core import events as ev
from omni.core.text import count, printable
from omni.surfaces.tui.rows import INDENT, Row, diff_lines, left_out, styled, text_rows
from omni.surfaces.wording import Line, failure_gist

if TYPE_CHECKING:
    from omni.surfaces.tui.markdown import MarkdownRows

TONES = {"quiet": "$muted", "good": "$success", "warning": "$warning", "error": "$error"}
LIVE_LINES = 5
LIVE_CHARACTERS = 16_000
FOLDED_DIFF_LINES = 14
_DETAIL = Content.styled("  │ ", "$rule")


class Entry(ABC):
    compact = False  # no blank line is left between two compact entries
    expanded = False
    _drawn: tuple[int, list[Content]] | None = None

    @abstractmethod
    def rows(self) -> list[Row]: ...

    def lines(self, width: int) -> list[Content]:
        if not self._drawn or self._drawn[0] != width:
            self._drawn = width, [line for row in self.rows() for line in row.lines(width)]
        return self._drawn[1]

    def changed(self) -> None:
        self._drawn = None

    def expand(self, expanded: bool) -> None:
        self.expanded = expanded
        self.changed()


class Welcome(Entry):
    def __init__(self, project: str) -> None:
        self._project = project

    def rows(self) -> list[Row]:
        title = styled("Omni", "bold $primary") + styled(f" in {self._project}")
        return [Row(title, INDENT, INDENT), *text_rows("ctrl+j new line · shift+tab mode · ctrl+o details", "$muted")]


class Prompt(Entry):
    def __init__(self, text: str) -> None:
        self._text = text

    def rows(self) -> list[Row]:
        mark = styled("❯ ", "bold $primary on $surface")
        margin = styled("  ", "on $surface")
        lines = enumerate(self._text.split("\n"))
        return [Row(styled(line), margin if number else mark, margin, "on $surface") for number, line in lines]


class Remark(Entry):
    def __init__(self, *lines: Line) -> None:
        self._lines = lines

    def rows(self) -> list[Row]:
        return [row for line in self._lines if line.text for row in text_rows(line.text, TONES[line.tone])]


class Output(Entry):
    """What a slash command printed. Diffs are coloured."""

    def __init__(self, text: str) -> None:
        self._text = text

    def rows(self) -> list[Row]:
        if not self._text.startswith("--- "):
            return text_rows(self._text)
        lines = (line for file in self._text.split("\n\n") for line in [("", ""), *diff_lines(file)])
        return [Row(styled(line), INDENT, INDENT, style) for line, style in lines][1:]


class Streamed(Entry):
    """Text that arrives in pieces, and is then replaced by the whole."""

    text = ""

    def append(self, text: str) -> None:
        self.text += text
        self.changed()

    def finish(self, text: str) -> None:
        self.text = text
        self.changed()


class Reply(Streamed):
    _markdown: "MarkdownRows | None" = None
    _finished = False

    def finish(self, text: str) -> None:
        super().finish(text)
        self._markdown, self._finished = None, True

    def lines(self, width: int) -> list[Content]:
        if not self._drawn or self._drawn[0] != width:
            lines = [INDENT + line for row in self.rows() for line in row.lines(width - INDENT.cell_length)]
            self._drawn = width, lines
        return self._drawn[1]

    def rows(self) -> list[Row]:
        from omni.surfaces.tui.markdown import MarkdownRows

        markdown = self._markdown or MarkdownRows()
        self._markdown = None if self._finished else markdown
        return markdown.render(printable(self.text))


class Reasoning(Streamed):
    compact = True

    def rows(self) -> list[Row]:
        if not (text := self.text.strip()):
            return []
        title = styled(f"Thinking · {count(len(text.split()), 'word')}", "$muted")
        head = Row(title, styled("▾ " if self.expanded else "▸ ", "$muted"), INDENT)
        return [head, *text_rows(text, "italic $muted", _DETAIL)] if self.expanded else [head]


class Call(Entry):
    """One line for a tool call. Folded, it still shows a diff, a running command's last lines, or why it failed."""

    compact = True

    def __init__(self, name: str, subject: str, diff: str = "") -> None:
        self._name, self._subject, self._diff = name, subject, diff
        self._live = self._denial = ""
        self._result: ev.ToolResult | None = None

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
        title = styled(self._name, "bold") + styled(f" {self._subject}") + styled(self._size(), "$muted")
        return [Row(title, self._mark(), INDENT, wraps=self.expanded), *self._details()]

    def _mark(self) -> Content:
        if self._denial:
            return styled("⊘ ", "$warning")
        if not self._result:
            return styled("● ", "$primary")
        return styled("✓ ", "$success") if self._result.ok else styled("✗ ", "$error")

    def _size(self) -> str:
        if not (self._result and self._result.ok):
            return ""
        if self._diff:
            signs = [line[:1] for line, _ in self._hunks()]
            return f" · +{signs.count('+')} −{signs.count('-')}"
        return " · " + count(len(self._result.output.splitlines()), "line")

    def _details(self) -> list[Row]:
        result = self._result
        if self._denial:
            return text_rows(self._denial, "$warning", _DETAIL)
        if result and not result.ok and not self.expanded:
            return text_rows(failure_gist(result), "$error", _DETAIL)
        rows = self._diff_rows() if not result or result.ok else []
        output = (result.output if result else self._live).rstrip()
        if output and self.expanded:
            return rows + text_rows(output, "$muted", _DETAIL)
        if output and not result:
            last = (line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n")[-LIVE_LINES:])
            return rows + [Row(styled(line, "$muted"), _DETAIL, wraps=False) for line in last]
        return rows

    def _hunks(self) -> list[tuple[str, str]]:
        _, marker, rest = self._diff.partition("\n@@")
        return diff_lines(marker[1:] + rest) if marker else []

    def _diff_rows(self) -> list[Row]:
        lines = self._hunks()
        shown = lines if self.expanded else lines[:FOLDED_DIFF_LINES]
        rows = [Row(styled(line), _DETAIL, _DETAIL, style) for line, style in shown]
        return rows if len(shown) == len(lines) else [*rows, left_out(len(lines) - len(shown), _DETAIL)]
