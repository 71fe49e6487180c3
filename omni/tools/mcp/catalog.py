"""What a server has, free of the SDK's types."""

from msgspec import Struct

from omni.core.tool import ToolSpec


class Resource(Struct, frozen=True):
    uri: str  # or a template for one
    about: str


class Prompt(Struct, frozen=True):
    name: str
    arguments: dict[str, bool]  # whether each is required

    @property
    def usage(self) -> str:
        return " ".join([self.name, *(name if needed else f"[{name}]" for name, needed in self.arguments.items())])


class Catalog(Struct, frozen=True):
    tools: tuple[ToolSpec, ...] = ()  # as the server names and describes them
    resources: tuple[Resource, ...] = ()
    prompts: tuple[Prompt, ...] = ()
