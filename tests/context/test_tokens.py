from omni.context.tokens import count_tokens


def test_tokens_are_counted_offline_and_special_ones_are_plain_text():
    assert count_tokens("hello world") == 2
    assert count_tokens("<|endoftext|>") > 1
