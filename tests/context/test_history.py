from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from omni.context import History
from omni.core.events import ModelReply, Note, ToolResult, TurnStart
from omni.core.messages import AssistantMessage, ToolCall, ToolMessage, UserMessage

EVENTS = [
    TurnStart("one"),
    ModelReply("", calls=(ToolCall("a", "glob", {}), ToolCall("b", "grep", {}))),
    ToolResult("b", "grep", True, "B"),
    ToolResult("a", "glob", True, "A"),
    Note("a note"),
    ModelReply("", calls=(ToolCall("c", "bash", {}),)),
    ToolResult("c", "bash", True, "C"),
    ModelReply(""),
]


def folded(events):
    history = History()
    for event in events:
        history.apply(event)
    return history


def test_results_follow_the_order_of_their_calls():
    assert [message.output for message in folded(EVENTS).messages if isinstance(message, ToolMessage)] == list("ABC")


def test_a_call_is_unanswered_until_its_result_comes():
    assert [call.id for call in folded(EVENTS[:3]).unanswered] == ["a"]


@given(st.sets(st.sampled_from(range(len(EVENTS)))))
def test_the_history_is_valid_to_send_whichever_records_are_lost(lost):
    messages = folded([*(event for n, event in enumerate(EVENTS) if n not in lost), TurnStart("two")]).messages
    owed = []
    for message in messages:
        if isinstance(message, ToolMessage):
            assert message.call_id == owed.pop(0)
            continue
        assert not owed
        if isinstance(message, AssistantMessage):
            assert message.text or message.calls
            owed = [call.id for call in message.calls]
    assert not any(isinstance(a, UserMessage) and isinstance(b, UserMessage) for a, b in pairwise(messages))
