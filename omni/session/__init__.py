"""A running conversation, put together from the settings. Surfaces send it commands and show its events."""

from omni.session.session import Session

__all__ = ["Session"]
