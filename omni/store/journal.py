"""`improve.jsonl`: every verdict on a policy, as a hash-chained ledger. The policy in force is a fold over it."""

import time
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from omni.core.errors import StorageError
from omni.core.files import write_atomically
from omni.core.messages import Json
from omni.core.policy import Policy
from omni.core.system import locked
from omni.store import ledger

FORMAT = 1
Verdict = Literal["promoted", "dropped", "rejected", "incomplete", "kept", "rolled back", "quarantined"]


class Entry(Struct, frozen=True, kw_only=True):
    """The ledger allows no fractions, so policies are held as JSON text."""

    verdict: Verdict
    model: str
    policy: str
    against: str  # the policy that was in force
    configured: str  # the id of the config's own policy: a promotion holds until the user changes that
    change: str = ""
    reasons: tuple[str, ...] = ()
    trials: tuple[str, ...] = ()  # the last hash of each trial's trace
    margin: int = 0  # tasks won less tasks lost, among those that choose
    was_confirming: bool = False  # it was tried on the held-out tasks
    model_digest: str = ""
    time: int = 0  # milliseconds since the epoch
    version: int = FORMAT

    @property
    def as_policy(self) -> Policy:
        return msgspec.json.decode(self.policy, type=Policy)

    @property
    def id(self) -> str:
        return self.as_policy.id


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path

    def entries(self, model: str | None = None) -> list[Entry]:
        """Oldest first."""
        try:
            entries = [msgspec.convert(record["payload"], Entry) for record in self._records()]
            if any(entry.version > FORMAT for entry in entries):
                raise StorageError(f"{self.path} was written by a newer Omni. Upgrade to use it.")
            return [entry for entry in entries if entry.id and model in (None, entry.model)]
        except msgspec.DecodeError as error:
            raise StorageError(f"Cannot read {self.path}: {error}. Restore it, or move it aside.") from error

    def add(self, entry: Entry, *, unless_changed_from: list[Entry] | None = None) -> None:
        """A promotion gives the `standing` that it was judged against, and is refused if that has moved on."""
        try:
            with locked(self.path.parent):
                records = self._records()
                if unless_changed_from is not None and standing(self.entries(entry.model)) != unless_changed_from:
                    raise StorageError(f"The policy of {entry.model} was changed meanwhile. Run `omni improve` again.")
                payload = msgspec.json.decode(msgspec.json.encode(entry)) | {"time": time.time_ns() // 10**6}
                records.append(ledger.next_record(records[-1] if records else None, "verdict", payload))
                write_atomically(self.path, b"".join(map(ledger.as_line, records)), new_mode=0o600)
        except OSError as error:
            raise StorageError(f"Cannot save {self.path}: {error.strerror}. Nothing in it was changed.") from error

    def _records(self) -> list[Json]:
        try:
            with self.path.open("rb") as file:
                verdict = ledger.verify(file)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StorageError(f"Cannot read {self.path}: {error.strerror}.") from error
        if not verdict.is_valid:
            raise StorageError(
                f"{self.path} was altered at line {verdict.bad_line} ({verdict.status}), "
                "so no promoted policy is used. Restore it from a backup, or move it aside."
            )
        return list(verdict.records)


def standing(entries: list[Entry]) -> list[Entry]:
    """One model's promotions that have not been taken back, the latest last."""
    found: list[Entry] = []
    for entry in entries:
        if entry.verdict == "promoted":
            found.append(entry)
        elif entry.verdict in ("rolled back", "quarantined"):  # whatever was built on it goes with it
            gone = {entry.policy}
            for one in found:
                gone |= {one.policy} if one.against in gone and one.configured == entry.configured else set()
            found = [one for one in found if one.policy not in gone]
    return found


def in_force(entries: list[Entry], configured: Policy, model_digest: str) -> Entry | None:
    """Evidence is about one set of weights, and yields to a later change of the config."""
    fitting = (one for one in standing(entries) if (one.configured, one.model_digest) == (configured.id, model_digest))
    return next(reversed(list(fitting)), None)
