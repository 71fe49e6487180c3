"""Earlier conversations: finding them, and the events that show one again."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from acp import schema

from omni.config.options import Options
from omni.core import events as ev
from omni.core.errors import StorageError
from omni.core.text import encodable
from omni.session.indexing import open_index
from omni.session.session import Session
from omni.session.setup import Setup
from omni.surfaces.acp import errors
from omni.surfaces.acp.opening import setup_for

PAGE = 100


async def list_page(options: Options, cwd: str | None, cursor: str | None) -> schema.ListSessionsResponse:
    """Newest first. The cursor is the number that came before."""
    if cursor and not re.fullmatch(r"[0-9]{1,9}", cursor):
        raise errors.invalid(f"{cursor!r} is not a cursor of Omni's. Leave it out, to start from the newest.")
    setup, start = setup_for(options, cwd or str(Path.home())), int(cursor or 0)
    found = await open_index(setup).recent(encodable(str(setup.paths.project)) if cwd else None, start + PAGE + 1)
    page = [
        schema.SessionInfo(
            session_id=one.id,
            cwd=cwd or one.project,  # as the editor spells it, which may be through a link
            title=one.title,
            updated_at=datetime.fromtimestamp(one.updated / 1000, UTC).isoformat(),
        )
        for one in found[start : start + PAGE]
    ]
    return schema.ListSessionsResponse(sessions=page, next_cursor=str(start + PAGE) if found[start + PAGE :] else None)


def require_stored(setup: Setup, session_id: str) -> None:
    """Part of an id will not do, though it does for --resume: the editor goes on using what it sent."""
    with suppress(StorageError):
        if open_index(setup).find(session_id) == session_id:
            return
    raise errors.not_found(f"There is no saved conversation {session_id!r}. Start a new one.")


def replayed(session: Session) -> Iterator[ev.Event]:
    """Without the turns that were rewound and the notices of the time, and with what subagents did."""
    kept: list[ev.Event] = []
    turns: list[int] = []  # where each begins
    for event in session.transcript:
        if isinstance(event, ev.TurnStart):
            turns.append(len(kept))
        if isinstance(event, ev.Rewound) and event.turn <= len(turns):
            del kept[turns[event.turn - 1] :], turns[event.turn - 1 :]
        elif not isinstance(event, ev.Notice):
            kept.append(event)
    for event in kept:
        yield event
        if isinstance(event, ev.ChildStart):
            with suppress(StorageError):  # its report is in the conversation's own trace
                yield from (ev.ChildEvent(event.child, one) for one in session.child_transcript(event.child))
