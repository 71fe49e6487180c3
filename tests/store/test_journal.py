"""The ledger of verdicts, and the policy that it puts in force."""

import pytest
from msgspec.structs import replace

from omni.core.errors import StorageError, UsageError
from omni.core.policy import Policy
from omni.improve import history
from omni.store.journal import Entry, Journal, in_force

USUAL, COOL, BRIEF = Policy(), Policy(temperature=0.2), Policy(reply_tokens=99)


def promotion(policy, against=USUAL, configured=USUAL):
    return Entry(
        verdict="promoted", model="m", policy=policy.as_text, against=against.as_text, configured=configured.id
    )


def used(journal, configured=USUAL, digest=""):
    entry = in_force(journal.entries("m"), configured, digest)
    return entry and entry.as_policy


@pytest.fixture
def journal(tmp_path):
    journal = Journal(tmp_path / "improve.jsonl")
    journal.add(promotion(COOL))
    return journal


def test_new_weights_end_a_promotion(journal):
    assert used(journal) == COOL and used(journal, digest="new") is None


def test_rollback_goes_one_step_back(journal):
    journal.add(promotion(BRIEF, COOL))
    history.roll_back(journal, None, USUAL)
    assert used(journal) == COOL


def test_rollback_passes_over_a_promotion_that_lapsed_with_the_config(journal):
    lean = Policy(strategy="lean")
    journal.add(promotion(BRIEF, lean, lean))
    assert ["standing" in line for line in history.history(journal, None, USUAL).split("\n")] == [True, False]
    history.roll_back(journal, None, USUAL)
    assert used(journal) is None and used(journal, lean) == BRIEF
    with pytest.raises(UsageError, match="No promoted policy"):
        history.roll_back(journal, None, USUAL)


def test_quarantine_takes_what_was_built_on_it(journal):
    journal.add(promotion(BRIEF, COOL))
    history.quarantine(journal, None, COOL.id, "")
    assert used(journal) is None


def test_quarantine_spares_what_was_not_built_on_it(journal):
    lean = Policy(strategy="lean")
    journal.add(promotion(BRIEF, lean, lean))
    history.quarantine(journal, None, COOL.id, "")
    assert used(journal, lean) == BRIEF


def test_a_promotion_against_a_policy_that_has_moved_on_is_refused(journal):
    with pytest.raises(StorageError, match="meanwhile"):
        journal.add(promotion(BRIEF), unless_changed_from=[])


def test_a_policy_cannot_hold_a_permission(journal):
    journal.add(replace(promotion(COOL), policy='{"mode":"auto","permissions":{"allow":["bash"]},"sandbox":false}'))
    assert used(journal) == USUAL
    assert not {"mode", "allow", "permissions", "sandbox", "hooks"} & set(Policy.__struct_fields__)
