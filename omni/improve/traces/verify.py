"""Whether a trace is what was written: every hash, the order, and the sealed end."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from omni.core.text import count
from omni.store.trace import FORMAT, Link, read_links, read_seal, seal_path


class Finding(Struct, frozen=True):
    whole: int  # records before the first fault
    fault: str = ""
    notes: tuple[str, ...] = ()  # worth knowing, but no sign of tampering

    def __str__(self) -> str:
        verdict = f"Fault: {self.fault}" if self.fault else f"Intact: {count(self.whole, 'record')}."
        return " ".join([verdict, *self.notes])


def verify(path: Path) -> Finding:
    seal, links = read_seal(path), read_links(path)
    whole, head = 0, ""
    torn: list[int] = []
    unreadable = 0  # the first such line since the last whole record
    for number, link in links:
        if not link:
            torn.append(number)
            unreadable = unreadable or number
            continue
        if link.n != whole + 1:
            return Finding(whole, _out_of_place(link, number, whole + 1, head, unreadable, links))
        if not link.follows(head):
            newer = ", or written by a newer Omni" * (link.v > FORMAT)
            return Finding(whole, f"record {link.n} (line {number}) was edited{newer}: its hash does not match.")
        if seal and seal.n == link.n and seal.hash != link.hash:
            return Finding(whole, f"record {link.n} is not the sealed one: it or an earlier record was rewritten.")
        whole, head, unreadable = link.n, link.hash, 0
    if seal and seal.n > whole:
        what = f"(line {unreadable}) was edited or cut" if unreadable else "is missing: the end was cut off"
        return Finding(whole, f"record {whole + 1} {what}. The seal counts {count(seal.n, 'record')}.")
    if not whole:
        return Finding(0, "record 1 is missing: the file is empty, or is not a trace.")
    notes = []
    if torn:
        notes.append(f"Skipped {count(len(torn), 'torn line')}, as a crash leaves, from line {torn[0]}.")
    if not seal:
        why = "an unreadable seal" if seal_path(path).exists() else "no seal"
        notes.append(f"It has {why}, so its end cannot be checked.")
    elif seal.n < whole:
        notes.append(f"It is sealed up to record {seal.n}: it is still open, or Omni was killed.")
    return Finding(whole, notes=tuple(notes))


def _out_of_place(
    link: Link, number: int, due: int, head: str, unreadable: int, rest: Iterator[tuple[int, Link | None]]
) -> str:
    if later := next((line for line, one in rest if one and one.n == due and one.follows(head)), None):
        if link.n < due:
            return f"record {link.n} is repeated on line {number}."
        return f"record {due} was reordered: it is on line {later}, after record {link.n}."
    if unreadable:
        return f"record {due} (line {unreadable}) was edited or cut: it cannot be read."
    return f"record {due} is missing: line {number} holds record {link.n}."
