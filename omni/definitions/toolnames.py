"""What Claude Code and opencode call Omni's tools."""

from omni.definitions.fields import folded

SHELL = ("bash", "start_command", "read_output", "stop_command")
EDITING = ("edit", "multi_edit")
WRITING = ("write_file", *EDITING)
ON_PATHS = ("read_file", *WRITING)
READING = ("read_file", "glob", "grep", "web_fetch", "ask_user", "skill")
BUILT_IN = frozenset({*SHELL, *WRITING, *READING, "request_build_mode", "remember", "dispatch_agents"})

# By folded name.
FOREIGN: dict[str, tuple[str, ...]] = {
    "read": ("read_file",),
    "write": ("write_file",),
    "edit": EDITING,
    "multiedit": ("multi_edit",),
    "glob": ("glob",),
    "ls": ("glob",),
    "grep": ("grep",),
    "bash": SHELL,
    "bashoutput": ("read_output",),
    "taskoutput": ("read_output",),
    "killbash": ("stop_command",),
    "killshell": ("stop_command",),
    "taskstop": ("stop_command",),
    "webfetch": ("web_fetch",),
    "askuserquestion": ("ask_user",),
    "question": ("ask_user",),
    "skill": ("skill",),
    "task": ("dispatch_agents",),
    "agent": ("dispatch_agents",),
}
# Real tools that Omni has nothing like. Forbidding one is no misspelling.
LACKING = frozenset(
    {
        *("websearch", "codesearch", "notebookedit", "notebookread", "todowrite", "todoread", "todo", "lsp", "list"),
        *("taskcreate", "taskupdate", "tasklist", "taskget", "slashcommand", "enterplanmode", "exitplanmode"),
        *("enterworktree", "exitworktree", "sendmessage", "teamcreate", "teamdelete", "toolsearch", "powershell"),
        *("monitor", "croncreate", "crondelete", "cronlist", "listmcpresourcestool", "readmcpresourcetool"),
        *("patch", "applypatch", "batch", "doomloop", "planenter", "planexit", "externaldirectory"),
    }
)


def omni_names(name: str, tools: frozenset[str], is_foreign: bool) -> tuple[str, ...]:
    """Empty if Omni has no such tool. In Omni's own format, `bash` and `edit` are one tool each."""
    if name.startswith("mcp__"):
        return (f"{name}__*" if name.count("__") == 1 and not name.endswith("*") else name,)
    if name in tools and not (is_foreign and name in FOREIGN):
        return (name,)
    found = FOREIGN.get(folded(name)) or [tool for tool in tools if folded(tool) == folded(name)]
    return tuple(tool for tool in found if tool in tools)
