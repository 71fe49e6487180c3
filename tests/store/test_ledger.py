import random

import pytest

from omni.store import ledger


def build(payloads, **more):
    records = []
    for payload in payloads:
        records.append(ledger.next_record(records[-1] if records else None, "observation", payload, **more))
    return [ledger.as_line(record) for record in records]


def test_the_canonical_form_is_sorted_tight_and_unescaped():
    assert ledger.canonical({"é": (1, None), "a": "\u2028"}) == '{"a":"\u2028","é":[1,null]}'.encode()


def test_awkward_text_survives_in_ascii_lines():
    lines = build([{"text": "\u2028\x85🙂", "\ud800": "\udfff"}, {}])
    verdict = ledger.verify(lines)
    assert verdict.is_valid and all(line.isascii() for line in lines)
    assert verdict.records[0]["payload"] == {"text": "\u2028\x85🙂", "\ufffd": "\ufffd"}


def test_a_float_is_refused_by_name():
    with pytest.raises(ValueError, match=r"cost is 1\.0. Use an integer or a string"):
        build([{"turns": [{"cost": 1.0}]}])


def test_a_repeated_id_marks_only_its_line():
    verdict = ledger.verify(build([{}, {}], event_id="same"))
    assert verdict.is_valid and verdict.line_statuses == [ledger.VALID, ledger.DUPLICATE]


def test_any_edit_swap_or_gap_is_found_at_its_line():
    chance, whole = random.Random(1), build([{"n": n} for n in range(6)])
    for _ in range(300):
        at = chance.randrange(5)
        line = bytearray(whole[at])
        line[chance.randrange(len(line) - 1)] ^= chance.randrange(1, 256)
        for middle in ([bytes(line), whole[at + 1]], [whole[at + 1], whole[at]], [whole[at + 1]]):
            verdict = ledger.verify([*whole[:at], *middle, *whole[at + 2 :]])
            assert (verdict.is_valid, verdict.bad_line, len(verdict.records)) == (False, at + 1, at)
