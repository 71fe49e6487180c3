"""Telling what everyday git work writes in a repository's config from what could run a program or lose a setting."""

import re
from collections.abc import Iterator

_SECTION = re.compile(rb'(?i)\[(?:core|user|extensions|init|pull|push|(?:remote|branch|submodule) "[^"\\\]]*")\]')
_SETTING = re.compile(
    rb"(?i)(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf"
    rb"|name|email|url|fetch|remote|merge|rebase|active|tagopt|objectformat|refstorage|promisor|partialclonefilter"
    rb"|defaultbranch|default) = (?!.*ext::)[^\\]*"
)


def is_harmless_change(old: bytes, new: bytes) -> bool:
    """Branches may come and go. Every other setting must stay, and a remote keeps the addresses that it had."""
    before, after = set(_lines(old)), set(_lines(new))
    remotes = {section for section, _ in before if section.startswith(b"[remote")}
    return all(section.startswith(b'[branch "') for section, _ in before - after) and all(
        _is_harmless(section, line) and section not in remotes for section, line in after - before
    )


def harmless_part(config: bytes) -> bytes:
    kept = (b"\t" * (line != section) + line for section, line in _lines(config) if _is_harmless(section, line))
    return b"".join(line + b"\n" for line in kept)


def _is_harmless(section: bytes, line: bytes) -> bool:
    return bool(_SECTION.fullmatch(section) and (line == section or _SETTING.fullmatch(line)))


def _lines(config: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each with the heading that it is under."""
    section = b""
    for line in filter(None, map(bytes.strip, config.split(b"\n"))):
        section = line if line.startswith(b"[") else section
        yield section, line
