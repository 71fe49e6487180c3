"""Turns the files that were found into a library."""

import re
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from omni.config.settings import Settings
from omni.definitions.agents import read_agent
from omni.definitions.commands import read_command
from omni.definitions.fields import Fields
from omni.definitions.finding import Kind, Source
from omni.definitions.frontmatter import Invalid, parse
from omni.definitions.kinds import Agent, CustomCommand, Definition, Fault, Library, ProtocolFile, Skill
from omni.definitions.skills import read_skill


def load_library(sources: Sequence[Source], settings: Settings, tools: Collection[str]) -> Library:
    """Of two with one name the later wins, even if it is broken: the earlier may permit what it was to forbid."""
    found: dict[tuple[Kind, str], Definition] = {}
    faults = []
    for source in sources:
        if source.kind == "agent" and not settings.agents.enabled:
            continue
        try:
            name, definition = _read(source, frozenset(tools))
        except Invalid as error:
            name = _likely_name(source)
            if _is_wanted(source.kind, name, settings):
                hidden = found.pop((source.kind, name), None)
                note = f" Until then, the {hidden.origin} {source.kind} `{name}` is off too." if hidden else ""
                faults.append(Fault(source.path, error.line, f"{error}{note}"))
            continue
        hidden = found.pop((source.kind, name), None)
        if definition and _is_wanted(source.kind, name, settings):
            if hidden and hidden.path != source.path:
                definition = replace(definition, remarks=(*definition.remarks, f"It replaces {hidden.path}."))
            found[source.kind, name] = definition
    return Library(
        {one.name: one for one in found.values() if isinstance(one, Agent)},
        {one.name: one for one in found.values() if isinstance(one, Skill)},
        {one.name: one for one in found.values() if isinstance(one, CustomCommand)},
        tuple(faults),
        {one.name: one for one in found.values() if isinstance(one, ProtocolFile)},
    )


def _read(source: Source, tools: frozenset[str]) -> tuple[str, Definition | None]:
    """No definition, if the file turns that name off."""
    if source.problem:
        raise Invalid(1, source.problem)
    if source.kind == "protocol":
        name, intent = (
            _likely_name(source).lower(),
            re.search(r"""(?m)^ {1,4}intent: +["']?(\w.*?)["']?$""", source.text),
        )
        about = intent[1] if intent else f"Run the {name} protocol"
        return name, ProtocolFile(
            name=name, description=about, body=source.text, path=source.path, origin=source.origin
        )
    fields = Fields(parse(source.text))
    name = _name(source, fields.text("name"))
    if fields.flag("disable", "disabled"):
        return name, None
    if source.kind == "agent":
        return name, read_agent(source, fields, name, tools)
    if not fields.document.body and not fields.document.values:
        raise Invalid(1, "It is empty. Write the instructions in it, or remove it.")
    if source.kind == "skill":
        return name, read_skill(source, fields, name, tools)
    return name, read_command(source, fields, name)


def _name(source: Source, declared: str) -> str:
    """Many files give a title, such as `Code Reviewer`, for a name. Their path names those."""
    if source.kind == "agent" and source.dialect != "omni":  # `dotnet-4.8` is a name there, but no tool's
        declared, source = declared.replace(".", "-"), replace(source, name=source.name.replace(".", "-"))
    is_title = not declared.replace("-", "").replace("_", "").isalnum()
    name = source.name if is_title or source.kind == "command" else declared
    return name if source.kind == "agent" else "-".join(name.split())


def _likely_name(source: Source) -> str:
    head = source.text.lstrip().partition("\n---")[0]
    declared = re.search(r"""(?m)(?:^name|"name")[ \t]*:[ \t]*["']?([^"'\n#]*)""", head)
    return _name(source, declared[1].strip() if declared else "")


def _is_wanted(kind: Kind, name: str, settings: Settings) -> bool:
    if kind == "skill":
        return name not in settings.skills.disabled and name in (settings.skills.enabled or (name,))
    return kind != "agent" or name not in settings.agents.disabled
