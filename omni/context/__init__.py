"""What the model is shown."""

from omni.context.history import History

__all__ = ["History"]
