"""How a model is driven. It is data, so that it can be picked, stored and tuned, and it never holds a permission."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Strategy = Literal["full", "lean", "text", "guided"]  # from the least help to the most


class Policy(Struct, frozen=True, kw_only=True, rename="camel"):
    """All but `strategy` are for `guided`."""

    strategy: Strategy | None = None  # None leaves it to the model's profile
    attempts: Annotated[int, Meta(gt=0)] = 16  # requests for code in one turn
    retry_temperature: Annotated[float, Meta(ge=0, le=2)] = 0.8
    context_characters: Annotated[int, Meta(ge=0)] = 900  # of other code, shown beside the code to write
    mechanical_edits: bool = True  # renames, imports and exports are done without the model
