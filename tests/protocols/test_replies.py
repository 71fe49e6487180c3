import pytest

from omni.protocols.model import Option, Step
from omni.protocols.replies import Undelivered, delivery_in

ONE = Step(id="a", title="a", intent="a", yields=("test-plan",))
TWO = Step(id="a", title="a", intent="a", yields=("test-plan", "risks"))
PICK = Step(
    id="a",
    title="a",
    intent="a",
    options=(Option("approve", "All is well.", ("approval",)), Option("send-back", "It is not.", ("faults",))),
)


@pytest.mark.parametrize(
    ("reply", "product"),
    [
        (" Try it.\n", "Try it."),
        ("## Test plan\nTry it.", "Try it."),
        ("First this.\n## test-plan\nTry it.", "First this.\n## test-plan\nTry it."),
        ("## Findings\nIt leaks.\n## Test plan\nTry it.", "## Findings\nIt leaks.\n## Test plan\nTry it."),
        ("Outcome: fine", "Outcome: fine"),
    ],
)
def test_a_single_product_loses_nothing_but_its_own_heading(reply, product):
    assert delivery_in(reply, ONE).products == {"test-plan": product}


@pytest.mark.parametrize("heading", ["## {}", "### `{}`", "**{}:**"])
def test_several_products_are_split_at_their_headings(heading):
    reply = f"Here.\n{heading.format('Risks')}\nFew.\n## Other\nKept.\n{heading.format('test plan')}\nTry it."
    assert delivery_in(reply, TWO).products == {"test-plan": "Try it.", "risks": "Few.\n## Other\nKept."}


def test_a_comment_in_code_is_not_a_heading():
    plan = "Run:\n```python\n# risks\nprint(1)\n```"
    assert delivery_in(f"## test-plan\n{plan}\n## risks\nFew.", TWO).products == {"test-plan": plan, "risks": "Few."}


@pytest.mark.parametrize(
    "reply", ["```markdown\n## test-plan\nTry it.\n## risks\nFew.\n```", "## test-plan\n```\nTry it.\n## risks\nFew."]
)
def test_a_reply_that_is_all_in_a_fence_or_leaves_one_open_is_still_split(reply):
    products = delivery_in(reply, TWO).products
    assert products["test-plan"].endswith("Try it.") and products["risks"].startswith("Few.")


@pytest.mark.parametrize(
    "line",
    [
        "OUTCOME: send-back",
        "**Outcome:** `Send back`.",
        "- outcome = faults",
        "OUTCOME: send-back (do not approve)",
        "OUTCOME: send-back\nOUTCOME: send-back",
    ],
)
def test_an_outcome_is_read_as_models_write_it(line):
    delivery = delivery_in(f"I cannot approve.\n{line}", PICK)
    assert delivery.option.id == "send-back" and delivery.products == {"faults": "I cannot approve."}


def test_code_that_looks_like_an_outcome_is_kept():
    findings = "This is wrong:\n```python\n    outcome = roll()\n```"
    assert delivery_in(f"{findings}\nOUTCOME: send-back", PICK).products == {"faults": findings}


def test_a_bare_outcome_yields_its_condition():
    assert delivery_in("OUTCOME: approve", PICK).products == {"approval": "All is well."}


@pytest.mark.parametrize(
    ("step", "reply", "lack"),
    [
        (ONE, " ", "no `test-plan`"),
        (TWO, "## test-plan\nTry it.\n## risks\n", "no `risks`"),
        (PICK, "I would approve of it.", "no outcome"),
        (PICK, "OUTCOME: do not approve", "no outcome"),
        (PICK, "OUTCOME: approve or send-back", "more than one"),
        (PICK, "OUTCOME: approve\nOUTCOME: send-back", "more than one"),
    ],
)
def test_what_a_reply_lacks_is_named(step, reply, lack):
    with pytest.raises(Undelivered, match=lack):
        delivery_in(reply, step)
