"""What the command line says about one run."""

from typing import Annotated

from msgspec import Meta, Struct

from omni.core.events import Mode
from omni.core.policy import Strategy
from omni.core.provider import Think


class Options(Struct, frozen=True, kw_only=True):
    """`None` leaves a value to the environment, the config files and the default, in that order."""

    model: str | None = None
    base_url: str | None = None
    mode: Mode | None = None
    strategy: Strategy | None = None
    no_probe: bool = False
    check: str | None = None
    allow: tuple[str, ...] = ()
    trust_project: bool = False
    max_steps: Annotated[int, Meta(gt=0)] | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    max_time: Annotated[float, Meta(gt=0)] | None = None
    context: int | None = None
    think: Think | None = None
    seed: int | None = None
    is_trial: bool = False  # with none of the user's agents, skills or promoted policies
    hidden: tuple[str, ...] = ()  # folders that are kept from the model like Omni's own
    continue_last: bool = False
    resume: str | None = None
