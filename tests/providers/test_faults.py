import pytest

from omni.core.errors import ContextOverflow, PassingError
from omni.providers.faults import Rejected, fault, fault_in_stream
from omni.providers.rows import ROWS, Target

TARGET = Target(
    row=ROWS["openai"], url="http://server.test/v1", model="m", headers={"X-Team": "Token a-long-team-secret"}
)


@pytest.mark.parametrize(
    ("error", "window"),
    [
        ("This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.", 8192),
        ("The prompt (length 9000) is longer than the maximum model length of 8192.", 8192),
        ({"message": "the request exceeds the available context size", "n_prompt_tokens": 9000, "n_ctx": 8192}, 8192),
        ("request (9000 tokens) exceeds the available context size (8192 tokens)", 8192),
        ("prompt is too long: 9000 tokens > 8192 maximum", 8192),
        ("input length and `max_tokens` exceed context limit: 8000 + 1000 > 8192", 8192),
        ("The input token count (9000) exceeds the maximum number of tokens allowed (8192).", 8192),
        ("Input too long: 9000 input tokens, limit is 8192 for this model", 8192),
        ("Current length is 9000 while limit is 8192", 8192),
        ("The maximum input length is 8192 tokens.", 8192),
        ("`inputs` tokens + `max_new_tokens` must be <= 8192", None),
        ({"message": "Your input is too large.", "code": "context_length_exceeded"}, None),
        ("the input length exceeds the context length", None),
        ("maximum context length is 1 tokens", None),
    ],
)
def test_an_overflow_gives_the_real_window(error, window):
    for found in (fault(TARGET, 400, {"error": error}), fault_in_stream(TARGET, error)):
        assert isinstance(found, ContextOverflow) and found.window == window


def google_quota(period):
    details = [{"violations": [{"quotaId": f"GenerateRequests{period}PerProject"}]}, {"retryDelay": "37s"}]
    return {"message": "You exceeded your current quota", "details": details}


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [
        (429, {"message": "No.", "code": "insufficient_quota"}, "no quota"),
        (400, {"message": "Your credit balance is too low"}, "no quota"),
        (400, {"message": "You have reached your specified API usage limits."}, "no quota"),
        (400, {"message": "Budget has been exceeded! Current cost: 5"}, "no quota"),
        (429, {"message": "LiteLLM Team: a, exceeded budget for model=m", "type": "budget_exceeded"}, "no quota"),
        (429, google_quota("PerDay"), "no quota"),
        (400, {"message": "Half \ud800 a pair"}, "Half ? a pair"),
        (400, {"message": "API key not valid."}, "refused the key"),
        (400, {"message": "Who is a-long-team-secret?"}, "Who is [the key]?"),
    ],
)
def test_faults_that_will_not_pass(status, error, words):
    found = fault(TARGET, status, {"error": error})
    assert words in str(found) and not isinstance(found, PassingError)


def test_a_quota_for_one_minute_is_a_rate_limit():
    assert fault(TARGET, 429, {"error": google_quota("PerMinute")}).retry_after == 37


def test_an_error_in_a_stream_is_judged_by_its_kind():
    assert "limiting" in str(fault_in_stream(TARGET, {"type": "rate_limit_error", "message": "x"}))
    assert not isinstance(fault_in_stream(TARGET, {"type": "invalid_request_error", "message": "x"}), PassingError)
    for code in ("invalid_image", "image_too_large", "unsupported_image_media_type", "data_residency_mismatch"):
        assert isinstance(fault_in_stream(TARGET, {"code": code, "message": "x"}), Rejected)
