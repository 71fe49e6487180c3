"""The model's hands. A tool neither asks for permission nor clips its result: the executor does."""

from omni.tools.ask import ask_user
from omni.tools.background import read_output, start_command, stop_command
from omni.tools.base import AnyTool, ToolContext
from omni.tools.bash import bash
from omni.tools.files import edit, multi_edit, read_file, write_file
from omni.tools.mode import request_build_mode
from omni.tools.search import glob, grep
from omni.tools.web.tool import web_fetch

_FILES = (read_file, write_file, edit, multi_edit, glob, grep)
_COMMANDS = (bash, start_command, read_output, stop_command)
BUILT_IN: dict[str, AnyTool] = {
    tool.spec.name: tool for tool in (*_FILES, *_COMMANDS, web_fetch, ask_user, request_build_mode)
}

__all__ = ["BUILT_IN", "AnyTool", "ToolContext"]
