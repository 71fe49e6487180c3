"""Ask the model, run its calls, repeat. Everything else is a hook or a driver."""

import asyncio
from collections.abc import Awaitable, Callable, Collection

from omni.config.bundled import prompt
from omni.core.errors import OmniError
from omni.core.events import ModelReply, ToolResult, TurnEnd, TurnStart, TurnSteer
from omni.core.messages import Image
from omni.engine.hooks import Hook, Stop
from omni.engine.turn import Engine, Turn


async def run_turn(engine: Engine, text: str, images: tuple[Image, ...] = ()) -> TurnEnd:
    """Always ends with one `TurnEnd`, and with every call answered. Cancelling it is how a turn is interrupted."""
    turn = Turn(engine, text)
    _answer_open_calls(turn, [call.id for call in turn.history.unanswered])  # left by a crash
    turn.emit(TurnStart(text, images))
    try:
        stop = await _work(turn)
    except asyncio.CancelledError:
        stop = turn.aborted or Stop("interrupted", "Interrupted.")
    except OmniError as error:
        stop = Stop("error", str(error))
    except Exception as error:  # a bug must not cost the user the conversation
        stop = Stop("error", f"Omni failed: {error!r}. The conversation is saved. Please report this.")
    _answer_open_calls(turn, turn.started_calls)
    for hook in engine.hooks:
        await hook.after_turn(turn, stop)
    changed = tuple(change.path for change in turn.work)
    end = TurnEnd(
        stop.status,
        stop.reason,
        turn.answer,
        turn.steps,
        turn.usage,
        round(turn.seconds, 3),
        changed,
        turn.check_passed,
        turn.cost,
    )
    turn.emit(end)
    return end


async def _work(turn: Turn) -> Stop:
    stop = await _first_stop(turn, lambda hook: hook.before_turn(turn))
    while not stop:
        stop = await _step(turn)
        if not stop and turn.is_idle:
            stop = await _first_stop(turn, lambda hook: hook.before_finish(turn))
        if not stop and turn.is_idle:
            stop = Stop("blocked", turn.refusal) if turn.refusal else Stop("done")
    return stop


async def _step(turn: Turn) -> Stop | None:
    engine = turn.engine
    while engine.steering:
        turn.emit(TurnSteer(engine.steering.popleft()))
    if stop := await _first_stop(turn, lambda hook: hook.before_request(turn)):
        return stop
    try:
        step = await engine.driver.step(turn)
    except OmniError as error:
        for hook in engine.hooks:
            if await hook.on_error(turn, error):
                return None
        raise
    reply = step.message
    turn.steps += 1
    turn.answer = "" if reply.calls else reply.text
    turn.emit(ModelReply(reply.text, reply.reasoning, reply.calls, reply.replay))
    results = await engine.executor.run_all(turn, reply.calls)
    if not step.stop:
        return await _first_stop(turn, lambda hook: hook.after_step(turn, step, results))
    for hook in engine.hooks:
        if await hook.on_stop(turn, step.stop):
            return None
    return step.stop


async def _first_stop(turn: Turn, point: Callable[[Hook], Awaitable[Stop | None]]) -> Stop | None:
    for hook in turn.engine.hooks:
        if stop := await point(hook):
            return stop
    return None


def _answer_open_calls(turn: Turn, started: Collection[str]) -> None:
    for call in turn.history.unanswered:
        said = prompt("results/interrupted") if call.id in started else prompt("results/not-started")
        turn.emit(ToolResult(call.id, call.name, False, said))
