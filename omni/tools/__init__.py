"""The model's hands. A tool neither asks for permission nor clips its result: the executor does."""

from omni.tools.base import AnyTool, ToolContext
from omni.tools.bash import bash
from omni.tools.files import edit, multi_edit, read_file, write_file
from omni.tools.mode import request_build_mode
from omni.tools.search import glob, grep

BUILT_IN: dict[str, AnyTool] = {
    tool.spec.name: tool for tool in (read_file, write_file, edit, multi_edit, glob, grep, bash, request_build_mode)
}

__all__ = ["BUILT_IN", "AnyTool", "ToolContext"]
