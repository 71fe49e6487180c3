"""The things that a transcript holds. They are plain objects, so thousands of them cost little."""

import re
import textwrap
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from textual.content import Content

from omni import __version__
from omni.core import events as ev
from omni.core.text import count, printable
from omni.surfaces.tui.diffs import diff_lines
from omni.surfaces.tui.rows import DETAIL, INDENT, Row, left_out, styled, text_rows
from omni.surfaces.wording import Line, is_unverified, turn_cost, turn_outcome

if TYPE_CHECKING:
    from omni.surfaces.tui.markdown import MarkdownRows

TONES = {
    "quiet": "$muted",
    "good": "$success",
    "bad": "$error",
    "steer": "$accent",
    "doubt": "$warning",
    "warning": "$warning",
    "error": "$error",
}
MARKS = {"quiet": "  ", "good": "✓ ", "bad": "✗ ", "steer": "↻ ", "doubt": "? ", "warning": "! ", "error": "✗ "}
LONGEST_PROMPT = 12  # lines, until it is expanded


class Entry(ABC):
    compact = False  # no blank line is left between two compact entries
    folds = expanded = False
    _drawn: tuple[int, list[Content]] | None = None

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    @property
    def text(self) -> str:
        """For search."""
        return ""

    def pieces(self) -> list[tuple[str, str]]:
        """What can be copied from it, each after its kind."""
        return [(self.kind, self.text)]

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
    def __init__(self, project: Path) -> None:
        self._place = f"~/{project.relative_to(Path.home())}" if Path.home() in project.parents else str(project)

    def rows(self) -> list[Row]:
        title = styled("Omni", "bold $primary") + styled(f" {__version__} · {self._place}", "$muted")
        tips = {"/": "commands", "@": "files", "!": "shell", "?": "help"}
        keys = Content("   ").join(
            styled(key, "$secondary") + styled(f" {what}", "$muted") for key, what in tips.items()
        )
        return [Row(title, styled("◆ ", "$primary"), INDENT, wraps=False), Row(keys, INDENT, INDENT)]


class _Worded(Entry):
    def __init__(self, text: str = "") -> None:
        self._text = text

    @property
    def text(self) -> str:
        return self._text


class Prompt(_Worded):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.folds = text.count("\n") > LONGEST_PROMPT

    def rows(self) -> list[Row]:
        mark, margin = styled("❯ ", "bold $primary on $surface"), styled("  ", "on $surface")
        lines = self._text.split("\n")
        shown = lines[:LONGEST_PROMPT] if self.folds and not self.expanded else lines
        rows = [
            Row(styled(line), margin if number else mark, margin, "on $surface") for number, line in enumerate(shown)
        ]
        return rows + [left_out(len(lines) - len(shown), INDENT)] * (shown is not lines)


class Remark(_Worded):
    compact = True

    def __init__(self, line: Line) -> None:
        super().__init__(line.text)
        self._tone = line.tone

    def pieces(self) -> list[tuple[str, str]]:
        return super().pieces() * (self._tone == "error")

    def rows(self) -> list[Row]:
        rows = text_rows(self._text, TONES[self._tone])
        rows[0].lead = styled(MARKS[self._tone], TONES[self._tone])
        return rows


class Ending(Entry):
    """How a turn ended: why, what changed, the check and the cost."""

    def __init__(self, end: ev.TurnEnd) -> None:
        self._end = end

    @property
    def text(self) -> str:
        return self._end.reason

    def rows(self) -> list[Row]:
        end = self._end
        done = "$warning" if is_unverified(end) else "$success"
        colour = {"done": done, "error": "$error"}.get(end.status, "$warning")
        outcome = styled(turn_outcome(end)).stylize(f"bold {colour}", 0, len(end.status))
        for words, style in (("check passed$", "$success"), ("check failed$", "$error"), ("not verified$", "$warning")):
            outcome = outcome.highlight_regex(words, style=style)
        mark = styled("■ ", colour)
        reason = text_rows(end.reason, colour) if end.reason not in ("", "Interrupted.") else []
        if outcome.plain == end.status and not reason:
            return [Row(outcome + styled(f" · {turn_cost(end)}", "$muted"), mark, INDENT)]
        return [Row(outcome, mark, INDENT), *reason, *text_rows(turn_cost(end), "$muted")]


class Output(_Worded):
    """What a slash command printed. Diffs are coloured."""

    def rows(self) -> list[Row]:
        if not self._text.startswith("--- "):
            return text_rows(self._text)
        lines = (line for file in self._text.split("\n\n") for line in [("", ""), *diff_lines(file)])
        return [Row(styled(line), INDENT, INDENT, style) for line, style in lines][1:]


class Streamed(_Worded):
    """Text that arrives in pieces, and is then replaced by the whole."""

    def append(self, text: str) -> None:
        self._text += text
        self.changed()

    def finish(self, text: str) -> None:
        self._text = text
        self.changed()


class Reply(Streamed):
    _markdown: "MarkdownRows | None" = None
    _finished = False

    def finish(self, text: str) -> None:
        super().finish(text)
        self._markdown, self._finished = None, True

    def pieces(self) -> list[tuple[str, str]]:
        blocks = re.findall(r"(?ms)^ *(`{3,})[^\n`]*\n(.*?)\n *\1`* *$", self.text)
        return [*super().pieces(), *(("code", textwrap.dedent(code)) for _, code in blocks)]

    def rows(self) -> list[Row]:
        from omni.surfaces.tui.markdown import MarkdownRows

        markdown = self._markdown or MarkdownRows()
        self._markdown = None if self._finished else markdown
        return markdown.render(printable(self.text), is_whole=self._finished)


class Reasoning(Streamed):
    compact = folds = True

    def rows(self) -> list[Row]:
        if not (text := self.text.strip()):
            return []
        title = styled(f"Thinking · {count(len(text.split()), 'word')}", "$muted")
        head = Row(title, styled("▾ " if self.expanded else "▸ ", "$muted"), INDENT)
        return [head, *text_rows(text, "italic $muted", DETAIL)] if self.expanded else [head]
