"""The colours. Widgets name them only through theme variables."""

from dataclasses import replace

from textual.theme import BUILTIN_THEMES, Theme

_ANSI = BUILTIN_THEMES["ansi-dark"]


def _variables(*, muted: str, rule: str, added: str, removed: str) -> dict[str, str]:
    return {"muted": muted, "rule": rule, "added": added, "removed": removed}


THEMES = {
    "dark": Theme(
        name="omni-dark",
        primary="#82aaf5",
        secondary="#7fc8c4",
        accent="#c3a2f0",
        success="#8fc98a",
        warning="#e3bb74",
        error="#ee8a8f",
        foreground="#d8dbe2",
        background="#16181d",
        surface="#22252d",
        variables=_variables(muted="#8a91a0", rule="#3a3f4b", added="#1d2e23", removed="#372025"),
    ),
    "light": Theme(
        name="omni-light",
        primary="#2a5cc0",
        secondary="#14706f",
        accent="#7a45b8",
        success="#27702f",
        warning="#8f5c00",
        error="#b92d38",
        foreground="#252932",
        background="#fbfaf8",
        surface="#eeede9",
        dark=False,
        variables=_variables(muted="#676d7a", rule="#cdcdca", added="#e0f1df", removed="#fae3e3"),
    ),
    "ember": Theme(
        name="omni-ember",
        primary="#e8a66a",
        secondary="#9cc2ae",
        accent="#d99aae",
        success="#b0c272",
        warning="#e6c56e",
        error="#ef8572",
        foreground="#e4d9c8",
        background="#1d1916",
        surface="#2b2520",
        variables=_variables(muted="#a09485", rule="#473e35", added="#272e1a", removed="#3a211c"),
    ),
    "contrast": Theme(
        name="omni-contrast",
        primary="#ffffff",
        secondary="#7ff0f0",
        accent="#f0b8ff",
        success="#7cc4ff",
        warning="#ffe066",
        error="#ffab66",
        foreground="#ffffff",
        background="#000000",
        surface="#262626",
        variables=_variables(muted="#c4c4c4", rule="#8c8c8c", added="#06233d", removed="#3d2106"),
    ),
    "terminal": replace(
        _ANSI,
        name="omni-terminal",
        accent="ansi_magenta",
        variables=_ANSI.variables
        | _variables(muted="ansi_bright_black", rule="ansi_bright_black", added="ansi_default", removed="ansi_default"),
    ),
}


def theme_name(chosen: str) -> str:
    """The name that Textual knows it by."""
    return THEMES.get("terminal" if chosen.lower() == "auto" else chosen.lower(), THEMES["dark"]).name
