"""The slash commands, defined once for every surface. Importing a group puts it in the table."""

from omni.session.slash import conversation, library, settings
from omni.session.slash.table import COMMANDS, SlashCommand, run, runs_during_a_turn, takes_lines

__all__ = [
    "COMMANDS",
    "SlashCommand",
    "conversation",
    "library",
    "run",
    "runs_during_a_turn",
    "settings",
    "takes_lines",
]
