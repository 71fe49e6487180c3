"""Questions about stored state that need no model."""

import time
from typing import TYPE_CHECKING

from omni.context import History
from omni.core.events import Event
from omni.core.text import columns, count, encodable, one_line
from omni.session.indexing import open_index
from omni.session.setup import Setup
from omni.store.trace import read_trace

if TYPE_CHECKING:
    from omni.store.index import Summary

LISTED_SESSIONS = 30


async def conversations(setup: Setup, words: str, limit: int) -> "list[Summary]":
    """This project's, newest first, in which all the words were said."""
    return await open_index(setup).recent(encodable(str(setup.paths.project)), limit, encodable(words))


def conversation_id(setup: Setup, fragment: str) -> str:
    """Raises `StorageError` unless exactly one stored id is, starts with or ends with this."""
    return open_index(setup).find(fragment)


def stored_events(setup: Setup, session: str) -> list[Event]:
    return [record.event for record in read_trace(setup.paths.traces / f"{session}.jsonl").records]


async def list_sessions(
    setup: Setup, words: str = "", *, everywhere: bool = False, limit: int = LISTED_SESSIONS
) -> str:
    project = None if everywhere else encodable(str(setup.paths.project))
    summaries = await open_index(setup).recent(project, limit + 1, encodable(words))
    rows: list[tuple[str, ...]] = [
        (
            one.id,
            time.strftime("%Y-%m-%d %H:%M", time.localtime(one.updated / 1000)),
            count(one.turns, "turn"),
            *([one.project] if everywhere else []),
            one_line(one.title, 60),
        )
        for one in summaries[:limit]
    ]
    if not rows and words:
        return f"No conversation {'' if everywhere else 'in this folder '}has all of those words."
    if not rows:
        return (
            "No conversations yet."
            if everywhere
            else "No conversations in this folder. `omni sessions --all` lists all."
        )
    return columns(rows) + ("\nThere are more: see `omni sessions --limit N`." if len(summaries) > limit else "")


def describe_usage(history: History) -> str:
    usage, unpriced, estimated = history.usage, history.unpriced, history.estimated
    cost = f"${history.cost:.4f}" + f", and {count(unpriced, 'request')} of unknown price" * bool(unpriced)
    rows = {
        "Requests": f"{history.requests:,}" + f" ({estimated:,} with estimated tokens)" * bool(estimated),
        "Input tokens": f"{usage.input:,}",
        "  cached": f"{usage.cached:,} ({usage.cached / usage.input:.0%})" if usage.cached else "none reported",
        "Output tokens": f"{usage.output:,}",
        "  reasoning": f"{usage.reasoning:,}" if usage.reasoning else "none reported",
        "Cost": "unknown: set the model's price in the config" if 0 < unpriced == history.requests else cost,
    }
    return columns(list(rows.items()))
