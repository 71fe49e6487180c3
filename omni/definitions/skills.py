"""Reads a SKILL.md."""

from omni.core.text import one_line
from omni.definitions.fields import Fields
from omni.definitions.finding import Source
from omni.definitions.kinds import Skill
from omni.definitions.limits import read_limits


def read_skill(source: Source, fields: Fields, name: str, tools: frozenset[str]) -> Skill:
    ignore_grants(fields)
    return Skill(
        name=name,
        description=f"{description_of(fields)} {fields.text('when_to_use')}".strip(),
        body=fields.document.body.replace("${CLAUDE_SKILL_DIR}", str(source.path.parent)),
        path=source.path,
        origin=source.origin,
        triggers=_triggers(fields, source),
        limits=read_limits(fields, tools, source.dialect != "omni"),
        is_for_model=not fields.flag("disable-model-invocation"),
        remarks=fields.finish(),
    )


def ignore_grants(fields: Fields) -> None:
    if key := fields.take("allowed-tools")[0]:
        fields.remarks.append(f"{key} is ignored: it approves tools in advance, which only the user can do.")


def description_of(fields: Fields) -> str:
    """By default, the body's first line."""
    return fields.text("description") or one_line(fields.document.body.partition("\n")[0].lstrip("# "), 100)


def _triggers(fields: Fields, source: Source) -> tuple[str, ...]:
    value = fields.document.values.get("triggers")
    is_words = isinstance(value, str) or (isinstance(value, list) and all(isinstance(one, str) for one in value))
    # Other tools have no such key, so their authors put anything there.
    return fields.words("triggers") if is_words or source.dialect == "omni" else ()
