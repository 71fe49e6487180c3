"""opencode's `tools` and `permission` maps, where the last entry that fits decides."""

import re
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from omni.core.rules import Rule, Ruling, ToolRules
from omni.definitions.fields import folded, nearest
from omni.definitions.narrowing import Narrowing
from omni.definitions.patterns import RULINGS, path_rule, stricter, wildcard_rule
from omni.definitions.toolnames import EDITING, FOREIGN, LACKING, ON_PATHS, SHELL, WRITING

_KEYS = {
    "read_file": "read",
    "web_fetch": "webfetch",
    "ask_user": "question",
    "dispatch_agents": "task",
    **dict.fromkeys(WRITING, "edit"),
    **dict.fromkeys(SHELL, "bash"),
}
_WITH_SUBJECTS = (*ON_PATHS, "bash", "start_command", "web_fetch", "glob", "grep")


class _Entry(NamedTuple):
    tool: str
    glob: str
    ruling: Ruling
    keys: tuple[str, ...]  # where it is written


def apply_maps(narrowing: Narrowing, switches: tuple[str, Any], permission: tuple[str, Any]) -> None:
    """Each is a key as written, and its value."""
    switched = _switches(narrowing, *switches)
    entries = [*switched, *_permissions(narrowing, *permission)]
    keys = (permission[0] or switches[0],)
    for tool in sorted(narrowing.tools):
        name = _KEYS.get(tool, tool)
        fitting = [entry for entry in entries if fnmatchcase(name, entry.tool)]
        narrowing.restrict(tool, _rules(tool, fitting), *keys)
        # opencode ignores `write` and the like here, but their author meant them.
        for other in dict.fromkeys(entry.tool for entry in entries if not fnmatchcase(name, entry.tool)):
            if tool in narrowing.names(other):
                narrowing.restrict(tool, _rules(tool, [entry for entry in entries if entry.tool == other]), *keys)
    _apply_outside(narrowing, [entry for entry in entries if entry.tool == "external_directory"])
    _apply_servers(narrowing, entries)


def _switches(narrowing: Narrowing, key: str, value: Any) -> list[_Entry]:
    entries = []
    for name, state in (value or {}).items():
        if not isinstance(state, bool) and state not in RULINGS:
            raise narrowing.fields.invalid(f"`{name}` must be true or false. Rules go under `permission`.", key, name)
        ruling: Ruling = "allow" if state is True else state or "deny"
        entries.append(_Entry(name.lower(), "*", ruling, (key, name)))
        if ruling == "deny":  # whatever `permission` goes on to say
            narrowing.remove(narrowing.names(name))
    # opencode has one switch for every way to write.
    stated = {entry.tool: entry for entry in entries}
    if "edit" not in stated and (other := stated.get("write") or stated.get("patch") or stated.get("apply_patch")):
        entries.append(other._replace(tool="edit"))
    elif "write" in stated and stated["write"].ruling == "allow" and stated["edit"].ruling == "deny":
        entries[entries.index(stated["edit"])] = stated["write"]._replace(tool="edit")
        narrowing.remove(EDITING)
    return entries


def _permissions(narrowing: Narrowing, key: str, value: Any) -> list[_Entry]:
    fix = "Write `edit: deny`, or `bash: {'*': ask, 'git diff *': allow}`."
    tools = {"*": value} if isinstance(value, str) else {} if value is None else value
    if not isinstance(tools, dict):
        raise narrowing.fields.invalid(f"`{key}` must map tools to rules. {fix}", key)
    entries = []
    for name, rules in tools.items():
        for glob, ruling in (rules if isinstance(rules, dict) else {"*": rules}).items():
            if ruling not in RULINGS:
                raise narrowing.fields.invalid(f"A rule for `{name}` is not allow, ask or deny. {fix}", key, name, glob)
            entries.append(_Entry(name.lower(), "*" if glob in ("**", "**/*") else glob, ruling, (key, name)))
        if isinstance(rules, dict) and len(rules) > 1 and list(rules)[-1] == "*":
            remark = f"The last rule that fits wins, so `*` overrides the rest of `{name}`. Put it first."
            narrowing.fields.remarks.append(remark)
    return entries


def _rules(tool: str, entries: list[_Entry]) -> ToolRules:
    last = max((n for n, entry in enumerate(entries) if not entry.glob.strip("*")), default=-1)
    otherwise: Ruling = entries[last].ruling if last >= 0 else "allow"
    details = entries[last + 1 :][::-1]
    if tool in ("read_output", "stop_command"):
        return ToolRules()  # they go with bash
    if tool not in _WITH_SUBJECTS:  # its rules name agents or skills, which are somewhere in the call's arguments
        refusals = [wildcard_rule(f"*{entry.glob}*", "deny") for entry in details if entry.ruling == "deny"]
        asks = any(entry.ruling == "ask" for entry in details)
        return ToolRules(tuple(refusals), stricter(otherwise, "ask" if asks else "allow"))
    rules = (
        path_rule(glob, ruling, stars_cross_folders=True) if tool in ON_PATHS else wildcard_rule(glob, ruling)
        for _, glob, ruling, _ in details
    )
    return ToolRules(tuple(rules), otherwise)


def _apply_outside(narrowing: Narrowing, entries: list[_Entry]) -> None:
    if any(entry.ruling == "deny" for entry in entries):
        outside = ToolRules((Rule(re.compile(r"^(?:[/~]|\.\./)"), "deny"),))
        for tool in ON_PATHS:
            narrowing.restrict(tool, outside)
    if entries:
        narrowing.fields.remarks.append("external_directory: only `deny` is applied, and only to the file tools.")


def _apply_servers(narrowing: Narrowing, entries: list[_Entry]) -> None:
    """Any other name is an MCP tool's, which opencode writes as SERVER_TOOL."""
    default: Ruling = "allow"
    opened: dict[str, Ruling] = {}
    for name, glob, ruling, keys in entries:
        if name == "*":
            default = ruling if glob == "*" else stricter(default, ruling)
            opened = {}
        elif folded(name) in LACKING:
            if ruling != "deny" and name != "external_directory":
                narrowing.fields.remarks.append(f"Dropped, as Omni has no such tool: {name}.")
        elif name.startswith("mcp__") or not narrowing.names(name):
            written = keys[-1]
            server = re.split(r"[_*?]", written.removeprefix("mcp__"))[0]
            if ruling != "allow":
                if "*" not in name and nearest(name, [*FOREIGN, *narrowing.tools]):
                    narrowing.restricted_names(name, *keys)
                # Where the server's name ends is unknown, so all of its tools are restricted.
                wide = "mcp__*" if server == "mcp" else f"mcp__{server}*"
                narrowing.restrict(wide, ToolRules(otherwise=ruling), *keys)
                narrowing.fields.remarks.append(f"`{written}` is taken for MCP tools: {wide}.")
            if ruling != "deny" and glob == "*" and "_" in name:
                own = narrowing.names(written) or ("mcp__" + written.replace("_", "__", 1),)
                opened[own[0]] = ruling
    if default == "deny":
        narrowing.keep_only([*sorted(narrowing.tools), *opened])
    elif default == "ask":
        narrowing.restrict("mcp__*", ToolRules(otherwise="ask"))
