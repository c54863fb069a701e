"""The Runtime of the asyncio twin."""

import asyncio
import math
from collections.abc import Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any

from .promise import Promise
from .runtime import POLL, Cancel

_tasks: set[asyncio.Task[None]] = set()  # a loop holds its tasks only weakly


class Looping:
    """Belongs to the loop that runs when it is made."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()

    async def wait(self, promise: Promise, timeout: float | None = None, cancel: Cancel | None = None) -> bool:
        if promise.done:
            return True
        settled = self.loop.create_future()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop is closed
                self.loop.call_soon_threadsafe(_settle, settled)

        promise.then(wake)
        try:
            if timeout is None and cancel is None:
                await settled
                return True
            deadline = math.inf if timeout is None else self.loop.time() + timeout
            step = math.inf if cancel is None else POLL
            while not promise.done and self.loop.time() < deadline and not (cancel is not None and cancel.is_set()):
                await asyncio.wait([settled], timeout=min(step, deadline - self.loop.time()))
            return promise.done
        finally:
            if not promise.done:
                promise.forget(wake)

    def start(self, work: Coroutine[Any, Any, None], context: Context) -> None:
        if asyncio._get_running_loop() is self.loop:
            context.run(self._create_task, work)
            return
        try:
            self.loop.call_soon_threadsafe(self._create_task, work, context=context)
        except RuntimeError:
            work.close()
            raise RuntimeError("the event loop on which this function was given to hutch is closed") from None

    def _create_task(self, work: Coroutine[Any, Any, None]) -> None:
        task = self.loop.create_task(work)
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)


def _settle(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
