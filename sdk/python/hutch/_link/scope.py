"""One request, and the functions that it hands to the sidecar."""

import contextvars
from collections.abc import Callable
from typing import Any

from .._errors import CanceledEarly
from .._protocol import Effect
from .child import GRACE_SECONDS
from .connection import Connection, Handler
from .events import Events
from .invocation import Function, Invocation
from .promise import Promise
from .runtime import Cancel, Runtime
from .workers import Job


class Scope:
    """Its functions last until it is released, as it is at the end of a `with` block."""

    def __init__(self, connection: Connection, runtime: Runtime) -> None:
        self.connection = connection
        self.runtime = runtime
        self.context = contextvars.copy_context()
        self.answer = Promise()
        self.running: dict[Invocation, None] = {}
        self.events: Events | None = None
        self.released = False
        self.tenant = ""
        self.ceiling: Effect = "destructive"
        self._numbers: list[int] = []
        self._request = 0
        self._failure: BaseException | None = None

    def __enter__(self) -> "Scope":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def follow(self, runtime: Runtime) -> None:
        """Moves functions that outlast a call to their latest user's event loop, if their own has stopped."""
        if self.runtime.loop is not None and not self.runtime.loop.is_running():
            self.runtime = runtime
            if self.events:
                self.events.runtime = runtime

    def function(self, function: Function) -> int:
        def handle(number: int | None, argument: Any) -> Job | None:
            return None if number is None else Invocation(self, function, number, argument).run

        def handle_on_loop(number: int | None, argument: Any) -> None:
            if number is not None and loop is not None:
                Invocation(self, function, number, argument).start()
                self.connection.lending.note_call(loop)

        loop = self.runtime.loop
        return self.handler(handle_on_loop if loop and function.on_loop else handle)

    def listener(self, hear: Callable[[Any], object]) -> int:
        events = self.events = self.events or Events(self.runtime, self.context)
        return self.handler(lambda _, event: events.post(hear, event))

    def handler(self, handle: Handler) -> int:
        number = next(self.connection.numbers)
        self._numbers.append(number)
        self.connection.handlers[number] = handle
        return number

    def send(self, method: str, params: object) -> None:
        self._request = next(self.connection.numbers)
        self.connection.request(self._request, method, params, self.answer)

    async def request(self, method: str, params: object, cancel: Cancel | None = None) -> Any:
        """Sends the request, and gives its result. If the wait is interrupted, the work is ended first."""
        if cancel is not None and cancel.is_set():
            raise CanceledEarly
        self.send(method, params)
        try:
            if not await self.runtime.wait(self.answer, cancel=cancel):
                self.cancel()
                await self.runtime.wait(self.answer)
        except GeneratorExit:
            raise
        except BaseException:
            self.cancel()
            await self.runtime.wait(self.answer, GRACE_SECONDS)
            raise
        await self.heard()
        return self.result()

    async def heard(self, timeout: float | None = None) -> None:
        """Waits until the listeners have been told of the events so far."""
        if self.events and not self.connection.child.inherited and (backlog := self.events.backlog()):
            await self.runtime.wait(backlog, timeout)

    def result(self) -> Any:
        if self._failure is not None:
            raise self._failure
        return self.answer.result()

    def cancel(self) -> None:
        if self._request and not self.answer.done and not self.connection.child.inherited:
            self.connection.cancel(self._request)

    def abort(self, error: BaseException) -> None:
        """Cancels the request, and has it raise error."""
        if self._failure is None and not self.answer.done:
            self._failure = error
            self.cancel()

    def release(self) -> None:
        self.released = True
        self.cancel()
        for number in self._numbers:
            self.connection.handlers.pop(number, None)
        for invocation in list(self.running):
            invocation.cancel()
