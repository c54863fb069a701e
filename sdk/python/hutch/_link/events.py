"""Tells the user's listeners of events."""

import threading
from collections import deque
from collections.abc import Callable
from contextvars import Context, ContextVar
from typing import Any

from .promise import Promise
from .runtime import Runtime, awaited, is_awaitable
from .workers import Job

_MOST_WAITING = 65536  # a guest can cause any number of events

_LISTENING: "ContextVar[Events | None]" = ContextVar("hutch.listening", default=None)


class Events:
    """Delivers the events of one scope, one at a time and in order: on the loop if there is one, else on a thread."""

    def __init__(self, runtime: Runtime, context: Context) -> None:
        self.runtime = runtime
        self._context = context
        self._lock = threading.Lock()
        self._waiting: deque[tuple[Callable[[Any], object], Any]] = deque()
        self._delivered: Promise | None = None  # of the latest event, while any are being delivered
        self._dropping = False

    def post(self, hear: Callable[[Any], object], event: Any) -> Job | None:
        """Queues an event, and gives the work of delivering it unless that is under way."""
        with self._lock:
            if len(self._waiting) >= _MOST_WAITING:
                dropped_before, self._dropping = self._dropping, True
                return None if dropped_before else _report_dropping
            self._waiting.append((hear, event))
            if self._delivered is not None:
                return None
            self._delivered = Promise()
        return self._start

    def backlog(self) -> Promise | None:
        """Gives what is settled when no event waits. A listener gets None, as it would be waiting for itself."""
        return None if _LISTENING.get() is self else self._delivered

    def _start(self) -> None:
        context = self._context.copy()
        context.run(_LISTENING.set, self)
        if not self.runtime.loop:
            self._deliver_here(context)
            return
        try:
            self.runtime.start(self._deliver_on_loop(), context)
        except RuntimeError:
            _report("an event was dropped")
            while self._next():
                pass

    def _deliver_here(self, context: Context) -> None:
        while entry := self._next():
            try:
                outcome = context.run(entry[0], entry[1])
                if is_awaitable(outcome):
                    self.runtime.start(_finish(outcome), context)
            except BaseException:
                _report("a listener failed")

    async def _deliver_on_loop(self) -> None:
        try:
            while entry := self._next():
                try:
                    await awaited(entry[0](entry[1]))
                except Exception:
                    _report("a listener failed")
        except BaseException:  # the task was canceled, and nobody must be left waiting for it
            while self._next():
                pass
            raise

    def _next(self) -> tuple[Callable[[Any], object], Any] | None:
        with self._lock:
            if self._waiting:
                return self._waiting.popleft()
            delivered, self._delivered = self._delivered, None
        if delivered is not None:
            delivered.resolve()
        return None


async def _finish(outcome: object) -> None:
    await awaited(outcome)


def _report(problem: str) -> None:
    import logging

    logging.getLogger("hutch").exception("hutch: %s", problem)


def _report_dropping() -> None:
    import logging

    logging.getLogger("hutch").warning("hutch: a listener is %d events behind, so events are dropped", _MOST_WAITING)
