"""The commands for what users add: agents, skills, protocols, memories, plans and their own commands."""

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from omni.brain.tasks import CARRY_OUT
from omni.config.bundled import prompt
from omni.core.commands import RunProtocol, Submit
from omni.core.errors import UsageError
from omni.core.events import SkillsPinned
from omni.core.plans import as_checklist
from omni.core.text import columns, encodable, one_line
from omni.definitions.kinds import CustomCommand, Library, Skill
from omni.session.slash.table import SlashCommand, command

if TYPE_CHECKING:
    from omni.session.session import Session


@command("agents", "List the subagents")
async def _agents(session: "Session") -> str:
    rows = [(one.name, one.origin, one_line(one.description, 90)) for one in session.library.agents.values()]
    return columns([*rows]) or "There are no agents. `omni agents new NAME` makes one."


@command("agent NAME TEXT", "Give a task straight to a subagent", during_a_turn=False)
async def _agent(session: "Session", name: str, task: str) -> str:
    session.send(Submit(task, literal=True, agent=name))
    return ""


@command("skills", "List the skills")
async def _skills(session: "Session") -> str:
    pinned, skills = session.engine.history.pinned_skills, session.library.skills.values()
    rows = [(one.name, "pinned" if one.name in pinned else one.origin, one_line(one.description, 90)) for one in skills]
    return columns([*rows]) or f"There are no skills. Put one in {session.setup.paths.home}/skills/NAME/SKILL.md."


@command("skill [NAME]", "Pin a skill for this conversation; off unpins", during_a_turn=False)
async def _skill(session: "Session", name: str = "") -> str:
    pinned = session.engine.history.pinned_skills
    if name.lower() in ("off", "clear", "none"):
        session.between_turns().emit(SkillsPinned(()))
    elif found := next((one for one in session.library.skills if one.lower() == name.lower()), None):
        session.between_turns().emit(SkillsPinned(tuple(dict.fromkeys([*pinned, found]))))
    elif name:
        raise UsageError(f"There is no skill {name!r}. /skills lists them.")
    pinned = session.engine.history.pinned_skills
    return f"Pinned: {', '.join(pinned)}." if pinned else "No skill is pinned."


@command("protocols", "List the protocols")
async def _protocols(session: "Session") -> str:
    return columns(
        [(one.name, one.origin, one_line(one.description, 90)) for one in session.library.protocols.values()]
    )


@command("protocol NAME [TEXT]", "Run a protocol; resume goes on with an unfinished run", during_a_turn=False)
async def _protocol(session: "Session", name: str, text: str = "") -> str:
    if name.lower() != "resume":
        return await _run_protocol(name.lower(), session, text)
    if text or not (unfinished := session.engine.history.unfinished_protocol):
        raise UsageError("Usage: /protocol resume" if text else "This conversation has no unfinished run to resume.")
    session.send(RunProtocol(unfinished, resume=True))
    return ""


async def _run_protocol(name: str, session: "Session", text: str = "") -> str:
    session.send(RunProtocol(name, text))
    return ""


@command("memory [TEXT]", "List memories; or add TEXT, forget ID, search WORDS")
async def _memory(session: "Session", line: str = "") -> str:
    from omni.session.remembering import memory_command

    return await memory_command(session.setup, line)


@command("tasks [start|drop]", "Show the plan, carry it out, or drop it", during_a_turn=False)
async def _tasks(session: "Session", verb: str = "") -> str:
    if not (plan := session.engine.history.tasks):
        raise UsageError("There is no plan. Ask for one in /plan mode.")
    if verb == "drop":
        session.between_turns().emit(replace(plan, steps=(), state="over"))
        return "Dropped the plan."
    if verb == "start":
        if not any(step.is_open for step in plan.steps):
            raise UsageError("No step of the plan is left.")
        if session.state.mode == "plan":
            session.set_mode("build")
        session.send(Submit(CARRY_OUT, literal=True))
        return ""
    if verb:
        raise UsageError("Usage: /tasks [start|drop]")
    return as_checklist(plan.steps)


@command("init", "Draft an AGENTS.md for this project", during_a_turn=False)
async def _init(session: "Session") -> str:
    from omni.steering.checks.detect import detect_check

    workspace = session.engine.executor.context.workspace
    top = next(workspace.listing.walk(workspace.root))
    names = [one for one in (*(f"{name}/" for name in top.folders), *top.files) if not one.startswith(".")]
    facts = [prompt("brain/init-layout", names=one_line(", ".join(f"`{name}`" for name in names), 1500))]
    if check := detect_check(workspace):
        facts.append(prompt("brain/init-tests", command=check))
    said, exists = encodable("\n".join(facts)), any(name.lower() == "agents.md" for name in top.files)
    if session.state.strategy != "guided":
        asked = prompt("brain/init-again", facts=said) if exists else prompt("brain/init", facts=said)
        session.send(Submit(asked, literal=True))
        return "It applies from the next conversation."
    # A model that must be led cannot explore, and would make the project up.
    if exists:
        raise UsageError("AGENTS.md exists, and this model is too small to improve it. Edit it, or use /model.")
    draft = {"path": "AGENTS.md", "content": f"# {encodable(workspace.root.name)}\n\n{said}\n"}
    result = await session.outside_the_agent(session.parts.scripts).call_tool("write_file", draft)
    if not (result and result.ok):
        raise UsageError(result.output if result else "Writing AGENTS.md was not approved.")
    return "Wrote the layout and the test command to AGENTS.md. Add your conventions to it."


def users_commands(library: Library) -> dict[str, SlashCommand]:
    """Protocols and skills are commands as well. Of two with one name, the later here wins."""
    found = {
        name: SlashCommand(name, "[TEXT]", one_line(one.description, 80), partial(_run_protocol, name), False)
        for name, one in library.protocols.items()
    }
    own: list[CustomCommand | Skill] = [*library.skills.values(), *library.commands.values()]
    for one in own:
        hint = f" ({one.hint})" if isinstance(one, CustomCommand) and one.hint else ""
        summary, name = one_line(one.description or one.body, 80) + hint[:40], one.name.lower()
        found[name] = SlashCommand(name, "[TEXT]", summary, partial(_run_own, one), during_a_turn=False)
    return found


async def _run_own(own: CustomCommand | Skill, session: "Session", arguments: str = "") -> str:
    from omni.definitions.commands import expand, shell_pieces

    if isinstance(own, Skill):
        as_command = CustomCommand(name=own.name, description="", body=own.body, path=own.path, origin=own.origin)
        session.parts.skills.use_next(replace(own, body=expand(as_command, arguments)) if "$" in own.body else own)
        session.send(Submit(arguments or f"Use the {own.name} skill.", literal=True))
        return ""
    turn, outputs = session.outside_the_agent(session.parts.scripts), {}
    for line in shell_pieces(own):
        if not (result := await turn.call_tool("bash", {"command": line})):
            raise UsageError(f"/{own.name} needs `{line}`, which was not approved.")
        outputs[line] = result.output
    session.send(Submit(expand(own, arguments, outputs=outputs), literal=True, agent=own.agent))
    return ""
