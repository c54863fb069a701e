"""A stream in memory, with back-pressure."""

import threading
from collections import deque

from .._link.promise import Promise, resolved
from .streams import PIECE

_ROOM = 1 << 20


class Pipe:
    """Carries bytes from one writer to one reader. Neither blocks: each is given a Promise to wait for."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pieces: deque[memoryview] = deque()
        self._size = 0
        self._ended = False
        self.abandoned = False
        """Says that nothing more will be read."""
        self._readable = Promise()
        self._writable = resolved()

    def write(self, data: bytes) -> Promise:
        """Takes all of data, and gives what is settled once there is room for more."""
        with self._lock:
            if data and not self.abandoned and not self._ended:
                self._pieces.append(memoryview(data))
                self._size += len(data)
                if self._size >= _ROOM and self._writable.done:
                    self._writable = Promise()
            writable, readable = self._writable, self._readable if self._pieces else None
        if readable and not readable.done:
            readable.resolve()
        return writable

    def writable(self) -> Promise:
        return self._writable

    def readable(self) -> Promise:
        """Gives what is settled once read has something to give, or the end has come."""
        return self._readable

    def read(self, most: int = PIECE) -> bytes | None:
        """Gives what is there, None if nothing is yet, and b"" at the end."""
        with self._lock:
            if not self._pieces:
                return b"" if self._ended else None
            taken = []
            while self._pieces and most:
                piece = self._pieces.popleft()
                if len(piece) > most:
                    self._pieces.appendleft(piece[most:])
                taken.append(piece[:most])
                most -= len(taken[-1])
                self._size -= len(taken[-1])
            if not self._pieces and not self._ended:
                self._readable = Promise()
            writable = self._writable if self._size < _ROOM else None
        if writable and not writable.done:
            writable.resolve()
        return b"".join(taken)

    def end(self) -> None:
        """Is the writer's close. What was written can still be read."""
        with self._lock:
            self._ended = True
        self._readable.resolve()

    def abandon(self) -> None:
        """Is the reader's close. What is written, now or later, is dropped."""
        with self._lock:
            self.abandoned = True
            self._pieces.clear()
            self._size = 0
        self.end()
        self._writable.resolve()
