"""Reading, writing and editing one file."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from omni.core.errors import ToolError
from omni.core.text import count
from omni.core.tool import Effect
from omni.tools.base import Sight, ToolContext, tool
from omni.tools.images import is_image, read_image
from omni.workspace import TextFile

MAX_LINES = 2000
MAX_LINE_LENGTH = 2000
MAX_SLICE_BYTES = 50_000


class ReadArgs(Struct, frozen=True):
    path: str
    offset: int = 1
    limit: int = MAX_LINES


class WriteArgs(Struct, frozen=True):
    path: str
    content: str


class EditArgs(Struct, frozen=True):
    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


class Replacement(Struct, frozen=True):
    old_text: str
    new_text: str
    replace_all: bool = False


class MultiEditArgs(Struct, frozen=True):
    path: str
    edits: list[Replacement]


class _Change(Struct, frozen=True):
    """A write that has been worked out but not made. `before` is `None` for a new file."""

    path: Path
    before: TextFile | None
    after: TextFile

    def diff(self, ctx: ToolContext) -> str:
        from omni.workspace.diffs import unified_diff

        return unified_diff(ctx.workspace.name(self.path), self.before.plain if self.before else None, self.after.plain)

    def make(self, ctx: ToolContext) -> str:
        ctx.workspace.write(self.path, self.after)
        # An edit to a file that changed unseen keeps that change, but the model has still not seen it.
        if not (self.before and self.before.text) or ctx.seen.get(self.path) == Sight(hash(self.before.text)):
            ctx.seen[self.path] = Sight(hash(self.after.text))
        name = ctx.workspace.name(self.path)
        return f"{'Created' if self.before is None else 'Changed'} {name}.{self._new_syntax_error(name)}"

    def _new_syntax_error(self, name: str) -> str:
        from omni.workspace.code.syntax import syntax_error

        error = syntax_error(name, self.after.plain)
        if not error or (self.before and syntax_error(name, self.before.plain)):
            return ""
        return f" It now has a syntax error, which you must fix: {error}"


def _open(name: str, ctx: ToolContext) -> tuple[Path, TextFile]:
    path = ctx.workspace.resolve(name)
    try:
        file = ctx.workspace.read(path)
    except (FileNotFoundError, NotADirectoryError):
        alike = ctx.workspace.nearest(name)
        advice = (
            f"Did you mean {' or '.join(alike)}?" if alike else "Use glob to find files, or write_file to make one."
        )
        raise ToolError(f"{name} does not exist. {advice}") from None
    if not ctx.may_read(ctx.workspace.name(path)):  # the user let the model see its layout, not its secrets
        ctx.redactor.learn_file(file.plain)
    return path, file


@tool(Effect.READ)
async def read_file(args: ReadArgs, ctx: ToolContext) -> str:
    if is_image(path := ctx.workspace.resolve(args.path)):
        image = read_image(path)
        if not ctx.attach:
            raise ToolError(f"{args.path} is an image, and this model does not take images. Tell the user so.")
        ctx.attach(image)
        return "[The image is attached.]"
    path, file = _open(args.path, ctx)
    if not file.text:
        return "[The file is empty.]"
    lines = file.plain.removesuffix("\n").split("\n")
    first = max(args.offset, 1)
    if first > len(lines):
        raise ToolError(f"{args.path} has only {count(len(lines), 'line')}. Use a smaller offset.")
    shown: list[str] = []
    room, clipped = min(MAX_SLICE_BYTES, ctx.room - 100), None
    for line in lines[first - 1 : first - 1 + (args.limit if args.limit > 0 else MAX_LINES)]:
        if len(line) > MAX_LINE_LENGTH:
            clipped = clipped or first + len(shown)
            line = f"{line[:MAX_LINE_LENGTH]}[... {len(line) - MAX_LINE_LENGTH:,} more characters]"
        room -= len(line.encode(errors="replace")) + 1
        if room < 0 and shown:
            break
        shown.append(line)
    last = first + len(shown) - 1
    before = ctx.seen.get(path)
    unread = before.unread if before and before.version == hash(file.text) else 1
    if unread and first <= unread <= last:
        unread = clipped or last + 1
    ctx.seen[path] = Sight(hash(file.text), unread if unread and unread <= len(lines) else None)
    if len(shown) < len(lines):
        rest = f" Use offset={last + 1} for more." if last < len(lines) else ""
        shown.append(f"[Lines {first}-{last} of {len(lines)}.{rest}]")
    return "\n".join(shown)


def _plan_write(args: WriteArgs, ctx: ToolContext) -> _Change:
    from omni.tools.placeholders import find_placeholder

    path = ctx.workspace.resolve(args.path)
    if not path.exists():
        return _Change(path, None, TextFile(ctx.redactor.restore(args.content, "")))
    before = ctx.workspace.read(path)
    seen = ctx.seen.get(path)
    if before.text and (not seen or seen.version != hash(before.text)):
        why = "has changed since you read it" if seen else "already exists"
        raise ToolError(f"{args.path} {why}. Read it first, so that nothing in it is lost.")
    if before.text and seen and seen.unread:
        raise ToolError(f"You have not seen all of {args.path}, from line {seen.unread}. Read the rest, or use edit.")
    if before.text and (placeholder := find_placeholder(before.text, args.content)):
        raise ToolError(f"{placeholder.strip()!r} would replace real code. Write the whole file, or use edit.")
    return _Change(path, before, before.rewritten(ctx.redactor.restore(args.content, before.plain)))


def _plan_edits(name: str, edits: Sequence[Replacement | EditArgs], ctx: ToolContext) -> _Change:
    from omni.tools.matching import replace

    if not edits:
        raise ToolError("edits is empty. Give at least one old_text and new_text.")
    path, before = _open(name, ctx)
    text = before.text
    for number, one in enumerate(edits, 1):
        try:
            old, new = (ctx.redactor.restore(part, before.plain) for part in (one.old_text, one.new_text))
            text = replace(text, old, new, every=one.replace_all)
        except ToolError as error:
            if len(edits) == 1:
                raise
            raise ToolError(f"Edit {number} of {len(edits)} failed, so none was made. {error}") from None
    return _Change(path, before, before.holding(text))


@tool(Effect.WRITE, preview=lambda args, ctx: _plan_write(args, ctx).diff(ctx))
async def write_file(args: WriteArgs, ctx: ToolContext) -> str:
    return _plan_write(args, ctx).make(ctx)


@tool(Effect.WRITE, preview=lambda args, ctx: _plan_edits(args.path, [args], ctx).diff(ctx))
async def edit(args: EditArgs, ctx: ToolContext) -> str:
    return _plan_edits(args.path, [args], ctx).make(ctx)


@tool(Effect.WRITE, preview=lambda args, ctx: _plan_edits(args.path, args.edits, ctx).diff(ctx))
async def multi_edit(args: MultiEditArgs, ctx: ToolContext) -> str:
    return _plan_edits(args.path, args.edits, ctx).make(ctx)
