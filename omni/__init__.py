"""Omni, a terminal coding agent that gets real work out of weak models."""

__version__ = "0.3.0"
