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
from .._link.runtime import BLOCKING, drive
from .._protocol import Manifest, Policy, Result
from .closing import Closing
from .held import Compiled, Plugin, Session, Toolset
from .jobs import Jobs
from .layers import Drafts, Images
from .process import Process

if TYPE_CHECKING:
    from typing_extensions import Unpack


def open(**options: Unpack[OpenOptions]) -> Hutch:
    """Starts a sidecar, which runs everything under one policy. It dies with this process."""
    return Hutch(drive(Client.open(lambda: BLOCKING, options)))


class Hutch(Closing):
    """Runs commands, scripts and plugins. Any number of threads may use it at once, and so may a forked process.

    A KeyboardInterrupt in a call ends that call's work before it is raised.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self.drafts = Drafts(Store(client))
        """What runs with the option draft have written, in place of the host's files."""
        self.images = Images(Store(client))
        """What the option image can name."""

    @property
    def version(self) -> str:
        """The binary's release."""
        return self._client.version

    @property
    def pid(self) -> int | None:
        """The sidecar's process, while there is one."""
        return self._client.pid

    def run(self, args: Sequence[Path], **options: Unpack[RunOptions]) -> Result:
        """Runs a command in a sandbox of its own. A run that fails or is refused is a Result too."""
        return drive(Place(self._client).run(args, options))

    def spawn(self, args: Sequence[Path], **options: Unpack[RunOptions]) -> Process:
        """Starts a command, with a pipe for each standard stream that the options leave out."""
        return Process(drive(Spawned.start(Place(self._client), args, options)))

    def session(self, **options: Unpack[SessionOptions]) -> Session:
        """Starts one sandbox for many commands. A refusal raises a HutchError with a run's code."""
        return Session(drive(SessionPlace.open(self._client, options)))

    def load_policy(self, **options: Unpack[LoadPolicyOptions]) -> Policy:
        """Reads and checks a policy, for use as a tenant's ceiling."""
        return drive(self._client.load_policy(options))

    def script(self, **options: Unpack[scripts.ScriptOptions]) -> Result:
        """Runs a script in a sandbox of its own. The Result has its value, or why there is none."""
        return drive(scripts.run_script(self._client, options))

    def compile(self, **options: Unpack[CompileOptions]) -> tuple[Compiled | None, Result]:
        """Checks a script without running it, and keeps it for many runs. On a mistake it gives None and why."""
        resource, result = drive(scripts.compile_script(self._client, options))
        return (None if resource is None else Compiled(resource)), result

    def declarations(self, tools: toolbox.Tools = (), *, globals: bool = False) -> str:
        """Gives TypeScript that declares tools, for a model's prompt. globals adds the embedded runtime's own."""
        return drive(scripts.declarations(self._client, tools, with_globals=globals))

    def mcp(self, file: Path | None = None, **options: Unpack[MCPOptions]) -> Toolset:
        """Starts or dials MCP servers. The file names programs to run on the host, so it must be one that you trust."""
        return Toolset(*drive(toolbox.connect_mcp(self._client, file, options)))

    def browser(self, *, origins: Sequence[str], deny: Sequence[str] = (), chromium: Path | None = None) -> Toolset:
        """Gives tools that drive one Chromium, whose pages reach only origins. The first call of a tool starts it."""
        return Toolset(drive(toolbox.open_browser(self._client, origins, deny, chromium)))

    def plugin(self, dir: Path, **options: Unpack[plugins.PluginOptions]) -> Plugin:
        """Loads the plugin in a folder, or raises a PluginError."""
        return Plugin(drive(plugins.Loaded.load(self._client, dir, options)))

    def plugin_manifest(self, dir: Path, *, manifest_fields: Sequence[str] = ()) -> Manifest:
        """Reads and checks a plugin's manifest, and runs nothing."""
        return drive(plugins.read_manifest(self._client, dir, manifest_fields))

    def plugin_declarations(self, api: plugins.API | None = None, *, resources: bool = False) -> str:
        """Gives api.d.ts, for the authors of plugins."""
        return drive(plugins.declarations(self._client, api, resources=resources))

    def render(self, text: str, context: object = None, *, strict: bool = False) -> str:
        """Replaces each {{ expression }} by its value. strict makes a missing path an error."""
        return drive(templates.render(self._client, text, context, strict=strict))

    def apply_templates(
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
        return drive(templates.apply_templates(self._client, data, secrets))

    def jobs(self, **options: Unpack[ServerOptions]) -> Jobs:
        """Gives a client for hutchd. It does not connect yet."""
        return Jobs(Server(self._client, options))

    def close(self) -> None:
        """Ends all that runs, and waits until the sidecar has gone. Calls in flight raise `closed`."""
        drive(self._client.close())
