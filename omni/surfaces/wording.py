"""How events read, in the words that every surface shares."""

from omni.core.events import ToolResult, TurnEnd
from omni.core.messages import Json
from omni.core.text import count, one_line, printable

_SUBJECTS = ("command", "pattern", "path", "url", "task")


def call_subject(arguments: Json, width: int = 100) -> str:
    """The argument that says most about a call."""
    subject = next((arguments[key] for key in _SUBJECTS if key in arguments), "")
    return one_line(printable(str(subject)), width)


def failure_gist(result: ToolResult, width: int = 160) -> str:
    """A command says how it failed at its end; any other tool, at its start."""
    lines = printable(result.output).strip().split("\n")
    return one_line(" ".join(lines[-2:]) if result.name == "bash" else lines[0], width)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def turn_summary(end: TurnEnd) -> str:
    parts = [end.status, count(end.steps, "step"), duration(end.seconds)]
    if end.usage.input:
        parts.append(f"{end.usage.input:,} tokens in, {end.usage.output:,} out")
    return " · ".join(parts)
