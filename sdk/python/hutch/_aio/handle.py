"""The handle on one sidecar."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._core import plugins, scripts, templates, toolbox
from .._core.client import Client
from .._core.commands import Place, SessionPlace
from .._core.jobs import Server
from .._core.layers import Store
from .._core.options import (
    CompileOptions,
    LoadPolicyOptions,
    MCPOptions,
    OpenOptions,
    Path,
    RunOptions,
    Secrets,
    ServerOptions,
    SessionOptions,
)
from .._core.process import Spawned
from .._link.looping import Looping
from .._protocol import Manifest, Policy, Result
from .closing import AsyncClosing, opening
from .held import AsyncCompiled, AsyncPlugin, AsyncSession, AsyncToolset
from .jobs import AsyncJobs
from .layers import AsyncDrafts, AsyncImages
from .process import AsyncProcess

if TYPE_CHECKING:
    from typing_extensions import Unpack


@opening
async def open_async(**options: Unpack[OpenOptions]) -> AsyncHutch:
    """Starts a sidecar, which runs everything under one policy. Use it with `async with` or `await`."""
    return AsyncHutch(await Client.open(Looping, options))


class AsyncHutch(AsyncClosing):
    """Runs commands, scripts and plugins. Any number of tasks may use it at once.

    Canceling a task ends the work of its call before the CancelledError is raised.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self.drafts = AsyncDrafts(Store(client))
        """What runs with the option draft have written, in place of the host's files."""
        self.images = AsyncImages(Store(client))
        """What the option image can name."""

    @property
    def version(self) -> str:
        """The binary's release."""
        return self._client.version

    @property
    def pid(self) -> int | None:
        """The sidecar's process, while there is one."""
        return self._client.pid

    async def run(self, args: Sequence[Path], **options: Unpack[RunOptions]) -> Result:
        """Runs a command in a sandbox of its own. A run that fails or is refused is a Result too."""
        return await Place(self._client).run(args, options)

    @opening
    async def spawn(self, args: Sequence[Path], **options: Unpack[RunOptions]) -> AsyncProcess:
        """Starts a command, with a pipe for each standard stream that the options leave out."""
        return AsyncProcess(await Spawned.start(Place(self._client), args, options))

    @opening
    async def session(self, **options: Unpack[SessionOptions]) -> AsyncSession:
        """Starts one sandbox for many commands. A refusal raises a HutchError with a run's code."""
        return AsyncSession(await SessionPlace.open(self._client, options))

    async def load_policy(self, **options: Unpack[LoadPolicyOptions]) -> Policy:
        """Reads and checks a policy, for use as a tenant's ceiling."""
        return await self._client.load_policy(options)

    async def script(self, **options: Unpack[scripts.ScriptOptions]) -> Result:
        """Runs a script in a sandbox of its own. The Result has its value, or why there is none."""
        return await scripts.run_script(self._client, options)

    async def compile(self, **options: Unpack[CompileOptions]) -> tuple[AsyncCompiled | None, Result]:
        """Checks a script without running it, and keeps it for many runs. On a mistake it gives None and why."""
        resource, result = await scripts.compile_script(self._client, options)
        return (None if resource is None else AsyncCompiled(resource)), result

    async def declarations(self, tools: toolbox.Tools = (), *, globals: bool = False) -> str:
        """Gives TypeScript that declares tools, for a model's prompt. globals adds the embedded runtime's own."""
        return await scripts.declarations(self._client, tools, with_globals=globals)

    @opening
    async def mcp(self, file: Path | None = None, **options: Unpack[MCPOptions]) -> AsyncToolset:
        """Starts or dials MCP servers. The file names programs to run on the host, so it must be one that you trust."""
        return AsyncToolset(*await toolbox.connect_mcp(self._client, file, options))

    @opening
    async def browser(
        self, *, origins: Sequence[str], deny: Sequence[str] = (), chromium: Path | None = None
    ) -> AsyncToolset:
        """Gives tools that drive one Chromium, whose pages reach only origins. The first call of a tool starts it."""
        return AsyncToolset(await toolbox.open_browser(self._client, origins, deny, chromium))

    @opening
    async def plugin(self, dir: Path, **options: Unpack[plugins.PluginOptions]) -> AsyncPlugin:
        """Loads the plugin in a folder, or raises a PluginError."""
        return AsyncPlugin(await plugins.Loaded.load(self._client, dir, options))

    async def plugin_manifest(self, dir: Path, *, manifest_fields: Sequence[str] = ()) -> Manifest:
        """Reads and checks a plugin's manifest, and runs nothing."""
        return await plugins.read_manifest(self._client, dir, manifest_fields)

    async def plugin_declarations(self, api: plugins.API | None = None, *, resources: bool = False) -> str:
        """Gives api.d.ts, for the authors of plugins."""
        return await plugins.declarations(self._client, api, resources=resources)

    async def render(self, text: str, context: object = None, *, strict: bool = False) -> str:
        """Replaces each {{ expression }} by its value. strict makes a missing path an error."""
        return await templates.render(self._client, text, context, strict=strict)

    async def apply_templates(
        self,
        schema: Mapping[str, Any],
        config: object,
        context: object = None,
        *,
        strict: bool = False,
        secrets: Secrets | None = None,
    ) -> Any:
        """Gives a copy of config, with the fields that the JSON Schema marks rendered and their secrets resolved."""
        data = {"schema": schema, "config": config, "context": context, "strict": strict}
        return await templates.apply_templates(self._client, data, secrets)

    def jobs(self, **options: Unpack[ServerOptions]) -> AsyncJobs:
        """Gives a client for hutchd. It does not connect yet."""
        return AsyncJobs(Server(self._client, options))

    async def close(self) -> None:
        """Ends all that runs, and waits until the sidecar has gone. Calls in flight raise `closed`."""
        await self._client.close()
