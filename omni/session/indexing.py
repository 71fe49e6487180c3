"""The index of conversations. It lies apart from `record`, so that a listing does not load the engine."""

from typing import TYPE_CHECKING

from omni.session.setup import Setup

if TYPE_CHECKING:
    from omni.store.index import Index


def open_index(setup: Setup) -> "Index":
    from omni.store.index import Index

    return Index(setup.paths.database, setup.paths.traces)
