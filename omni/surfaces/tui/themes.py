"""The colours. Widgets name them only through theme variables."""

from textual.theme import Theme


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
}
