"""One call of a function of the user's, by the sidecar."""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._errors import HutchError, ToolError
from .promise import Promise
from .runtime import awaited, is_awaitable

if TYPE_CHECKING:
    import asyncio

    from .scope import Scope

CURRENT: ContextVar[Invocation] = ContextVar("hutch.current_call")

_LONGEST_MESSAGE = 1 << 20


@dataclass(slots=True)
class Function:
    """Adapts a function of the user's to the protocol."""

    begin: Callable[[Any], object]
    """Is given the argument, and gives a value, an awaitable or a Promise."""
    finish: Callable[[Any], object] = lambda _: {}
    """Turns that value into the result."""
    coded: type[HutchError | ToolError] | tuple[()] = ()
    """The exception whose code is passed on."""
    described: bool = False
    """The argument is the sidecar's own record of who calls."""
    on_loop: bool = False
    """begin does not block, so it is called on the event loop if there is one."""
    fatal: bool = False
    """An exception cancels the request, whose caller gets it."""


class Invocation:
    __slots__ = ("_canceled", "_event", "_number", "_task", "argument", "function", "scope")

    def __init__(self, scope: Scope, function: Function, number: int, argument: Any) -> None:
        self.scope = scope
        self.function = function
        self.argument = argument
        self._number = number
        self._canceled = False
        self._event: list[threading.Event] = []  # few calls need one, so it is made on demand
        self._task: asyncio.Task[Any] | None = None
        scope.running[self] = None
        scope.connection.invocations[number] = self

    @property
    def canceled(self) -> threading.Event:
        if not self._event:
            self._event.append(threading.Event())
        if self._canceled:
            self._event[0].set()
        return self._event[0]

    def cancel(self) -> None:
        if self._canceled:
            return
        self._canceled = True
        if self._event:
            self._event[0].set()
        if task := self._task:
            with suppress(RuntimeError):  # the loop is closed
                task.get_loop().call_soon_threadsafe(task.cancel)

    def run(self) -> None:
        """Calls the function on this thread. The answer is sent now, or when what it gave is ready."""
        try:
            context = self.scope.context.copy()
            value: Any = context.run(self._begin)
            if type(value) is Promise:
                value.then(lambda: self._fail(value.error) if value.error else self._answer(value.result()))
            elif is_awaitable(value):
                self.scope.runtime.start(self._await(lambda: value), context)
            else:
                context.run(self._answer, value)
        except BaseException as error:
            self._fail(error)

    def start(self) -> None:
        """Calls the function on the event loop."""
        try:
            self.scope.runtime.start(self._await(lambda: awaited(self._begin())), self.scope.context.copy())
        except RuntimeError as error:
            self._fail(error)

    def _begin(self) -> object:
        if self._canceled or self.scope.released:
            raise HutchError("canceled", "the call was canceled")
        CURRENT.set(self)
        return self.function.begin(self.argument)

    async def _await(self, begin: Callable[[], Awaitable[object]]) -> None:
        import asyncio

        self._task = task = asyncio.current_task()
        if self._canceled and task:
            task.cancel()
        try:
            value = await begin()
        except BaseException as error:
            self._fail(error)
            if self.scope.runtime.loop and isinstance(error, (KeyboardInterrupt, GeneratorExit)):
                raise
        else:
            self._answer(value)

    def _answer(self, value: object) -> None:
        self._task = None
        try:
            self.scope.connection.answer(self._number, self.function.finish(value))
        except Exception as error:
            self._fail(error)
        else:
            self._forget()

    def _fail(self, error: BaseException) -> None:
        self._task = None
        if self.function.fatal and not self._canceled:
            self.scope.abort(error)
        data = {}
        if isinstance(error, self.function.coded):
            data = {"code": str(getattr(error, "code", "")), "inDoubt": bool(getattr(error, "in_doubt", False))}
        self.scope.connection.refuse(self._number, _message_of(error), data)
        self._forget()

    def _forget(self) -> None:
        self.scope.running.pop(self, None)
        self.scope.connection.invocations.pop(self._number, None)


def _message_of(error: BaseException) -> str:
    try:
        return str(error)[:_LONGEST_MESSAGE] or type(error).__name__
    except Exception:
        return type(error).__name__
