# Code generated from internal/sidecar/protocol by go generate. DO NOT EDIT.
# ruff: noqa
# fmt: off
"""The sidecar's messages. What a client sends is a dict, with the keys of the wire. What it only receives is a class."""

from dataclasses import dataclass
from typing import Any, Literal, Mapping, Sequence, TypeAlias, TypedDict

VERSION = 1
MAX_MESSAGE = 503316480
MAX_DEPTH = 500

Json: TypeAlias = Any
"""Any value that JSON can carry."""


@dataclass(frozen=True, slots=True)
class Tenant:
    """Tenant says whom something is for."""
    tenant: str
    """Tenant is passed to the functions that give policies and secrets."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Tenant":
        return cls(
            tenant=data.get("tenant") or "",
        )


@dataclass(frozen=True, slots=True)
class SecretQuestion:
    """SecretQuestion asks for a secret's value."""
    tenant: str
    """Tenant is passed to the functions that give policies and secrets."""
    name: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "SecretQuestion":
        return cls(
            tenant=data.get("tenant") or "",
            name=data["name"],
        )


class _ApplyParams(TypedDict):
    schema: Json
    """Schema is a JSON Schema with the marks x-templatable, x-secret and x-secret-env."""
    config: Json


class ApplyParams(_ApplyParams, total=False):
    """ApplyParams are a configuration and its values."""
    context: Json
    strict: bool
    """Strict makes a missing path an error, unless it goes straight into the default filter."""
    secrets: int
    """Secrets gives the value of ${{ secrets.NAME }}. Null means that there is none."""


Name: TypeAlias = str
"""Name is that of a draft or an image. It cannot be empty, so that an unset variable never leads to writing in
place."""


class ByName(TypedDict):
    """ByName names a draft or an image."""
    name: Name


class _ApplyDraftParams(TypedDict):
    name: Name


class ApplyDraftParams(_ApplyDraftParams, total=False):
    """ApplyDraftParams say what to apply."""
    paths: Sequence[str]
    """Paths chooses the changes at and beneath these, in place of all. It cannot be empty, and each must have a
    change."""
    force: bool
    """Force lets the draft win its conflicts, so that the host's changes to those files are lost."""


ChangeKind: TypeAlias = Literal["added", "deleted", "modified"]
"""ChangeKind says what a draft does to a path."""


@dataclass(frozen=True, slots=True)
class Change:
    """Change is a difference between a draft and the host's files."""
    path: str
    """Path is absolute. An added or deleted directory is listed only if nothing beneath it is."""
    kind: ChangeKind

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Change":
        return cls(
            path=data["path"],
            kind=data["kind"],
        )


@dataclass(frozen=True, slots=True)
class Notice:
    """Notice says something about a path."""
    path: str
    """absolute; a guest chose it, so it may hold any character"""
    reason: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Notice":
        return cls(
            path=data["path"],
            reason=data["reason"],
        )


@dataclass(frozen=True, slots=True)
class Applied:
    """Applied is what [Apply] did. No list is nil."""
    changes: list[Change]
    withheld: list[Notice]
    """Withheld has the changes that stay in the draft because they may not be applied, such as those to hidden
    files."""
    cautions: list[Notice]
    """Cautions has the applied files that tools run by themselves, and the links that lead out of the grants."""
    removed: bool
    """Removed says that nothing was left in the draft, so that it is gone."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Applied":
        return cls(
            changes=[Change.from_json(item) for item in data.get("changes") or []],
            withheld=[Notice.from_json(item) for item in data.get("withheld") or []],
            cautions=[Notice.from_json(item) for item in data.get("cautions") or []],
            removed=data["removed"],
        )


Handle: TypeAlias = int
"""Handle names something that lasts beyond a request, until it is closed."""


class Image(TypedDict):
    """Image is a picture that a tool shows to whoever ran the script. It does not pass through the guest."""
    mimeType: str
    data: str


class AttachParams(TypedDict):
    """AttachParams name a run and a picture."""
    run: Handle
    image: Image


class Empty(TypedDict):
    """Empty is the argument or the result that says nothing."""


class Held(TypedDict):
    """Held names a handle."""
    handle: Handle


@dataclass(frozen=True, slots=True)
class APICall:
    """APICall is one call of a method. All but its arguments is the host's own record."""
    arguments: list[Json]
    plugin: str
    """Plugin is the id in the manifest."""
    tenant: str
    hook: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "APICall":
        return cls(
            arguments=data.get("arguments") or [],
            plugin=data["plugin"],
            tenant=data["tenant"],
            hook=data["hook"],
        )


class _PluginCallParams(TypedDict):
    handle: Handle
    hook: str


class PluginCallParams(_PluginCallParams, total=False):
    """PluginCallParams describe one call of a hook."""
    input: Json
    context: Json
    """Context is the hook's api.context."""
    api: Mapping[str, int]
    """API has this call's own functions, for methods that were declared at the load."""
    resource: str
    """Resource is the folder that this call may read, if the plugin was loaded with resources."""


Duration: TypeAlias = str
"""Duration is a time with its unit, as in a policy file: \"250ms\", \"2s\", \"1h30m\" or \"unlimited\"."""


class JobServer(TypedDict, total=False):
    """JobServer says where hutchd is. Without a url it is HUTCH_URL with HUTCH_TOKEN, or else the one on this
    machine."""
    url: str
    token: str
    patience: Duration
    """Patience is how long a server that has answered before is waited for. The default is 15m."""


class _Named(TypedDict):
    id: str


class Named(_Named, total=False):
    """Named is a job or a machine of hutchd's."""
    server: JobServer


@dataclass(frozen=True, slots=True)
class Dropped:
    """Dropped tells of output that was not kept."""
    bytes: int
    limit: int
    reason: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Dropped":
        return cls(
            bytes=data["bytes"],
            limit=data["limit"],
            reason=data["reason"],
        )


@dataclass(frozen=True, slots=True)
class Advice:
    """Advice is a message in parts, for a client whose users know a setting by another name than its key. The
    message is Matter, \"; \" and Cure."""
    matter: str
    cure: str
    """Cure has {} in place of the setting and its value."""
    setting: str
    """Setting is the key, as the message gives it, and Value what it should be set to, if that is known."""
    value: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Advice":
        return cls(
            matter=data["matter"],
            cure=data["cure"],
            setting=data["setting"],
            value=data.get("value") or "",
        )


@dataclass(frozen=True, slots=True)
class Problem:
    """Problem has one of the codes of a hutch.Error."""
    code: str
    message: str
    advice: Advice | None
    """Advice is set if Message ends in a cure that names a key of the policy."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Problem":
        return cls(
            code=data["code"],
            message=data["message"],
            advice=None if data.get("advice") is None else Advice.from_json(data["advice"]),
        )


@dataclass(frozen=True, slots=True)
class Touch:
    """Touch is a file, and how it was seen: \"inotify\" or \"scan\"."""
    path: str
    layers: list[str]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Touch":
        return cls(
            path=data["path"],
            layers=data.get("layers") or [],
        )


@dataclass(frozen=True, slots=True)
class Provenance:
    """Provenance lists the files that were touched while a command ran, each sorted by absolute path."""
    disabled: bool
    reads: list[Touch]
    writes: list[Touch]
    deletes: list[Touch]
    roots: list[str]
    """Roots are the directories that were observed."""
    incomplete: list[str]
    """Incomplete gives each reason why the lists may be wrong for those directories."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Provenance":
        return cls(
            disabled=data.get("disabled") or False,
            reads=[Touch.from_json(item) for item in data.get("reads") or []],
            writes=[Touch.from_json(item) for item in data.get("writes") or []],
            deletes=[Touch.from_json(item) for item in data.get("deletes") or []],
            roots=data.get("roots") or [],
            incomplete=data.get("incomplete") or [],
        )


@dataclass(frozen=True, slots=True)
class MachineFailure:
    """MachineFailure is why an exec has no result of its own."""
    reason: str
    detail: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "MachineFailure":
        return cls(
            reason=data["reason"],
            detail=data.get("detail") or "",
        )


@dataclass(frozen=True, slots=True)
class JobResult:
    """JobResult is how an exec ended."""
    stdout_bytes: int
    stderr_bytes: int
    exec_id: str
    exit_code: int | None
    """ExitCode is the command's, 128+N after signal N, 124 after a time-out, 137 after a cancel and 127 if it
    could not be started. Like DurationMs, it is nil with a SyntheticFailure."""
    stdout: str
    """Stdout and Stderr are the output as UTF-8. InlineTruncated says that they do not hold all of it."""
    stderr: str
    inline_truncated: bool
    duration_ms: int | None
    timed_out: bool
    canceled: bool
    oom_killed: bool
    dropped: Dropped | None
    """Dropped is set if the command printed more than could be kept."""
    error: Problem | None
    """Error says why the sandbox refused or ended the command."""
    denials: list[str]
    """Denials tell, in words, what the sandbox refused to the command."""
    provenance: Provenance | None
    synthetic_failure: MachineFailure | None
    """SyntheticFailure is the client's verdict on a machine that has died. No agent sends one."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "JobResult":
        return cls(
            stdout_bytes=data.get("stdoutBytes") or 0,
            stderr_bytes=data.get("stderrBytes") or 0,
            exec_id=data["execId"],
            exit_code=data["exitCode"],
            stdout=data["stdout"],
            stderr=data["stderr"],
            inline_truncated=data.get("inlineTruncated") or False,
            duration_ms=data["durationMs"],
            timed_out=data["timedOut"],
            canceled=data.get("canceled") or False,
            oom_killed=data.get("oomKilled") or False,
            dropped=None if data.get("dropped") is None else Dropped.from_json(data["dropped"]),
            error=None if data.get("error") is None else Problem.from_json(data["error"]),
            denials=data.get("denials") or [],
            provenance=None if data.get("provenance") is None else Provenance.from_json(data["provenance"]),
            synthetic_failure=None if data.get("syntheticFailure") is None else MachineFailure.from_json(data["syntheticFailure"]),
        )


Fallback: TypeAlias = Literal["degrade", "fail"]
"""Fallback is the answer to a layer that the host cannot enforce."""


Size: TypeAlias = int | str
"""Size is a number of bytes, or a text such as \"512MiB\" or \"unlimited\"."""


class Limits(TypedDict, total=False):
    """Limits are the budgets of a sandbox. A zero field takes its default."""
    time: Duration
    """wall time of one command"""
    cpu: Duration
    """processor time of the whole sandbox"""
    memory: Size
    """of the whole sandbox, scratch files included"""
    processes: int | Literal["unlimited"]
    """processes and threads alive at once"""
    openFiles: int | Literal["unlimited"]
    """descriptors of one process"""
    fileSize: Size
    """largest file that may be written"""
    scratch: Size
    """home, /tmp and /dev/shm together"""
    output: Size
    """stdout and stderr of one command together"""


class Files(TypedDict, total=False):
    """Files grants host paths, which keep their names inside the sandbox. The deepest grant decides, so a Read
    path beneath a Write path is read-only; a path in both lists is writable. Hide always wins."""
    read: Sequence[str]
    write: Sequence[str]
    hide: Sequence[str]
    """Hide holds paths, which must exist, and patterns as in .gitignore, which may match nothing. \"*.pem\" and
    \"**/.env*\" match at any depth in every grant; \"config/*.key\" starts where a path would. A name that
    exists as typed is a path."""
    home: str
    """Home is a directory that keeps the guest's private home between runs, for package caches and an agent's
    login. The first run makes it. It cannot be the caller's own home."""


class Network(TypedDict, total=False):
    """Network lists where connections may go. With no Allow rule there is no network. Deny rules win."""
    allow: Sequence[str]
    deny: Sequence[str]


Env = TypedDict("Env", {"pass": Sequence[str], "set": Mapping[str, str]}, total=False)
"""Env adds to the guest's small default environment."""


class _Secret(TypedDict):
    name: str
    hosts: Sequence[str]
    """Hosts are all that may get the value. Each gets it in request headers."""


class Secret(_Secret, total=False):
    """Secret names a value that is put into requests to Hosts, and that the guest never sees. The value itself is
    no part of a policy."""
    query: Sequence[str]
    """Query, Form and JSON name those of Hosts that also get it in a URL's query, in a URL-encoded body, and in a
    JSON body. Allow these only for a host that does not store what it is sent: a guest that can post the value
    as a comment or a file's name has given it away."""
    form: Sequence[str]
    json: Sequence[str]


class User(TypedDict, total=False):
    """User is whom a root caller drops to. A zero field means 65534: a workload never runs as root."""
    uid: int
    gid: int


class Policy(TypedDict, total=False):
    """Policy is everything that a run is allowed. The zero value is safe: it equals [Default]."""
    onUnavailable: Fallback
    """OnUnavailable says what happens when the host cannot enforce a layer. Empty means [Fail]."""
    limits: Limits
    files: Files
    network: Network
    env: Env
    secrets: Sequence[Secret]
    user: User


@dataclass(frozen=True, slots=True)
class Layers:
    """Layers says which layers are enforced in full."""
    resources: bool
    filesystem: bool
    network: bool
    privilege: bool

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Layers":
        return cls(
            resources=data["resources"],
            filesystem=data["filesystem"],
            network=data["network"],
            privilege=data["privilege"],
        )


@dataclass(frozen=True, slots=True)
class Downgrade:
    """Downgrade is a part of the policy that the host cannot enforce."""
    layer: str
    reason: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Downgrade":
        return cls(
            layer=data["layer"],
            reason=data["reason"],
        )


@dataclass(frozen=True, slots=True)
class Note:
    """Note is something about a run that its caller may want to know."""
    layer: str
    note: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Note":
        return cls(
            layer=data["layer"],
            note=data["note"],
        )


@dataclass(frozen=True, slots=True)
class Report:
    """Report states what was in force. If the run was refused, nothing was."""
    platform: str
    requested: Policy
    """Requested is the run's effective policy, without the values of its environment variables."""
    enforced: Layers
    mechanisms: dict[str, str]
    """Mechanisms names, for each layer, the means in use."""
    downgrades: list[Downgrade]
    notes: list[Note]
    draft: str
    """Draft names the draft that takes the run's writes, if there is one."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Report":
        return cls(
            platform=data["platform"],
            requested=data["requested"],
            enforced=Layers.from_json(data["enforced"]),
            mechanisms=data.get("mechanisms") or {},
            downgrades=[Downgrade.from_json(item) for item in data.get("downgrades") or []],
            notes=[Note.from_json(item) for item in data.get("notes") or []],
            draft=data.get("draft") or "",
        )


@dataclass(frozen=True, slots=True)
class Job:
    """Job is an exec's state. Only a Result means that it has finished."""
    stdout_bytes: int
    stderr_bytes: int
    id: str
    machine: str
    command: list[str]
    """Cut to 32 arguments of 256 characters."""
    state: Literal["queued", "running", "completed", "failed"]
    reason: str
    """Reason says why its machine is pending, or its output must wait."""
    exit_code: int | None
    clamped: list[str]
    created_at: str
    started_at: str | None
    finished_at: str | None
    denials: list[str]
    """Lists leave these out. What was refused to the command so far."""
    result: JobResult | None
    """It holds the first 64 KiB of each stream."""
    sandbox: Report | None

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Job":
        return cls(
            stdout_bytes=data.get("stdoutBytes") or 0,
            stderr_bytes=data.get("stderrBytes") or 0,
            id=data["id"],
            machine=data["machine"],
            command=data.get("command") or [],
            state=data["state"],
            reason=data.get("reason") or "",
            exit_code=data.get("exitCode"),
            clamped=data.get("clamped") or [],
            created_at=data["createdAt"],
            started_at=data.get("startedAt"),
            finished_at=data.get("finishedAt"),
            denials=data.get("denials") or [],
            result=None if data.get("result") is None else JobResult.from_json(data["result"]),
            sandbox=None if data.get("sandbox") is None else Report.from_json(data["sandbox"]),
        )


class CommitParams(TypedDict):
    """CommitParams name a draft, and the image that is made of it."""
    name: Name
    draft: Name


@dataclass(frozen=True, slots=True)
class StoredImage:
    """StoredImage is one name in the store. Its Name is empty if it has lost its last, but a draft or a sandbox
    still uses it."""
    name: str
    """in full, as in docker.io/library/python:3.13-slim"""
    id: str
    """the digest of its configuration"""
    created: str | None
    """when it was built, if it says"""
    size: int
    """the bytes of its layers, unpacked. It may share them with other images"""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "StoredImage":
        return cls(
            name=data["name"],
            id=data["id"],
            created=data.get("created"),
            size=data["size"],
        )


@dataclass(frozen=True, slots=True)
class NetworkDecision:
    """NetworkDecision is the verdict on one connection or name, or a question about one."""
    host: str
    """Host is a name or an address."""
    port: int
    """Port is 0 for a DNS query."""
    allowed: bool
    reason: str
    """Reason says why the rules do not allow it."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "NetworkDecision":
        return cls(
            host=data["host"],
            port=data["port"],
            allowed=data["allowed"],
            reason=data["reason"],
        )


class CompileParams(TypedDict, total=False):
    """CompileParams are a script, and the sandbox in which its imports are read."""
    source: str
    """Source is the script's text, of at most 8 MiB."""
    file: str
    """File is a file of the host's to read the text from, in place of source. It grants nothing."""
    name: str
    """Name is the script's file name in errors, and the place from which it imports its neighbours."""
    language: Literal["javascript", "typescript", "python", "shell"]
    """Language, if absent, is told by the name's extension or a #! line, and is else JavaScript or TypeScript."""
    runtime: Literal["embedded", "node", "bun", "deno"]
    """Runtime runs JavaScript and TypeScript. The default is embedded, which needs nothing installed."""
    modules: Mapping[str, str]
    """Modules holds the sources of helper modules, by the name that imports them."""
    globals: Sequence[str]
    """Globals names those of the modules whose exports the script has without importing them."""
    packages: str
    """Packages is a directory whose node_modules the script may import from; for Python, that of the packages
    themselves. It is readable whatever the policy grants, so it must never be the author's choice."""
    tenant: str
    """Tenant is passed to the functions that give policies and secrets."""
    narrow: Policy
    """Narrow asks for less than the ceiling allows. What it leaves out is the ceiling's, and an empty list asks
    for nothing. Whatever it asks beyond the ceiling is clamped, with a note in the report."""
    secrets: Mapping[str, str]
    """Secrets holds the values of the policy's secrets, by name. The guest gets placeholders."""
    ask: int
    """Ask is called for a connection that the ceiling allows and narrow does not. The connection waits. Only true
    allows it, for that host and port until the sandbox ends."""
    observe: int
    """Observe is told of each decision on the network."""
    draft: Name
    """Draft names a draft that takes every write beneath the writable grants, in place of the host's files. The
    same name continues it. Names are shared by all of this user's programs and tenants."""
    draftSize: Size
    """DraftSize caps what the draft takes on disk. The default is 8GiB."""
    image: Name
    """Image names an image whose files and variables the guest has, in place of the host's system. It is pulled if
    it is missing, so the name must not be a stranger's choice."""
    asRoot: bool
    """AsRoot makes the guest seem to be root in its image. It gains no power on the host."""
    codeMode: bool
    """CodeMode says that it is to run in code mode, where it may import less. It runs only as it was compiled."""
    dir: str
    """Dir is the working directory, by its name inside the sandbox."""


@dataclass(frozen=True, slots=True)
class ConsoleLine:
    """ConsoleLine is a line that a script printed."""
    stream: str
    """Stream is stdout or stderr."""
    text: str
    """Text ends with its newline, unless the stream ended first. After 100,000 lines it is all the rest of its
    stream."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ConsoleLine":
        return cls(
            stream=data["stream"],
            text=data["text"],
        )


RunErrorCode: TypeAlias = Literal["call_limit", "canceled", "cpu_limit", "diverged", "draft_limit", "in_doubt", "journal_failed", "memory_limit", "no_result", "output_limit", "overloaded", "process_limit", "sandbox_unavailable", "script_error", "spawn_failed", "suspended", "time_limit"]
"""RunErrorCode says why a run did not end by itself."""


@dataclass(frozen=True, slots=True)
class Thrown:
    """Thrown has the details of a script's own error. They are the script's words, and any may be missing."""
    name: str
    """Name is the error's class, such as TypeError."""
    code: str
    """Code and Status are its properties of those names, such as ENOTFOUND and 404."""
    status: int
    file: str
    """File, Line and Column are the innermost place in the author's own code. Both numbers start at 1."""
    line: int
    column: int

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Thrown":
        return cls(
            name=data.get("name") or "",
            code=data.get("code") or "",
            status=data.get("status") or 0,
            file=data.get("file") or "",
            line=data.get("line") or 0,
            column=data.get("column") or 0,
        )


@dataclass(frozen=True, slots=True)
class RunError:
    """RunError is why a run was refused or ended early. Its message names the cause and the cure."""
    code: RunErrorCode
    message: str
    stack: str
    thrown: Thrown | None
    """Thrown is set if a script threw, or does not parse."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "RunError":
        return cls(
            code=data["code"],
            message=data["message"],
            stack=data["stack"],
            thrown=None if data.get("thrown") is None else Thrown.from_json(data["thrown"]),
        )


@dataclass(frozen=True, slots=True)
class Usage:
    """Usage is what a run used. In a Session, memory is the peak of the whole sandbox."""
    wall_ms: int
    cpu_ms: int
    peak_memory_bytes: int

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Usage":
        return cls(
            wall_ms=data["wallMs"],
            cpu_ms=data["cpuMs"],
            peak_memory_bytes=data["peakMemoryBytes"],
        )


@dataclass(frozen=True, slots=True)
class Denial:
    """Denial is something that the sandbox refused. Those of the filesystem layer are inferred from what a failed
    command printed, so they are hints and no audit trail."""
    layer: str
    target: str
    reason: str
    hint: str
    """Hint is the flag that would allow it, if there is one."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Denial":
        return cls(
            layer=data["layer"],
            target=data["target"],
            reason=data["reason"],
            hint=data["hint"],
        )


@dataclass(frozen=True, slots=True)
class Call:
    """Call is one call that a script made to its host. A command makes none."""
    seq: int
    name: str
    ok: bool
    ms: int
    code: str
    """Code and Error are the code and the message of a call that failed or was refused."""
    error: str
    replayed: bool
    """Replayed says that the call was made before the run was resumed."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Call":
        return cls(
            seq=data["seq"],
            name=data["name"],
            ok=data["ok"],
            ms=data["ms"],
            code=data.get("code") or "",
            error=data.get("error") or "",
            replayed=data.get("replayed") or False,
        )


@dataclass(frozen=True, slots=True)
class PendingCall:
    """PendingCall is a call without which a script cannot go on."""
    seq: int
    name: str
    arguments: Json
    effect: str
    in_doubt: bool
    """InDoubt says that the call began, and may have taken effect. Otherwise it waits for approval."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PendingCall":
        return cls(
            seq=data["seq"],
            name=data["name"],
            arguments=data.get("arguments"),
            effect=data["effect"],
            in_doubt=data.get("inDoubt") or False,
        )


@dataclass(frozen=True, slots=True)
class Result:
    """Result is how a run ended. Its JSON form is what `hutch run --json` prints."""
    ok: bool
    """OK says that the command exited with status 0 and nothing went wrong."""
    exit_code: int
    """ExitCode is the command's own, or 128+N after signal N. With an Error it is 124 for the limits on time and
    CPU, 137 for the other limits and a cancel, 125 if hutch refused or failed, 126 if the command cannot be
    executed, 127 if it was not found, and 75 if a script waits for a decision."""
    stdout: str
    """Stdout and Stderr hold the output that had no writer to go to."""
    stderr: str
    console: list[ConsoleLine]
    """Console has the lines of a script's Stdout and Stderr, in the order in which it printed them."""
    value: Json
    """Value is what a script returned. It is null for a command."""
    error: RunError | None
    """Error is nil if the command ran to its own end, even with a status other than 0."""
    output_truncated: bool
    kill_verified: bool
    """KillVerified says that every process of the command was seen to be gone."""
    usage: Usage
    denials: list[Denial]
    calls: list[Call]
    pending: list[PendingCall]
    """Pending has the calls that need a decision, if a script that has a journal gave no value."""
    changes: list[Change]
    """Changes has all that the run's draft holds, earlier runs' work included. It is absent without a draft."""
    sandbox: Report

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Result":
        return cls(
            ok=data["ok"],
            exit_code=data["exitCode"],
            stdout=data["stdout"],
            stderr=data["stderr"],
            console=[ConsoleLine.from_json(item) for item in data.get("console") or []],
            value=data.get("value"),
            error=None if data.get("error") is None else RunError.from_json(data["error"]),
            output_truncated=data["outputTruncated"],
            kill_verified=data["killVerified"],
            usage=Usage.from_json(data["usage"]),
            denials=[Denial.from_json(item) for item in data.get("denials") or []],
            calls=[Call.from_json(item) for item in data.get("calls") or []],
            pending=[PendingCall.from_json(item) for item in data.get("pending") or []],
            changes=[Change.from_json(item) for item in data.get("changes") or []],
            sandbox=Report.from_json(data["sandbox"]),
        )


@dataclass(frozen=True, slots=True)
class CompileOutcome:
    """CompileOutcome has a handle unless its result has an error."""
    handle: Handle | None
    result: Result

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "CompileOutcome":
        return cls(
            handle=data.get("handle"),
            result=Result.from_json(data["result"]),
        )


class _MCPServer(TypedDict):
    name: str
    """Name is the namespace of its tools."""


class MCPServer(_MCPServer, total=False):
    """MCPServer says how to reach one server. It has either a command or a url."""
    command: str
    args: Sequence[str]
    env: Mapping[str, str]
    dir: str
    policy: Policy
    """Policy runs the command in a sandbox. It is laid over the base roomy, since its limits hold for the server's
    whole life."""
    url: str
    headers: Mapping[str, str]
    sse: bool
    """SSE says that the url speaks the older HTTP+SSE transport."""
    include: Sequence[str]
    """Include names the only tools that are offered. In a name, * stands for any text."""
    exclude: Sequence[str]
    """Exclude names tools that are left out."""
    timeout: Duration
    """Timeout is how long a call may go unanswered. The default is 30s."""
    startTimeout: Duration
    """StartTimeout is how long it may take to start and list its tools. The default is 60s."""


class MCPParams(TypedDict, total=False):
    """MCPParams name the servers."""
    file: str
    """File lists servers as Claude, Cursor, VS Code and other clients save them. It names programs to run on the
    host, so it must be one that you trust."""
    servers: Sequence[MCPServer]
    """Servers are added to the file's."""
    partial: bool
    """Partial goes on without the servers that cannot be had, and tells of them in warnings."""


@dataclass(frozen=True, slots=True)
class MCPConnected:
    """MCPConnected is a toolset of MCP servers."""
    handle: Handle
    warnings: list[str]
    """Warnings say what an operator should know of the servers."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "MCPConnected":
        return cls(
            handle=data["handle"],
            warnings=data.get("warnings") or [],
        )


class JobNetwork(TypedDict, total=False):
    """JobNetwork is [policy.Network] with both lists optional."""
    allow: Sequence[str]
    deny: Sequence[str]


class JobPolicy(TypedDict, total=False):
    """JobPolicy asks for less than the server's ceiling allows, as in [policy.Policy.Narrow]. What it leaves out
    is the ceiling's, and an empty list asks for nothing."""
    onUnavailable: Literal["fail", "degrade"]
    limits: Limits
    network: JobNetwork
    secrets: Sequence[Secret]
    """Names of the server's secrets. Their values never pass through the API."""


class MachineRequest(TypedDict, total=False):
    """MachineRequest asks for a machine that lasts until it is deleted."""
    policy: JobPolicy
    cpus: float
    gpus: int
    image: str
    """One of the server's images."""
    asRoot: bool
    """Makes commands seem to be root in the image of a local machine, if the server allows it."""
    workspace: str
    """A path beneath the tenant's workspace root, or a dot. It is read-only, at $HUTCH_WORKSPACE for commands and
    at /workspace in this API."""
    step: str
    """A path beneath the workspace, or a dot. It is writable, and commands start there."""
    id: str
    """Makes the request safe to repeat. Up to 200 letters, digits and . _ - : @ =, starting with a letter or a
    digit."""
    ttlSeconds: int
    """If set, the machine is removed this long after the request."""


class _MachineParams(TypedDict):
    request: MachineRequest


class MachineParams(_MachineParams, total=False):
    """MachineParams describe a machine."""
    server: JobServer


@dataclass(frozen=True, slots=True)
class Paths:
    """Paths are the names that a command must use. They are /workspace, /mnt/libs and /mnt/refs, except in a local
    machine on a host without namespaces. What the machine lacks is empty."""
    workspace: str
    """The value of $HUTCH_WORKSPACE."""
    step: str
    """The value of $HUTCH_STEP."""
    libs: str
    """The value of $HUTCH_LIBS."""
    refs: str
    """The value of $HUTCH_REFS."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Paths":
        return cls(
            workspace=data.get("workspace") or "",
            step=data.get("step") or "",
            libs=data.get("libs") or "",
            refs=data.get("refs") or "",
        )


@dataclass(frozen=True, slots=True)
class Machine:
    """Machine is a machine's state."""
    id: str
    state: Literal["queued", "pending", "running", "paused", "failed", "dead", "removed"]
    reason: str
    """Reason says why it is pending, or is no more."""
    code: str
    """Code goes with the Reason of a machine that is no more: one of package machine's, or of a wire.Failure."""
    dir: str
    """Where commands start, as cwd and the file routes name it."""
    clamped: list[str]
    """What was asked for beyond the ceiling, and what holds instead."""
    sandbox: Report | None
    """What is enforced."""
    denials: list[str]
    """The latest of what was refused to its commands, while it runs. Lists leave it out."""
    paths: Paths | None
    """Where commands find the machine's files."""
    created_at: str
    expires_at: str | None
    finished_at: str | None

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Machine":
        return cls(
            id=data["id"],
            state=data["state"],
            reason=data.get("reason") or "",
            code=data.get("code") or "",
            dir=data.get("dir") or "",
            clamped=data.get("clamped") or [],
            sandbox=None if data.get("sandbox") is None else Report.from_json(data["sandbox"]),
            denials=data.get("denials") or [],
            paths=None if data.get("paths") is None else Paths.from_json(data["paths"]),
            created_at=data["createdAt"],
            expires_at=data.get("expiresAt"),
            finished_at=data.get("finishedAt"),
        )


Effect: TypeAlias = Literal["destructive", "read", "write"]
"""Effect is how much a call may change."""


class _Classification(TypedDict):
    effect: Effect


class Classification(_Classification, total=False):
    """Classification is the effect of one call, and a kind under which it is also counted."""
    kind: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    """ToolCall is one call of a tool."""
    run: Handle
    """Run names the run to the methods that a tool may use."""
    arguments: Json

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ToolCall":
        return cls(
            run=data["run"],
            arguments=data.get("arguments"),
        )


class _Tool(TypedDict):
    namespace: str
    name: str


class Tool(_Tool, total=False):
    """Tool is a function of the client's that a script may call, as await namespace.name(args)."""
    description: str
    input: Json
    """Input is a JSON Schema, against which arguments are validated before the tool is called."""
    output: Json
    """Output is a JSON Schema, for the declarations."""
    checksInput: bool
    """ChecksInput says that the tool checks its arguments itself, so parts of input that hutch cannot enforce are
    no error."""
    effect: Effect
    """Effect is the most that a call does. Without it the tool counts as destructive."""
    classify: int
    """Classify tells calls apart by their validated arguments. If it fails, the call counts as destructive."""
    maxCalls: Mapping[str, int]
    """MaxCalls caps the calls of one run, by kind. The key \"\" is for all of them."""
    call: int
    """Call does the work. Its failure is thrown in the script, with its code. A declaration needs none."""


class DeclareParams(TypedDict, total=False):
    """DeclareParams say what to declare."""
    tools: Sequence[Tool]
    toolsets: Sequence[Handle]
    """Toolsets are connections to MCP servers, and browsers."""
    globals: bool
    """Globals puts first the globals and the modules of the embedded runtime, as a script outside code mode has
    them."""


@dataclass(frozen=True, slots=True)
class Text:
    """Text is a text."""
    text: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Text":
        return cls(
            text=data["text"],
        )


class _APIParam(TypedDict):
    name: str


class APIParam(_APIParam, total=False):
    """APIParam is one argument of a method."""
    schema: Json
    """Schema is a JSON Schema."""
    optional: bool
    """Optional lets it be left out, or be null, which is what undefined becomes."""


class _APIMethod(TypedDict):
    name: str


class APIMethod(_APIMethod, total=False):
    """APIMethod is a function that a plugin calls as await api.name(...args)."""
    capability: str
    """Capability is what the manifest must declare, and the application grant."""
    description: str
    """Description is for the declarations."""
    params: Sequence[APIParam]
    """Params, if given, are all the arguments that it takes. They are checked before it is called."""
    checksInput: bool
    """ChecksInput says that the method checks its arguments itself, so parts of their schemas that hutch cannot
    enforce are no error."""
    result: Json
    """Result is a JSON Schema, for the declarations."""
    call: int
    """Call does the work. Without it, each call of a hook must bring its own."""


class PluginAPI(TypedDict, total=False):
    """PluginAPI is what a plugin may call."""
    api: Sequence[APIMethod]
    resources: bool
    """Resources adds the methods that read, hash and unpack the files of the folder that each call names."""


class Piece(TypedDict):
    """Piece is a part of a stream."""
    data: str


class DialParams(TypedDict):
    """DialParams describe a connection."""
    handle: Handle
    port: int
    connected: int
    """Connected is told once the guest has taken the connection."""
    send: int
    """Send gives what goes to the guest. Its end is passed on."""
    receive: int
    """Receive gets what the guest sends, and an empty piece at its end."""


class _DiffParams(TypedDict):
    name: Name
    output: int


class DiffParams(_DiffParams, total=False):
    """DiffParams say what a diff shows, and where it goes."""
    paths: Sequence[str]
    """Paths chooses the changes at and beneath these, in place of all. It cannot be empty, and each must have a
    change."""
    dir: str
    """Dir is a directory of the host's. Names beneath it are shown relative to it. The default is the working
    directory."""
    stat: bool
    """Stat gives a line for each file, in place of its content."""
    color: bool
    """Color adds a terminal's escape sequences."""
    raw: bool
    """Raw gives the files' exact bytes, for git apply and patch. Without it the diff is UTF-8, in which characters
    that cannot be seen are spelled out."""


@dataclass(frozen=True, slots=True)
class ChangeList:
    """ChangeList has a draft's changes."""
    changes: list[Change]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ChangeList":
        return cls(
            changes=[Change.from_json(item) for item in data.get("changes") or []],
        )


class _FetchParams(TypedDict):
    id: str
    path: str
    """Path starts in the machine's directory, if it is relative."""
    content: int


class FetchParams(_FetchParams, total=False):
    """FetchParams name a machine's file, and where its content goes."""
    server: JobServer


@dataclass(frozen=True, slots=True)
class DraftInfo:
    """DraftInfo sums a draft up."""
    name: str
    created: str | None
    used: str | None
    """when its last run began"""
    running: bool
    """a run is using it now"""
    grants: list[str]
    """Grants are the host's directories and files whose changes it holds."""
    image: str
    """Image is the one that its runs were in, or \"\". What they changed there is not counted below."""
    added: int
    modified: int
    deleted: int
    conflicts: int
    """the changes at paths that the host has changed too"""
    size: int
    """on disk, in bytes"""
    problem: str
    """Problem says why the draft could not be read, in which case other fields may be zero."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "DraftInfo":
        return cls(
            name=data["name"],
            created=data.get("created"),
            used=data.get("used"),
            running=data["running"],
            grants=data.get("grants") or [],
            image=data.get("image") or "",
            added=data["added"],
            modified=data["modified"],
            deleted=data["deleted"],
            conflicts=data["conflicts"],
            size=data["size"],
            problem=data.get("problem") or "",
        )


@dataclass(frozen=True, slots=True)
class DraftList:
    """DraftList has drafts."""
    drafts: list[DraftInfo]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "DraftList":
        return cls(
            drafts=[DraftInfo.from_json(item) for item in data.get("drafts") or []],
        )


@dataclass(frozen=True, slots=True)
class ImageList:
    """ImageList has images."""
    images: list[StoredImage]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ImageList":
        return cls(
            images=[StoredImage.from_json(item) for item in data.get("images") or []],
        )


class ListParams(TypedDict, total=False):
    """ListParams choose a page of a list."""
    server: JobServer
    state: str
    """State leaves out those in any other."""
    cursor: str
    """Cursor is the next of the page before."""


@dataclass(frozen=True, slots=True)
class JobPage:
    """JobPage is a part of the list of jobs."""
    items: list[Job]
    next: str
    """The cursor of the next page, if there is one."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "JobPage":
        return cls(
            items=[Job.from_json(item) for item in data.get("items") or []],
            next=data.get("next") or "",
        )


@dataclass(frozen=True, slots=True)
class MachinePage:
    """MachinePage is a part of the list of machines."""
    items: list[Machine]
    next: str
    """The cursor of the next page, if there is one."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "MachinePage":
        return cls(
            items=[Machine.from_json(item) for item in data.get("items") or []],
            next=data.get("next") or "",
        )


class _LoadParams(TypedDict):
    file: str
    """File is from docker save, or is an OCI layout. It may be compressed, and a layout may be a directory."""


class LoadParams(_LoadParams, total=False):
    """LoadParams name a file of images."""
    name: Name
    """Name takes the place of the names in the file, which must then hold one image."""


class PluginLimits(TypedDict, total=False):
    """PluginLimits are what a plugin is held to, in place of the policy's limits."""
    load: Duration
    """Load is how long it may take to start. The default is 30s."""
    watchdog: Duration
    """Watchdog is how long a call may go without an API call or a log. The default is 60s."""
    call: Duration
    """Call is how long a call may take in all. The default is 30m."""
    logs: int
    """Logs is how many lines one call may log. The default is 1,000."""
    apiCalls: int
    """APICalls is how many API calls one call may make. The default is 100,000."""
    result: Size
    """Result is the largest value of a hook, as JSON. The default is 256MiB."""
    memory: Size
    """Memory is for the whole process. The default is 512MiB."""
    idle: Duration
    """Idle is how long a process with no call is kept. The default is for ever."""
    crashes: int
    """Crashes within crashWindow degrade the plugin for that long. The default is 3."""
    crashWindow: Duration
    """CrashWindow is 60s by default."""


@dataclass(frozen=True, slots=True)
class Download:
    """Download is what a plugin asks consent for. All of it but the tenant is the plugin's own text."""
    plugin: str
    url: str
    dest: str
    sha256: str
    reason: str
    tenant: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Download":
        return cls(
            plugin=data["plugin"],
            url=data["url"],
            dest=data["dest"],
            sha256=data["sha256"],
            reason=data["reason"],
            tenant=data["tenant"],
        )


class _Vault(TypedDict):
    dir: str
    """Dir holds a folder for each plugin."""


class Vault(_Vault, total=False):
    """Vault keeps the files that the host has fetched for plugins with the download capability."""
    consent: int
    """Consent is asked before each fetch, and may wait for a person. Only true allows it."""
    consentTime: Duration
    """ConsentTime is how long that may take before it counts as a no. The default is 120s."""
    allow: Sequence[str]
    """Allow has network rules, as in a policy. Without it any public address is allowed."""
    deny: Sequence[str]
    fileSize: Size
    """FileSize is the most in one asset. The default is 200MiB."""
    totalSize: Size
    """TotalSize is the most in one plugin's vault. The default is 1GiB."""


@dataclass(frozen=True, slots=True)
class PluginFailure:
    """PluginFailure is why something of a plugin's failed. It may hold text of the plugin's choosing."""
    code: str
    message: str
    stack: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PluginFailure":
        return cls(
            code=data["code"],
            message=data["message"],
            stack=data.get("stack") or "",
        )


@dataclass(frozen=True, slots=True)
class PluginEvent:
    """PluginEvent is a change in a plugin's life."""
    plugin: str
    tenant: str
    kind: Literal["loaded", "reloaded", "reload_failed", "started", "retired", "stopped", "crashed", "degraded", "unloaded"]
    error: PluginFailure | None
    """Error is there for a crash, a degradation and a failed reload."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PluginEvent":
        return cls(
            plugin=data["plugin"],
            tenant=data["tenant"],
            kind=data["kind"],
            error=None if data.get("error") is None else PluginFailure.from_json(data["error"]),
        )


@dataclass(frozen=True, slots=True)
class PluginLog:
    """PluginLog is a line that a plugin logged or printed, in its own words."""
    plugin: str
    tenant: str
    hook: str
    """Hook is empty for a line that was printed, and for a warning of the host's, such as that logs were dropped."""
    level: Literal["info", "warn", "error"]
    text: str
    fields: Json

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PluginLog":
        return cls(
            plugin=data["plugin"],
            tenant=data["tenant"],
            hook=data["hook"],
            level=data["level"],
            text=data["text"],
            fields=data.get("fields"),
        )


class _PluginParams(TypedDict):
    dir: str
    """Dir is the plugin's folder."""


class PluginParams(_PluginParams, total=False):
    """PluginParams describe a plugin and its host."""
    api: Sequence[APIMethod]
    resources: bool
    """Resources adds the methods that read, hash and unpack the files of the folder that each call names."""
    tenant: str
    """Tenant is whom it is loaded for. Each tenant has its own vault."""
    grant: int
    """Grant is asked about each capability that the manifest declares, at each load. Only true grants it. Without
    this, all that is declared is granted."""
    limits: PluginLimits
    vault: Vault
    """Vault keeps what the host downloads for the plugin."""
    runtimes: Sequence[str]
    """Runtimes lists those that the manifest may choose. Without it all may be, executable too."""
    manifestFields: Sequence[str]
    """ManifestFields names the fields that the application adds to manifest.json."""
    lazy: bool
    """Lazy lets the process go once its hooks are known. The first call starts another."""
    watch: bool
    """Watch reloads the plugin whenever its files change. It is for development."""
    allowDowngrades: bool
    """AllowDowngrades lets it run where the system cannot enforce its whole sandbox. The policy must degrade too."""
    onEvent: int
    """OnEvent is told of each change in the plugin's life."""
    onLog: int
    """OnLog gets what the plugin logs and prints, which otherwise goes to the standard error."""


@dataclass(frozen=True, slots=True)
class Manifest:
    """Manifest is a plugin's manifest.json."""
    id: str
    """ID names the plugin in logs, and names its vault. It is the author's claim, and nothing verifies it."""
    name: str
    version: str
    description: str
    permissions: dict[str, bool]
    """Permissions says which capabilities the plugin asks for. One that is absent is denied."""
    main: str
    """Main is the entry point, relative to the folder. The default is main.js or main.ts."""
    runtime: str
    """Runtime is embedded (the default), node, bun, deno, or executable for a Main that speaks the bridge."""
    extra: dict[str, Json]
    """Extra has the value of each of [Config.ManifestFields] that the file has. They are the author's words,
    unchecked."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Manifest":
        return cls(
            id=data["id"],
            name=data["name"],
            version=data["version"],
            description=data.get("description") or "",
            permissions=data.get("permissions") or {},
            main=data["main"],
            runtime=data["runtime"],
            extra=data.get("extra") or {},
        )


@dataclass(frozen=True, slots=True)
class PluginStatus:
    """PluginStatus is a plugin at one moment."""
    state: Literal["idle", "starting", "running", "degraded", "unloaded"]
    manifest: Manifest
    hooks: list[str]
    granted: list[str]
    """Granted has the capabilities in force."""
    calls: int
    """Calls is how many are in flight."""
    downgrades: list[Downgrade]
    crashes: int
    """Crashes is how many there were within the window."""
    last_crash: PluginFailure | None
    degraded_until: str | None

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PluginStatus":
        return cls(
            state=data["state"],
            manifest=Manifest.from_json(data["manifest"]),
            hooks=data.get("hooks") or [],
            granted=data.get("granted") or [],
            calls=data["calls"],
            downgrades=[Downgrade.from_json(item) for item in data.get("downgrades") or []],
            crashes=data["crashes"],
            last_crash=None if data.get("lastCrash") is None else PluginFailure.from_json(data["lastCrash"]),
            degraded_until=data.get("degradedUntil"),
        )


@dataclass(frozen=True, slots=True)
class PluginLoaded:
    """PluginLoaded is a plugin that has been loaded."""
    handle: Handle
    status: PluginStatus

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PluginLoaded":
        return cls(
            handle=data["handle"],
            status=PluginStatus.from_json(data["status"]),
        )


class PolicySource(TypedDict, total=False):
    """PolicySource makes a policy in three layers. A key of a later one replaces the same key of an earlier one."""
    base: Literal["default", "roomy"]
    """Base is default, for short work under tight limits, or roomy, for builds and servers. Neither grants
    anything."""
    policyFile: str
    """PolicyFile is a policy in YAML or JSON."""
    policyVars: Mapping[str, Json]
    """PolicyVars are the values of that file's templates."""
    policy: Policy
    """Policy is the ceiling: a run may narrow it, and can never widen it."""


class Capacity(TypedDict):
    """Capacity bounds a runner. Further runs fail with the code overloaded."""
    live: int
    queued: int


class _OpenParams(TypedDict):
    protocol: int
    """Protocol is the version that the client speaks."""


class OpenParams(_OpenParams, total=False):
    """OpenParams set up a runner."""
    base: Literal["default", "roomy"]
    """Base is default, for short work under tight limits, or roomy, for builds and servers. Neither grants
    anything."""
    policyFile: str
    """PolicyFile is a policy in YAML or JSON."""
    policyVars: Mapping[str, Json]
    """PolicyVars are the values of that file's templates."""
    policy: Policy
    """Policy is the ceiling: a run may narrow it, and can never widen it."""
    provide: int
    """Provide gives the last layer of each run's ceiling, in place of policy. If it fails, or its policy is not
    valid, the run gets the strictest policy, and its report says so."""
    secrets: int
    """Secrets gives the value of one of the policy's secrets, if the run does not bring it. Null means that there
    is none."""
    pool: int
    """Pool is how many sandboxes are kept built ahead. Each is used once."""
    capacity: Capacity
    """Capacity bounds the sandboxes in use at once, and the runs that wait for one."""


@dataclass(frozen=True, slots=True)
class Opened:
    """Opened says who answers."""
    protocol: int
    version: str
    """Version is the binary's release."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Opened":
        return cls(
            protocol=data["protocol"],
            version=data["version"],
        )


class _BrowserParams(TypedDict):
    origins: Sequence[str]
    """Origins are the only places that pages may reach: \"https://example.com\", or a rule such as
    \"*.example.org:443\"."""


class BrowserParams(_BrowserParams, total=False):
    """BrowserParams describe a browser. Runs that share one see each other's pages and cookies."""
    deny: Sequence[str]
    """Deny lists exceptions, in the same forms."""
    chromium: str
    """Chromium is the browser's program. By default it is looked up on PATH."""


class SessionParams(TypedDict, total=False):
    """SessionParams describe a session."""
    tenant: str
    """Tenant is passed to the functions that give policies and secrets."""
    narrow: Policy
    """Narrow asks for less than the ceiling allows. What it leaves out is the ceiling's, and an empty list asks
    for nothing. Whatever it asks beyond the ceiling is clamped, with a note in the report."""
    secrets: Mapping[str, str]
    """Secrets holds the values of the policy's secrets, by name. The guest gets placeholders."""
    ask: int
    """Ask is called for a connection that the ceiling allows and narrow does not. The connection waits. Only true
    allows it, for that host and port until the sandbox ends."""
    observe: int
    """Observe is told of each decision on the network."""
    draft: Name
    """Draft names a draft that takes every write beneath the writable grants, in place of the host's files. The
    same name continues it. Names are shared by all of this user's programs and tenants."""
    draftSize: Size
    """DraftSize caps what the draft takes on disk. The default is 8GiB."""
    image: Name
    """Image names an image whose files and variables the guest has, in place of the host's system. It is pulled if
    it is missing, so the name must not be a stranger's choice."""
    asRoot: bool
    """AsRoot makes the guest seem to be root in its image. It gains no power on the host."""
    killOffenderOnly: bool
    """KillOffenderOnly has a session that passes its limit on memory or processes end only the command that asked
    for more than was left."""


@dataclass(frozen=True, slots=True)
class SessionOpened:
    """SessionOpened is a session that has started."""
    handle: Handle
    report: Report
    """Report states what is in force."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "SessionOpened":
        return cls(
            handle=data["handle"],
            report=Report.from_json(data["report"]),
        )


@dataclass(frozen=True, slots=True)
class PullProgress:
    """PullProgress tells how far the download of one layer has come."""
    image: str
    """Image is the name in full."""
    layer: str
    """Layer is a digest."""
    done: int
    """Done and total count bytes, as the registry sends them."""
    total: int

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PullProgress":
        return cls(
            image=data["image"],
            layer=data["layer"],
            done=data["done"],
            total=data["total"],
        )


class _PullParams(TypedDict):
    name: Name


class PullParams(_PullParams, total=False):
    """PullParams name an image in a registry."""
    onProgress: int
    """OnProgress is told how far the download is, for each layer that the store lacks."""


class _ManifestParams(TypedDict):
    dir: str


class ManifestParams(_ManifestParams, total=False):
    """ManifestParams name a plugin's folder."""
    manifestFields: Sequence[str]
    """ManifestFields names the fields that the application adds to manifest.json."""


class _RenderParams(TypedDict):
    text: str


class RenderParams(_RenderParams, total=False):
    """RenderParams are a template and its values."""
    context: Json
    strict: bool
    """Strict makes a missing path an error, unless it goes straight into the default filter."""


class _RunParams(TypedDict):
    args: Sequence[str]
    """Args holds the command's name and its arguments. No shell reads them."""


class RunParams(_RunParams, total=False):
    """RunParams describe a command."""
    tenant: str
    """Tenant is passed to the functions that give policies and secrets."""
    narrow: Policy
    """Narrow asks for less than the ceiling allows. What it leaves out is the ceiling's, and an empty list asks
    for nothing. Whatever it asks beyond the ceiling is clamped, with a note in the report."""
    secrets: Mapping[str, str]
    """Secrets holds the values of the policy's secrets, by name. The guest gets placeholders."""
    ask: int
    """Ask is called for a connection that the ceiling allows and narrow does not. The connection waits. Only true
    allows it, for that host and port until the sandbox ends."""
    observe: int
    """Observe is told of each decision on the network."""
    draft: Name
    """Draft names a draft that takes every write beneath the writable grants, in place of the host's files. The
    same name continues it. Names are shared by all of this user's programs and tenants."""
    draftSize: Size
    """DraftSize caps what the draft takes on disk. The default is 8GiB."""
    image: Name
    """Image names an image whose files and variables the guest has, in place of the host's system. It is pulled if
    it is missing, so the name must not be a stranger's choice."""
    asRoot: bool
    """AsRoot makes the guest seem to be root in its image. It gains no power on the host."""
    env: Mapping[str, str]
    """Env is laid over the policy's environment. The host's is never inherited."""
    secretEnv: Mapping[str, str]
    """SecretEnv is laid over env, and its values become *** in the output and in errors. The guest can read them."""
    dir: str
    """Dir is where it starts, by its name inside the sandbox."""
    stdout: int
    """Stdout gets the exact bytes as they are written. Without it they are kept in the Result, as text."""
    stderr: int
    """Stderr is like stdout."""
    session: Handle
    """Session is where it runs. Without one it has a sandbox of its own, to which the sandbox's options apply."""
    input: str
    """Input is all of the standard input, in base64."""
    stdin: int
    """Stdin gives the standard input piece by piece. If it fails, the run is canceled."""
    started: int
    """Started is given a handle for signals, which is good until the run ends."""


@dataclass(frozen=True, slots=True)
class Authorization:
    """Authorization is a call that waits to be authorized."""
    run: Handle
    """Run names the run to the methods that an authorizer may use."""
    seq: int
    """Seq is the call's number, as in the trace."""
    namespace: str
    name: str
    arguments: Json
    """Arguments are valid for the tool's schema."""
    effect: Effect
    kind: str
    suspended: bool
    """Suspended says that an earlier run listed this very call as pending."""
    approved: bool
    """Approved says that a decision has since approved it. It may still be refused, and suspend then lets it run."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Authorization":
        return cls(
            run=data["run"],
            seq=data["seq"],
            namespace=data["namespace"],
            name=data["name"],
            arguments=data.get("arguments"),
            effect=data["effect"],
            kind=data["kind"],
            suspended=data["suspended"],
            approved=data["approved"],
        )


Verdict: TypeAlias = Literal["allow", "refuse", "suspend"]
"""Verdict is an authorizer's answer. Any other refuses the call."""


class Budget(TypedDict, total=False):
    """Budget bounds one run that has tools. Outside code mode the policy has the limits on time, CPU, memory and
    the console."""
    time: Duration
    """Time is 60s by default, and no more than the policy allows."""
    cpu: Duration
    """CPU is 60s by default, and no more than the policy allows."""
    memory: Size
    """Memory is 256MiB by default, and no more than the policy allows."""
    output: Size
    """Output is 4MiB by default, and no more than the policy allows."""
    calls: int
    """Calls is for all calls, refused ones too. One more kills the run. The default is 40."""
    perTool: Mapping[str, int]
    """PerTool caps the calls of a tool (\"browser.act\") or of one kind (\"browser.act:navigate\")."""
    concurrent: int
    """Concurrent is how many calls run at once. The default is 8."""
    arguments: Size
    """Arguments bounds the JSON of one call's arguments. The default is 32KiB."""
    result: Size
    """Result bounds the JSON of one call's result. The default is 16MiB."""
    sleep: Duration
    """Sleep is the longest sleep that does not fail. The default is 10s."""
    consoleLines: int
    """ConsoleLines is how many lines the console keeps. The default is 200."""
    lineLength: int
    """LineLength is how many characters it keeps of each. The default is 2,000."""
    images: int
    """Images is how many pictures tools may attach. The default is 16."""


class Toolbox(TypedDict, total=False):
    """Toolbox is the tools of a run, and the rules for calling them."""
    tools: Sequence[Tool]
    toolsets: Sequence[Handle]
    """Toolsets are connections to MCP servers, and browsers."""
    ceiling: Effect
    """Ceiling is the most that a call may do. Without it every effect is allowed."""
    authorize: int
    """Authorize is asked before each call that has passed the other checks. If it fails, the call is refused with
    its message."""
    trace: int
    """Trace is told of each call as it ends, refused ones too."""
    image: int
    """Image gets the pictures that tools attach."""
    budget: Budget
    allowEval: bool
    """AllowEval leaves a script in code mode its eval and Function, or in Python eval, exec and compile."""


class HeldJournal(TypedDict):
    """HeldJournal is a journal that the client holds, against all others, until the run has been answered."""
    text: str
    """Text is all that was ever appended."""
    append: int
    """Append adds whole lines, and must not answer before they would survive a crash."""


class _Decision(TypedDict):
    seq: int
    action: Literal["approve", "refuse", "settle", "retry"]
    """Action is approve or refuse. A call that is in doubt takes settle if it took effect, retry to run again, or
    refuse."""


class Decision(_Decision, total=False):
    """Decision answers one pending call. One that the journal already has changes nothing."""
    reason: str
    """Reason is the message of a refusal."""
    result: Json
    """Result is what a settled call gave."""


class ScriptParams(TypedDict, total=False):
    """ScriptParams are a script and all that it is given."""
    source: str
    """Source is the script's text, of at most 8 MiB."""
    file: str
    """File is a file of the host's to read the text from, in place of source. It grants nothing."""
    name: str
    """Name is the script's file name in errors, and the place from which it imports its neighbours."""
    language: Literal["javascript", "typescript", "python", "shell"]
    """Language, if absent, is told by the name's extension or a #! line, and is else JavaScript or TypeScript."""
    runtime: Literal["embedded", "node", "bun", "deno"]
    """Runtime runs JavaScript and TypeScript. The default is embedded, which needs nothing installed."""
    modules: Mapping[str, str]
    """Modules holds the sources of helper modules, by the name that imports them."""
    globals: Sequence[str]
    """Globals names those of the modules whose exports the script has without importing them."""
    packages: str
    """Packages is a directory whose node_modules the script may import from; for Python, that of the packages
    themselves. It is readable whatever the policy grants, so it must never be the author's choice."""
    tenant: str
    """Tenant is passed to the functions that give policies and secrets."""
    narrow: Policy
    """Narrow asks for less than the ceiling allows. What it leaves out is the ceiling's, and an empty list asks
    for nothing. Whatever it asks beyond the ceiling is clamped, with a note in the report."""
    secrets: Mapping[str, str]
    """Secrets holds the values of the policy's secrets, by name. The guest gets placeholders."""
    ask: int
    """Ask is called for a connection that the ceiling allows and narrow does not. The connection waits. Only true
    allows it, for that host and port until the sandbox ends."""
    observe: int
    """Observe is told of each decision on the network."""
    draft: Name
    """Draft names a draft that takes every write beneath the writable grants, in place of the host's files. The
    same name continues it. Names are shared by all of this user's programs and tenants."""
    draftSize: Size
    """DraftSize caps what the draft takes on disk. The default is 8GiB."""
    image: Name
    """Image names an image whose files and variables the guest has, in place of the host's system. It is pulled if
    it is missing, so the name must not be a stranger's choice."""
    asRoot: bool
    """AsRoot makes the guest seem to be root in its image. It gains no power on the host."""
    env: Mapping[str, str]
    """Env is laid over the policy's environment. The host's is never inherited."""
    secretEnv: Mapping[str, str]
    """SecretEnv is laid over env, and its values become *** in the output and in errors. The guest can read them."""
    dir: str
    """Dir is where it starts, by its name inside the sandbox."""
    stdout: int
    """Stdout gets the exact bytes as they are written. Without it they are kept in the Result, as text."""
    stderr: int
    """Stderr is like stdout."""
    compiled: Handle
    """Compiled stands for all of the script's source."""
    context: Json
    """Context is the script's input."""
    codeMode: Toolbox
    """CodeMode gives the script tools to call, and takes away all else."""
    functions: Toolbox
    """Functions gives the script tools to call, and takes nothing away."""
    journalFile: str
    """JournalFile records a run in code mode, so that it can wait for approval and outlive its process."""
    journal: HeldJournal
    """Journal is like journalFile, in a store of the client's."""
    decisions: Sequence[Decision]
    """Decisions answer the calls that an earlier Result had pending."""


class SignalParams(TypedDict):
    """SignalParams name a command and a signal."""
    handle: Handle
    signal: str
    """Signal is a name such as SIGTERM."""


class StopClockParams(TypedDict):
    """StopClockParams name a run."""
    run: Handle


class _JobRequest(TypedDict):
    command: Sequence[str]
    """An argv, or one string for sh -c."""


class JobRequest(_JobRequest, total=False):
    """JobRequest asks for a command to be run, once."""
    policy: JobPolicy
    cpus: float
    gpus: int
    image: str
    """One of the server's images."""
    asRoot: bool
    """Makes commands seem to be root in the image of a local machine, if the server allows it."""
    workspace: str
    """A path beneath the tenant's workspace root, or a dot. It is read-only, at $HUTCH_WORKSPACE for commands and
    at /workspace in this API."""
    step: str
    """A path beneath the workspace, or a dot. It is writable, and commands start there."""
    id: str
    """Makes the request safe to repeat. Up to 200 letters, digits and . _ - : @ =, starting with a letter or a
    digit."""
    machine: str
    """The machine to run in. Without it, one is made from the other fields, and removed afterwards."""
    cwd: str
    env: Mapping[str, str]
    """It is stored until the exec has finished, so it is no place for secrets."""
    timeoutSeconds: float
    stdin: str
    stdinBase64: str
    """Input that is not text."""
    openStdin: bool
    """Leaves the input open for the stdin route."""


class _SubmitParams(TypedDict):
    request: JobRequest


class SubmitParams(_SubmitParams, total=False):
    """SubmitParams describe a job."""
    server: JobServer


class _UploadParams(TypedDict):
    id: str
    path: str
    """Path starts in the machine's directory, if it is relative."""
    content: int


class UploadParams(_UploadParams, total=False):
    """UploadParams name a machine's file, and where its content comes from."""
    server: JobServer


class _WaitParams(TypedDict):
    id: str


class WaitParams(_WaitParams, total=False):
    """WaitParams name a job, and where its output goes."""
    server: JobServer
    stdout: int
    """Stdout gets the exact bytes from their start, each once, even if hutchd is restarted."""
    stderr: int
    """Stderr is like stdout."""


class Invoke(TypedDict):
    """Invoke is the parameter of the method invoke."""
    func: int
    argument: Json


class Failure(TypedDict, total=False):
    """Failure is the data of an error, in either direction."""
    code: str
    """Code says what kind of failure it is: one of the sidecar's own, a run's, a plugin's, or a tool's choice."""
    stack: str
    """Stack is that of a plugin's exception, in the plugin's own files."""
    status: int
    """Status is the HTTP status with which hutchd refused."""
    file: str
    """File, Field, Line and Column are the place of a fault in a template or a file, as far as it is known."""
    field: str
    line: int
    column: int
    paths: Sequence[str]
    """Paths are the files of a conflict."""
    inDoubt: bool
    """InDoubt, from a tool, says that the call may have taken effect all the same."""


FailureCode: TypeAlias = Literal["bad_template", "busy", "canceled", "closed", "conflict", "denied", "failed", "invalid", "not_found", "refused", "unreachable", "version_mismatch"]
"""FailureCode is a failure of the sidecar's own."""
