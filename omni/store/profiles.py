"""Models' profiles, by endpoint, name and digest."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from omni.core.profile import Profile
from omni.core.provider import ModelInfo

UNDIGESTED_SECONDS = 7 * 24 * 3600  # without a digest, the model behind a name may change unnoticed


def load_profile(path: Path, model: ModelInfo) -> Profile | None:
    """One row, read with no thread, since every start waits for it. A database that fails has no profile."""
    query = "SELECT profile FROM profiles WHERE endpoint = ? AND model = ? AND digest = ? AND saved > ?"
    values = (model.endpoint, model.name, model.digest, 0 if model.digest else time.time() - UNDIGESTED_SECONDS)
    with suppress(sqlite3.Error, UnicodeDecodeError, msgspec.DecodeError):
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as connection:
            rows = connection.execute(query, values).fetchall()
        return msgspec.json.decode(rows[0][0], type=Profile) if rows else None
    return None


async def save_profile(path: Path, model: ModelInfo, profile: Profile) -> None:
    from omni.store.database import using

    values = (model.endpoint, model.name, model.digest, int(time.time()), msgspec.json.encode(profile))
    await using(path, lambda connection: connection.execute("REPLACE INTO profiles VALUES (?, ?, ?, ?, ?)", values))
