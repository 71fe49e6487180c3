"""How a model is driven. It is data, so that it can be picked, stored and tuned, and it never holds a permission."""

from hashlib import sha256
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

Strategy = Literal["full", "lean", "text", "guided"]  # from the least help to the most
MAX_ADVICE, MAX_ADVICE_CHARACTERS = 4, 200
Advice = Annotated[str, Meta(max_length=MAX_ADVICE_CHARACTERS)]


class Policy(Struct, frozen=True, kw_only=True, rename="camel"):
    strategy: Strategy | None = None  # None leaves it to the model's profile
    plans: bool | None = None  # None leaves it, and the next, to the strategy
    criticises: bool | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None  # None leaves it to the server; guided starts at 0
    reply_tokens: Annotated[int, Meta(gt=0)] | None = None  # the longest reply, but for `guided`
    advice: Annotated[tuple[Advice, ...], Meta(max_length=MAX_ADVICE)] = ()  # lines for the system prompt
    # For `guided`:
    attempts: Annotated[int, Meta(gt=0)] = 30  # requests for code in one turn
    retry_temperature: Annotated[float, Meta(ge=0, le=2)] = 1.0
    context_characters: Annotated[int, Meta(ge=0)] = 900  # of facts about other code, shown beside the code to write
    mechanical_edits: bool = True  # renames, imports and exports are done without the model
    slip_seconds: Annotated[float, Meta(ge=0)] = 20  # spent undoing common one-line slips, after the first attempt
    reviews: bool = True  # a first draft that looks doubtful is written again

    @property
    def as_text(self) -> str:
        """Only what differs from the defaults, so that a field added later changes no id."""
        usual = msgspec.to_builtins(Policy())
        own = {name: value for name, value in msgspec.to_builtins(self).items() if value != usual[name]}
        whole = {name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in own.items()}
        return msgspec.json.encode(whole, order="sorted").decode()

    @property
    def id(self) -> str:
        return sha256(self.as_text.encode()).hexdigest()[:8]
