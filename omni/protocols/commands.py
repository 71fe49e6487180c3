"""The commands that a protocol names. Each takes the same path as any other, approval and sandbox included."""

from omni.core.errors import OmniError
from omni.core.events import Status, Waiting
from omni.core.text import clip, one_line
from omni.engine import Stop, Turn
from omni.steering.check import CHECK_SECONDS
from omni.tools.bash import NO_OUTPUT


class Halt(OmniError):
    """The run cannot go on."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.stop = Stop(status, reason)


def refusal(command: str) -> Halt:
    return Halt("blocked", f"`{one_line(command, 200)}` was not allowed. Approve it, or use --allow or --mode auto.")


async def run_command(turn: Turn, command: str, stdin: str = "") -> tuple[bool, str]:
    """Whether it passed, and what it printed. Raises `Halt` if it may not run."""
    turn.emit(Waiting(f"Running {one_line(command, 80)}"))
    result = await turn.call_tool("bash", {"command": command, "timeout": CHECK_SECONDS}, stdin=stdin)
    if not result:
        raise refusal(command)
    return result.ok, "" if result.output == NO_OUTPUT else result.output


async def insist(turn: Turn, what: str, command: str, stdin: str = "") -> None:
    passed, output = await run_command(turn, command, stdin)
    if not passed:
        raise Halt("unfinished", f"{what}: `{one_line(command, 200)}` fails.\n{clip(output, 1000)}")
