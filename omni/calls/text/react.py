"""ReAct: `Thought:`, `Action:`, `Action Input:`, `Observation:` and `Final Answer:`."""

import re

from omni.calls.attempt import Attempt
from omni.calls.json_calls import read_arguments, read_envelopes
from omni.calls.literals import Reader
from omni.calls.names import argument_name
from omni.calls.schema import decoded, properties, required
from omni.calls.text.python_calls import CALL, read_python_calls
from omni.calls.text.source import THINK_END, Piece, Source


def _label(words: str) -> str:
    return rf"[ \t]{{0,3}}(?:\*\*)?(?:{words})(?: \d{{1,3}})?(?:\*\*:|:\*\*|:)[ \t]*+"


_QUOTE = r"\s*+(?P<quote>```\w{0,20}\s*+|`)?"
_INPUT = _label("Action[ _][Ii]nput")
LABEL = "^" + _label("Thought|Final [Aa]nswer")
OBSERVATION = "^" + _label("Observation") + r"|^Observation[ \t]*+\Z"
ACTION = rf"(?:^|(?<=[.!] )){_label('Action')}(?P<name>[^\n]{{1,128}}?)\s{{1,9}}{_INPUT}{_QUOTE}"
ACTION_IN_ONE = rf"^{_label('Action')}{_QUOTE}(?=\{{|{CALL})"

_NOT_TOOLS = ("final answer", "none", "n/a", "finish")
_NEXT_LABEL = re.compile(f"^{_label('Observation|Thought|Action|Final [Aa]nswer')}|{THINK_END}", re.MULTILINE)
_QUOTE_END = re.compile(r"\s*+`{1,3}")
_KEYWORD = re.compile(r"""["']?(\w{1,64})["']? ?[=:]""")
_THINK_END = re.compile(THINK_END)


def label(source: Source, opener: re.Match[str]) -> Piece | None:
    return Piece("markup", opener.end())


def observation(source: Source, opener: re.Match[str]) -> Piece | None:
    """A result that the model wrote itself is invented, and so is all that follows from it."""
    if not source.has_calls:
        return None
    reasoning_end = source.search(_THINK_END, opener.end())
    is_lone = reasoning_end and "think>" not in source.text[opener.end() : reasoning_end.start()]
    return Piece("markup", reasoning_end.start() if reasoning_end and is_lone else len(source.text))


def action(source: Source, opener: re.Match[str]) -> Piece | None:
    name, reader = opener["name"].strip(" `*[]\"'"), Reader(source.text, opener.end())
    if name.lower() in _NOT_TOOLS:
        return Piece("markup", opener.end())
    if reader.peek() == "{":
        return _piece(source, opener, read_arguments(name, reader), reader.at)
    following = source.search(_NEXT_LABEL, opener.end())
    end = following.start() if following else len(source.text)
    if source.cut_off and not following:
        return Piece("calls", end, [Attempt(name, fault="cut-off")])
    written = source.text[opener.end() : end].strip()
    return Piece(
        "calls", end, [_plain_input(source, name, written.rstrip("`").strip() if opener["quote"] else written)]
    )


def action_in_one(source: Source, opener: re.Match[str]) -> Piece | None:
    """An `Action:` that holds the whole call, as JSON or Python."""
    is_json = source.text.startswith("{", opener.end())
    reader = Reader(source.text, opener.end(), python=not is_json)
    attempts = read_envelopes(reader, tagged=True) if is_json else read_python_calls(reader)
    return _piece(source, opener, attempts, reader.at) if source.names_a_tool(attempts) else Piece("prose", reader.at)


def _plain_input(source: Source, name: str, written: str) -> Attempt:
    """Input that is not an object: `key=value` pairs, or the value of the only required argument."""
    schema = source.schema(name)
    keyword = _KEYWORD.match(written)
    if keyword and argument_name(keyword[1], properties(schema)):
        pairs = read_python_calls(Reader(f"call({written})", python=True))[0]
        return Attempt(name, pairs.arguments, pairs.positional, "unreadable" if pairs.fault else None)
    value = decoded(written) if written.startswith(('"', "'")) else written
    if isinstance(value, dict) or written in ("", "None", "null"):
        return Attempt(name, value)
    needed = required(schema)
    if len(needed) != 1 or "\n" in written or (value == written and written.startswith(('"', "'"))):
        return Attempt(name, fault="unreadable")
    return Attempt(name, {needed[0]: value})


def _piece(source: Source, opener: re.Match[str], attempts: list[Attempt], end: int) -> Piece:
    closer = _QUOTE_END.match(source.text, end) if opener["quote"] else None
    return source.calls(attempts, closer.end() if closer else end)
