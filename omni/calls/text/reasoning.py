"""Think tags, and the channels of the harmony format."""

import re

from omni.calls.json_calls import read_arguments
from omni.calls.literals import Reader
from omni.calls.text.source import THINK_END, Piece, Source

THINK_START = r"<(?:\w{1,20}:)?think(?:ing)?>|\[THINK\]|◁think▷|<\|channel>thought"
HARMONY_HEADER = (
    r"(?:<\|start\|>|<\|channel\|>|\b(?:assistant ?|commentary )?(?=to=))"
    r"(?:[\w .=:/-]|<\|(?:channel|constrain)\|>){0,200}+\s{0,2}<\|message\|>"
)
HARMONY_END = r"<\|(?:end|return|call)\|>"

_THINK_END = re.compile(rf"{THINK_END}|<channel\|>")
_MESSAGE_END = re.compile(rf"{HARMONY_END}|(?=<\|start\|>|<\|channel\|>final)")
_RECIPIENT = re.compile(r"to=([\w.:-]+)")


def think(source: Source, opener: re.Match[str]) -> Piece | None:
    closer = source.search(_THINK_END, opener.end())
    if not closer and source.lead(opener.start()) and source.text.startswith(" ", opener.end()):
        return None  # prose that mentions the tag
    return _reasoning(source, opener, closer)


def lone_think_end(source: Source, opener: re.Match[str]) -> Piece | None:
    """Some chat templates write the opening tag into the prompt."""
    return Piece("reasoning-end", opener.end())


def harmony(source: Source, opener: re.Match[str]) -> Piece | None:
    recipient = _RECIPIENT.search(opener[0])
    if recipient and recipient[1] == "assistant":
        return Piece("markup", len(source.text))  # an invented result, and all that builds on it
    if recipient:
        reader = Reader(source.text, opener.end())
        return source.calls(read_arguments(recipient[1], reader), reader.at)
    if "analysis" in opener[0]:
        return _reasoning(source, opener, source.search(_MESSAGE_END, opener.end()))
    return Piece("markup", opener.end())


def harmony_end(source: Source, opener: re.Match[str]) -> Piece | None:
    return Piece("markup", opener.end()) if source.prose_start else None


def _reasoning(source: Source, opener: re.Match[str], closer: re.Match[str] | None) -> Piece:
    stop, end = closer.span() if closer else (len(source.text), len(source.text))
    return Piece("reasoning", end, reasoning=source.text[opener.end() : stop])
