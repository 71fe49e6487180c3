"""The project's files: reading and writing them exactly, and listing them."""

from omni.workspace.project import Workspace
from omni.workspace.textfile import TextFile

__all__ = ["TextFile", "Workspace"]
