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
from .._link.runtime import drive
from .._protocol import PluginStatus, Report, Result
from .closing import Closing
from .process import Process

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Session(Closing):
    """One sandbox for many commands, which share its files, its loopback and its limits."""

    def __init__(self, place: SessionPlace) -> None:
        self._place = place

    @property
    def report(self) -> Report:
        """States what is in force."""
        return self._place.report

    def run(self, args: Sequence[Path], **options: Unpack[CommandOptions]) -> Result:
        """Runs a command in the session. A run that fails is a Result too."""
        return drive(self._place.run(args, options))

    def spawn(self, args: Sequence[Path], **options: Unpack[CommandOptions]) -> Process:
        """Starts a command in the session, with a pipe for each standard stream that the options leave out."""
        return Process(drive(Spawned.start(self._place, args, options)))

    def dial(self, port: int) -> socket.socket:
        """Connects to a TCP port on the session's own loopback."""
        return drive(dial(self._place, port))

    def close(self) -> None:
        """Kills the session's processes, and removes its files."""
        drive(self._place.resource.close())


class Compiled(BaseCompiled, Closing):
    """A script that has been checked. Give it to `script` as `compiled`."""

    def close(self) -> None:
        """Frees its memory in the sidecar."""
        drive(self._resource.close())


class Toolset(BaseToolset, Closing):
    """The tools of MCP servers or of a browser. Give it to `script` as `tools`."""

    def close(self) -> None:
        """Ends its servers, or its browser."""
        drive(self._resource.close())


class Plugin(Closing):
    """A plugin that has been loaded."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded

    @property
    def id(self) -> str:
        """The id in its manifest."""
        return self._loaded.id

    def call(self, hook: str, input: object = None, **options: Unpack[HookOptions]) -> Any:
        """Calls a hook and gives its value, or raises a PluginError."""
        return drive(self._loaded.call(hook, input, options))

    def status(self) -> PluginStatus:
        """Describes the plugin now."""
        return drive(self._loaded.status())

    def reload(self) -> PluginStatus:
        """Loads what is in its folder now. If that fails, the old version stays."""
        return drive(self._loaded.status("plugin.reload"))

    def stop(self) -> None:
        """Kills its processes and forgets its crashes. The next call starts it again."""
        drive(self._loaded.stop())

    def close(self) -> None:
        """Unloads it."""
        drive(self._loaded.resource.close())
