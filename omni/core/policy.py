"""How a model is driven. It is data, so that it can be picked, stored and tuned, and it never holds a permission."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Strategy = Literal["full", "lean", "text", "guided"]  # from the least help to the most


class Policy(Struct, frozen=True, kw_only=True, rename="camel"):
    strategy: Strategy | None = None  # None leaves it to the model's profile
    plans: bool | None = None  # None leaves it, and the next, to the strategy
    criticises: bool | None = None
    # For `guided`:
    attempts: Annotated[int, Meta(gt=0)] = 30  # requests for code in one turn
    retry_temperature: Annotated[float, Meta(ge=0, le=2)] = 1.0
    context_characters: Annotated[int, Meta(ge=0)] = 900  # of facts about other code, shown beside the code to write
    mechanical_edits: bool = True  # renames, imports and exports are done without the model
    slip_seconds: Annotated[float, Meta(ge=0)] = 20  # spent undoing common one-line slips, after the first attempt
    reviews: bool = True  # a first draft that looks doubtful is written again
