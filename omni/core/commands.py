"""What a surface can say to a session."""

from msgspec import Struct

from omni.core.events import Mode
from omni.core.messages import Image


class _Command(Struct, frozen=True, tag_field="type", omit_defaults=True):
    pass


class Submit(_Command, frozen=True, tag="submit"):
    """A prompt or a slash command. A prompt sent during a turn joins that turn at its next step."""

    text: str
    literal: bool = False  # a prompt, even if it starts with a slash
    agent: str = ""  # the subagent that is to do it, in place of the main model
    images: tuple[Image, ...] = ()  # a prompt with any waits for the turn to end


class RunProtocol(_Command, frozen=True, tag="run_protocol"):
    """Queued like a prompt. `text` gives inputs as they are typed after /NAME, and `inputs` gives them as they are."""

    name: str
    text: str = ""
    inputs: dict[str, str] = {}
    resume: bool = False  # go on with the conversation's last run, which must be an unfinished one of this protocol


class Answer(_Command, frozen=True, tag="answer"):
    """Picks one of a question's choices by its key. `text` is the reason that the model is given for a refusal."""

    id: str
    choice: str
    text: str = ""


class Interrupt(_Command, frozen=True, tag="interrupt"):
    """Stops the running turn, with its model request and its tools."""


class SetMode(_Command, frozen=True, tag="set_mode"):
    """Takes effect at once, even in the middle of a turn."""

    mode: Mode


Command = Submit | RunProtocol | Answer | Interrupt | SetMode
