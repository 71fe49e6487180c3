"""The models that serve beside the main one."""

import asyncio

from omni.config.settings import Settings
from omni.core.provider import Provider, Role
from omni.providers.choice import ModelChooser


class Roles:
    """Each is connected when it is first needed, and only if the user named it."""

    def __init__(self, settings: Settings, chooser: ModelChooser) -> None:
        self._chooser = chooser
        self._names: dict[Role, str] = {
            "planner": settings.agents.planner.model,
            "critic": settings.agents.critic.model,
            "summariser": settings.context.summarizer_model,
            "classifier": settings.modes.classifier_model,
            "stronger": settings.agents.stronger_model,
        }
        self._connected: dict[tuple[str, str], Provider] = {}
        self._connecting = asyncio.Lock()

    async def model_for(self, role: Role, main: Provider) -> Provider:
        return await self.named(self._names[role], main)

    async def named(self, name: str, main: Provider) -> Provider:
        if name in ("", main.info.label, main.info.name):
            return main
        async with self._connecting:
            if (key := (name, main.info.adapter)) not in self._connected:
                self._connected[key] = await self._chooser.named(name, main)
        return self._connected[key]

    def close(self) -> None:
        while self._connected:
            self._connected.popitem()[1].close()
