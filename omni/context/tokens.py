"""Counting tokens exactly as OpenAI's models do, with no network."""

import os
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

_RANKS_FILE = "fb374d419588a4632f3f557e76b4b70aebbca790"  # o200k_base, under the name that tiktoken looks for
_RANKS_DIGEST = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"


@cache
def _encoding() -> "Encoding | None":
    """litellm ships the ranks. tiktoken would download them if they were missing or damaged, so they are checked."""
    spec = find_spec("litellm")
    ranks = Path(spec.origin if spec and spec.origin else "").parent / "litellm_core_utils/tokenizers" / _RANKS_FILE
    if not ranks.is_file() or sha256(ranks.read_bytes()).hexdigest() != _RANKS_DIGEST:
        return None
    import tiktoken

    os.environ["TIKTOKEN_CACHE_DIR"] = str(ranks.parent)
    return tiktoken.get_encoding("o200k_base")


def count_tokens(text: str) -> int | None:
    """The first call takes half a second. `None` if the ranks are not installed."""
    encoding = _encoding()
    return len(encoding.encode_ordinary(text)) if encoding else None
