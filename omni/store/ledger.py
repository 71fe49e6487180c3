"""The ledger format of OASG 1.2.0: hash-chained JSON Lines that its `oasg ledger verify` accepts.

An empty ledger is valid, and so is one whose end was cut off: whoever cares keeps the last record's hash elsewhere.
"""

import json
import re
from collections.abc import Iterable
from hashlib import sha256

from msgspec import Struct

from omni.core.messages import Json

VALID = "ledger_prefix_valid"
DUPLICATE = "rejected_duplicate_policy"  # of one line, whose `event_id` came before; the ledger stays valid
UNREADABLE = "error"

_TYPE, _SCHEMA = "event_record", "oasg.event_record.v1"
_PROFILE, _EPOCH = "OASG-LEDGER-1", "OASG-LEDGER-1:2026-05-08"
_SEALS = ("canonical_record_hash", "integrity_hash", "ledger_prefix_hash")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Verdict(Struct, frozen=True):
    status: str
    bad_line: int | None  # from 1
    line_statuses: list[str]  # one for each of `records`
    records: list[Json]  # those before the first fault

    @property
    def is_valid(self) -> bool:
        return self.status == VALID


def canonical(value: object) -> bytes:
    """Raises `ValueError` for what a ledger cannot hold."""
    _refuse_floats(value, "the value")
    return _encode(json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":")))


def digest(name: str, *parts: str | bytes) -> str:
    hasher = sha256()
    for part in (f"OASG:v1.0:{name}", *parts):
        data = _encode(part) if isinstance(part, str) else part
        hasher.update(b"%d:%b;" % (len(data), data))
    return f"sha256:{hasher.hexdigest()}"


def next_record(previous: Json | None, event_type: str, payload: Json, **more: object) -> Json:
    """The record that follows `previous`. `more` adds fields, such as `event_time`, or sets `event_id`."""
    index = previous["append_index"] + 1 if previous else 1
    fields = {
        "event_id": f"evt_{index:06}",
        **more,
        "record_type": _TYPE,
        "schema_epoch": _SCHEMA,
        "ledger_profile": _PROFILE,
        "ledger_profile_epoch": _EPOCH,
        "append_index": index,
        "event_type": event_type,
        "payload": payload,
        "payload_hash": digest("payload", canonical(payload)),
        "prev_integrity_hash": _link(previous, "integrity_hash"),
    }
    record: Json = json.loads(canonical(fields))  # a copy, and exactly what a reader will see
    return record | dict(zip(_SEALS, _seals(record, previous), strict=True))


def as_line(record: Json) -> bytes:
    """In ASCII, since OASG's reader also ends a line at a raw U+0085, U+2028 or U+2029."""
    return json.dumps(record, sort_keys=True, separators=(",", ":")).encode() + b"\n"


def verify(lines: Iterable[bytes]) -> Verdict:
    """Stops at the first fault. Blank lines are skipped."""
    records: list[Json] = []
    statuses: list[str] = []
    ids: set[str] = set()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line.decode())
            status = _status(record, records[-1] if records else None) if isinstance(record, dict) else UNREADABLE
        except (ValueError, RecursionError):
            status = UNREADABLE
        if status != VALID:
            return Verdict(status, number, statuses, records)
        event_id = str(record.get("event_id"))
        statuses.append(DUPLICATE if event_id in ids else VALID)
        ids.add(event_id)
        records.append(record)
    return Verdict(VALID, None, statuses, records)


def _status(record: Json, previous: Json | None) -> str:
    if record.get("append_index") != (previous["append_index"] + 1 if previous else 1):
        return "quarantined_prefix_gap"
    if record.get("record_type") != _TYPE:
        return "rejected_schema_epoch_missing"
    if record.get("schema_epoch") != _SCHEMA:
        return "rejected_schema_migration_invalid"
    if (record.get("ledger_profile"), record.get("ledger_profile_epoch")) != (_PROFILE, _EPOCH):
        return "quarantined_unknown_genesis"
    if record.get("payload_pointer") is not None:
        return "rejected_external_payload_unsupported"
    if record.get("payload_hash") != digest("payload", canonical(record.get("payload", {}))):
        return "rejected_payload_hash_mismatch"
    own, *chain = _seals(record, previous)
    if record.get("canonical_record_hash") != own:
        return "rejected_canonical_hash_mismatch"
    stated = [record.get(name) for name in ("prev_integrity_hash", *_SEALS[1:])]
    return VALID if stated == [_link(previous, "integrity_hash"), *chain] else "quarantined_hash_chain_mismatch"


def _seals(record: Json, previous: Json | None) -> tuple[str, str, str]:
    body = canonical({key: value for key, value in record.items() if key not in _SEALS})
    own = digest("record", _EPOCH, _SCHEMA, _TYPE, body)
    integrity = digest("integrity", _link(previous, "integrity_hash"), own)
    return own, integrity, digest("prefix", _link(previous, "ledger_prefix_hash"), integrity)


def _link(previous: Json | None, name: str) -> str:
    return str(previous[name]) if previous else digest("genesis", _EPOCH)


def _encode(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text).encode()


def _refuse_floats(value: object, where: str) -> None:
    if isinstance(value, float):
        raise ValueError(f"A ledger cannot hold a float, and {where} is {value}. Use an integer or a string.")
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise ValueError(f"A ledger's keys must be strings, and {where} has the key {key!r}. Use str().")
            _refuse_floats(item, key)
    elif isinstance(value, list | tuple):
        for item in value:
            _refuse_floats(item, where)
