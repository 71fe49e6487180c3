"""Holds an attempt against its tool, and words what is wrong with it."""

import re
from collections.abc import Mapping
from contextlib import suppress

from omni.calls.attempt import MAX_DEPTH, Attempt
from omni.calls.names import argument_names, bare_name, tool_name
from omni.calls.schema import Misfit, conform, decoded, properties, required, types
from omni.config.bundled import prompt
from omni.core.messages import Json, ToolCall, new_id
from omni.core.text import encodable
from omni.core.tool import ToolSpec

ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "tool_input", "action_input")
_MOST_TOOLS_LISTED = 20


def checked(attempt: Attempt, tools: Mapping[str, ToolSpec]) -> ToolCall:
    name = tool_name(attempt.name, tools)
    if name is None:
        written = bare_name(attempt.name)
        if not written:
            return _refused(
                "", attempt, "cut-off" if attempt.fault == "cut-off" else "unnamed", tools=_nearest("", tools)
            )
        return _refused(written, attempt, "unknown-tool", name=written[:64], tools=_nearest(written, tools))
    schema = tools[name].parameters
    try:
        return ToolCall(new_id(), name, conform(_named_arguments(attempt, schema), schema))
    except Misfit as misfit:
        return _refused(name, attempt, misfit.section, signature=f"{name}({_signature(schema)})", **misfit.details)


def _named_arguments(attempt: Attempt, schema: Json) -> Json:
    if attempt.fault:
        raise Misfit(attempt.fault)
    known = properties(schema)
    arguments = _unwrapped(attempt.arguments, known)
    by_position = dict(zip(known, attempt.positional, strict=False))
    if len(by_position) < len(attempt.positional) or by_position.keys() & arguments.keys():
        raise Misfit("unreadable")
    return by_position | arguments


def _unwrapped(arguments: object, known: Json) -> Json:
    """Peels off double encoding and `arguments` wrappers, unless the tool takes an argument of that name."""
    for _ in range(MAX_DEPTH):
        if isinstance(arguments, str):
            arguments = decoded(arguments)
        if arguments in (None, "", []):
            return {}
        if not isinstance(arguments, dict):
            break
        wrapper = next((key for key in ARGUMENT_KEYS if key in arguments), None)
        if wrapper is None or not known or argument_names(arguments, known):
            return arguments
        arguments = arguments[wrapper]
    raise Misfit("unreadable")


def _refused(tool: str, attempt: Attempt, section: str, /, **details: str) -> ToolCall:
    # The call goes back to the server with the history, and servers reject other names.
    safe_name = re.sub(r"[^A-Za-z0-9_-]", "_", tool[:64]) or "unknown"
    arguments: Json = {}
    if isinstance(attempt.arguments, dict):
        with suppress(Misfit):
            arguments = conform(attempt.arguments, {})  # the model corrects itself best when it sees what it sent
    return ToolCall(new_id(), safe_name, arguments, encodable(prompt(f"calls/{section}", **details)))


def _signature(schema: Json, nested: bool = False) -> str:
    """Such as `path: string, limit?: integer`."""
    needed = required(schema)
    parts = []
    for name, rules in properties(schema).items():
        kind = " or ".join(types(rules)) if isinstance(rules, dict) else ""
        if kind == "array" and not nested and properties(rules.get("items")):
            kind = f"[{{{_signature(rules['items'], nested=True)}}}]"
        parts.append(f"{name}{'' if name in needed else '?'}: {kind or 'any'}")
    return ", ".join(parts)


def _nearest(written: str, tools: Mapping[str, ToolSpec]) -> str:
    """The tools that share the most letter pairs with a name, best first."""
    pairs = {written[at : at + 2].lower() for at in range(min(len(written), 64) - 1)}
    ranked = sorted(tools, key=lambda name: -sum(map(name.lower().__contains__, pairs)))
    return ", ".join(ranked[:_MOST_TOOLS_LISTED]) or prompt("calls/no-tools")
