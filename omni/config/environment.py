"""The process environment, over `~/.omni/.env`."""

import os
import re
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from omni.config.paths import omni_home
from omni.core.errors import ConfigError

VARIABLE = r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}"


class Environment(ChainMap[str, str]):
    """The file's values stay out of `os.environ`, so no child process inherits them."""

    @property
    def saved(self) -> Mapping[str, str]:
        """What `~/.omni/.env` itself says."""
        return self.maps[-1]


def load_environment() -> Environment:
    live = {name: value for name, value in os.environ.items() if value}
    path = omni_home(live) / ".env"
    return Environment(live, _read_saved(path) if path.is_file() else {})


def _read_saved(path: Path) -> dict[str, str]:
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    try:
        with path.open(encoding="utf-8-sig") as file:
            statements = list(parse_stream(file))
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"Cannot read {path}: {error}. It must be a readable UTF-8 file.") from error
    for one in statements:  # the line is not shown, since it may hold a key
        if "\0" in one.original.string:
            raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
        if one.error:
            text = one.original.string
            line = one.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
            raise ConfigError(f"{path}, line {line}: write it as NAME=value, and close any quote.")
    saved = resolve_variables([(one.key, one.value) for one in statements if one.key], override=True)
    return {name: value for name, value in saved.items() if value}


def fill_in(text: str, variables: Mapping[str, str]) -> str:
    """Replaces `${VAR}` and `${VAR:-default}`."""

    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if default is None and name not in variables:
            raise ConfigError(f"${{{name}}} is not set. Export it, or put it in ~/.omni/.env, and start Omni again.")
        return variables.get(name) or default or ""

    return re.sub(VARIABLE, value, text)
