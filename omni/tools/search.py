"""Finding files by name and by content."""

import asyncio
import os
import re
import stat
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from msgspec import Struct

from omni.core.errors import ToolError
from omni.core.system import ARGUMENT_BYTES, find_program
from omni.core.tool import Effect
from omni.tools.base import ToolContext, tool

MAX_FILES = 200
MAX_MATCHES = 200
MAX_LINE_LENGTH = 300
SEARCH_SECONDS = 60
_MATCH_LINE = re.compile(r"^([^\0\n]*)\0(\d+):(.*?)\r?$", re.MULTILINE)


class GlobArgs(Struct, frozen=True):
    pattern: str
    path: str = "."


class GrepArgs(Struct, frozen=True):
    pattern: str
    path: str = "."
    glob: str = ""


@cache
def find_ripgrep() -> str | None:
    import sysconfig

    return find_program("rg") or find_program("rg", sysconfig.get_path("scripts"))


def _name_filter(pattern: str, top: Path, ctx: ToolContext) -> Callable[[str], bool]:
    """A pattern with no slash fits a name at any depth. Any other may start at `top` or at the project."""
    from wcmatch import glob as wildcards

    pattern = pattern.removeprefix("./").removeprefix(f"{ctx.workspace.root.as_posix()}/")
    flags = wildcards.GLOBSTAR | wildcards.BRACE | wildcards.DOTGLOB | wildcards.MATCHBASE
    try:
        fits = wildcards.compile(pattern + "**" if pattern.endswith("/") else pattern, flags=flags).match
    except Exception as error:  # its limit on braces has no public exception class
        raise ToolError(f"{pattern} is not a usable glob: {error}") from None
    prefix = ctx.workspace.name(top) + "/"
    return lambda name: fits(name.removeprefix(prefix)) or (name.startswith(prefix) and fits(name))


def _files(top: Path, pattern: str, ctx: ToolContext) -> list[str]:
    names = ctx.workspace.files(top)
    return list(filter(_name_filter(pattern, top, ctx), names)) if pattern else names


@tool(Effect.READ)
async def glob(args: GlobArgs, ctx: ToolContext) -> str:
    top = ctx.workspace.resolve(args.path)
    if not top.is_dir():
        raise ToolError(f"{args.path} is not a folder. Omit path to search the project.")

    def age(name: str) -> int:
        try:
            return -os.lstat(os.path.join(ctx.workspace.root, name)).st_mtime_ns
        except OSError:
            return 0

    names = await asyncio.to_thread(lambda: sorted(_files(top, args.pattern, ctx), key=age))
    more = [f"[{len(names) - MAX_FILES:,} more. Narrow the pattern.]"] if len(names) > MAX_FILES else []
    return "\n".join(names[:MAX_FILES] + more) or "No files match."


@tool(Effect.READ)
async def grep(args: GrepArgs, ctx: ToolContext) -> str:
    top = ctx.workspace.resolve(args.path)
    if not top.exists():
        raise ToolError(f"{args.path} does not exist. Omit path to search the project.")
    if "\0" in args.pattern:
        raise ToolError(r"A pattern cannot hold a NUL character. Write it as \x00.")
    names = await asyncio.to_thread(_files, top, args.glob, ctx) if top.is_dir() else [ctx.workspace.name(top)]
    names = list(filter(ctx.may_read, names)) if top.is_dir() else names
    found: list[str] = []
    for batch in _batches([name for name in names if _is_plain_file(ctx.workspace.root, name)]):
        found += await _search(args.pattern, batch, ctx, find_ripgrep())
        if len(found) > MAX_MATCHES:
            found[MAX_MATCHES:] = ["[More matches. Narrow the pattern, the path or the glob.]"]
            break
    return "\n".join(found) or "No matches."


def _is_plain_file(root: Path, name: str) -> bool:
    """A link could lead out of the project, and a pipe would block."""
    try:
        return stat.S_ISREG(os.lstat(os.path.join(root, name)).st_mode)
    except OSError:
        return False


def _batches(names: list[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for name in names:
        if room <= 0:
            batches.append([])
            room = ARGUMENT_BYTES
        batches[-1].append(name)
        room -= len(name) + 9
    return batches


async def _search(pattern: str, names: list[str], ctx: ToolContext, ripgrep: str | None) -> list[str]:
    """Both searchers are given the same list of files, and run as processes so that a slow pattern can be killed."""
    if ripgrep:
        options = "--no-config --no-messages --null --with-filename --line-number --no-heading --crlf --engine=auto"
        limits = [f"--max-count={MAX_MATCHES + 1}", "--max-columns=1000", "--max-columns-preview"]
        argv = [ripgrep, *options.split(), *limits, "--regexp", pattern, "--"]
    else:
        argv = [sys.executable, "-I", "-m", "omni.workspace.grep", pattern]
    finished = await ctx.shell.run([*argv, *names], SEARCH_SECONDS)
    if finished.code is None:
        raise ToolError(f"The search took over {SEARCH_SECONDS} s. Use a simpler pattern, or a narrower path.")
    matches = sorted(_MATCH_LINE.findall(finished.output), key=lambda match: match[0])
    if finished.code > 1 and not matches and finished.output:
        if ripgrep:  # some builds have no look-around or back-references
            return await _search(pattern, names, ctx, None)
        raise ToolError(f"The pattern is not a valid regex. Escape ( [ {{ and the like with \\.\n{finished.output}")
    return [f"{name}:{number}:{line[:MAX_LINE_LENGTH]}" for name, number, line in matches]
