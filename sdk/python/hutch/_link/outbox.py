"""Writes messages whole and in order."""

import io
import select
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from .finalizing import carrying
from .frames import frames_of
from .workers import start_thread

# A pipe takes this much whole or not at all, whatever signal arrives.
_ATOMIC: int = getattr(select, "PIPE_BUF", 512)


class Outbox:
    """A caller writes a short message itself. A long one is left to a thread that nothing interrupts.

    A write that fails is dropped: the sidecar has gone, which the reader finds out.
    """

    def __init__(self, pipe: io.RawIOBase) -> None:
        self._pipe = pipe
        self._lock = threading.RLock()  # a signal handler may send too
        self._backlog: deque[bytes] = deque()  # its first is being written
        self._chores: SimpleQueue[Callable[[], object]] = SimpleQueue()
        start_thread(self._work, "writer")

    def send(self, line: bytes) -> None:
        with self._lock:
            if len(line) <= _ATOMIC and not self._backlog:
                self._write(line)
            else:
                self._backlog.append(line)
                self._chores.put(self._flush)

    def later(self, chore: Callable[[], object]) -> None:
        """Has the writer's thread do something quick. A finalizer may call this, as it takes no lock."""
        self._chores.put(chore)

    def close(self) -> None:
        """Closes the pipe after what has been sent. A finalizer may call this."""
        self.later(self._close)

    @carrying()
    def _work(self) -> None:
        while not self._pipe.closed:
            self._chores.get()()

    def _flush(self) -> None:
        while self._backlog:
            for frame in frames_of(self._backlog[0]):
                self._write(frame)
            self._backlog.popleft()

    def _write(self, data: bytes) -> None:
        try:
            written = self._pipe.write(data) or 0
            while written < len(data):
                written += self._pipe.write(memoryview(data)[written:]) or 0
        except (BrokenPipeError, ValueError):
            pass
        except OSError as error:
            if error.errno is None:  # it is a signal handler's, such as a TimeoutError
                raise

    def _close(self) -> None:
        with self._lock, suppress(OSError):
            self._pipe.close()
