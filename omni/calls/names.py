"""Finds the tool or argument that a name means. An exact name beats another spelling, which beats an alias."""

import re
from collections.abc import Collection, Iterable, Mapping

_LONGEST_NAME = 256

# Aliases are folded: lower case, without separators.
_TOOL_ALIASES = {
    "read_file": "read view viewfile openfile cat fileread readtextfile",
    "write_file": "write createfile writetofile savefile filewrite writetextfile",
    "edit": "editfile fileedit strreplace stringreplace strreplaceeditor strreplacebasededittool strreplacefile "
    "replace searchreplace searchandreplace replaceinfile replacestringinfile",
    "multi_edit": "multieditfile multireplace",
    "glob": "findfiles filesearch globfilesearch globsearch findbyname",
    "grep": "grepsearch grepfiles searchfilecontent searchfiles ripgrep rg",
    "bash": "shell sh terminal exec runshellcommand runshell shellcommand shellexec executecommand execcommand "
    "runcommand executebash executeshell runbash runterminalcmd runterminalcommand runinterminal containerexec",
    "web_fetch": "fetch fetchurl fetchwebpage readurl",
}
_ARGUMENT_ALIASES = {
    "path": "filepath filename file absolutepath relativepath targetfile dir directory dirpath folder",
    "content": "contents text filetext filecontent filecontents",
    "command": "cmd script commandline shellcommand",
    "pattern": "regex regexp query searchpattern globpattern glob",
    "glob": "include filepattern includepattern",
    "old_text": "oldstring oldstr old oldcontent search find",
    "new_text": "newstring newstr new newcontent replace replacement",
    "replace_all": "all replaceallmatches",
    "edits": "changes replacements",
    "offset": "startline lineoffset",
    "limit": "maxlines numlines nlines",
    "timeout": "timeoutseconds timeoutsecs",
    "url": "uri link",
    "task": "prompt",
}


def tool_name(written: str, tools: Collection[str]) -> str | None:
    if written in tools:
        return written
    name = bare_name(written)
    return _meant(name, tools, _TOOL_ALIASES) or _meant(name.removesuffix("commentary"), tools, _TOOL_ALIASES)


def bare_name(written: str) -> str:
    """The name without leaked tokens, a namespace or a call number."""
    written = written[:_LONGEST_NAME].rpartition("to=")[2]
    pieces = (piece.strip(" \t\r\"'`*") for piece in re.split(r"<[^<>]*>|\[[A-Z_/]+\]|[<\n({]", written))
    name = next(filter(None, pieces), "")
    return re.sub(r"(?i)^(?:(?:functions?|tools?|call|(?:default_)?api)[.:/=]+)+|:\d+$| +json$", "", name)


def argument_name(written: str, known: Collection[str]) -> str | None:
    return _meant(written, known, _ARGUMENT_ALIASES)


def argument_names(written: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Maps canonical names to the written names that supply them, leaving out the unknown ones."""
    found: dict[str, str] = {}
    for key in sorted(written, key=lambda key: key not in known):
        if name := argument_name(key, known):
            found.setdefault(name, key)
    return found


def _meant(written: str, known: Collection[str], aliases: Mapping[str, str]) -> str | None:
    if written in known:
        return written
    folded = _fold(written)
    matches = [name for name in known if _fold(name) == folded] or [
        name for name in known if folded in aliases.get(name, "").split()
    ]
    return matches[0] if len(matches) == 1 else None


def _fold(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()
