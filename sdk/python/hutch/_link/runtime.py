"""All that the twins differ in: how a caller waits, and where a coroutine runs.

Every operation is written once, as a coroutine. Under Blocking it never suspends, so `drive` runs it with no loop.
"""

import math
import threading
import time
from collections.abc import Awaitable, Coroutine
from contextvars import Context
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from .finalizing import check_can_wait
from .promise import Promise

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")

POLL = 0.01
"""How often, in seconds, a waiting call looks at its Cancel. An Event cannot call anyone back."""

# Ctrl-C does not end a wait for a lock on Windows, nor anywhere if it comes just before the wait or to another thread.
_LONGEST_WAIT = 0.1


class Cancel(Protocol):
    """Cancels a call once it is set, as a threading.Event or an asyncio.Event does."""

    def is_set(self) -> bool: ...


class Runtime(Protocol):
    @property
    def loop(self) -> "AbstractEventLoop | None": ...

    async def wait(self, promise: Promise, timeout: float | None = None, cancel: Cancel | None = None) -> bool:
        """Waits until promise is settled, the time is up or cancel is set, and says whether it is settled."""

    def start(self, work: Coroutine[Any, Any, None], context: Context) -> None:
        """Runs work on the caller's event loop, or else on one of its own on this thread."""


class Blocking:
    loop = None

    async def wait(self, promise: Promise, timeout: float | None = None, cancel: Cancel | None = None) -> bool:
        if promise.done:
            return True
        check_can_wait()
        settled = threading.Lock()
        settled.acquire()
        wake = settled.release
        promise.then(wake)
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        step = _LONGEST_WAIT if cancel is None else POLL
        while not settled.acquire(timeout=max(0, min(step, deadline - time.monotonic()))):
            if time.monotonic() >= deadline or (cancel is not None and cancel.is_set()):
                promise.forget(wake)
                break
        return promise.done

    def start(self, work: Coroutine[Any, Any, None], context: Context) -> None:
        import asyncio

        context.run(asyncio.run, work)


BLOCKING = Blocking()


def drive(operation: Coroutine[Any, Any, T]) -> T:
    """Runs an operation whose runtime is Blocking."""
    try:
        operation.send(None)
    except StopIteration as end:
        return cast("T", end.value)
    raise AssertionError("a blocking operation was suspended")


def is_awaitable(value: object) -> bool:
    return hasattr(type(value), "__await__")


async def awaited(value: Awaitable[T] | T) -> T:
    return await cast("Awaitable[T]", value) if is_awaitable(value) else cast("T", value)
