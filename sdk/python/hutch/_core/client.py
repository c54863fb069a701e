"""Keeps one sidecar at a time, and starts another when that is lost."""

import os
import sys
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from .._binary import find_binary
from .._errors import HutchError, invalid
from .._link.child import GRACE_SECONDS, Launch
from .._link.connection import Connection
from .._link.finalizing import cannot_wait, check_can_wait
from .._link.invocation import Function
from .._link.runtime import Cancel, Runtime
from .._link.scope import Scope
from .._protocol import VERSION, Policy
from .._values import plain
from .options import LoadPolicyOptions, OpenOptions
from .params import Params, anchor, data_params, given, secrets_function

_clients: "weakref.WeakSet[Client]" = weakref.WeakSet()


class Client:
    """No thread refers to it, so one that is dropped is collected, and its sidecar goes."""

    def __init__(self, runtime: Callable[[], Runtime], options: Mapping[str, Any]) -> None:
        data = anchor(given(options, OpenOptions), "policy_file")
        env = dict(data.pop("env", os.environ))
        if not all(isinstance(text, str) for entry in env.items() for text in entry):
            raise invalid("env must have strings as its names and values")
        self.runtime = runtime
        self.lock = threading.RLock()
        """Is held while a sidecar, or something in one, is being asked for. It is never held while waiting."""
        self.version = ""
        self._launch = Launch(find_binary(data.pop("binary", None)), os.getcwd(), env)
        self._provide = data.pop("policy") if callable(data.get("policy")) else None
        self._secrets = data.pop("secrets", None)
        self._params = data_params(data) | {"protocol": VERSION}
        self._opening: Scope | None = None
        self._hang_up: Callable[[], object] = lambda: None
        self._closed = False
        _clients.add(self)

    @classmethod
    async def open(cls, runtime: Callable[[], Runtime], options: Mapping[str, Any]) -> "Client":
        client = cls(runtime, options)
        try:
            await client.scope()
        except BaseException:
            await client.close()
            raise
        return client

    @property
    def pid(self) -> int | None:
        opening = self._opening
        return opening.connection.child.pid if opening and opening.connection.alive else None

    async def scope(self) -> Scope:
        """Gives the scope for one request, on a sidecar that has answered `open`."""
        check_can_wait()
        runtime = self.runtime()
        with self.lock:
            self.check_open()
            if self._opening is None or not self._opening.connection.alive:
                self._start(runtime)
            opening = self._opening
        assert opening is not None
        opening.follow(runtime)
        await runtime.wait(opening.answer)
        try:
            self._accept(opening.answer.result())
        except HutchError:
            opening.connection.close()
            raise
        return Scope(opening.connection, runtime)

    def check_open(self) -> None:
        if self._closed:
            raise HutchError("closed", "hutch is closed: open another")

    async def request(self, method: str, params: Params, cancel: Cancel | None = None) -> Any:
        """Makes a request that has no function."""
        with await self.scope() as scope:
            return await scope.request(method, params, cancel)

    async def load_policy(self, options: Mapping[str, Any]) -> Policy:
        params = data_params(anchor(given(options, LoadPolicyOptions), "policy_file"))
        policy: Policy = await self.request("policy.load", params)
        return policy

    async def close(self) -> None:
        if cannot_wait():
            self._closed = True
            self._hang_up()
            return
        with self.lock:
            self._closed = True
            opening = self._opening
        if opening is None or opening.connection.child.inherited:
            return
        connection, runtime = opening.connection, self.runtime()
        connection.close()
        if not await runtime.wait(connection.gone, GRACE_SECONDS):
            connection.child.kill()
            await runtime.wait(connection.gone, GRACE_SECONDS)

    def _start(self, runtime: Runtime) -> None:
        self._hang_up()
        connection = Connection(self._launch)
        self._hang_up = when_collected(self, connection.close)
        scope = Scope(connection, runtime)
        if self._opening is not None:
            scope.context = self._opening.context
        connection.gone.then(scope.release)
        try:
            scope.send("open", self._params | self._functions(scope))
        except BaseException:
            connection.close()
            raise
        finally:
            self._opening = scope

    def _functions(self, scope: Scope) -> Params:
        params: Params = {}
        if (provide := self._provide) is not None:
            ceiling = Function(lambda data: provide(data.get("tenant", "")), _policy, described=True)
            params["provide"] = scope.function(ceiling)
        if self._secrets is not None:
            params["secrets"] = secrets_function(scope, self._secrets)
        return params

    def _accept(self, opened: Any) -> None:
        protocol = opened.get("protocol") if isinstance(opened, dict) else None
        if protocol != VERSION:
            raise HutchError(
                "version_mismatch",
                f"{self._launch.binary} speaks protocol {protocol}, and this package {VERSION}: "
                "use the hutch binary of this package's release",
            )
        self.version = opened["version"]


def when_collected(owner: object, action: Callable[[], object]) -> "weakref.finalize[[], object]":
    """Nothing is done at the exit: that closes the pipe, and until then other exit handlers may need the sidecar."""
    finalizer = weakref.finalize(owner, action)
    finalizer.atexit = False  # type: ignore[misc, unused-ignore]
    return finalizer


def _policy(policy: object) -> object:
    if not isinstance(policy, Mapping):
        raise invalid(f"a policy must be a dict, and is of the type {type(policy).__name__}")
    return plain(policy, "policy")


def _after_fork_in_child() -> None:
    for client in _clients:
        client.lock = threading.RLock()  # its holder was not copied


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork_in_child)
