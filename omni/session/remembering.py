"""Memory, as a session uses it: the recall hook, the `remember` tool and `/memory`. The store loads on first use."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from omni.config.bundled import prompt
from omni.core.errors import OmniError, ToolError, UsageError
from omni.core.text import columns, count, one_line, printable
from omni.core.tool import Effect
from omni.session.setup import Setup

if TYPE_CHECKING:
    from omni.engine import Hook
    from omni.providers.choice import ModelChooser
    from omni.providers.rows import Target
    from omni.store.memories import Memory
    from omni.store.memory_index import MemoryIndex
    from omni.tools.base import AnyTool, ToolContext

LISTED_IN_CHAT = 50


class RememberArgs(Struct, frozen=True):
    text: str
    everywhere: bool = False


def memory_hooks(setup: Setup, chooser: "ModelChooser", adapter: Callable[[], str]) -> "list[Hook]":
    """`adapter` names the one in use, for an embedding model that is named without one."""
    settings = setup.settings.memory
    if not (settings.enabled and settings.auto_recall):
        return []
    from omni.brain.memory import Recall

    row, model = chooser.split(settings.embedding_model.strip())

    def embedder() -> "Target":
        return chooser.target(row or chooser.rows[adapter()], model)

    return [Recall(setup.paths, settings, embedder if row or model else None)]


def memory_tools(setup: Setup) -> "list[AnyTool]":
    if not setup.settings.memory.enabled:
        return []
    from omni.tools.base import tool

    @tool(Effect.REMEMBER)
    async def remember(args: RememberArgs, ctx: "ToolContext") -> str:
        try:
            memory, is_new = await asyncio.to_thread(
                _save, setup, ctx.redactor.text(args.text), args.everywhere, "model"
            )
        except OmniError as error:
            raise ToolError(str(error)) from error
        return prompt("memory/saved", where=_where(memory)) if is_new else prompt("memory/known")

    return [remember]


async def memory_command(setup: Setup, line: str) -> str:
    """`line` is what follows `/memory`. Raises `UsageError` or `StorageError`."""
    action, rest = _first_word(line)
    flag, text = _first_word(rest)
    if action in ("", "list") and not rest:
        return await asyncio.to_thread(list_memories, setup, LISTED_IN_CHAT)
    if action == "add" and rest:
        if flag != "--project" and rest.endswith(" --project"):
            flag, text = "--project", rest.removesuffix(" --project")
        for_project = flag == "--project"
        return await asyncio.to_thread(add_memory, setup, text if for_project else rest, for_project=for_project)
    if action == "forget" and rest:
        return await asyncio.to_thread(forget_memory, setup, rest)
    if action == "search" and rest:
        return await asyncio.to_thread(search_memories, setup, rest)
    raise UsageError("Use /memory list, /memory add [--project] TEXT, /memory forget ID or /memory search WORDS.")


def list_memories(setup: Setup, limit: int | None = None) -> str:
    memories = _index(setup).memories
    every = memories.read()
    here = [*filter(memories.applies, every)]
    shown = here[-limit:] if limit else here
    lines = [_table(shown) or 'Nothing is remembered here. Add something with `omni memory add "TEXT"`.']
    if len(shown) < len(here):
        lines.append(f"These are the newest {len(shown)} of {len(here):,}. `omni memory list` shows all.")
    if others := len(every) - len(here):
        lines.append(f"Other projects have {others:,} more, in {memories.path}.")
    return "\n".join(lines) + _if_off(setup)


def add_memory(setup: Setup, text: str, *, for_project: bool) -> str:
    from omni.session.guarding import make_redactor

    redacted = make_redactor(setup).text(text)
    memory, is_new = _save(setup, redacted, not for_project, "user")
    said = f"{'Remembered' if is_new else 'Already remembered'} {_where(memory)}, as {printable(memory.id)}."
    return said + " A secret in it was left out." * (redacted != text) + _if_off(setup)


def forget_memory(setup: Setup, wanted: str) -> str:
    index = _index(setup)
    memory = index.memories.forget(wanted)
    index.refresh()
    return printable(f"Forgot {memory.id}: {one_line(memory.text, 200)}")


def search_memories(setup: Setup, words: str) -> str:
    from omni.store.memory_search import CANDIDATES, matching

    found = matching(_index(setup), words)
    more = f"\nThese are the best {count(len(found), 'result')}. Add words to narrow them." * (len(found) == CANDIDATES)
    return (_table(found) or "No memory holds those words.") + more


def _save(setup: Setup, redacted: str, everywhere: bool, source: str) -> "tuple[Memory, bool]":
    index = _index(setup)
    saved = index.memories.add(redacted, everywhere=everywhere, source=source)
    index.refresh()
    return saved


def _index(setup: Setup) -> "MemoryIndex":
    from omni.store.memories import Memories
    from omni.store.memory_index import MemoryIndex

    return MemoryIndex(Memories(setup.paths.memory, setup.paths.project), setup.paths.memory_index)


def _first_word(line: str) -> tuple[str, str]:
    first, rest, *_ = *line.strip().split(maxsplit=1), "", ""
    return first, rest


def _where(memory: "Memory") -> str:
    return "for this project" if memory.project else "for every project"


def _table(memories: "list[Memory]") -> str:
    rows: list[tuple[str, ...]] = [
        (one.id, "project" if one.project else "user", " ".join(one.text.split())) for one in memories
    ]
    return printable(columns(rows))


def _if_off(setup: Setup) -> str:
    settings = setup.settings.memory
    key = "enabled" if not settings.enabled else "" if settings.auto_recall else "autoRecall"
    return f"\nNothing is recalled while memory.{key} is false in the config." if key else ""
