"""A recording as the events that a surface was sent, at their pace. Nothing runs, and no model is asked."""

import heapq
from collections.abc import Iterator

from omni.core import events as ev
from omni.core.text import clip
from omni.improve.traces.recording import Recording

LONGEST_IDLE_SECONDS = 2  # between turns, where days may have passed
SHOWN_OUTPUT_BYTES = 1000


def replay(recording: Recording) -> Iterator[tuple[float, ev.Event]]:
    """Each event, with the seconds that passed before it."""
    before, in_turn = None, False
    for moment, event in _timed(recording):
        in_turn &= not isinstance(event, ev.SessionStart)
        pause = 0 if before is None else max(moment - before, 0) / 1000
        yield pause if in_turn else min(pause, LONGEST_IDLE_SECONDS), _as_shown(event)
        before, in_turn = moment, isinstance(event, ev.TurnStart) or (in_turn and not isinstance(event, ev.TurnEnd))


def _timed(recording: Recording) -> Iterator[tuple[int, ev.Event]]:
    own = ((one.t, one.event) for one in recording.records if not isinstance(one.event, ev.TRANSIENT))
    return heapq.merge(own, *map(_relayed, recording.children.values()), key=lambda timed: timed[0])


def _relayed(child: Recording) -> Iterator[tuple[int, ev.Event]]:
    return ((moment, ev.ChildEvent(child.id, event)) for moment, event in _timed(child))


def _as_shown(event: ev.Event) -> ev.Event:
    """Live, the user's words were on the screen already, and output came in events that are not stored."""
    match event:
        case ev.TurnStart(prompt=text) | ev.TurnSteer(text=text) | ev.Answered(choice=text):
            return ev.CommandOutput(f"> {text}")
        case ev.ToolResult(name="bash", ok=True):
            return ev.CommandOutput(clip(event.output.rstrip(), SHOWN_OUTPUT_BYTES))
    return event
