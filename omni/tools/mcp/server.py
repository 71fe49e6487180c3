"""One configured server: its state, its deadlines, and connecting again when it has gone."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from msgspec import Struct

from omni.config.bundled import prompt
from omni.config.paths import Paths
from omni.config.settings import McpServerSettings
from omni.core.errors import ToolError
from omni.core.text import printable
from omni.tools.mcp.catalog import Catalog
from omni.tools.mcp.expansion import conceal, expand
from omni.tools.mcp.faults import Fault, NeedsLogin, Rejected, SessionExpired, Silent
from omni.tools.mcp.log import Log, current_log

if TYPE_CHECKING:
    from omni.tools.mcp.link import Link

CLOSE_SECONDS = 1.5
_importing = threading.Lock()


class Host(Struct, frozen=True):
    """What every server is lent."""

    variables: Mapping[str, str]
    environment: Mapping[str, str]
    paths: Paths
    warn: Callable[[str], object]
    listed: Callable[["Server"], None]


class Server:
    def __init__(self, name: str, slug: str, settings: McpServerSettings, host: Host) -> None:
        self.name, self.slug, self.settings, self._host = name, slug, settings, host
        self.log = Log(host.paths.home / "logs" / f"mcp-{slug}.log")
        self.catalog = Catalog()  # outlives a connection, so that a crash does not change the prompt
        self.fault: Fault | None = None  # the latest, until it next connects
        self._link: Link | None = None
        self._opening: Link | None = None
        self._settled = asyncio.Event()
        self._settled.set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    @property
    def state(self) -> str:
        if self.settings.disabled:
            return "disabled"
        if not self._settled.is_set():
            return "connecting"
        return self.fault.state if self.fault else "ready" if self._link else "stopped"

    def connect(self) -> None:
        """Starts to, unless it is connected or on its way."""
        if self._link and self._link.fault:
            self._fail(self._link.fault)
        if self._link or self._closed or self.state in ("disabled", "connecting"):
            return
        self._settled.clear()
        task = asyncio.create_task(self._own())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def wait(self) -> None:
        """Gives a server that has failed another try, but does not sit through a silent one's deadline twice."""
        self.connect()
        if not isinstance(self.fault, Silent):
            await self._settled.wait()

    async def use(self, action: Callable[["Link"], Awaitable[str]], *, may_repeat: bool = True) -> str:
        self.connect()
        await self._settled.wait()
        if not (link := self._link):
            raise ToolError(prompt("mcp/server-down", server=self.name, cause=self.fault or f"It is {self.state}."))
        try:
            async with asyncio.timeout(seconds := self.settings.call_timeout):
                return await action(link)
        except TimeoutError:
            raise ToolError(prompt("mcp/too-slow", server=self.name, seconds=f"{seconds:g}")) from None
        except Rejected as refusal:
            raise ToolError(self._presentable(refusal)) from None
        except Fault as fault:
            link.end(fault)
            if isinstance(fault, SessionExpired) and may_repeat:
                self._link = None if self._link is link else self._link
                return await self.use(action, may_repeat=False)
            self._drop(link, fault)
            key = "mcp/server-down" if isinstance(fault, NeedsLogin) else "mcp/lost"
            raise ToolError(prompt(key, server=self.name, cause=self._presentable(fault))) from None

    async def close(self) -> None:
        self._closed, self._link = True, None
        self._settled.set()
        for _ in range(2):  # the second time cuts short a goodbye that hangs
            if self._tasks:
                for task in self._tasks:
                    task.cancel()
                await asyncio.wait(self._tasks, timeout=CLOSE_SECONDS)

    async def _own(self) -> None:
        current_log.set(self.log)
        host = self._host
        try:
            settings = expand(self.settings, host.variables)
            link = (await asyncio.to_thread(_load_sdk))(self.name, settings, host.environment, host.paths, self.log)
        except Exception as error:
            self._fail(error if isinstance(error, Fault) else Fault(f"Cannot load the SDK: {error}. Reinstall Omni."))
            return
        self._opening = link
        try:
            async with AsyncExitStack() as stack:
                self._drop(link, await self._hold(link, stack))
        except Exception as error:  # whatever one server does, the session goes on
            self._drop(link, link.explain(error))

    async def _hold(self, link: "Link", stack: AsyncExitStack) -> Fault:
        try:
            async with asyncio.timeout(seconds := self.settings.connect_timeout):
                self._list(await link.open(stack))
        except TimeoutError:
            advice = "Check that it speaks MCP, or raise its `connectTimeout`."
            return Silent(f"It did not answer in {seconds:g} seconds. {advice}")
        self._link, self._opening, self.fault = link, None, None
        self._settled.set()
        return await link.follow(self._list)

    def _drop(self, link: "Link", fault: Fault) -> None:
        """A link that has been replaced may still be winding down, and its end is no news."""
        if link in (self._link, self._opening):
            self._fail(fault)

    def _list(self, catalog: Catalog) -> None:
        if catalog != self.catalog:
            self.catalog = catalog
            self._host.listed(self)

    def _fail(self, fault: Fault) -> None:
        if self._closed:
            return
        text, earlier = self._presentable(fault), self.fault
        self._link, self._opening, self.fault = None, None, type(fault)(text)
        self._settled.set()
        self.log.note(text)
        if text != str(earlier):
            self._host.warn(f"MCP server {printable(self.name)}: {text}")

    def _presentable(self, fault: Fault) -> str:
        return printable(conceal(str(fault), self.settings, self._host.variables))


def _load_sdk() -> type["Link"]:
    """A second's work for a thread. At the usual interval, the event loop would lose 5 ms at each system call."""
    with _importing:
        interval = sys.getswitchinterval()
        sys.setswitchinterval(0.0002)
        try:
            from omni.tools.mcp.link import Link
        finally:
            sys.setswitchinterval(interval)
    return Link
