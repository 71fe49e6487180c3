"""What a session tells its surface and its trace. The conversation can be rebuilt from these alone."""

from typing import Literal

from msgspec import Struct

from omni.core.changes import FileChange
from omni.core.messages import Image, Json, Replay, ToolCall, Usage
from omni.core.plans import PlanStep
from omni.core.signals import Rung, SignalKind

Mode = Literal["plan", "build", "auto"]
Status = Literal["done", "error", "unfinished", "blocked", "interrupted"]


class _Event(Struct, frozen=True, tag_field="type"):
    pass


class SessionStart(_Event, frozen=True, tag="session.start"):
    """A conversation was opened. When it is `resumed`, its earlier events are in `Session.transcript`."""

    session: str
    project: str
    resumed: bool = False
    parent: str = ""  # the conversation that it serves, if it is a subagent's


class SessionState(_Event, frozen=True, tag="session.state"):
    """The settings in force, sent at the start and whenever one changes."""

    model: str
    mode: Mode
    strategy: str
    window: int
    endpoint: str = ""
    stands_in: bool = False  # a stronger model, for one turn
    policy: str = ""  # the id of the promoted policy that is in force, if one is


class ThemeChosen(_Event, frozen=True, tag="ui.theme"):
    name: str


class SessionIdle(_Event, frozen=True, tag="session.idle"):
    """Everything that was submitted has been dealt with."""


class SessionQuit(_Event, frozen=True, tag="session.quit"):
    """The user asked to leave."""


class Notice(_Event, frozen=True, tag="notice"):
    """A line for the user that the model never sees."""

    text: str
    level: Literal["info", "warning", "error"] = "info"


class CommandOutput(_Event, frozen=True, tag="command.output"):
    """What a slash command printed: plain text, laid out for a fixed-width font."""

    text: str


class TurnStart(_Event, frozen=True, tag="turn.start"):
    prompt: str
    images: tuple[Image, ...] = ()


class TurnSteer(_Event, frozen=True, tag="turn.steer"):
    """Text typed during the turn has reached the model."""

    text: str


class Note(_Event, frozen=True, tag="note"):
    """The harness told the model something."""

    text: str
    images: tuple[Image, ...] = ()


class TurnEnd(_Event, frozen=True, tag="turn.end"):
    """`answer` is the model's last words. `reason` says why a turn that is not `done` stopped."""

    status: Status
    reason: str
    answer: str = ""
    steps: int = 0
    usage: Usage = Usage()
    seconds: float = 0
    changed: tuple[str, ...] = ()  # the files that differ from when it began
    check_passed: bool | None = None  # the last time that it ran, if it did and no old failure clouds that
    cost: float = 0  # in US dollars, of the requests whose price is known


class Waiting(_Event, frozen=True, tag="waiting"):
    """Something slow has begun, such as "Reading the prompt". It lasts until the next event."""

    what: str


class TextDelta(_Event, frozen=True, tag="model.delta"):
    text: str


class ReasoningDelta(_Event, frozen=True, tag="model.reasoning"):
    text: str


class ModelRetry(_Event, frozen=True, tag="model.retry"):
    """The request failed and will be sent again. The deltas since the last reply are void."""

    reason: str
    attempt: int
    delay: float


class ModelUsage(_Event, frozen=True, tag="model.usage"):
    """One request ended, after `seconds`, of which `waited` passed before its first token.

    The counts are `estimated` when the server sent none, as when Omni stopped the reply before its end.
    """

    usage: Usage
    seconds: float
    waited: float
    estimated: bool = False
    cost: float | None = None  # in US dollars, if the price is known
    role: str = ""  # or the subagent, where the request was not the conversation's own


class ModelReply(_Event, frozen=True, tag="model.reply"):
    """A step's whole reply. Its text replaces the deltas, which may have held calls or reasoning as well."""

    text: str
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    replay: Replay | None = None


class ToolStart(_Event, frozen=True, tag="tool.start"):
    """A valid, permitted call of the model's began. `diff` is the change that it makes to a file."""

    id: str
    name: str
    arguments: Json
    diff: str = ""
    by_user: bool = False  # typed after a !, between turns


class ToolOutput(_Event, frozen=True, tag="tool.output"):
    """More output of a running command."""

    id: str
    text: str


class ToolDenied(_Event, frozen=True, tag="tool.denied"):
    id: str
    name: str
    reason: str


class ToolResult(_Event, frozen=True, tag="tool.result"):
    """Every call of the model's gets exactly one. `output` is exactly what the model is shown."""

    id: str
    name: str
    ok: bool
    output: str
    images: tuple[Image, ...] = ()


class Masked(_Event, frozen=True, tag="context.masked"):
    """To make room, the bulk of the calls and results before this position in the history is left out."""

    before: int


class Compacted(_Event, frozen=True, tag="context.compacted"):
    """To make room, `text` stands for the messages before this position in the history."""

    before: int
    text: str


class HarnessCall(_Event, frozen=True, tag="harness.call"):
    """The harness itself made a call, such as the check. The model does not see it."""

    name: str
    arguments: Json
    ok: bool
    output: str


class ModelAside(_Event, frozen=True, tag="model.aside"):
    """A request outside the conversation, such as one of the probe's. `prompt` is its last message."""

    purpose: str
    prompt: str
    reply: str


class FilesChanged(_Event, frozen=True, tag="files.changed"):
    """One call changed these, or the harness took such a change back. An `unwatched` call may have changed anything."""

    changes: tuple[FileChange, ...]
    unwatched: bool = False
    set_aside: bool = False  # the turn's work is out only for a moment, and the next such event puts it back


class FilesUndone(_Event, frozen=True, tag="files.undone"):
    """The user undid or redid a turn, counted from 1, and that made these changes."""

    turn: int
    changes: tuple[FileChange, ...]
    is_redo: bool = False


class Rewound(_Event, frozen=True, tag="session.rewound"):
    """The conversation goes on from just before this turn, counted from 1."""

    turn: int


class Permission(_Event, frozen=True, tag="permission"):
    """The decision on one call, whoever made the call."""

    id: str
    name: str
    allowed: bool
    reason: str


class CheckResult(_Event, frozen=True, tag="check.result"):
    """`excused` failed before the turn as well, and have nothing to do with it."""

    command: str
    passed: bool
    failing: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()
    seconds: float = 0
    timed_out: bool = False


class Intervention(_Event, frozen=True, tag="intervention"):
    """A detector saw trouble, and the ladder chose this rung."""

    signal: SignalKind
    rung: Rung
    detail: str


class ChildStart(_Event, frozen=True, tag="agent.start"):
    """A subagent began a task for this call. `child` is the id of its own trace."""

    child: str
    call: str
    agent: str
    task: str


class ChildEvent(_Event, frozen=True, tag="agent.event"):
    child: str
    event: "Event"


class ChildEnd(_Event, frozen=True, tag="agent.end"):
    child: str
    status: Status
    reason: str
    steps: int
    seconds: float


class Plan(_Event, frozen=True, tag="plan"):
    """The whole plan, whenever any of it changes. One with no steps was dropped."""

    goal: str
    steps: tuple[PlanStep, ...]
    state: Literal["proposed", "running", "paused", "over"]


ProtocolStepState = Literal["pending", "active", "complete", "skipped", "failed"]


class StepRow(Struct, frozen=True):
    id: str
    title: str
    depth: int  # inside composite steps
    state: ProtocolStepState
    products: tuple[str, ...] = ()


def step_call(step: str) -> str:
    """The `call` of the child that does a protocol's step."""
    return f"step:{step}"


class ProtocolStart(_Event, frozen=True, tag="protocol.start"):
    """`text` is the whole PROTOCOL.md. A run that `resumes` goes on from the one before it."""

    name: str
    text: str
    inputs: dict[str, str]
    resumes: bool = False


class ProtocolStep(_Event, frozen=True, tag="protocol.step"):
    """A step began or ended. `products` has the text of each thing that it yielded."""

    step: str
    title: str
    state: ProtocolStepState
    outcome: str = ""
    products: dict[str, str] = {}
    reason: str = ""  # why it failed


class ProtocolLoop(_Event, frozen=True, tag="protocol.loop"):
    """These products sent the run back to this step, and what it and the steps after it yielded is discarded."""

    step: str
    title: str
    products: tuple[str, ...]
    round: int
    limit: int


class ProtocolProgress(_Event, frozen=True, tag="protocol.progress"):
    """Every step, whenever one changes."""

    name: str
    steps: tuple[StepRow, ...]


class ProtocolEnd(_Event, frozen=True, tag="protocol.end"):
    """`files` has the path of each output. It is empty unless the run came to its end."""

    name: str
    steps: tuple[StepRow, ...]
    files: dict[str, str]


class Critique(_Event, frozen=True, tag="critique"):
    verdict: str  # ok, concern or fail
    score: float
    issues: tuple[str, ...]
    retries: bool  # the model is sent back to work


class SkillsPinned(_Event, frozen=True, tag="skills.pinned"):
    names: tuple[str, ...]


class Recalled(_Event, frozen=True, tag="memory.recalled"):
    """These memories, by id, were added to the prompt."""

    memories: dict[str, str]


class Choice(Struct, frozen=True):
    """`key` is the one character that picks it."""

    key: str
    label: str


class Question(_Event, frozen=True, tag="question"):
    """Work waits for an `Answer`. One question is open at a time, and "n" is always among its choices."""

    id: str
    title: str
    choices: tuple[Choice, ...]
    reason: str = ""  # why it asks
    command: str = ""
    diff: str = ""
    takes_text: bool = False  # it approves nothing, and words of the user's own are sent as the `text` of "n"
    draft: str = ""  # of those words, to be edited
    call: str = ""  # the id of the tool call that it would approve


class Answered(_Event, frozen=True, tag="question.answered"):
    """The question is closed. `choice` is empty if the turn ended first."""

    id: str
    choice: str


Event = (
    SessionStart
    | SessionState
    | ThemeChosen
    | SessionIdle
    | SessionQuit
    | Notice
    | CommandOutput
    | TurnStart
    | TurnSteer
    | Note
    | TurnEnd
    | Waiting
    | TextDelta
    | ReasoningDelta
    | ModelRetry
    | ModelUsage
    | ModelReply
    | ToolStart
    | ToolOutput
    | ToolDenied
    | ToolResult
    | Masked
    | Compacted
    | HarnessCall
    | ModelAside
    | FilesChanged
    | FilesUndone
    | Rewound
    | Permission
    | CheckResult
    | Intervention
    | ChildStart
    | ChildEvent
    | ChildEnd
    | Plan
    | ProtocolStart
    | ProtocolStep
    | ProtocolLoop
    | ProtocolProgress
    | ProtocolEnd
    | Critique
    | SkillsPinned
    | Recalled
    | Question
    | Answered
)

# Shown but not stored: a later event holds their substance, or they concern only the screen.
TRANSIENT = (
    ChildEvent,
    ProtocolProgress,
    ThemeChosen,
    SessionIdle,
    SessionQuit,
    CommandOutput,
    Waiting,
    TextDelta,
    ReasoningDelta,
    ToolOutput,
)
