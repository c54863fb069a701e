"""Plugins, and the API that they call."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, TypeAlias, TypedDict

from .. import _protocol as wire
from .._errors import CanceledEarly, HutchError, PluginError, invalid
from .._link.invocation import Function
from .._link.scope import Scope
from .._values import plain, revive
from .client import Client
from .models import Schema, schema_of
from .options import CancelOptions, Eventually, Path
from .params import Params, anchor, data_params, function, given, host_path, listener, question
from .resource import Resource
from .tool import docstring_of, misfit

_OWN_CODES = frozenset({"invalid", "closed", "failed", "lost", "binary_missing", "version_mismatch"})


class Method(TypedDict, total=False):
    """A function that a plugin calls as `await api.name(...args)`."""

    call: Callable[..., object]
    """Gets the plugin's arguments by position. Without it, each call of a hook must bring its own."""
    capability: str
    """What the manifest must declare, and the application grant."""
    description: str
    """Is for the declarations. The default is the function's docstring."""
    params: Sequence[wire.APIParam]
    """All the arguments that it takes, which are checked before it is called. A schema must be a JSON Schema."""
    checksInput: bool
    """Says that it checks its arguments itself, so parts of their schemas that hutch cannot enforce are no error."""
    result: Schema
    """Is for the declarations."""


API: TypeAlias = Mapping[str, Callable[..., object] | Method]


class _VaultPlace(TypedDict):
    dir: Path
    """Holds a folder for each plugin."""


class Vault(_VaultPlace, total=False):
    """Keeps the files that the host has fetched for plugins with the download capability."""

    consent: Callable[[wire.Download], Eventually[bool]]
    """Is asked before each fetch, and may wait for a person. Only True allows it."""
    consentTime: wire.Duration
    allow: Sequence[str]
    """Network rules, as in a policy. Without it any public address is allowed."""
    deny: Sequence[str]
    fileSize: wire.Size
    totalSize: wire.Size


class PluginOptions(CancelOptions, total=False):
    api: API | None
    """What the plugin may call, by name."""
    resources: bool | None
    """Adds the methods that read, hash and unpack the files of the folder that each call names."""
    tenant: str | None
    """Whom it is loaded for. Each tenant has its own vault."""
    grant: Collection[str] | Callable[[str], Eventually[bool]] | None
    """The capabilities that it may have, or a function that is asked about each. Without it, all that it declares."""
    limits: wire.PluginLimits | None
    vault: Vault | None
    runtimes: Sequence[str] | None
    """Those that the manifest may choose. Without it all may be, executable too."""
    manifest_fields: Sequence[str] | None
    """The fields that the application adds to manifest.json."""
    lazy: bool | None
    """Lets the process go once its hooks are known. The first call starts another."""
    watch: bool | None
    """Reloads the plugin whenever its files change. It is for development."""
    allow_downgrades: bool | None
    """Lets it run where the system cannot enforce its whole sandbox. The policy must degrade too."""
    on_event: Callable[[wire.PluginEvent], object] | None
    """Is told of each change in the plugin's life."""
    on_log: Callable[[wire.PluginLog], object] | None
    """Gets what the plugin logs and prints, which otherwise goes to the standard error."""


class HookOptions(CancelOptions, total=False):
    api: Mapping[str, Callable[..., object]] | None
    """This call's own functions, for methods that were declared at the load."""
    context: Any
    """The hook's api.context."""
    resource: Path | None
    """The folder that this call may read, if the plugin was loaded with resources."""


class Loaded:
    id: str

    def __init__(self, client: Client, folder: Path, options: Params) -> None:
        methods, self._calls = _read_api(options.pop("api", {}))
        functions: Params = {name: options.pop(name) for name in ("grant", "on_event", "on_log") if name in options}
        if "vault" in options:
            vault = options["vault"] = anchor(given(options["vault"], Vault), "dir")
            if "consent" in vault:
                functions["consent"] = vault.pop("consent")
        if "grant" in functions and not callable(functions["grant"]):
            functions["grant"] = _granter(functions["grant"])
        fixed = data_params(options) | {"dir": host_path(folder, "the plugin's folder"), "api": methods}
        self.resource = Resource(client, "plugin", "plugin.load", lambda scope: _load_params(scope, fixed, functions))

    @classmethod
    async def load(cls, client: Client, folder: Path, options: Mapping[str, Any]) -> "Loaded":
        data = given(options, PluginOptions)
        cancel = data.pop("cancel", None)
        plugin = cls(client, folder, data)
        with _as_plugin_errors():
            plugin.id = (await plugin.resource.open(cancel))["status"]["manifest"]["id"]
        plugin.resource.verify = partial(_check_id, plugin.id)
        return plugin

    async def call(self, hook: str, hook_input: object, options: Mapping[str, Any]) -> Any:
        data = anchor(given(options, HookOptions), "resource")
        cancel = data.pop("cancel", None)
        # The load's functions are sent with each call too, so that they have its context variables and end with it.
        calls = self._calls | {name: _method(call, name) for name, call in data.pop("api", {}).items()}
        params = data_params(data | {"hook": hook, "input": hook_input})
        return revive(await self._request("plugin.call", params, calls, cancel))

    async def status(self, method: str = "plugin.status") -> wire.PluginStatus:
        status = await self._request(method, {}, {})
        return wire.PluginStatus.from_json(status | {"manifest": _revived(status["manifest"])})

    async def stop(self) -> None:
        await self._request("plugin.stop", {}, {})

    async def _request(self, method: str, params: Params, calls: Mapping[str, Function], cancel: Any = None) -> Any:
        with _as_plugin_errors(), await self.resource.client.scope() as scope:
            params["handle"] = await self.resource.handle(scope, cancel)
            if calls:
                params["api"] = {name: scope.function(call) for name, call in calls.items()}
            try:
                return await scope.request(method, params, cancel)
            finally:
                if scope.answer.done:
                    await self.resource.heard()


@contextmanager
def _as_plugin_errors() -> Iterator[None]:
    try:
        yield
    except HutchError as error:
        if error.code in _OWN_CODES and not error.plugin_stack:  # a method may choose any code
            raise
        failure = PluginError("CANCELED" if isinstance(error, CanceledEarly) else error.code, error.message)
        failure.plugin_stack = error.plugin_stack
        raise failure from None


def _check_id(first: str, loaded: Params) -> None:
    """As in a reload: another id has another vault, and the grants were not meant for it."""
    if (now := loaded["status"]["manifest"]["id"]) != first:
        raise PluginError("INVALID", f"the folder of the plugin {first} now holds {now}; load it anew")


def _granter(capabilities: Any) -> Callable[[str], bool]:
    if isinstance(capabilities, (str, Mapping)) or not isinstance(capabilities, Collection):
        raise invalid("grant must be a list of capabilities, or a function")
    return frozenset(capabilities).__contains__


def _load_params(scope: Scope, fixed: Params, functions: Params) -> Params:
    params = dict(fixed)
    scope.tenant = params.get("tenant", "")
    if "grant" in functions:
        params["grant"] = question(scope, functions["grant"], "grant", lambda capability: capability["text"])
    if "consent" in functions:
        consent = question(scope, functions["consent"], "consent", wire.Download.from_json)
        params["vault"] = params["vault"] | {"consent": consent}
    if "on_event" in functions:
        params["onEvent"] = listener(scope, functions["on_event"], "on_event", wire.PluginEvent.from_json)
    if "on_log" in functions:
        params["onLog"] = listener(scope, functions["on_log"], "on_log", _log)
    return params


def _log(line: Params) -> wire.PluginLog:
    return wire.PluginLog.from_json(line | {"fields": revive(line.get("fields"))})


def _revived(manifest: Params) -> Params:
    return manifest | {"extra": {name: revive(value) for name, value in (manifest.get("extra") or {}).items()}}


def _read_api(api: API) -> tuple[list[Params], dict[str, Function]]:
    """Gives the declarations of an API, and the functions that it has."""
    if not isinstance(api, Mapping):
        raise invalid('api must be as in {"name": function}')
    methods, calls = [], {}
    for name, entry in api.items():
        method: Params = given(entry, Method) if isinstance(entry, Mapping) else {"call": entry}
        if "call" in method:
            method.setdefault("description", docstring_of(method["call"]))
            calls[name] = _method(method.pop("call"), name)
        if "result" in method:
            method["result"] = schema_of(method["result"], "serialization")
        methods.append(data_params(method | {"name": name}))
    return methods, calls


def _method(given_call: object, name: str) -> Function:
    call = function(given_call, f"the method {name}")

    def begin(record: Params) -> object:
        arguments = revive(record["arguments"] or [])
        try:
            return call(*arguments)
        except TypeError:
            if fault := misfit(call, *arguments):
                raise PluginError("INVALID", f"the arguments do not fit {name}: {fault}") from None
            raise

    return Function(begin, _result, coded=PluginError, described=True, on_loop=iscoroutinefunction(call))


def _result(value: object) -> object:
    return plain(value, "the method's result")


async def read_manifest(client: Client, folder: Path, manifest_fields: Sequence[str]) -> wire.Manifest:
    params = data_params({"dir": host_path(folder, "the plugin's folder"), "manifest_fields": manifest_fields})
    with _as_plugin_errors():
        return wire.Manifest.from_json(_revived(await client.request("plugin.manifest", params)))


async def declarations(client: Client, api: API | None, *, resources: bool) -> str:
    params = {"api": _read_api(api or {})[0], "resources": resources}
    text: str = (await client.request("plugin.declarations", params))["text"]
    return text
