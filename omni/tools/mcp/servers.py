"""Every configured server, as tools for the model and answers for the user."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from omni.config.bundled import prompt
from omni.config.paths import Paths
from omni.config.settings import McpServerSettings
from omni.core.errors import ToolError, UsageError
from omni.core.messages import Json
from omni.core.text import count, one_line, printable
from omni.core.tool import Effect, Tool, ToolSpec
from omni.tools.base import AnyTool, ToolContext
from omni.tools.mcp.catalog import Prompt
from omni.tools.mcp.offer import MAX_UNASKED, Offer
from omni.tools.mcp.ranking import rank, words
from omni.tools.mcp.server import Host, Server
from omni.tools.mcp.specs import is_plain, object_schema, server_slug, short, tool_name

FIND_TOOLS, READ_RESOURCE = "find_tools", "read_resource"
MAX_FOUND = 5
MAX_NAMED = 30  # in a list for the model or the user
STRAGGLER_SECONDS = 5  # how long a search that has other matches waits for a server that it does not name
_TEXT = {"type": "string"}


class _Search(Struct):
    query: str


class _Reading(Struct):
    server: str = ""
    uri: str = ""


class McpServers:
    def __init__(
        self,
        settings: Mapping[str, McpServerSettings],
        variables: Mapping[str, str],
        child_environment: Mapping[str, str],
        paths: Paths,
        warn: Callable[[str], object],
    ) -> None:
        host = Host(variables, child_environment, paths, warn, self._listed)
        self._all: dict[str, Server] = {}  # by slug
        for name in sorted(settings, key=lambda name: not is_plain(name)):
            slug = server_slug(name, self._all)
            self._all[slug] = Server(name, slug, settings[name], host)
        self._enabled = [server for server in self._all.values() if not server.settings.disabled]
        self._names: dict[tuple[str, str], str] = {}  # never reassigned, since an approval goes by the name
        self.tools: dict[str, AnyTool] = {}
        self._offer = Offer(self.tools)
        if self._enabled:
            about = prompt("mcp/find_tools", servers=", ".join(server.slug for server in self._enabled))
            schema = {"type": "object", "properties": {"query": _TEXT}, "required": ["query"]}
            self._pin(Tool(ToolSpec(FIND_TOOLS, about, schema), Effect.READ, _Search, self._find))

    def start(self) -> None:
        for server in self._enabled:
            server.connect()

    def offered(self, budget: int) -> list[ToolSpec]:
        """What to put in the prompt, within `budget` bytes of JSON. Omni's own two tools are never left out."""
        return self._offer.specs(budget)

    async def wait_for(self, reply: str) -> None:
        """Waits for each server that a model's reply names, so that its calls can be checked against real tools."""
        await _wait(server for server in self._enabled if _prefix(server) in reply)

    async def settle(self) -> bool:
        """Waits for every server, and says whether all are ready."""
        await _wait(self._enabled)
        return all(server.state == "ready" for server in self._enabled)

    def status(self) -> str:
        return printable("\n".join(map(_describe, self._all.values())))

    async def prompt(self, server: str, name: str, arguments: Sequence[str]) -> str:
        if not (owner := self._named(server)):
            raise UsageError(f"There is no MCP server {server}. There are: {_some(self._enabled_names())}.")
        await owner.wait()
        prompts = {one.name: one for one in owner.catalog.prompts}
        if name not in prompts:
            why = owner.fault or f"It has: {_some([one.usage for one in prompts.values()])}."
            raise UsageError(f"{server} has no prompt {name}. {why}")
        values = _bind(prompts[name], arguments)
        try:
            return await owner.use(lambda link: link.prompt(name, values))
        except ToolError as error:
            raise UsageError(f"{server}: {owner.fault or error}") from None

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._enabled))

    def _pin(self, tool: AnyTool) -> None:
        self.tools[tool.spec.name] = tool
        self._offer.pin(tool.spec.name)

    def _listed(self, server: Server) -> None:
        listed = {spec.name: spec for spec in server.catalog.tools}
        taken = set(self._names.values())
        # A name that needs no change has first claim on itself.
        for name in sorted(listed, key=lambda name: not is_plain(name)):
            if (server.slug, name) not in self._names:
                self._names[server.slug, name] = given = tool_name(server.slug, name, taken)
                taken.add(given)
        tools = {(given := self._names[server.slug, name]): _tool(server, given, listed[name]) for name in listed}
        if len(tools) <= MAX_UNASKED:
            self._offer.suggest([name for name in tools if name not in self.tools])
        for name in [name for name in self.tools if name.startswith(_prefix(server)) and name not in tools]:
            del self.tools[name]
        self.tools.update(tools)
        if server.catalog.resources and READ_RESOURCE not in self.tools:
            schema = {"type": "object", "properties": {"server": _TEXT, "uri": _TEXT}}
            spec = ToolSpec(READ_RESOURCE, prompt("mcp/read_resource"), schema)
            self._pin(Tool(spec, Effect.EXTERNAL, _Reading, self._read))

    async def _find(self, args: _Search, ctx: ToolContext) -> str:
        def best() -> list[ToolSpec]:
            specs = [tool.spec for name, tool in self.tools.items() if name.startswith("mcp__")]
            return rank(args.query, specs)[:MAX_FOUND]

        await _wait(self._enabled, STRAGGLER_SECONDS)
        asked, has_match = words(args.query), bool(best())
        late = [server for server in self._enabled if server.state == "connecting"]
        await _wait(server for server in late if not has_match or asked & words(server.slug))
        found = best()
        self._offer.load([spec.name for spec in found])
        lines = [prompt("mcp/found", tools="\n".join(map(_signature, found))) if found else prompt("mcp/no-match")]
        for server in self._enabled:
            if server.fault:
                lines.append(prompt("mcp/server-down", server=server.slug, cause=server.fault))
            elif server.state == "connecting":
                lines.append(prompt("mcp/still-connecting", server=server.slug))
            elif not found:
                names = [name for name in self.tools if name.startswith(_prefix(server))]
                total = count(len(names), "tool")
                lines.append(prompt("mcp/server-tools", server=server.slug, count=total, names=_some(names)))
        return "\n".join(lines)

    async def _read(self, args: _Reading, ctx: ToolContext) -> str:
        having = [server for server in self._enabled if server.catalog.resources]
        servers = [server for server in having if args.server in ("", server.name, server.slug)]
        if servers and not args.uri:
            listed = ((server.slug, one) for server in servers for one in server.catalog.resources)
            return "\n".join(f"{slug} {one.uri} {short(one.about, 100)}" for slug, one in listed)
        owners = [one for one in servers if any(item.uri == args.uri for item in one.catalog.resources)] or servers
        if len(owners) != 1:
            raise ToolError(prompt("mcp/which-server", servers=_some([server.slug for server in having])))
        return await owners[0].use(lambda link: link.read(args.uri, ctx.attach)) or prompt("mcp/empty")

    def _named(self, name: str) -> Server | None:
        return next((server for server in self._enabled if name in (server.name, server.slug)), None)

    def _enabled_names(self) -> list[str]:
        return [server.name for server in self._enabled]


def _prefix(server: Server) -> str:
    return f"mcp__{server.slug}__"


def _tool(server: Server, name: str, listed: ToolSpec) -> AnyTool:
    async def run(arguments: Json, ctx: ToolContext) -> str:
        return await server.use(lambda link: link.call(listed.name, arguments, ctx))

    return Tool(ToolSpec(name, short(listed.description), object_schema(listed.parameters)), Effect.EXTERNAL, dict, run)


async def _wait(servers: Iterable[Server], seconds: float | None = None) -> None:
    tasks = [asyncio.create_task(server.wait()) for server in servers]
    try:
        if tasks:
            await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()


def _signature(spec: ToolSpec) -> str:
    """Enough to call a tool whose schema is too large for the prompt."""
    required = spec.parameters.get("required", ())
    arguments = ", ".join(name if name in required else f"{name}?" for name in spec.parameters["properties"])
    return f"{spec.name}({one_line(arguments, 300)}): {short(spec.description, 160)}"


def _bind(wanted: Prompt, arguments: Sequence[str]) -> dict[str, str]:
    """`NAME=VALUE` goes by name and the rest in order. The last argument takes all the words that are left."""
    values, loose = {}, []
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if equals and name in wanted.arguments:
            values[name] = value
        else:
            loose.append(argument)
    free = [name for name in wanted.arguments if name not in values]
    if free and len(loose) > len(free):
        loose[len(free) - 1 :] = [" ".join(loose[len(free) - 1 :])]
    values |= zip(free, loose, strict=False)
    if len(loose) > len(free) or any(needed and name not in values for name, needed in wanted.arguments.items()):
        raise UsageError(f"Give that prompt its arguments like this: {wanted.usage}")
    return values


def _describe(server: Server) -> str:
    catalog = server.catalog
    lists = {
        "tool": [spec.name for spec in catalog.tools],
        "resource": [resource.uri for resource in catalog.resources],
        "prompt": [one.usage for one in catalog.prompts],
    }
    lines = [f"{count(len(names), noun)}: {_some(names)}" for noun, names in lists.items() if names]
    if server.fault:
        lines += [str(server.fault), f"Log: {server.log.path}"]
    return "\n  ".join([f"{server.name}: {server.state}", *lines])


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return (", ".join(one_line(name, 100) for name in names[:MAX_NAMED]) or "none") + more
