"""The ways in which a model goes wrong. A detector only reports; the ladder decides."""

import re
from collections import deque
from collections.abc import Sequence

from omni.core.changes import net_changes
from omni.core.events import ToolResult
from omni.core.intent import asks_for_change
from omni.core.messages import AssistantMessage
from omni.core.signals import Signal
from omni.core.tool import Effect
from omni.engine import Hook, Step, Stop, Turn

REPEAT_WINDOW = 24  # steps
REPEATS = 3
POLLS = 12  # a command that waits is meant to be repeated
RUNAWAY_CHARACTERS = 1500
FAILED_STEPS = 3
_CLAIMS_A_CHANGE = (
    r"(?i)\bI(?:'ve| have)? (?:also |now |just |successfully )*(?:updated|changed|fixed|edited|added|created|renamed|"
    r"implemented|modified|removed)\b|\b(?:has|have) been (?:updated|changed|fixed|edited|added|created|renamed)\b"
)
_CLAIMS_A_RUN = (
    r"(?i)\bI(?: (?:also |now |just )*ran|(?:'ve| have) (?:also |now |just )*run) the tests|tests have been run"
)
_DENIES = r"(?i)\b(?:no|nothing|none)(?: \w+){0,3} ha(?:s|ve) been \w+|\bI(?:'ve| have)? \w+ nothing\b"
_OFFERS = (
    r"(?i)\?|\b(?:if|once|when|after|unless|as soon as|later|follow-up)\b"
    r"|^\W*(?:just |please )*(?:say|tell|send|paste|share|give|confirm|pick|let me know)\b"
)
_ANNOUNCES = (
    r"(?i)\b(?:I'll|I will|let me|let's|I'm going to) (?:now |first |next |then )*"
    r"(?:read|check|look|open|search|run|edit|update|fix|examine|proceed|start|create|write|add|modify)\b"
)


class Repeats(Hook):
    """The same calls with the same results on the same files. A cycle of any shape comes to that."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=REPEAT_WINDOW)
        self._files = (0, 0)  # how many changes there were, and a hash of where they led

    async def before_turn(self, turn: Turn) -> None:
        self._recent.clear()
        self._files = (0, hash(frozenset()))

    async def after_step(self, turn: Turn, step: Step, results: Sequence[ToolResult]) -> None:
        calls = step.message.calls
        if not calls or step.led:
            return
        if self._files[0] != len(turn.changes):
            self._files = len(turn.changes), hash(frozenset(net_changes(turn.changes)))
        asked = repr([(call.name, sorted(call.arguments.items())) for call in calls])
        self._recent.append(hash((asked, *map(_heard, results), self._files[1])))
        times = self._recent.count(self._recent[-1])
        if times >= REPEATS and (times >= POLLS or not re.search(r"\bsleep \d|'read_output'", asked)):
            turn.signal(Signal("repeat", f"The model got the same result from {calls[0].name} {times} times."))


def _heard(result: ToolResult) -> str:
    if result.name != "bash":
        return result.output
    from omni.steering.checks.failures import without_noise

    return without_noise(result.output)


class Runaway(Hook):
    """Text that goes round and round."""

    def while_streaming(self, turn: Turn, text: str) -> bool:
        if len(text) < RUNAWAY_CHARACTERS:
            return False
        tail = text[-8 * RUNAWAY_CHARACTERS :]
        period = len(tail) - 200 - tail.rfind(tail[-200:], 0, -1)
        span = max(RUNAWAY_CHARACTERS, 4 * period)
        if span > len(tail) or tail[-span:-period] != tail[-span + period :]:
            return False
        return turn.signal(Signal("runaway", "The model kept repeating its text.")) not in ("observe", "nudge")


class Faults(Hook):
    """Replies with nothing usable in them, and calls that keep failing."""

    def __init__(self) -> None:
        self._failed = 0.0

    async def before_turn(self, turn: Turn) -> None:
        self._failed = 0

    async def after_step(self, turn: Turn, step: Step, results: Sequence[ToolResult]) -> None:
        reply = step.message
        if step.led:
            return
        if step.cut_off and not reply.calls:
            turn.signal(Signal("cut_off", "The model's reply was cut off."))
        elif not reply.calls and not reply.text.strip():
            turn.signal(Signal("empty", "The model's reply was empty."))
        elif unknown := [call.name for call in reply.calls if call.name not in turn.engine.executor.tools]:
            turn.signal(Signal("invented_tool", f"The model called {unknown[0]}, which is not a tool."))
        if not results or any(result.ok for result in results):
            self._failed = 0
            return
        # A command that exits with an error has often told the model just what it wanted to know.
        self._failed += 0.5 if all(call.name == "bash" and not call.problem for call in reply.calls) else 1
        if self._failed >= FAILED_STEPS:
            self._failed = 0
            turn.signal(Signal("errors", "The model's calls keep failing."))


class EmptyWords(Hook):
    """A last reply that claims or promises work that was not done."""

    def __init__(self) -> None:
        self._led = self._wrote = False

    async def after_step(self, turn: Turn, step: Step, results: Sequence[ToolResult]) -> None:
        self._led = step.led
        # A write outside the project is not among the turn's changes.
        self._wrote |= any(one.ok and turn.engine.executor.tools[one.name].effect is Effect.WRITE for one in results)

    async def before_finish(self, turn: Turn) -> Stop | None:
        if self._led or turn.refusal or not turn.is_idle or turn.engine.executor.gate.mode == "plan":
            return None
        text = re.sub(_DENIES, "", turn.answer.replace("’", "'")).strip()
        used = {c.name for one in turn.history.messages if isinstance(one, AssistantMessage) for c in one.calls}
        has_helpers = any(
            one.effect is Effect.DELEGATE for name, one in turn.engine.executor.tools.items() if name in used
        )
        ran, changed = "bash" in used or has_helpers, self._wrote or bool(turn.changes) or len(turn.history.prompts) > 1
        last = re.split(r"(?<=[.!?])\s+|\n", text)[-1]
        if not ran and (re.search(_CLAIMS_A_RUN, text) or (not changed and self._claims_a_change(turn, text))):
            turn.signal(Signal("invented_work", "The model reported work that it has not done."))
        elif re.search(_ANNOUNCES, last) and not re.search(_OFFERS, last):
            turn.signal(Signal("stopped_early", "The model announced a step, and stopped."))
        elif self._only_shows_code(turn, text):
            turn.signal(Signal("stopped_early", "The model showed code, and changed no file."))
        return None

    def _only_shows_code(self, turn: Turn, text: str) -> bool:
        could_write = turn.engine.driver.name != "full" and "edit" in turn.engine.executor.tools
        return could_write and not turn.changes and "```" in text and asks_for_change(turn.request)

    def _claims_a_change(self, turn: Turn, text: str) -> bool:
        # An answer about text that was pasted into the prompt needs no file.
        return bool(re.search(_CLAIMS_A_CHANGE, text)) and "```" not in text and asks_for_change(turn.request)
