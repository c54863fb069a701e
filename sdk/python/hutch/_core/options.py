"""The keyword options of each method. None is the same as leaving one out."""

import os
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar

from .. import _protocol as wire
from .._link.runtime import Cancel

T = TypeVar("T")

Path: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = str | bytes | bytearray | memoryview
Eventually: TypeAlias = T | Awaitable[T]
Secrets: TypeAlias = Mapping[str, str] | Callable[[str, str], Eventually[str | None]]
"""Values by name, or a function of a name and a tenant."""


class Readable(Protocol):
    def read(self, size: int, /) -> Eventually[Data]: ...


class Writable(Protocol):
    def write(self, data: Any, /) -> object: ...


Source: TypeAlias = Data | Readable | Iterable[Data] | AsyncIterable[Data]
Sink: TypeAlias = Callable[[bytes], object] | Writable


class CancelOptions(TypedDict, total=False):
    cancel: Cancel | None
    """An Event that cancels the call once it is set."""


class PolicyLayers(TypedDict, total=False):
    base: Literal["default", "roomy"] | None
    """default is for short work under tight limits, and roomy for builds and servers. Neither grants anything."""
    policy_file: Path | None
    """A policy in YAML or JSON, laid over base."""
    policy_vars: Mapping[str, Any] | None
    """The values of that file's templates."""


class LoadPolicyOptions(PolicyLayers, total=False):
    policy: wire.Policy | None
    """Is laid over base and policy_file."""


class OpenOptions(PolicyLayers, total=False):
    policy: wire.Policy | Callable[[str], Eventually[wire.Policy]] | None
    """The ceiling, which a run may narrow and never widen, or a function that gives each tenant's."""
    secrets: Secrets | None
    """The values of the policy's secrets."""
    pool: int | None
    """How many sandboxes are kept built ahead."""
    capacity: wire.Capacity | None
    """Bounds the sandboxes in use at once, and the runs that wait for one."""
    binary: Path | None
    """The hutch binary, in place of the wheel's, HUTCH_BIN and PATH."""
    env: Mapping[str, str] | None
    """The sidecar's environment, in place of this process's. A guest gets only what the policy passes."""


class SandboxOptions(CancelOptions, total=False):
    tenant: str | None
    """Is passed to the functions that give policies and secrets."""
    narrow: wire.Policy | None
    """Asks for less than the ceiling allows."""
    secrets: Mapping[str, str] | None
    """The values of the policy's secrets, by name. The guest gets placeholders."""
    ask: Callable[[wire.NetworkDecision], Eventually[bool]] | None
    """Is called for a connection that the ceiling allows and narrow does not. Only True allows it."""
    observe: Callable[[wire.NetworkDecision], object] | None
    """Is told of each decision on the network."""
    draft: str | None
    """Names a draft that takes every write, in place of the host's files. The same name continues it."""
    draft_size: wire.Size | None
    """Caps what the draft takes on disk. The default is 8GiB."""
    image: str | None
    """Names an image to run in. It is pulled if it is missing, so the name must not be a stranger's choice."""
    as_root: bool | None
    """Makes the guest seem to be root in its image. It gains no power on the host."""


class SessionOptions(SandboxOptions, total=False):
    kill_offender_only: bool | None
    """At the limit on memory or processes, ends only the command that asked for more than was left."""


class SinkOptions(TypedDict, total=False):
    stdout: Sink | None
    """A function or a file that gets the exact bytes as they are written, in place of the Result."""
    stderr: Sink | None
    """Is like stdout."""


class OutputOptions(SinkOptions, CancelOptions, total=False):
    """The options of a wait for a job."""


class ProcessOptions(SinkOptions, total=False):
    env: Mapping[str, str] | None
    """Is laid over the policy's environment. The host's is never inherited."""
    secret_env: Mapping[str, str] | None
    """Is like env, and its values become *** in the output and in errors. The guest can read them."""
    dir: Path | None
    """Where it starts, by its name inside the sandbox."""


class InputOptions(ProcessOptions, total=False):
    stdin: Source | None
    """Text, bytes, a file, or an iterable of pieces."""


class CommandOptions(InputOptions, CancelOptions, total=False):
    """The options of a command in a session."""


class RunOptions(InputOptions, SandboxOptions, total=False):
    """The options of a command that has a sandbox of its own."""


class SourceOptions(TypedDict, total=False):
    source: str | None
    """The script's text."""
    file: Path | None
    """A file of the host's to read the text from. It grants nothing."""
    name: str | None
    """The script's file name in errors, and the place from which it imports its neighbours."""
    language: Literal["javascript", "typescript", "python", "shell"] | None
    """By default it is told by the name or a #! line, and is else JavaScript or TypeScript."""
    runtime: Literal["embedded", "node", "bun", "deno"] | None
    """What runs JavaScript and TypeScript. The default is embedded, which needs nothing installed."""
    modules: Mapping[str, str] | None
    """The sources of helper modules, by the name that imports them."""
    globals: Sequence[str] | None
    """Those of the modules whose exports the script has without importing them."""
    packages: Path | None
    """A directory of packages that the script may import. It is readable, so it must not be the author's choice."""


class CompileOptions(SourceOptions, SandboxOptions, total=False):
    dir: Path | None
    """The working directory, by its name inside the sandbox."""
    code_mode: bool | None
    """Says that it will be run with `tools`. It can then be run in no other way."""


class ServerOptions(TypedDict, total=False):
    url: str | None
    """Where hutchd is. The default is HUTCH_URL with HUTCH_TOKEN, or else the one on this machine."""
    token: str | None
    patience: wire.Duration | None
    """How long a server that has answered before is waited for. The default is 15m."""


class MCPOptions(CancelOptions, total=False):
    servers: Sequence[wire.MCPServer] | None
    """Are added to the file's."""
    partial: bool | None
    """Goes on without the servers that cannot be had, and tells of them in warnings."""
