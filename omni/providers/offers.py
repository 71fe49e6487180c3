"""The models that a provider has, for a person to pick from."""

import asyncio
from contextlib import closing

from omni.providers import catalog, ollama
from omni.providers.rows import Target
from omni.providers.served import served_models
from omni.providers.wire import endpoint_for


async def offered(target: Target) -> list[tuple[str, str]]:
    """Names, each with a few words. A hosted service's come from the table, so that it is not contacted for this."""
    if target.row.wire == "plugin":
        return []
    if target.row.wire == "ollama":
        return await ollama.chat_models(target)
    if target.row.wire == "openai" and not target.is_own_service:
        with closing(endpoint_for(target)) as endpoint:
            return [(name, f"at {endpoint.url}") for name in await served_models(target, endpoint)]
    known = await asyncio.to_thread(catalog.tool_users, target.row)
    default = {target.row.default_model: "the default"} if target.row.default_model else {}
    return [*(default | {name: _described(facts) for name, facts in known.items() if name not in default}).items()]


def _described(facts: catalog.Facts) -> str:
    window = f"{facts.max_input_tokens / 1000:,.0f}k" if facts.max_input_tokens else ""
    price = f"${facts.price.input:g} in, ${facts.price.output:g} out" if facts.price else ""
    return " · ".join(filter(None, [window, price]))
