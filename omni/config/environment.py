"""The process environment, over `~/.omni/.env`."""

import os
import re
from collections import ChainMap
from collections.abc import Mapping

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
    if not path.is_file():
        return Environment(live, {})
    from dotenv import dotenv_values

    try:
        saved = dotenv_values(path, encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"Cannot read {path}: {error}. It must be a readable UTF-8 file.") from error
    return Environment(live, {name: value for name, value in saved.items() if value})


def fill_in(text: str, variables: Mapping[str, str]) -> str:
    """Replaces `${VAR}` and `${VAR:-default}`."""

    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if default is None and name not in variables:
            raise ConfigError(f"${{{name}}} is not set. Export it, or put it in ~/.omni/.env, and start Omni again.")
        return variables.get(name) or default or ""

    return re.sub(VARIABLE, value, text)
