"""Calls written as Python: `[f(a=1), g()]`, or one a line, perhaps inside `print(...)`."""

import re

from omni.calls.attempt import Attempt
from omni.calls.literals import Reader, Unreadable
from omni.core.messages import Json

CALL = r"[A-Za-z_][\w.-]{0,127}+\("
_CALL = re.compile(r"(?P<print>print\(\s*+(?=[\w.]{1,128}+\())?(?P<name>[A-Za-z_][\w.-]{0,127}+)\(")
_NEXT_CALL = re.compile(rf"(?:[\s;,]++|#[^\n]*+\n)*+(?={CALL})")
_KEYWORD = re.compile(r"(\w++)\s*+=")


def read_python_calls(reader: Reader) -> list[Attempt]:
    """Only literals are read, and nothing is evaluated. The last attempt holds the fault, if there is one."""
    attempts: list[Attempt] = []
    try:
        if reader.take("["):
            for _ in reader.items("]"):
                _read_call(reader, attempts)
        else:
            _read_call(reader, attempts)
            while joint := _NEXT_CALL.match(reader.text, reader.at):
                reader.at = joint.end()
                _read_call(reader, attempts)
    except Unreadable as failure:
        unfinished = attempts.pop().name if attempts and attempts[-1].arguments is None else ""
        attempts.append(Attempt(unfinished, fault=failure.fault))
    return attempts


def _read_call(reader: Reader, attempts: list[Attempt]) -> None:
    call = reader.match(_CALL)
    if call is None:
        raise reader.failure()
    name = call["name"].rpartition(".")[2]
    attempts.append(Attempt(name))  # first without arguments, so that a failure can name the tool
    named: Json = {}
    positional = []
    for _ in reader.items(")"):
        if keyword := reader.match(_KEYWORD):
            named[keyword[1]] = reader.value()
        else:
            positional.append(reader.value())
    if call["print"] and not reader.take(")"):
        raise reader.failure()
    if not named and len(positional) == 1 and isinstance(positional[0], dict):
        attempts[-1] = Attempt(name, positional[0])
    else:
        attempts[-1] = Attempt(name, named, tuple(positional))
