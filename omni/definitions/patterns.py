"""Turns other tools' wildcards into rules. Where one can be read two ways, the stricter is taken."""

import re

from omni.core.rules import Rule, Ruling, ToolRules

RULINGS: tuple[Ruling, ...] = ("allow", "ask", "deny")


def wildcard_rule(glob: str, ruling: Ruling) -> Rule:
    """`*` is anything, and `git diff *` also fits a bare `git diff`."""
    tail = r"(?:\s.*)?" if glob.endswith(" *") else ""
    return Rule(re.compile(rf"^{_wildcards(glob.removesuffix(' *'))}{tail}\Z", re.DOTALL), ruling)


def path_rule(glob: str, ruling: Ruling, stars_cross_folders: bool) -> Rule:
    """opencode's `*` crosses folders. Claude Code's paths are as in .gitignore."""
    is_strict = ruling != "allow"
    is_absolute = glob.startswith(("~", "$HOME", "/" if stars_cross_folders else "//"))
    is_anywhere = glob.startswith("**/") or (not stars_cross_folders and "/" not in glob.rstrip("/"))
    if is_absolute and is_strict:  # rules see paths from the project, so its last name is refused anywhere
        parts = glob.rstrip("/").split("/")
        last = max((n for n, part in enumerate(parts) if n and "*" not in part), default=1)
        glob, is_anywhere = "/".join(parts[last:]) or "**", True
    elif not is_absolute:
        glob = glob.removeprefix("**/").removeprefix("./").removeprefix("/")
    glob += "**" if glob.endswith("/") else ""
    if stars_cross_folders:
        middle = _wildcards(glob.replace("/**/", "/*") if is_strict else glob)
    else:
        meanings = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
        middle = "".join(meanings.get(piece) or re.escape(piece) for piece in re.split(r"(\*\*/?|\*|\?)", glob))
    inside = "(?:/.*)?" if is_strict and not stars_cross_folders else ""
    flags = re.DOTALL | (re.IGNORECASE if is_strict else re.NOFLAG)
    return Rule(re.compile(rf"{'(?:^|/)' if is_anywhere else '^'}{middle}{inside}\Z", flags), ruling)


def domain_rule(domain: str, ruling: Ruling) -> Rule:
    host = re.escape(domain).replace(r"\*", r"[\w.-]*")
    if ruling == "allow":
        return Rule(re.compile(rf"^https?://{host}(?::\d+)?(?:[/?#]|\Z)", re.IGNORECASE), ruling)
    return Rule(re.compile(rf"(?:^|[/@.]){host}\.?(?:[:/?#\\]|\Z)", re.IGNORECASE), ruling)


def _wildcards(glob: str) -> str:
    # Atomic groups keep a pattern with many stars linear.
    first, *rest = (re.escape(piece).replace(r"\?", ".") for piece in re.split(r"\*+", glob))
    return first + "".join(f"(?>.*?{piece})" for piece in rest[:-1]) + "".join(f".*{piece}" for piece in rest[-1:])


def stricter(one: Ruling, other: Ruling) -> Ruling:
    return max(one, other, key=RULINGS.index)


def both(one: ToolRules, other: ToolRules) -> ToolRules | None:
    """Rules that permit no more than either, if they can be put as one list."""
    if one == other:
        return one
    for simple, rest in ((one, other), (other, one)):
        if all(rule.ruling == "deny" for rule in simple.rules):
            capped = (Rule(rule.pattern, stricter(rule.ruling, simple.otherwise)) for rule in rest.rules)
            return ToolRules((*simple.rules, *capped), stricter(rest.otherwise, simple.otherwise))
    return None
