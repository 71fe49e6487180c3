"""JSON-RPC errors. The cause and the fix go in the message, since that is all that most editors show."""

from collections.abc import Iterator
from contextlib import contextmanager

from acp import RequestError

from omni.core.errors import OmniError
from omni.core.text import encodable


def invalid(message: str) -> RequestError:
    return RequestError(RequestError.invalid_params().code, encodable(message))


def not_found(message: str) -> RequestError:
    return RequestError(RequestError.resource_not_found().code, encodable(message))


def failed(message: str) -> RequestError:
    return RequestError(RequestError.internal_error().code, encodable(message))


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except (OmniError, OSError) as error:
        raise failed(str(error)) from error
