"""Lists of tools, as Omni and Claude Code write them, and Claude Code's other restrictions."""

import re
from typing import Any

from omni.core.rules import Rule, Ruling, ToolRules
from omni.definitions.narrowing import Narrowing
from omni.definitions.patterns import domain_rule, path_rule, wildcard_rule
from omni.definitions.toolnames import ON_PATHS, READING, WRITING

_MODES = ("default", "manual", "plan", "acceptEdits", "auto", "dontAsk", "bypassPermissions", "delegate")
_FOLLOWERS = ("read_output", "stop_command")  # they act only on a command that was allowed to start


def allow_tools(narrowing: Narrowing, key: str, value: Any) -> None:
    entries = _entries(narrowing, key, value)
    if ("*", "") in entries:
        return
    whole: list[str] = []
    partly: dict[str, list[Rule]] = {}
    dropped = []
    for name, detail in entries:
        if not (tools := narrowing.names(name)):
            dropped.append(name)
        for tool in tools:
            if not detail or tool in _FOLLOWERS:
                whole.append(tool)
            elif rule := _rule(tool, detail, "allow"):
                partly.setdefault(tool, []).append(rule)
            else:
                dropped.append(f"{name}({detail})")
    narrowing.keep_only([*whole, *partly])
    for tool, rules in partly.items():
        if tool not in whole:
            narrowing.restrict(tool, ToolRules(tuple(rules), "deny"), key)
    if dropped:
        narrowing.fields.remarks.append(f"Dropped, as Omni has no such tool: {', '.join(dict.fromkeys(dropped))}.")


def disallow_tools(narrowing: Narrowing, key: str, value: Any) -> None:
    for name, detail in _entries(narrowing, key, value or []):
        if name == "*":
            narrowing.keep_only(())
            continue
        tools = narrowing.restricted_names(name, key)
        if not detail:
            narrowing.remove([*tools, *["multi_edit"] * ("edit" in tools)])
            continue
        for tool in WRITING if "edit" in tools else tools:  # Claude Code's rules on Edit cover every way to write
            if rule := _rule(tool, detail, "deny"):
                narrowing.restrict(tool, ToolRules((rule,)), key)
            elif tool not in _FOLLOWERS:
                narrowing.remove([tool])
                narrowing.fields.remarks.append(f"Omni cannot apply {name}({detail}), so {tool} is left out.")


def apply_mode_and_hooks(narrowing: Narrowing) -> None:
    fields = narrowing.fields
    mode = fields.choice("permissionMode", _MODES)
    if mode == "plan":
        narrowing.keep_only(tool for tool in READING if tool in narrowing.tools)
    elif mode != "default":
        fields.remarks.append(f"permissionMode {mode} has no effect: the user's mode decides what is asked.")
    key, hooks = fields.take("hooks")
    if hooks:
        fields.remarks.append("Its hooks are not run.")
    guards = hooks.get("PreToolUse") or [] if isinstance(hooks, dict) else []
    for guard in guards if isinstance(guards, list) else [guards]:
        # The hook might have refused the call, so the user is asked in its place.
        matcher = str(guard.get("matcher") or "*") if isinstance(guard, dict) else "*"
        is_plain = re.fullmatch(r"[\w|]+", matcher)
        named = [tool for name in matcher.split("|") for tool in narrowing.names(name)]
        for tool in named if is_plain else [*sorted(narrowing.tools), "mcp__*"]:
            narrowing.restrict(tool, ToolRules(otherwise="ask"), key)
        fields.remarks.append(f"In place of its PreToolUse hook on {matcher}, the user is asked.")


def _entries(narrowing: Narrowing, key: str, value: Any) -> list[tuple[str, str]]:
    """Each tool's name, and what follows it in brackets."""
    items = [value] if isinstance(value, str) else value
    fix = f"Write it as `{key}: [read_file, grep]`, or remove the line."
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise narrowing.fields.invalid(f"`{key}` is not a list of tools. {fix}", key)
    text = ", ".join(items)  # YAML splits `[Agent(a, b)]` at the comma
    if text.strip().lower() in ("all", "all tools"):
        return [("*", "")]
    if "(" not in text and ")" not in text:
        return [(name, "") for name in text.replace(",", " ").split()]
    entry = r"([^\s,()]++)(?:\(((?:[^()]|\([^()]*\))++)\))?"
    if not re.fullmatch(rf"(?:[\s,]|{entry})*+", text):
        raise narrowing.fields.invalid(f"The brackets in `{key}` do not pair. Write a rule as Bash(git diff:*).", key)
    return [(name, "" if detail.strip() == "*" else detail.strip()) for name, detail in re.findall(entry, text)]


def _rule(tool: str, detail: str, ruling: Ruling) -> Rule | None:
    if tool in ("bash", "start_command"):
        return wildcard_rule(detail[:-2] + " *" if detail.endswith(":*") else detail, ruling)
    if tool in ON_PATHS and not re.search(r"[\[{,]", detail):
        return path_rule(detail, ruling, stars_cross_folders=False)
    if tool == "web_fetch" and detail.startswith("domain:"):
        return domain_rule(detail.removeprefix("domain:").strip(), ruling)
    return None
