"""Keeping the right driver on the engine: probing on first contact, and stepping down when a model struggles."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, get_args
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from omni.core.errors import ConfigError, StorageError
from omni.core.events import Notice
from omni.core.policy import Policy, Strategy
from omni.core.profile import Profile
from omni.core.provider import ModelInfo, Provider, Sampling
from omni.core.text import columns
from omni.core.tool import ToolSpec
from omni.engine import Driver, Hook, Stop, Turn
from omni.store.profiles import load_profile, save_profile
from omni.strategies.choosing import is_small, needs_no_probe, suited
from omni.strategies.native import NativeDriver
from omni.strategies.text import TextDriver

if TYPE_CHECKING:
    from omni.strategies.guided.trials import Checker

STRATEGIES: dict[Strategy, str] = {
    "full": "all the tools",
    "lean": "a few tools and a tiny prompt",
    "text": "tool calls written as text",
    "guided": "Omni finds the code and runs the tests, and the model only writes",
}
LEAN_TOOLS = ("read_file", "edit", "write_file", "grep", "bash")
_probing: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()


class Fittings(Struct, frozen=True, kw_only=True):
    """What drivers are made from."""

    # Given whether it is the main model. With the policy comes the id of any promotion.
    policy_of: Callable[[ModelInfo, bool], tuple[Policy, str]]
    is_main: bool = True
    tools: Mapping[str, ToolSpec]
    lean_tools: Sequence[str]
    full_system: str
    lean_system: str
    role: str = ""  # an agent's own prompt, which the two above hold already
    instructions: str
    checker: "Checker"
    may_read: Callable[[str], bool]
    may_probe: bool
    may_use_text: bool
    database: Path


class Adapter(Hook):
    def __init__(self, fittings: Fittings, on_change: Callable[[], object]) -> None:
        self._fittings, self._on_change = fittings, on_change
        self._profile: Profile | None = None
        self._must_probe = self._stepped_down = self._is_fixed = False
        self._why = ""
        self.policy, self.promotion = Policy(), ""

    async def meet(self, model: ModelInfo, *, stands_in: bool = False) -> Driver:
        """The driver to start a model with. Sends it no request. A fixed strategy is not for one that stands in."""
        fittings = self._fittings
        self.policy, self.promotion = fittings.policy_of(model, fittings.is_main and not stands_in)
        if (chosen := self.policy.strategy) == "text" and not fittings.may_use_text:
            raise ConfigError("enableReActFallback is false, which rules out the text strategy. Change one of the two.")
        self._is_fixed = bool(chosen) or needs_no_probe(model)
        self._profile, self._must_probe = None, False
        if self._is_fixed:
            self._why = "you chose it" if chosen else "this model is known to need no help"
            if chosen and self.promotion:
                self._why = "`omni improve` found that it solves more"
            return self._driver(chosen or "full")
        self._profile = load_profile(fittings.database, model)
        if self._profile:
            return self._suited(model, self._profile)
        self._must_probe, self._why = fittings.may_probe, "the model has not been probed"
        return self._driver("full" if model.native_tools else "text")

    async def before_turn(self, turn: Turn) -> None:
        self._stepped_down = False
        await self._probe_if_new(turn)

    async def use(self, turn: Turn, provider: Provider, stands_in: bool) -> None:
        """Changes the model in the middle of a turn."""
        await self.after_turn(turn, Stop("unfinished"))
        turn.engine.provider = provider
        self._swap(turn, await self.meet(provider.info, stands_in=stands_in))
        if stands_in:
            await self._probe_if_new(turn, stands_in=True)

    async def _probe_if_new(self, turn: Turn, *, stands_in: bool = False) -> None:
        if not self._must_probe:
            return
        model = turn.engine.provider.info
        async with _probing.setdefault((asyncio.get_running_loop(), model.label), asyncio.Lock()):
            driver = await self.meet(model, stands_in=stands_in)  # another child may have probed it meanwhile
            if not self._must_probe:
                self._swap(turn, driver)
                return
            turn.emit(Notice(f"First contact with {model.name}: measuring what it can do."))
            await self.probe(turn)
        turn.emit(Notice(f"Using the {turn.engine.driver.name} strategy: {self._why}. /profile says more."))

    async def after_turn(self, turn: Turn, stop: Stop) -> None:
        if isinstance(driver := turn.engine.driver, Hook):
            await driver.after_turn(turn, stop)

    async def probe(self, turn: Turn) -> None:
        from omni.strategies.probe import Probe, StillReasoning

        model = turn.engine.provider.info
        # The text form is worth trying only if it could be chosen, or if there is nothing else to try.
        tries_text = self._fittings.may_use_text and not (is_small(model) and model.native_tools)
        try:
            profile = await Probe(turn).run(
                self._lean().request if model.native_tools else None, self._text().request if tries_text else None
            )
        except StillReasoning:
            profile = Profile(calls="unknown", uses_results=False, obeys=False, verbose=True)
        self._must_probe = False
        await self._remember(model, profile)
        if not self._is_fixed:
            self._swap(turn, self._suited(model, profile))

    async def suited_strategy(self, turn: Turn) -> Strategy:
        """What the model would be given if no policy named one."""
        model = turn.engine.provider.info
        if needs_no_probe(model):
            return "full"
        self._profile = load_profile(self._fittings.database, model)
        if not self._profile and self._fittings.may_probe:
            await self.probe(turn)
        strategy = suited(model, self._profile)[0] if self._profile else "full" if model.native_tools else "text"
        return "guided" if strategy == "text" and not self._fittings.may_use_text else strategy

    async def step_down(self, turn: Turn, why: str) -> bool:
        """At most once a turn, so that one bad task cannot take a model all the way down."""
        order: tuple[Strategy, ...] = get_args(Strategy)
        lower = order[[*map(str, order)].index(turn.engine.driver.name) + 1 :]
        if self._is_fixed or self._stepped_down or not lower:
            return False
        self._stepped_down = True
        await self._move_to(turn, lower[0], why)
        return True

    def explain(self, model: ModelInfo, driver: Driver) -> str:
        rows = [("Model", model.label)]
        if (profile := self._profile) and profile.calls != "unknown":
            rows += [
                ("Calls tools", {"native": "yes", "text": "only as text", "none": "no"}[profile.calls]),
                ("Uses their results", "yes" if profile.uses_results else "no"),
                ("Follows instructions", "yes" if profile.obeys else "no"),
                ("Verbose", "yes" if profile.verbose else "no"),
                ("Probe", f"{profile.tokens:,} tokens; `omni probe` measures again"),
            ]
        summary = next(text for name, text in STRATEGIES.items() if name == driver.name)
        rows += [("Policy", f"{self.promotion}: {self.policy.as_text}")] * bool(self.promotion)
        return columns([*rows, ("Strategy", f"{driver.name}: {summary}"), ("Because", self._why)])

    async def _without_tools(self, turn: Turn) -> bool:
        if self.policy.strategy:
            return False
        await self._move_to(turn, "text", "The server takes no tool calls for it.")
        return True

    async def _move_to(self, turn: Turn, strategy: Strategy, why: str) -> None:
        self._why = f"it was stepped down in a real turn ({why})"
        self._swap(turn, self._driver(strategy))
        turn.emit(Notice(f"Now using the {turn.engine.driver.name} strategy."))
        if self._profile:
            profile = msgspec.structs.replace(self._profile, stepped_down_to=strategy, stepped_down_because=why)
            await self._remember(turn.engine.provider.info, profile)

    async def _remember(self, model: ModelInfo, profile: Profile) -> None:
        self._profile = profile
        with suppress(StorageError):  # the model is then only probed again
            await save_profile(self._fittings.database, model, profile)

    def _swap(self, turn: Turn, driver: Driver) -> None:
        turn.engine.driver = driver
        self._on_change()

    def _suited(self, model: ModelInfo, profile: Profile) -> Driver:
        strategy, self._why = suited(model, profile)
        return self._driver(strategy)

    def _driver(self, strategy: Strategy) -> Driver:
        fittings, advice = self._fittings, "\n".join(self.policy.advice)
        instructions = f"{advice}\n\n{fittings.instructions}".strip()
        match strategy:  # with no default, so that mypy asks for a new strategy's case
            case "full":
                system = f"{fittings.full_system}\n\n{advice}".strip()
                return NativeDriver("full", system, list(fittings.tools.values()), self._sampling, self._without_tools)
            case "lean":
                return self._lean(instructions)
            case "text":
                return self._text(instructions) if fittings.may_use_text else self._guided(instructions)
            case "guided":
                return self._guided(instructions)

    def _guided(self, instructions: str) -> Driver:
        from omni.strategies.guided.driver import GuidedDriver

        fittings = self._fittings
        instructions = f"{fittings.role}\n\n{instructions}".strip()
        return GuidedDriver(self.policy, fittings.checker, instructions, fittings.may_read)

    @property
    def _sampling(self) -> Sampling:
        return Sampling(self.policy.temperature, max_tokens=self.policy.reply_tokens)

    def _lean(self, instructions: str = "") -> NativeDriver:
        return NativeDriver("lean", *self._little(instructions), self._sampling, self._without_tools)

    def _text(self, instructions: str = "") -> TextDriver:
        return TextDriver(*self._little(instructions), self._sampling)

    def _little(self, instructions: str) -> tuple[str, list[ToolSpec]]:
        tools = [self._fittings.tools[name] for name in self._fittings.lean_tools if name in self._fittings.tools]
        return f"{self._fittings.lean_system}\n\n{instructions}".strip(), tools
