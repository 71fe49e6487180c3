"""Reads an agent's file."""

import posixpath
import re

from omni.definitions.fields import Fields, folded
from omni.definitions.finding import Source
from omni.definitions.kinds import Agent
from omni.definitions.limits import read_limits

ALL_TASKS = 1000
_MAIN_MODEL = ("inherit", "default", "sonnet", "opus", "haiku", "fable", "opusplan")
_SAME_NAMES = ("anthropic", "openai", "google", "ollama", "azure", "cerebras", "deepseek", "groq", "openrouter", "xai")
_ADAPTERS = {  # by opencode's name for the provider
    **{name: name for name in _SAME_NAMES},
    "amazon-bedrock": "bedrock",
    "fireworks-ai": "fireworks",
    "google-vertex": "vertex",
    "moonshotai": "moonshot",
    "togetherai": "together",
}


def name_problem(name: str, tools: frozenset[str]) -> str:
    """The model calls an agent as a tool, by this name."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        return f"`{name}` cannot be an agent's name. Use up to 64 letters, digits, _ and -."
    if name in tools or name.startswith("mcp__"):
        return f"`{name}` is a tool's name. Give the agent another."
    return ""


def read_agent(source: Source, fields: Fields, name: str, tools: frozenset[str]) -> Agent:
    if fields.document.head is None:
        raise fields.invalid("It has no front matter. Start it with `---`, `description: ...` and `---`, a line each.")
    if problem := name_problem(name, tools):
        raise fields.invalid(problem, "name")
    description = fields.text("description") or f"The {name} agent."
    for label in ("Languages", "Domains"):
        if hints := fields.words(label):
            description += f" {label}: {', '.join(hints)}."
    model, is_optional = _model(fields, source)
    return Agent(
        name=name,
        description=description,
        body="\n\n".join([fields.document.body or fields.text("prompt"), *_context(fields, source)]).strip(),
        path=source.path,
        origin=source.origin,
        limits=read_limits(fields, tools, source.dialect != "omni"),
        model=model,
        model_is_optional=is_optional,
        max_steps=fields.number("maxIterations", "maxTurns", "steps", "maxSteps"),
        kept_tasks=_kept_tasks(fields),
        skills=fields.words("skills"),
        skill_resources=fields.choice("skillResources", ("summary", "full", "none")),
        remarks=fields.finish(),
    )


def _model(fields: Fields, source: Source) -> tuple[str, bool]:
    """Its name, and whether the main model may stand in."""
    model = fields.text("model")
    if not model or model.lower().partition("[")[0] in _MAIN_MODEL:
        return "", False
    provider, slash, rest = model.partition("/")
    if slash and provider in _ADAPTERS:
        return f"{_ADAPTERS[provider]}:{rest}", True
    if source.dialect == "omni" and not (slash and "mode" in fields.document.values):
        return model, False  # an Ollama model's name may hold a slash
    if slash and ":" not in provider:
        fields.remarks.append(f"Omni has no adapter for {provider}, so the main model is used.")
        return "", False
    return f"anthropic:{model}" if model.startswith("claude-") else model, True


def _kept_tasks(fields: Fields) -> int:
    key, value = fields.take("history")
    if value in (None, "isolate", "keep"):
        return ALL_TASKS if value == "keep" else 0
    if isinstance(value, dict) and list(map(folded, value)) == ["keeplast"]:
        [number] = value.values()
        if type(number) is int and number >= 0:
            return number
    raise fields.invalid("`history` must be isolate, keep or {keepLast: N}.", key)


def _context(fields: Fields, source: Source) -> list[str]:
    if source.dialect != "omni" or fields.document.values.get("context") == "fork":
        return []  # other tools mean something else by this key
    texts = []
    for name in fields.words("context"):
        if (text := source.context.get(posixpath.normpath(name))) is None:
            fix = "Put it in the folder of the agent's AGENT.md. Hidden and secret files are not read."
            raise fields.invalid(f"The context file `{name}` was not found. {fix}", "context")
        texts.append(f"## {name}\n\n{text.strip()}")
    return texts
