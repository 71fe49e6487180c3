"""A plugin's tools and hooks, in the forms that the engine runs."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec.structs import asdict, replace

from omni.core import plugins
from omni.core.errors import ConfigError, ToolError
from omni.core.events import ToolResult
from omni.core.messages import ToolCall
from omni.core.text import encodable, one_line
from omni.core.tool import Effect, Tool, ToolSpec
from omni.engine import Hook, Stop, Turn
from omni.tools import AnyTool, ToolContext
from omni.tools.mcp.specs import object_schema

Result = TypeVar("Result")
SENDINGS_BACK = 3


def plugin_tools(given: Sequence[plugins.FunctionTool[..., Any]], taken: Collection[str]) -> dict[str, AnyTool]:
    """Raises `ConfigError`."""
    tools: dict[str, AnyTool] = {}
    for one in given:
        name = one.function.__name__
        if name in taken or name in tools or not re.fullmatch(r"(?!mcp__)[A-Za-z]\w{0,63}", name, re.ASCII):
            fix = "Rename it, or add its plugin to plugins.disabled."
            raise ConfigError(f"A tool of {one.function.__module__} cannot be named {name}. {fix}")
        try:
            tools[name] = _as_tool(one)
        except (TypeError, NameError, KeyError) as error:
            raise ConfigError(f"The tool {name} needs named parameters, each of a JSON type: {error!r}.") from None
    return tools


def _as_tool(given: plugins.FunctionTool[..., Any]) -> AnyTool:
    function = given.function
    hints, fields = get_type_hints(function, include_extras=True), list[Any]()
    for name, one in inspect.signature(function).parameters.items():
        if one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
            raise TypeError(f"{one} cannot be given by name")
        kind = str if name == "path" and hints[name] is Path else hints[name]
        usual = {} if one.default is one.empty else {"default_factory": partial(copy, one.default)}
        # The gate guards a field called `path`, which is right only if it names a file.
        fields.append((name if hints[name] is Path else f"{name}_", kind, msgspec.field(name=name, **usual)))
    arguments = msgspec.defstruct("Arguments", fields, kw_only=True)
    spec = ToolSpec(function.__name__, inspect.getdoc(function) or "", object_schema(msgspec.json.schema(arguments)))

    async def run(args: msgspec.Struct, ctx: ToolContext) -> str:
        values = {
            k.removesuffix("_"): ctx.workspace.resolve(str(v)) if k == "path" else v for k, v in asdict(args).items()
        }
        result = await _outcome(partial(function, **values), must_end=not given.read_only)
        return result if isinstance(result, str) else msgspec.json.encode(result, enc_hook=str).decode()

    return Tool(spec, Effect.READ if given.read_only else Effect.EXTERNAL, arguments, run)


@contextmanager
def _contained() -> Iterator[None]:
    """Either of these would stop the event loop, or hang it."""
    try:
        yield
    except (SystemExit, StopIteration) as error:
        raise ToolError(f"The tool failed: {error!r}") from error


async def _outcome(call: Callable[[], object], *, must_end: bool) -> object:
    """A thread cannot be stopped. One that `must_end` is waited for, so that /undo knows all that it changed."""
    thread = asyncio.ensure_future(asyncio.to_thread(_contained()(call)))
    try:
        result = await asyncio.shield(thread)
    except asyncio.CancelledError:
        if must_end:
            await asyncio.wait([thread])
        raise
    with _contained():
        return await result if inspect.isawaitable(result) else result


async def _answer(hook: plugins.Hook, asking: Awaitable[Result]) -> Result:
    try:
        return await asking
    except Exception as error:
        raise ConfigError(encodable(f"The plugin's hook {type(hook).__name__} failed: {error!r}.")) from error


class CallHooks(Hook):
    """For children too."""

    def __init__(self, hooks: Sequence[plugins.Hook]) -> None:
        self._hooks = hooks
        self._ran: set[str] = set()

    async def before_call(self, turn: Turn, call: ToolCall, only_reads: bool) -> None:
        for hook in self._hooks:
            try:
                await hook.before_call(call)
            except ToolError:
                raise
            except Exception as error:  # a guard that fails lets nothing through
                raise ToolError(f"The plugin's hook {type(hook).__name__} failed: {error!r}.") from error
        if not call.by_harness:
            self._ran.add(call.id)

    async def after_call(self, turn: Turn, call: ToolCall, result: ToolResult) -> ToolResult:
        for hook in self._hooks if call.id in self._ran else ():
            if (output := await _answer(hook, hook.after_call(call, result.ok, result.output))) is not None:
                result = replace(result, output=encodable(str(output)))
        self._ran.discard(call.id)
        return result


class TurnHooks(Hook):
    def __init__(self, hooks: Sequence[plugins.Hook]) -> None:
        self._hooks, self._sent_back = hooks, 0

    async def before_turn(self, turn: Turn) -> None:
        self._sent_back = 0
        for hook in self._hooks:
            if text := await _answer(hook, hook.before_turn(turn.request)):
                turn.brief(encodable(str(text)))

    async def before_finish(self, turn: Turn) -> Stop | None:
        changed = [change.path for change in turn.work]
        for hook in self._hooks if turn.is_idle and not turn.refusal else ():
            if said := await _answer(hook, hook.before_finish(turn.answer, changed)):
                text, self._sent_back = encodable(str(said)), self._sent_back + 1
                if self._sent_back > SENDINGS_BACK:
                    return Stop("unfinished", f"{type(hook).__name__} still objects: {one_line(text, 300)}")
                turn.note(text)
                turn.aim += f"\n{text}"
                break
        return None
