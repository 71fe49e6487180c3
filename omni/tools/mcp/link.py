"""One connection through the SDK, from the handshake to its end."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager, suppress
from http import HTTPStatus
from typing import Any

import httpx2
from mcp import Client, types
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from omni import __version__
from omni.config.paths import Paths
from omni.config.settings import McpServerSettings
from omni.core.errors import ToolError
from omni.core.messages import Json
from omni.core.text import one_line
from omni.core.tool import ToolSpec
from omni.tools.base import ToolContext
from omni.tools.mcp.catalog import Catalog, Prompt, Resource
from omni.tools.mcp.faults import Fault, Rejected, SessionExpired
from omni.tools.mcp.log import Log, divert_sdk_logging
from omni.tools.mcp.remote import explain_oauth, open_remote
from omni.tools.mcp.results import Attach, block_text, contents_text, result_text
from omni.tools.mcp.stdio import open_stdio

MAX_PAGES = 200
EXTRAS_SECONDS = 5  # for the lists of resources and prompts, which must not cost a server its tools
RELIST_PAUSE_SECONDS = 0.2
_CHANGES = (
    types.ToolListChangedNotification,
    types.ResourceListChangedNotification,
    types.PromptListChangedNotification,
)

divert_sdk_logging()


class Link:
    """The SDK's contexts must be entered and left by one task: the one that calls `open` and `follow`."""

    _client: Client

    def __init__(
        self, name: str, settings: McpServerSettings, environment: Mapping[str, str], paths: Paths, log: Log
    ) -> None:
        self._name, self._settings, self._environment, self._paths, self._log = name, settings, environment, paths, log
        self.fault: Fault | None = None  # why it ended
        self._wake = asyncio.Event()
        self._status = 200

    async def open(self, stack: AsyncExitStack) -> Catalog:
        # The older handshake goes first: many servers hang or exit when they are probed for the newer one.
        try:
            self._client = await stack.enter_async_context(self._new_client("legacy"))
        except Exception as error:
            if self.fault or not isinstance(self.explain(error), Rejected):
                raise
            self._client = await stack.enter_async_context(self._new_client("auto"))
        stack.callback(asyncio.create_task(self._listen()).cancel)
        return await self._catalog()

    async def follow(self, changed: Callable[[Catalog], None]) -> Fault:
        """Reports each change to the server's lists, until the connection ends."""
        while await self._wake.wait() and not self.fault:
            self._wake.clear()
            try:
                async with asyncio.timeout(self._settings.connect_timeout):
                    catalog = await self._catalog()
                if not self.fault:
                    changed(catalog)
            except (MCPError, OAuthError, ValueError, TimeoutError) as error:
                self._log.note(f"Keeping the earlier lists: {error!r}")
            await asyncio.sleep(RELIST_PAUSE_SECONDS)  # changes come in bursts
        assert self.fault
        return self.fault

    def end(self, fault: Fault) -> None:
        self.fault = self.fault or fault
        self._wake.set()

    async def call(self, name: str, arguments: Json, ctx: ToolContext) -> str:
        async def show(progress: float, total: float | None, message: str | None) -> None:
            ctx.show((message or f"{progress:g}" + (f" of {total:g}" if total else "")) + "\n")

        with self._explained():
            result = await self._client.call_tool(name, arguments, progress_callback=show)
        text = result_text(result, ctx.attach)
        if result.is_error:
            raise ToolError(text)
        return text

    async def read(self, uri: str, attach: Attach) -> str:
        with self._explained():
            result = await self._client.read_resource(uri)
        return "\n".join(contents_text(contents, attach) for contents in result.contents)

    async def prompt(self, name: str, arguments: dict[str, str]) -> str:
        with self._explained():
            result = await self._client.get_prompt(name, arguments)
        return "\n\n".join(block_text(message.content) for message in result.messages)

    def explain(self, error: BaseException) -> Fault:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.fault or isinstance(error, Fault):
            return self.fault or Fault(str(error))
        if isinstance(error, OAuthError):
            return explain_oauth(self._name, error)
        if isinstance(error, SessionNotFoundError):
            return SessionExpired("It keeps forgetting the session. Restart it.")
        if isinstance(error, ConnectionClosedError | httpx2.RequestError):
            why = one_line(str(error.__cause__ or error), 200) or "the connection closed"
            return Fault(f"Cannot reach it: {why}. Check that it is running, and its `url`.")
        if self._status >= HTTPStatus.BAD_REQUEST:
            part = "headers" if self._status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) else "url"
            said = f" ({one_line(error.message, 300)})" if isinstance(error, MCPError) else ""
            return Rejected(f"It answered HTTP {self._status}{said}. If that goes on, check its `{part}`.")
        if isinstance(error, MCPError):
            return Rejected(f"It answered with an error: {one_line(error.message, 2000)}")
        return Rejected(f"Its answer cannot be used: {one_line(str(error) or repr(error), 300)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            fault = self.explain(error)
            # Many servers answer 400, not 404, to a session from before their restart.
            is_refused = isinstance(fault, Rejected) and self._status == HTTPStatus.BAD_REQUEST
            if is_refused and self._client.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
                fault = SessionExpired(str(fault))
            raise fault from error

    def _new_client(self, mode: str) -> Client:
        async def notice(message: object) -> None:
            if isinstance(message, _CHANGES):
                self._wake.set()

        def saw_status(status: int) -> None:
            self._status = status

        return Client(
            open_remote(self._settings, self._paths.home, saw_status)
            if self._settings.url
            else open_stdio(self._settings, self._environment, self._paths.project, self._log, self.end),
            mode=mode,
            message_handler=notice,
            client_info=types.Implementation(name="omni", version=__version__),
            validate_tool_results=False,  # a result that strays from its schema is still of use to a model
            cache=None,
            middleware=[_mend_schemas],
        )

    async def _listen(self) -> None:
        """From protocol 2026-07-28, a server reports changes only to a client that asks."""
        with suppress(ListenNotSupportedError, SubscriptionLost, MCPError, OAuthError):
            async with self._client.listen(
                tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
            ) as changes:
                async for _ in changes:
                    self._wake.set()

    async def _catalog(self) -> Catalog:
        client, has = self._client, self._client.server_capabilities
        tools = await _pages(client.list_tools, "tools", []) if has.tools else []
        # Omni starts no MCP tasks, so every call to such a tool would fail.
        tools = [one for one in tools if not (one.execution and one.execution.task_support == "required")]
        resources, templates, prompts = await asyncio.gather(
            self._extras(has.resources, client.list_resources, "resources"),
            self._extras(has.resources, client.list_resource_templates, "resource_templates"),
            self._extras(has.prompts, client.list_prompts, "prompts"),
        )
        return Catalog(
            tuple(ToolSpec(one.name, one.description or one.title or "", one.input_schema) for one in tools),
            (
                *(Resource(one.uri, one.description or one.name) for one in resources),
                *(Resource(one.uri_template, one.description or one.name) for one in templates),
            ),
            tuple(Prompt(one.name, {arg.name: bool(arg.required) for arg in one.arguments or ()}) for one in prompts),
        )

    async def _extras(self, capability: object, fetch: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
        items: list[Any] = []
        try:
            async with asyncio.timeout(EXTRAS_SECONDS):
                if capability:
                    await _pages(fetch, field, items)
        except (MCPError, OAuthError, ValueError, TimeoutError) as error:
            self._log.note(f"Cannot list all of its {field}: {error!r}")
        return items


async def _mend_schemas(message: Any, call_next: Callable[[Any], Awaitable[Json]]) -> Json:
    """The SDK refuses a whole list over one tool whose schema has no object root."""
    result = await call_next(message)
    tools = result.get("tools") if message.method == "tools/list" else None
    for tool in tools if isinstance(tools, list) else ():
        if isinstance(tool, dict):
            schema = tool.get("inputSchema")
            tool["inputSchema"] = (schema if isinstance(schema, dict) else {}) | {"type": "object"}
            tool.pop("outputSchema", None)
    return result


async def _pages(fetch: Callable[..., Awaitable[Any]], field: str, items: list[Any]) -> list[Any]:
    """Adds to `items` as it goes, so that a failure keeps the earlier pages."""
    cursors: list[str | None] = [None]
    while len(cursors) <= MAX_PAGES:
        page = await fetch(cursor=cursors[-1])
        items += getattr(page, field)
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return items
