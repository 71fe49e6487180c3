"""Reads what an agent or a skill may do. The form of each key tells its dialect, so a copied file works anywhere."""

import re
from typing import Any

from omni.core.rules import Limits, Rule, Ruling, ToolRules
from omni.definitions import claude
from omni.definitions.fields import Fields
from omni.definitions.narrowing import Narrowing
from omni.definitions.patterns import RULINGS
from omni.definitions.toolnames import ON_PATHS

_FORM = "Write `bash: {allow: ['^git diff'], deny: ['--output']}`."


def read_limits(fields: Fields, tools: frozenset[str], is_foreign: bool) -> Limits:
    narrowing = Narrowing(fields, tools, is_foreign)
    switches: tuple[str, Any] = ("", None)
    for names in (("tools", "toolsOnly"), ("allowedTools",)):
        key, value = fields.take(*names)
        if isinstance(value, dict) and not switches[0]:
            switches = key, value
        elif key:
            claude.allow_tools(narrowing, key, value)
    claude.disallow_tools(narrowing, *fields.take("disallowedTools"))
    claude.apply_mode_and_hooks(narrowing)
    default = fields.choice("permissionDefault", ("deny", "ask", "allow"))
    key, value = fields.take("permissions", "permission", "permissionOverrides")
    has_globs = key.lower() == "permission" or _has_globs(value, is_foreign or bool(switches[0]))
    if switches[0] or has_globs:
        from omni.definitions.opencode import apply_maps

        narrowing.is_foreign = True
        apply_maps(narrowing, switches, (key, value) if has_globs else ("", None))
    if key and not has_globs:
        _apply_permissions(narrowing, key, value, default)
    if fields.flag("allowDestructive"):
        fields.remarks.append("allowDestructive has no effect: an agent has no more rights than its parent.")
    limits = narrowing.limits()
    if "edit" in limits.rules and limits.has("write_file") and not limits.rules_for("write_file"):
        fields.remarks.append("The rules for edit do not cover write_file. Give it rules, or leave it out of `tools`.")
    return limits


def _has_globs(permissions: Any, is_foreign: bool) -> bool:
    """Whether `permissions` is opencode's `permission`, as many files spell it."""
    if not isinstance(permissions, dict):
        return False
    if is_foreign and all(isinstance(rules, str) for rules in permissions.values()):
        return True  # so `edit: deny` covers write_file too
    return "*" in permissions or any(
        isinstance(rules, dict) and any(glob not in RULINGS and ruling in RULINGS for glob, ruling in rules.items())
        for rules in permissions.values()
    )


def _apply_permissions(narrowing: Narrowing, key: str, value: Any, default: Ruling) -> None:
    if not isinstance(value, dict):
        raise narrowing.fields.invalid(f"`{key}` must map tools to rules, indented under it. {_FORM}", key)
    for name, lists in value.items():
        tools = narrowing.restricted_names(name, key, name)
        if tools == ("edit",) and "multi_edit" not in value:
            tools = ("edit", "multi_edit")  # or it would be a way round
        for tool in tools:
            narrowing.restrict(tool, _tool_rules(narrowing.fields, tool, lists, default, key, name), key, name)


def _tool_rules(fields: Fields, tool: str, lists: Any, default: Ruling, *keys: str) -> ToolRules:
    if lists in RULINGS:
        return ToolRules(otherwise=lists)
    if not isinstance(lists, dict):
        raise fields.invalid(f"The rules for `{keys[-1]}` cannot be read. {_FORM}", *keys)
    for word in lists:
        if word not in RULINGS:
            raise fields.invalid(f"`{word}` is not allow, ask or deny. {_FORM}", *keys, word)
    rules = []
    for ruling in reversed(RULINGS):
        patterns = lists.get(ruling, [])
        # A file system may take VENDOR/ for vendor/.
        flags = re.IGNORECASE if ruling != "allow" and tool in ON_PATHS else re.NOFLAG
        for pattern in patterns if isinstance(patterns, list) else [patterns]:
            if not isinstance(pattern, str) or not pattern:
                raise fields.invalid(f"`{ruling}` must list patterns, each in quotes. {_FORM}", *keys, ruling)
            if "\b" in pattern:
                fix = "In double quotes, write \\\\b."
                raise fields.invalid(f"The pattern {pattern!r} holds a backspace. {fix}", *keys, ruling)
            try:
                rules.append(Rule(re.compile(pattern, flags), ruling))
            except (re.error, RecursionError, OverflowError) as error:
                problem = f"`{pattern}` is not a regular expression: {error}. Put \\ before a literal ( [ * or +."
                raise fields.invalid(problem, *keys, ruling) from None
    return ToolRules(tuple(rules), default if "allow" in lists else "allow")
