"""Running a shell command."""

from msgspec import Struct

from omni.core.errors import ToolError
from omni.core.text import printable
from omni.core.tool import Effect
from omni.tools.base import ToolContext, tool
from omni.tools.shell import MAX_OUTPUT_BYTES

DEFAULT_SECONDS = 120
MAX_SECONDS = 3600
NO_OUTPUT = "[No output.]"


class BashArgs(Struct, frozen=True):
    command: str
    timeout: float = DEFAULT_SECONDS


@tool(Effect.EXECUTE)
async def bash(args: BashArgs, ctx: ToolContext) -> str:
    seconds = min(args.timeout, MAX_SECONDS) if args.timeout > 0 else DEFAULT_SECONDS
    finished = await ctx.shell.run(words_for(args.command, ctx), seconds, ctx.show, ctx.launch, ctx.stdin.encode())
    output = as_on_screen(finished.output)
    if finished.size > MAX_OUTPUT_BYTES:  # the note in the middle does not survive the executor's own clipping
        output += f"\n[The whole output was {finished.size:,} bytes.]"
    if finished.code == 0:
        return output or NO_OUTPUT
    if finished.code is None:
        ending = f"Killed after {seconds:g} s. If it needs longer, raise timeout; use start_command for a server."
    else:
        # After a signal, bubblewrap gives a shell's code for it, and every other way of starting gives its negative.
        ending = f"Exit code {finished.code if finished.code > 0 else 128 - finished.code}."
    raise ToolError(f"{output}\n[{ending}]".lstrip("\n"))


def words_for(command: str, ctx: ToolContext) -> list[str]:
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character.")
    ctx.redactor.restore(command, "")  # refuses a mark, which the command might write into a file
    return ["bash", "-c", command]


def as_on_screen(output: str) -> str:
    """Drops colours, and all but the last state of a progress bar."""
    if "\r" in output:
        output = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))
    return printable(output).rstrip()
