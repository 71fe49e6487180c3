"""The keys, for the app, the palette and the help screen alike."""

from typing import NamedTuple


class Shortcut(NamedTuple):
    key: str
    action: str  # of the app's, and then its argument
    help: str


SHORTCUTS = (
    Shortcut("ctrl+p", "pick palette", "Find a command"),
    Shortcut("ctrl+r", "pick history", "Search what you typed before"),
    Shortcut("ctrl+f", "pick search", "Search this conversation"),
    Shortcut("ctrl+y", "pick copy", "Copy a reply, code or output"),
    Shortcut("ctrl+g", "edit", "Write the prompt in $EDITOR"),
    Shortcut("ctrl+o", "toggle_details", "Show or fold calls and reasoning"),
    Shortcut("ctrl+t", "pick children", "Open a subagent's transcript"),
    Shortcut("shift+tab", "next_mode", "Change the mode: plan, build, auto"),
    Shortcut("escape", "interrupt", "Interrupt"),
    Shortcut("pageup", "page up", "Scroll up"),
    Shortcut("pagedown", "page down", "Scroll down"),
    Shortcut("ctrl+l", "follow", "Jump to the latest"),
    Shortcut("ctrl+c", "cancel", "Interrupt or clear; twice, quit"),
    Shortcut("f1", "help", "Show the keys"),
)
# What the prompt itself does with them.
TYPING = (
    ("enter", "Send; during a turn, steer it"),
    ("ctrl+j", "New line; so does \\ and then enter"),
    ("up, down", "Earlier prompts"),
    ("/", "Commands"),
    ("@", "Attach a file, a folder or an image"),
    ("!", "Run a shell command"),
    ("y, n", "Answer an approval"),
    ("ctrl+n", "Refuse, with a reason"),
)


def key_name(key: str) -> str:
    return {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}.get(key, key)
