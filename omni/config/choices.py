"""`settings.json`: what the user last picked inside Omni."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from omni.config.settings import Settings
from omni.core.messages import Json
from omni.core.stored import StoredJson

Subject = Literal["model", "theme"]


class _Choices(Struct, omit_defaults=True):
    model: str = ""
    theme: str = ""
    # What config.json said when each was picked. A pick holds until that changes, so the later of the two wins.
    over: dict[Subject, str] = {}


def _configured(own: Settings) -> dict[Subject, str]:
    return {"model": ":".join(filter(None, [own.adapter, own.model])), "theme": own.ui.theme}


class Choices:
    """`own` is the user's config alone, without the project's."""

    def __init__(self, path: Path, own: Settings) -> None:
        self._file, self._configured = StoredJson(path, _Choices, version=1), _configured(own)

    def as_config(self) -> Json:
        saved = self._file.read()
        holding = {subject for subject, said in self._configured.items() if saved.over.get(subject, said) == said}
        config: Json = {"ui": {"theme": saved.theme}} if saved.theme and "theme" in holding else {}
        if saved.model and "model" in holding:
            config["adapter"], _, config["model"] = saved.model.partition(":")
        return config

    def keep(self, subject: Subject, value: str) -> None:
        """A model is given as ADAPTER:MODEL."""
        with self._file.changing() as saved:
            setattr(saved, subject, value)
            saved.over[subject] = self._configured[subject]
