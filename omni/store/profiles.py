"""Models' profiles, by endpoint, name and digest."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from omni.core.profile import Profile
from omni.core.provider import ModelInfo
from omni.store.database import using

UNDIGESTED_SECONDS = 7 * 24 * 3600  # without a digest, the model behind a name may change unnoticed


async def load_profile(path: Path, model: ModelInfo) -> Profile | None:
    query = "SELECT profile FROM profiles WHERE endpoint = ? AND model = ? AND digest = ? AND saved > ?"
    values = (model.endpoint, model.name, model.digest, 0 if model.digest else time.time() - UNDIGESTED_SECONDS)
    for (data,) in await using(path, lambda connection: connection.execute_fetchall(query, values)):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(data, type=Profile)
    return None


async def save_profile(path: Path, model: ModelInfo, profile: Profile) -> None:
    values = (model.endpoint, model.name, model.digest, int(time.time()), msgspec.json.encode(profile))
    await using(path, lambda connection: connection.execute("REPLACE INTO profiles VALUES (?, ?, ?, ?, ?)", values))
