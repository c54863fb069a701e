"""Lets an event loop read the pipe while a script awaits its coroutines one after another.

Otherwise each call would wake the reader's thread, and that the loop's, which costs more than all the rest of a call.
"""

from __future__ import annotations

import io
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_PAUSE_SECONDS = 0.002
"""Calls that come closer together than this start a loan, and a longer pause ends it."""


class Lending:
    def __init__(self, pipe: io.RawIOBase, read: Callable[[], None]) -> None:
        """read takes what the pipe has ready, and runs nothing of the user's."""
        self._pipe = pipe
        self._read = read
        self._borrower: AbstractEventLoop | None = None
        self._latest = 0.0

    def note_call(self, loop: AbstractEventLoop) -> None:
        now = time.perf_counter()
        if now - self._latest < _PAUSE_SECONDS and sys.platform != "win32":  # there a loop cannot watch a pipe
            self._borrower = loop
        self._latest = now

    def lend(self) -> None:
        """Is called by the reader before it blocks, and returns when it is to read again.

        That is soon after the calls pause, as they also do if the loop is blocked or has stopped.
        """
        loop, self._borrower = self._borrower, None
        if loop is None:
            return
        try:
            loan = _Loan(self._pipe, self._read)
            loop.call_soon_threadsafe(loop.add_reader, loan.descriptor, loan.read)
        except (OSError, RuntimeError):  # there is no descriptor to spare, or the loop is closed
            return
        seen = None
        while seen != self._latest:
            seen = self._latest
            time.sleep(_PAUSE_SECONDS)
        fault = loan.end()
        self._borrower = None
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(loop.remove_reader, loan.descriptor)
        if fault is not None:
            raise ValueError(f"reading failed on the event loop: {fault!r}")


class _Loan:
    """Has a descriptor of its own, which lasts as long as the loop refers to it."""

    descriptor = -1

    def __init__(self, pipe: io.RawIOBase, read: Callable[[], None]) -> None:
        self.descriptor = os.dup(pipe.fileno())
        self._read = read
        self._lock = threading.Lock()
        self._over = False
        self._fault: BaseException | None = None

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        if self.descriptor >= 0:
            close(self.descriptor)

    def read(self) -> None:
        with self._lock:
            if self._over:
                return
            try:
                self._read()
            except EOFError:  # the reader will meet it too
                self._over = True
            except BaseException as fault:  # a message may be lost, so the connection must end
                self._over, self._fault = True, fault
                if not isinstance(fault, Exception):
                    raise

    def end(self) -> BaseException | None:
        with self._lock:
            self._over = True
            return self._fault
