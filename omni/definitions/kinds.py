"""What each kind of file comes to, whichever tool it was written for."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from omni.core.rules import Limits

Origin = Literal["shipped", "user", "project"]  # the later wins


class Definition(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    body: str
    path: Path
    origin: Origin
    remarks: tuple[str, ...] = ()  # what in the file has no effect in Omni


class Agent(Definition, frozen=True, kw_only=True):
    """`body` is its prompt, with its `context` files."""

    limits: Limits = Limits()
    model: str = ""  # ADAPTER:MODEL or MODEL; by default, the main one
    model_is_optional: bool = False  # named for another tool: honoured only if it is of the main model's provider
    max_steps: int | None = None
    kept_tasks: int = 0  # how many of its earlier tasks in this conversation it remembers
    skills: tuple[str, ...] = ()
    skill_resources: Literal["summary", "full", "none"] = "summary"


class Skill(Definition, frozen=True, kw_only=True):
    triggers: tuple[str, ...] = ()
    limits: Limits = Limits()
    is_for_model: bool = True  # otherwise only the user can load it


class CustomCommand(Definition, frozen=True, kw_only=True):
    hint: str = ""  # of its arguments
    agent: str = ""  # that it is sent to, in place of the main model
    last_takes_rest: bool = True  # its highest `$N` is also every argument after that one


class ProtocolFile(Definition, frozen=True, kw_only=True):
    """`body` is the whole file. It is checked only when it is used, which keeps YAML out of start-up."""


class Fault(Struct, frozen=True):
    """A file that could not be loaded."""

    path: Path
    line: int
    problem: str  # with the fix

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.problem}"


class Library(Struct, frozen=True):
    agents: dict[str, Agent] = {}
    skills: dict[str, Skill] = {}
    commands: dict[str, CustomCommand] = {}
    faults: tuple[Fault, ...] = ()
    protocols: dict[str, ProtocolFile] = {}
