"""What the sidecar holds until it is closed."""

from __future__ import annotations

import socket
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._core.commands import SessionPlace
from .._core.dial import dial
from .._core.options import CommandOptions, Path
from .._core.plugins import HookOptions, Loaded
from .._core.process import Spawned
from .._core.scripts import BaseCompiled
from .._core.toolbox import BaseToolset
from .._protocol import PluginStatus, Report, Result
from .closing import AsyncClosing, opening
from .process import AsyncProcess

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncSession(AsyncClosing):
    """One sandbox for many commands, which share its files, its loopback and its limits."""

    def __init__(self, place: SessionPlace) -> None:
        self._place = place

    @property
    def report(self) -> Report:
        """States what is in force."""
        return self._place.report

    async def run(self, args: Sequence[Path], **options: Unpack[CommandOptions]) -> Result:
        """Runs a command in the session. A run that fails is a Result too."""
        return await self._place.run(args, options)

    @opening
    async def spawn(self, args: Sequence[Path], **options: Unpack[CommandOptions]) -> AsyncProcess:
        """Starts a command in the session, with a pipe for each standard stream that the options leave out."""
        return AsyncProcess(await Spawned.start(self._place, args, options))

    async def dial(self, port: int) -> socket.socket:
        """Connects to a TCP port on the session's own loopback. asyncio.open_connection takes it as `sock`."""
        return await dial(self._place, port)

    async def close(self) -> None:
        """Kills the session's processes, and removes its files."""
        await self._place.resource.close()


class AsyncCompiled(BaseCompiled, AsyncClosing):
    """A script that has been checked. Give it to `script` as `compiled`."""

    async def close(self) -> None:
        """Frees its memory in the sidecar."""
        await self._resource.close()


class AsyncToolset(BaseToolset, AsyncClosing):
    """The tools of MCP servers or of a browser. Give it to `script` as `tools`."""

    async def close(self) -> None:
        """Ends its servers, or its browser."""
        await self._resource.close()


class AsyncPlugin(AsyncClosing):
    """A plugin that has been loaded."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded

    @property
    def id(self) -> str:
        """The id in its manifest."""
        return self._loaded.id

    async def call(self, hook: str, input: object = None, **options: Unpack[HookOptions]) -> Any:
        """Calls a hook and gives its value, or raises a PluginError."""
        return await self._loaded.call(hook, input, options)

    async def status(self) -> PluginStatus:
        """Describes the plugin now."""
        return await self._loaded.status()

    async def reload(self) -> PluginStatus:
        """Loads what is in its folder now. If that fails, the old version stays."""
        return await self._loaded.status("plugin.reload")

    async def stop(self) -> None:
        """Kills its processes and forgets its crashes. The next call starts it again."""
        await self._loaded.stop()

    async def close(self) -> None:
        """Unloads it."""
        await self._loaded.resource.close()
