"""Turning a server's refusal into an error that says whether to retry, and what to fix."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import msgspec

from omni.core.errors import ContextOverflow, PassingError, ProviderError, ToolsUnsupported
from omni.core.text import clip, encodable, one_line
from omni.providers.http import Endpoint, Response, Unreachable
from omni.providers.rows import Target

Shape = TypeVar("Shape")
QUERY_SECONDS = 15
COMPLAINT_SECONDS = 15  # for the body of an error
MAX_COMPLAINT = 8000  # characters that are searched for its meaning
MIN_WINDOW = 256  # a smaller number in an error is about something else
_PASSING = frozenset({408, 409, 425, 429, 500, 502, 503, 504, 520, 522, 524, 529})
_NO_TOOLS = (
    r"does not support tools|tools param requires|tool choice requires|tools? (?:use |calling )?\w* ?not supported"
)
_OVERFLOW = (
    r"context[ _](?:length|size|window|limit)|(?:prompt|input) (?:is )?too long|too many tokens|maximum model length"
    r"|input token count.{0,99}exceeds|input tokens exceed|maximum (?:prompt|input) length|ContextWindowExceeded"
    r"|current length is \d+ while limit|tokens \+ `max_new_tokens` must be"
)
# Where each server's wording gives the real size.
_WINDOWS = (
    r"n_ctx\W+(\d+)",  # llama.cpp, and Ollama when it passes that on
    r"context (?:length|size|window) (?:is |of |\()(?:only )?(\d[\d,]*)",  # OpenAI, vLLM, LM Studio
    r"maximum (?:model|prompt|input) length (?:is |of |\()(\d+)",  # vLLM, xAI
    r"tokens > (\d+) maximum|context limit: \d+ \+ \d+ > (\d+)",  # Anthropic
    r"number of tokens allowed \(?(\d+)",  # Google
    r"configured limit of (\d+)|Max Input Tokens=(\d+)",  # OpenAI, a LiteLLM proxy
    r"(?:while|input tokens,) limit is (\d+)",  # Cerebras, some gateways
)
_NO_MEMORY = r"requires more system memory"
_NO_QUOTA = (
    r"insufficient[_ ](?:quota|balance|credit)|exceeded your current quota|credit balance is too low"
    r"|(?:usage|spend) (?:limit|cap)|spending cap|quota exhausted|budget has been exceeded|budget_exceeded|PerDay"
)
_BAD_KEY = r"API_KEY_INVALID|API key not valid"  # Google's, with a 400
_NO_IMAGES = r"image input is not supported"  # llama.cpp's, with a 500
# The status that an error inside a 200 would have had.
_KINDS = {
    "rate_limit": 429,
    "overloaded": 529,
    "authentication": 401,
    "billing": 402,
    "invalid_request": 400,
    "invalid_prompt": 400,
    "image": 400,  # OpenAI has over a dozen such codes
    "data_residency": 400,
    "policy": 400,
}


class Rejected(ProviderError):
    """The server objects to something in the request. `said` is its own wording."""

    def __init__(self, message: str, status: int, said: str) -> None:
        super().__init__(message)
        self.status, self.said = status, said


def fault(target: Target, status: int, body: Any, retry_after: str = "") -> ProviderError:
    """`body` is the decoded error, or its text."""
    said, name, whole = _shown(target, _message(body)), target.row.name, clip(str(body), MAX_COMPLAINT)

    def mentions(pattern: str) -> bool:
        return bool(re.search(pattern, whole, re.IGNORECASE))

    if status in (401, 403) or mentions(_BAD_KEY):
        fix = [f"Set {one} in the environment or in ~/.omni/.env." for one in target.row.key_variables[:1]]
        return ProviderError("\n".join([f"{name} refused the key ({status}): {said}", *fix]))
    # Google words its limit for a minute like a spent quota.
    if status == 402 or (mentions(_NO_QUOTA) and (mentions("PerDay") or not mentions("PerMinute|retryDelay"))):
        return ProviderError(f"The {name} account has no quota left: {said}\nAdd credit, or use another --model.")
    if mentions(_NO_TOOLS):
        return ToolsUnsupported(f"{target.model} cannot call tools here: {said}\nUse another --model.")
    if status == 413 or (status != 429 and mentions(_OVERFLOW)):
        return ContextOverflow(
            f"The conversation no longer fits the model's window: {said}\nStart a new one, or raise --context.",
            _window(whole),
        )
    if mentions(_NO_MEMORY):
        return ProviderError(f"{target.model} does not fit in memory: {said}\nLower --context, or use a smaller model.")
    if status == 404 and target.row.wire == "ollama" and mentions("model"):
        return ProviderError(f"Ollama has no model {target.model}. Get it with `ollama pull {target.model}`.")
    if status == 404:
        fix_404 = f"Check the model's name ({target.model or 'none given'}) and the address, which usually ends in /v1."
        return Rejected(f"{name} answered 404: {said}\n{fix_404}", status, said)
    if status in _PASSING and not mentions(f"{_NO_IMAGES}|roles must alternate"):
        busy = status == 529 or mentions("overloaded|high demand")
        what = "is limiting requests" if status == 429 else "is overloaded" if busy else "failed"
        delay = re.search(r"retryDelay\W+([\d.]+)s", whole)
        return PassingError(f"{name} {what} ({status}): {said}", _seconds(delay[1] if delay else retry_after))
    return Rejected(f"{name} refused the request ({status}): {said}", status, said)


def fault_in_stream(target: Target, error: Any) -> ProviderError:
    """An error inside a 200 is the server's own failure, unless it carries a status or a kind that says otherwise."""
    fields = error if isinstance(error, dict) else {}
    code = str(fields.get("code"))
    if re.fullmatch(r"[45]\d\d", code):
        return fault(target, int(code), error)
    kind = f"{code} {fields.get('type')}"
    return fault(target, next((status for word, status in _KINDS.items() if word in kind), 500), error)


def declined(target: Target, why: str) -> ProviderError:
    return ProviderError(
        f"{target.model} declined to answer, or a safety filter stopped it: {_shown(target, why)}\n"
        "Reword the request in a new conversation, or use another --model."
    )


def decode(data: bytes, shape: type[Shape], source: str) -> Shape:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        sample = one_line(data.decode(errors="replace"), 80)
        raise PassingError(f"{source} sent something that is not a model's reply ({error}): {sample}") from None


@asynccontextmanager
async def accepted(target: Target, endpoint: Endpoint, path: str, body: object = None) -> AsyncIterator[Response]:
    """A response with status 200."""
    try:
        async with endpoint.open(path, body) as response:
            if response.status != 200:
                raise fault(
                    target, response.status, await _complaint(response), response.headers.get("retry-after", "")
                )
            yield response
    except Unreachable as error:
        if endpoint.has_answered or not endpoint.is_loopback:
            raise  # a restart or a flaky network, so worth another try
        start = "Start Ollama with `ollama serve`" if target.row.wire == "ollama" else "Start the server"
        raise ProviderError(f"{error} {start}, or give its address with --base-url.") from error


async def _complaint(response: Response) -> Any:
    """The status says enough if the body never comes."""
    data = b""
    with suppress(TimeoutError):
        async with asyncio.timeout(COMPLAINT_SECONDS):
            data = await response.read()
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return msgspec.json.decode(data)
    return response.headers.get("location") or data.decode(errors="replace")


async def query(target: Target, endpoint: Endpoint, path: str, shape: type[Shape], body: object = None) -> Shape:
    """A small question about the server, which unlike a reply must come quickly."""
    try:
        async with asyncio.timeout(QUERY_SECONDS), accepted(target, endpoint, path, body) as response:
            return decode(await response.read(), shape, endpoint.url)
    except TimeoutError:
        raise ProviderError(f"{endpoint.url} did not answer within {QUERY_SECONDS} s. Is it a model server?") from None


def _shown(target: Target, said: str) -> str:
    """Without the key, or any header's value that is long enough to be one."""
    values = [word for value in target.headers.values() for word in value.split() if len(word) >= 12]
    for secret in filter(None, (target.key, *values)):  # as a whole word: local servers often get a key such as "x"
        said = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[the key]", said)
    return encodable(one_line(said, 400))


def _message(body: Any) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        body = inner
    return str(body)


def _window(said: str) -> int | None:
    found = re.search("|".join(_WINDOWS), said, re.IGNORECASE)
    digits = found[found.lastindex or 0].replace(",", "") if found else ""
    return int(digits) if 0 < len(digits) < 10 and int(digits) >= MIN_WINDOW else None


def _seconds(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    if not retry_after:
        return None
    if re.fullmatch(r"\d{1,12}(\.\d+)?", retry_after):
        return float(retry_after)
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return None
