"""A command that runs while its caller goes on."""

import signal
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._errors import HutchError, invalid
from .._link.finalizing import cannot_wait
from .._link.invocation import Function
from .._link.promise import Promise
from .._link.runtime import BLOCKING, Cancel, drive
from .._link.scope import Scope
from .._protocol import Result
from .commands import Place
from .options import Path
from .params import given
from .pipe import Pipe
from .results import never_begun, result_of
from .streams import data_of, piece_of


class Spawned:
    def __init__(self, place: Place, scope: Scope) -> None:
        self.stdin, self.stdout, self.stderr = Pipe(), Pipe(), Pipe()
        self._place = place  # the request refers to this, so neither a session nor a client is collected under it
        self._scope = scope
        self._started = Promise()
        self._result: Result | None = None

    @classmethod
    async def start(cls, place: Place, args: Sequence[Path], options: Mapping[str, Any]) -> "Spawned":
        chosen = given(options, place.shape)
        cancel = chosen.get("cancel")
        scope = await place.client.scope()
        process = cls(place, scope)
        if "stdin" in chosen:
            process.stdin.abandon()
        piped = {"stdin": _source(process.stdin), "stdout": _sink(process.stdout), "stderr": _sink(process.stderr)}
        try:
            params = await place.params(scope, args, piped | chosen)
            params["started"] = scope.handler(lambda _, held: process._started.resolve(held["handle"]))
            scope.answer.then(process._ended)
            if cancel is not None and cancel.is_set():
                scope.answer.resolve(never_begun())
            else:
                scope.send("run", params)
        except BaseException:
            scope.release()
            raise
        if cancel is not None:
            scope.connection.workers.submit(lambda: process._watch(cancel))
        return process

    async def wait(self, timeout: float | None = None) -> Result:
        self.check_owner()
        if not await self._place.client.runtime().wait(self._scope.answer, timeout):
            raise TimeoutError(f"the command still runs after {timeout} seconds")
        await self._scope.heard()
        await self._place.heard()
        if self._result is None:
            self._result = result_of(self._scope.result())
        return self._result

    async def send_signal(self, name: str | int) -> bool:
        self.check_owner()
        try:
            name = name if isinstance(name, str) else signal.Signals(name).name
        except ValueError:
            raise invalid(f"{name!r} is no signal: give a name such as SIGTERM") from None
        runtime = self._place.client.runtime()
        await runtime.wait(self._started)
        if self._scope.answer.done:
            return False
        with Scope(self._scope.connection, runtime) as scope:
            return bool(await scope.request("signal", {"handle": self._started.result(), "signal": name}))

    async def close(self) -> None:
        if cannot_wait():
            self.shut(self._scope.cancel)
        elif not self._scope.connection.child.inherited:
            self._scope.cancel()
            await self._place.client.runtime().wait(self._scope.answer)

    def check_owner(self) -> None:
        if self._scope.connection.child.inherited:
            raise self._scope.connection.failure()

    def check_input(self) -> None:
        self.check_owner()
        if self.stdin.abandoned:
            raise self.loss() or BrokenPipeError("the command has ended, or was given another stdin")

    def shut(self, close: Callable[[], None]) -> None:
        """Closes a pipe, or the whole. A finalizer may call this, while its thread holds any lock."""
        if not self._scope.answer.done:
            self._scope.connection.outbox.later(close)

    def loss(self) -> HutchError | None:
        """Gives the error if the streams were cut short by the sidecar's end, which must not pass for their own."""
        error = self._scope.answer.error
        return error if isinstance(error, HutchError) else None

    def _watch(self, cancel: Cancel) -> None:
        drive(BLOCKING.wait(self._scope.answer, cancel=cancel))
        self._scope.cancel()

    def _ended(self) -> None:
        self._scope.release()
        self._started.resolve()
        self.stdin.abandon()
        self.stdout.end()
        self.stderr.end()


def _source(pipe: Pipe) -> Function:
    return Function(lambda _: pipe.readable(), lambda _: piece_of(pipe.read() or b""))


def _sink(pipe: Pipe) -> Function:
    return Function(lambda piece: pipe.write(data_of(piece)))
