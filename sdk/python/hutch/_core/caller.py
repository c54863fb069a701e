"""What a function that hutch calls can learn of that call, and do about it."""

import threading
from typing import Any

from .._errors import HutchError, ToolError, invalid
from .._link.invocation import CURRENT, Invocation
from .._link.promise import Promise
from .._link.runtime import BLOCKING, Runtime, drive
from .._protocol import Effect
from .._values import plain, to_base64


class Caller:
    """The call that a tool, an API method or another callback is serving. The guest can forge none of it."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._connection = invocation.scope.connection
        self._record: dict[str, Any] = invocation.argument if invocation.function.described else {}

    @property
    def canceled(self) -> threading.Event:
        """Is set once the answer is no longer wanted. It may be given to another call as `cancel`."""
        return self._invocation.canceled

    @property
    def tenant(self) -> str:
        """Whom the run or the plugin is for."""
        return self._record.get("tenant") or self._invocation.scope.tenant

    @property
    def ceiling(self) -> Effect:
        """The most that a call of this run may do."""
        return self._invocation.scope.ceiling

    @property
    def plugin(self) -> str | None:
        """The id of the plugin that calls an API method."""
        return self._record.get("plugin")

    @property
    def hook(self) -> str | None:
        """The hook in which it does so."""
        return self._record.get("hook")

    def attach(self, data: bytes, mime_type: str) -> None:
        """Shows a picture to whoever ran the script. Beyond the budget it raises a ToolError, image_limit."""
        drive(self._attach(BLOCKING, data, mime_type))

    async def attach_async(self, data: bytes, mime_type: str) -> None:
        """Is attach for a coroutine."""
        await self._attach(_looping(), data, mime_type)

    def stop_clock(self) -> "StoppedClock":
        """Keeps the time in a `with` or `async with` block from counting against the run's limit."""
        return StoppedClock(self)

    async def _attach(self, runtime: Runtime, data: bytes, mime_type: str) -> None:
        answer = self._ask("tool.attach", image={"mimeType": plain(mime_type, "mime_type"), "data": to_base64(data)})
        await runtime.wait(answer)
        if isinstance(answer.error, HutchError) and answer.error.code == "image_limit":
            raise ToolError(answer.error.code, answer.error.message)
        answer.result()

    def _ask(self, method: str, **params: object) -> Promise:
        if "run" not in self._record:
            raise invalid("only a tool or authorize can attach a picture or stop the clock")
        return self._connection.ask(method, {"run": self._record["run"], **params})


class StoppedClock:
    """A block whose time does not count against a run's limit."""

    _stopped: Promise

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def __enter__(self) -> None:
        drive(self._stop(BLOCKING))

    def __exit__(self, *_: object) -> None:
        self._stopped.then(self._restart)

    async def __aenter__(self) -> None:
        await self._stop(_looping())

    async def __aexit__(self, *_: object) -> None:
        self._stopped.then(self._restart)

    async def _stop(self, runtime: Runtime) -> None:
        self._stopped = self._caller._ask("tool.stopClock")
        try:
            await runtime.wait(self._stopped)
        except BaseException:
            self._stopped.then(self._restart)
            raise
        self._stopped.result()

    def _restart(self) -> None:
        if self._stopped.error is None:
            self._caller._connection.ask("close", self._stopped.result())


def current_call() -> Caller:
    """Gives the call that the running tool, API method or other callback is serving."""
    invocation = CURRENT.get(None)
    if invocation is None:
        raise invalid("current_call is only for a function that hutch has called")
    return Caller(invocation)


def _looping() -> Runtime:
    from .._link.looping import Looping

    return Looping()
