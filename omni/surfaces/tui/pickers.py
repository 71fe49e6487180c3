"""What each picker lists. Most choices come to a slash command, which the session carries out."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from omni.config.settings import THEMES
from omni.session import pickers
from omni.surfaces.tui.keys import SHORTCUTS, key_name
from omni.surfaces.tui.picking import Item, Picker, fitting
from omni.surfaces.tui.themes import theme_name

if TYPE_CHECKING:
    from omni.surfaces.tui.app import OmniApp

MAX_MATCHES = 500


def _listed(title: str, load: Callable[[], Awaitable[Sequence[Item]]], hint: str, empty: str) -> Picker:
    """For a list that is loaded once, and then filtered."""
    loading = asyncio.ensure_future(load())

    async def find(typed: str) -> list[Item]:
        return fitting(await asyncio.shield(loading), typed)

    return Picker(title, find, hint, empty)


def _sending(app: "OmniApp", option: pickers.Option) -> Item:
    return Item(option.label, option.detail, partial(app.submit, option.command))


def model(app: "OmniApp") -> Picker:
    async def load() -> list[Item]:
        return [_sending(app, one) for one in await pickers.models(await app.link.ready())]

    return _listed("Model", load, "enter switches", "None of those. For any other, use /model ADAPTER:MODEL.")


def sessions(app: "OmniApp") -> Picker:
    async def find(typed: str) -> list[Item]:
        return [
            Item(one.label, one.detail, partial(app.submit, one.command), on_tab=partial(app.submit, one.other_command))
            for one in await pickers.conversations(await app.link.ready(), typed)
        ]

    return Picker("Conversations", find, "enter resumes · tab forks", "No conversation in this folder fits.")


def rewind(app: "OmniApp") -> Picker:
    async def load() -> list[Item]:
        return [_sending(app, one) for one in pickers.rewind_points(await app.link.ready())]

    return _listed("Rewind to just before", load, "enter takes back the files too", "There is no such prompt.")


def theme(app: "OmniApp") -> Picker:
    def show(name: str) -> None:
        app.theme = name

    before = app.theme
    items = [
        Item(name, about, partial(app.submit, f"/theme {name}"), partial(show, theme_name(name)))
        for name, about in sorted(THEMES.items(), key=lambda pair: theme_name(pair[0]) != before)
    ]

    async def find(typed: str) -> list[Item]:
        return fitting(items, typed)

    return Picker("Theme", find, "enter keeps it", on_cancel=partial(show, before))


def palette(app: "OmniApp") -> Picker:
    async def load() -> list[Item]:
        items = []
        for one in (await app.link.ready()).commands:
            write = partial(app.composer.write, f"/{one.name} ")
            needs_words = one.arguments[:1] not in ("", "[")
            run = write if needs_words else partial(app.submit, f"/{one.name}")
            items.append(Item(one.summary, f"/{one.name}", run, on_tab=write))
        for key in SHORTCUTS[1:]:
            items.append(Item(key.help, key_name(key.key), partial(app.act, key.action)))
        return items

    return _listed("Commands", load, "enter runs it", "No command fits.")


def history(app: "OmniApp") -> Picker:
    async def find(typed: str) -> list[Item]:
        words, lines = typed.casefold().split(), reversed((await app.link.ready()).typed.lines)
        found = islice((line for line in lines if all(word in line.casefold() for word in words)), MAX_MATCHES)
        return [Item(line[:400], "", partial(app.composer.write, line)) for line in found]

    return Picker("Typed before", find, "enter puts it in the prompt")


def search(app: "OmniApp") -> Picker:
    transcript = app.transcript

    async def find(typed: str) -> list[Item]:
        shows = (
            (match, partial(transcript.reveal, match, typed))
            for match in islice(transcript.conversation.search(typed), MAX_MATCHES)
        )
        return [Item(match.excerpt, match.kind, show, show) for match, show in shows]

    return Picker("Search", find, "enter stays there", "No line fits yet.", on_cancel=transcript.bookmark())


def copy(app: "OmniApp") -> Picker:
    async def load() -> list[Item]:
        pieces = islice(app.transcript.conversation.pieces(), MAX_MATCHES)
        return [Item(text[:400], kind, partial(app.copy, text)) for kind, text in pieces]

    return _listed("Copy", load, "enter copies it", "There is nothing to copy.")


def children(app: "OmniApp") -> Picker:
    async def load() -> list[Item]:
        latest_first = reversed(app.transcript.conversation.children.values())
        return [
            Item(f"{one.start.agent}: {one.start.task}", one.progress[:30], partial(app.open_child, one))
            for one in latest_first
        ]

    return _listed("Subagents", load, "enter opens it", "No subagent has worked in this conversation.")


PICKERS: dict[str, Callable[["OmniApp"], Picker]] = {
    one.__name__: one for one in (model, sessions, rewind, theme, palette, history, search, copy, children)
}
