"""Gathering a protocol's inputs: from what was typed, from files and commands, or by asking."""

import re

from omni.core.errors import ToolError, UsageError
from omni.core.events import Choice, Question
from omni.core.messages import new_id
from omni.core.text import encodable, one_line
from omni.engine import Turn
from omni.engine.executor import MAX_RESULT_BYTES
from omni.protocols.commands import run_command
from omni.protocols.model import Protocol

MAX_INPUT_BYTES = 1_000_000


def typed_inputs(protocol: Protocol, text: str) -> dict[str, str]:
    """From `TEXT name=TEXT name="TEXT" ...`. What comes first, with no name, is the main input."""
    contract = protocol.contract
    if not contract.inputs:
        if text.strip():
            raise UsageError(f"{protocol.name} takes no input. Run it with nothing after its name.")
        return {}
    first_line, newline, rest = text.partition("\n")  # pasted text below it may hold anything
    names = "|".join(map(re.escape, contract.inputs))
    if not re.match(rf"\s*({names})=", first_line):  # then `bug=3` is part of the bug
        names = "|".join(re.escape(name) for name in contract.inputs if name != main_input(protocol)) or "(?!)"
    bare, *pairs = re.split(rf"(?:^|\s)({names})=", first_line)
    values = [bare, *pairs[1::2]]
    values[-1] += newline + rest
    found: dict[str, str] = {}
    for name, value in zip([main_input(protocol), *pairs[::2]], map(_unquoted, values), strict=True):
        if value and found.setdefault(name, value) != value:
            raise UsageError(f"The input `{name}` is given twice. Keep one.")
    return found


def main_input(protocol: Protocol) -> str:
    """The first that has no default."""
    inputs = protocol.contract.inputs
    return next((name for name in inputs if name not in protocol.contract.defaults), "".join(inputs[:1]))


def _unquoted(value: str) -> str:
    value = value.strip()
    return value[1:-1] if value[:1] in ("'", '"') and value.count(value[0]) == 2 and value[-1] == value[0] else value


async def gather(turn: Turn, protocol: Protocol, typed: str, given: dict[str, str]) -> dict[str, str]:
    """Raises `UsageError` unless every required input has some text."""
    contract = protocol.contract
    if unknown := [name for name in given if name not in contract.inputs]:
        raise UsageError(
            f"{protocol.name} has no input `{unknown[0]}`. It has: {', '.join(contract.inputs) or 'none'}."
        )
    inputs = {name: await _from_file(turn, text) for name, text in typed_inputs(protocol, typed).items()} | given
    for name in contract.inputs:
        why = ""
        if name not in inputs and (command := contract.defaults.get(name)):
            passed, output = await run_command(turn, command)
            why = f" `{command}` {'printed nothing' if passed else f'failed: {one_line(output, 200)}'}."
            if passed and len(output.encode()) > MAX_RESULT_BYTES - 100:  # its middle is missing
                size = f"{MAX_RESULT_BYTES // 1024} KB"
                raise UsageError(f"`{command}` prints over {size}. Save what matters, and give it as {name}=@FILE.")
            inputs[name] = output * passed
        if name in contract.required and not inputs.get(name, "").strip():
            inputs[name] = await _asked(turn, protocol, name, why)
        if len(inputs.get(name, "").encode()) > MAX_INPUT_BYTES:
            raise UsageError(f"The input `{name}` is over {MAX_INPUT_BYTES // 10**6} MB. Give the part that matters.")
    return {name: inputs[name].rstrip() for name in contract.inputs if inputs.get(name, "").strip()}


async def _asked(turn: Turn, protocol: Protocol, name: str, why: str) -> str:
    title = f"{protocol.name} needs `{name}`.{why} Write it, or name a file as @PATH."
    answer = await turn.ask_user(Question(new_id(), title, (Choice("n", "Cancel"),), takes_text=True))
    if not (answer and (text := await _from_file(turn, answer.text.strip())).strip()):
        raise UsageError(f"The input `{name}` is missing or empty.{why} Give it as {name}=TEXT or {name}=@FILE.")
    return text


async def _from_file(turn: Turn, value: str) -> str:
    """`@PATH` is read as any call would read it, so a secret or a file outside the project needs approval."""
    if not (named := re.fullmatch(r"""@(?:"([^"\n]+)"|'([^'\n]+)'|(\S+))""", value)):
        return value
    name, workspace = "".join(named.groups("")), turn.engine.executor.context.workspace
    result = await turn.call_tool("read_file", {"path": name, "limit": 1})
    try:
        if not (result and result.ok):
            raise ToolError(result.output if result else "Reading it was not approved.")
        return encodable(workspace.read(workspace.resolve(name)).plain)
    except (ToolError, OSError) as error:
        raise UsageError(f"Cannot use {name} as an input. {error}") from None
