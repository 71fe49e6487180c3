"""A step's last message is what it yields. This asks for it in the right form, and takes it apart."""

import re

from msgspec import Struct

from omni.config.bundled import prompt
from omni.protocols.model import Option, Step
from omni.protocols.sections import marked_lines

_OUTCOME = re.compile(r"(?im)^[ \t#>*_`-]{0,20}outcome[ \t*_`]{0,10}[:=](.*)$")
_HEADING = re.compile(r"(?m)^ {0,3}(?:#{1,6}[ \t]|\*\*)(.{1,100})$")


class Delivery(Struct, frozen=True):
    option: Option | None
    products: dict[str, str]


class Undelivered(Exception):
    """The text says what the reply lacks."""

    def __init__(self, lack: str, *, is_outcome: bool = False) -> None:
        super().__init__(lack)
        self.is_outcome = is_outcome


def asked_for(step: Step) -> str:
    """When a command decides the outcome, the model is asked only for an account."""
    if step.has_evidence:
        return prompt("protocols/reply-account")
    if not step.options:
        return _form(step.yields)
    forms = {option.id: step.made(option) for option in step.options}
    if all(len(names) == 1 for names in forms.values()):
        return f"{prompt('protocols/reply-reasons')} {asked_outcome(step)}"
    return "\n".join([asked_outcome(step), *(f"For {option}: {_form(names)}" for option, names in forms.items())])


def asked_outcome(step: Step) -> str:
    return prompt("protocols/reply-outcome", options="\n".join(f"OUTCOME: {o.id} ({o.when})" for o in step.options))


def _form(names: tuple[str, ...]) -> str:
    if len(names) == 1:
        return prompt("protocols/reply-one", name=names[0])
    return prompt("protocols/reply-several", headings=", ".join(f"`## {name}`" for name in names))


def without_outcome(reply: str) -> str:
    dropped = {found.start() for found in _outside_code([*_OUTCOME.finditer(reply)], reply)}
    return _OUTCOME.sub(lambda found: "" if found.start() in dropped else found[0], reply).strip()


def _outside_code(lines: list[re.Match[str]], text: str) -> list[re.Match[str]]:
    """All of them if none is outside, or a block is left open: a model may fence its whole reply, or forget an end."""
    prose, start, is_code = set(), 0, False
    for line, is_code in marked_lines(text):
        if not is_code:
            prose.add(start)
        start += len(line) + 1
    return lines if is_code else [found for found in lines if found.start() in prose] or lines


def delivery_in(reply: str, step: Step) -> Delivery:
    """Raises `Undelivered`."""
    text = without_outcome(reply) if step.options else reply.strip()
    sections = _sections(text, [*step.yields, *(name for option in step.options for name in option.yields)])
    option = _option(reply, step, sections) if step.options else None
    names = step.made(option)
    if len(names) == 1:
        first = _HEADING.match(text)
        is_headed = first and [*sections] == [*names] == [_slug(first[1])]
        sections = {names[0]: (sections[names[0]] if is_headed else text) or (option.when if option else "")}
    if missing := [name for name in names if not sections.get(name)]:
        raise Undelivered(f"it has no `{'`, `'.join(missing)}`")
    return Delivery(option, {name: sections[name] for name in names})


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))


def _sections(text: str, names: list[str]) -> dict[str, str]:
    headings = _outside_code([found for found in _HEADING.finditer(text) if _slug(found[1]) in names], text)
    ends = [*(found.start() for found in headings[1:]), len(text)]
    parts: dict[str, list[str]] = {}
    for found, end in zip(headings, ends, strict=False):
        parts.setdefault(_slug(found[1]), []).append(text[found.end() : end].strip())
    return {name: "\n\n".join(filter(None, texts)) for name, texts in parts.items()}


def _option(reply: str, step: Step, sections: dict[str, str]) -> Option:
    """By its id, or by a name that only it yields."""
    by_word = {name: option for option in step.options for name in _own_yields(option, step)}
    by_word |= {option.id: option for option in step.options}
    said = [re.split(r"[(.:]| - | — ", line[:300].strip(" *_`"))[0] for line in _OUTCOME.findall(reply)]
    words = [_slug(part) for line in said for part in re.split(r",|/|\|| and | or ", line)]
    words += [_slug(line) for line in said]
    chosen = {by_word[word] for word in words if word in by_word}
    if not said:
        chosen = {by_word[word] for word in (*sections, _slug(reply[:200])) if word in by_word}
    if len(chosen) > 1:
        both = " and ".join(option.id for option in step.options if option in chosen)
        raise Undelivered(f"it has more than one outcome: {both}", is_outcome=True)
    if not chosen:
        raise Undelivered(f"it has no outcome: {' or '.join(option.id for option in step.options)}", is_outcome=True)
    return chosen.pop()


def _own_yields(option: Option, step: Step) -> set[str]:
    return {*option.yields}.difference(step.yields, *(one.yields for one in step.options if one is not option))
