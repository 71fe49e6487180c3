"""Omni's modes, in both of the protocol's forms: newer editors read the option, and older ones the state."""

from acp import schema

from omni.core.events import Mode
from omni.session.slash.settings import MODES
from omni.surfaces.acp import errors

OPTION_ID = "mode"


def named(name: str) -> Mode:
    for mode in MODES:
        if mode == name:
            return mode
    raise errors.invalid(f"There is no mode {name!r}. Use one of: {', '.join(MODES)}.")


def as_state(current: Mode) -> schema.SessionModeState:
    offered = [
        schema.SessionMode(id=mode, name=mode.title(), description=does.capitalize()) for mode, does in MODES.items()
    ]
    return schema.SessionModeState(current_mode_id=current, available_modes=offered)


def as_option(current: Mode) -> schema.SessionConfigOptionSelect:
    offered = [
        schema.SessionConfigSelectOption(value=mode.id, name=mode.name, description=mode.description)
        for mode in as_state(current).available_modes
    ]
    return schema.SessionConfigOptionSelect(
        id=OPTION_ID, name="Mode", category="mode", current_value=current, options=offered
    )
