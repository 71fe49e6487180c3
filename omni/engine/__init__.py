"""The loop, the one path to a side effect, and the points where features join in."""

from omni.engine.executor import Executor
from omni.engine.hooks import Driver, Hook, Step, Stop
from omni.engine.loop import run_turn
from omni.engine.toolbox import Toolbox, ToolSource
from omni.engine.turn import Engine, Turn

__all__ = ["Driver", "Engine", "Executor", "Hook", "Step", "Stop", "ToolSource", "Toolbox", "Turn", "run_turn"]
