"""Things that the sidecar holds until they are closed."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

from .._errors import CanceledEarly, HutchError
from .._link.finalizing import cannot_wait
from .._link.promise import Promise
from .._link.runtime import Cancel
from .._link.scope import Scope
from .client import Client, when_collected
from .params import Params

_LISTENER_SECONDS = 1.0


class Resource:
    """A session, a compiled script, a plugin or a toolset. One that is dropped is closed."""

    def __init__(self, client: Client, kind: str, method: str, params: Callable[[Scope], Params]) -> None:
        """params gives the request that makes it, in this sidecar and each later one. It must not refer to it."""
        self.client = client
        self.kind = kind
        self.verify: Callable[[Any], None] = lambda _: None
        """Raises if the result of making it again shows that it is not what it was. It is then closed."""
        self._method = method
        self._params = params
        self._making: Scope | None = None
        self._finalizer: weakref.finalize[[], object] | None = None
        self._closed = False

    async def open(self, cancel: Cancel | None = None) -> Any:
        """Makes it for the first time, and gives the result of that."""
        scope = await self.client.scope()
        try:
            self._own(scope)
            return await scope.request(self._method, self._params(scope), cancel)
        except BaseException:
            self._disown()
            _discard(scope)
            raise

    async def handle(self, user: Scope, cancel: Cancel | None = None) -> int:
        """Gives its handle in the sidecar that user talks to, and makes it there again if need be."""
        with self.client.lock:
            making = self._making
            if self._closed or making is None:
                raise HutchError("closed", f"the {self.kind} is closed")
            if making.connection is not user.connection or (making.answer.done and not _handle_of(making)):
                making = self._make_again(making, user)
        making.follow(user.runtime)
        # Others may wait for it too, so a cancel ends only this wait.
        if not await user.runtime.wait(making.answer, cancel=cancel):
            raise CanceledEarly
        made = making.answer.result()
        try:
            self.verify(made)
        except HutchError:
            await self.close()
            raise
        if not (handle := _handle_of(making)):
            raise HutchError("lost", f"the {self.kind} ended with its sidecar, and could not be made again")
        return handle

    async def heard(self) -> None:
        """Lets its listeners catch up. They serve many calls, so a slow one holds up none for long."""
        scope = self._making
        if scope and scope.events and scope.connection.alive and (backlog := scope.events.backlog()):
            await self.client.runtime().wait(backlog, _LISTENER_SECONDS)

    async def close(self) -> None:
        if cannot_wait():
            self._closed = True
            if self._finalizer is not None:
                self._finalizer()
            return
        with self.client.lock:
            self._closed = True
            scope = self._making
        self._disown()
        if scope is None or not scope.connection.alive:
            return
        runtime = self.client.runtime()
        scope.follow(runtime)
        await runtime.wait(_discard(scope))
        await self.heard()

    def _make_again(self, old: Scope, user: Scope) -> Scope:
        if not user.connection.alive:  # it may already be in a newer sidecar than the caller's
            raise user.connection.failure()
        old.release()
        scope = Scope(user.connection, user.runtime)
        scope.context = old.context
        scope.send(self._method, self._params(scope))
        self._own(scope)
        return scope

    def _own(self, scope: Scope) -> None:
        self._disown()
        self._making = scope
        self._finalizer = when_collected(self, partial(scope.connection.outbox.later, partial(_discard, scope)))

    def _disown(self) -> None:
        if self._finalizer is not None:
            self._finalizer.detach()


def _handle_of(answered: Scope) -> int:
    """Gives the handle that a request made, or zero."""
    return 0 if answered.answer.error else answered.answer.result().get("handle", 0)


def _discard(scope: Scope) -> Promise:
    """Closes what the scope's request has made or will yet make, and gives what is settled after that."""
    discarded = Promise()
    discarded.then(scope.release)

    def close() -> None:
        if handle := _handle_of(scope):
            scope.connection.ask("close", {"handle": handle}).then(discarded.resolve)
        else:
            discarded.resolve()

    if not scope.answer.done:
        scope.release()
    scope.answer.then(close)
    return discarded
