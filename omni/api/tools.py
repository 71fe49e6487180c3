"""Declaring a tool."""

from collections.abc import Callable
from typing import overload

from omni.core.plugins import FunctionTool, Parameters, Result


@overload
def tool(function: Callable[Parameters, Result], /) -> FunctionTool[Parameters, Result]: ...
@overload
def tool(*, read_only: bool = False) -> Callable[[Callable[Parameters, Result]], FunctionTool[Parameters, Result]]: ...
def tool(function: Callable[..., object] | None = None, /, *, read_only: bool = False) -> object:
    """Makes a function a tool, as `@tool` or `@tool(read_only=True)`.

    The model is shown its name, its docstring and a schema made from its annotations. What it returns is the result,
    as JSON unless it is a string. A plain function runs in a thread. A tool needs the approval that an MCP tool does,
    unless it is `read_only`.
    """
    return FunctionTool(function, read_only) if function else lambda later: FunctionTool(later, read_only)
