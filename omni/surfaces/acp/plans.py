"""A plan, or a protocol's steps, as the editor's checklist."""

from acp import schema

from omni.core.events import Plan, ProtocolEnd, ProtocolProgress

# The editor knows three states, so the other two are spelled out.
_STATUSES: dict[str, tuple[schema.PlanEntryStatus, str]] = {
    "pending": ("pending", ""),
    "active": ("in_progress", ""),
    "done": ("completed", ""),
    "complete": ("completed", ""),
    "skipped": ("completed", " (skipped)"),
    "failed": ("pending", " (failed)"),
}


def checklist(event: Plan | ProtocolProgress | ProtocolEnd) -> schema.AgentPlanUpdate:
    if isinstance(event, Plan):
        return schema.AgentPlanUpdate(entries=[_entry(step.text, step.state) for step in event.steps])
    return schema.AgentPlanUpdate(entries=[_entry("↳ " * row.depth + row.title, row.state) for row in event.steps])


def _entry(text: str, state: str) -> schema.PlanEntry:
    status, remark = _STATUSES[state]
    return schema.PlanEntry(content=text + remark, priority="medium", status=status)
