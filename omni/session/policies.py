"""Which policy each model runs under, and whether a promoted one holds up in real work."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from omni.core.errors import StorageError
from omni.core.events import Event, Notice
from omni.core.policy import Policy
from omni.core.provider import ModelInfo
from omni.core.text import encodable
from omni.engine import Hook, Turn
from omni.session.setup import Setup

if TYPE_CHECKING:
    from omni.store.journal import Entry

FEWEST_TURNS = 8  # with evidence, before a promotion and after it
MOST_TURNS = 200
FALL_CHANCE = 0.05


class Policies(Hook):
    def __init__(self, setup: Setup, emit: Callable[[Event], object]) -> None:
        self._setup = setup
        self._entries: list[Entry] = []
        self._watched: set[str] = set()
        if not setup.options.is_trial and setup.paths.journal.exists():
            from omni.store.journal import Journal

            try:
                self._entries = Journal(setup.paths.journal).entries()
            except StorageError as error:
                emit(Notice(encodable(str(error)), "warning"))

    def of(self, model: ModelInfo, is_main: bool) -> tuple[Policy, str]:
        """With its id, if it is a promoted one. A strategy that the user fixed is only for the main model."""
        settings, chosen = self._setup.settings, self._setup.options.strategy if is_main else None
        promotion = self._promotion(model)
        promoted = promotion.as_policy if promotion else None
        may_apply = promoted and (promoted.strategy != "text" or settings.enable_react_fallback)
        if promoted and may_apply and chosen in (None, promoted.strategy):
            return promoted, promoted.id
        return replace(settings.policy, strategy=(chosen or settings.policy.strategy) if is_main else None), ""

    async def before_turn(self, turn: Turn) -> None:
        model = turn.engine.provider.info
        if model.label in self._watched or not (promotion := self._promotion(model)):
            return
        self._watched.add(model.label)
        try:
            fall = await fall_since(self._setup, promotion, self._entries, catch_up=False)
        except StorageError:  # only an index
            return
        if fall:
            advice = "`omni improve` tries it again against the one before; `omni improve rollback` drops it now."
            turn.emit(Notice(f"{fall} {advice}", "warning"))

    def _promotion(self, model: ModelInfo) -> "Entry | None":
        if not self._entries:
            return None
        from omni.store.journal import in_force

        own = [entry for entry in self._entries if entry.model == model.label]
        return in_force(own, self._setup.settings.policy, model.digest)


async def fall_since(setup: Setup, promotion: "Entry", entries: list["Entry"], *, catch_up: bool) -> str:
    """Says how real results have fallen under a promoted policy, if by more than chance. A retrial starts it afresh."""
    from omni.core.statistics import chance_of_so_few
    from omni.store.index import Index

    index = Index(setup.paths.database, setup.paths.traces)
    judged = [one for one in await index.outcomes(promotion.model, catch_up=catch_up) if one.succeeded is not None]
    same = (one for one in entries if (one.model, one.policy) == (promotion.model, promotion.policy))
    since, policy = max(one.time for one in same if one.verdict in ("promoted", "kept")), promotion.id
    before = [bool(one.succeeded) for one in judged if one.started < promotion.time][-MOST_TURNS:]
    after = [bool(one.succeeded) for one in judged if one.started >= since and one.policy == policy][-MOST_TURNS:]
    if min(len(before), len(after)) < FEWEST_TURNS:
        return ""
    if chance_of_so_few(sum(after), len(after), sum(before), len(before)) >= FALL_CHANCE:
        return ""
    return (
        f"Under policy {policy}, {sum(after)} of {len(after)} real turns succeeded, "
        f"against {sum(before)} of {len(before)} before it."
    )
