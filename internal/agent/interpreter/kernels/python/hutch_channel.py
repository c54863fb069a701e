"""What the kernel tells the agent, in the frames of frames.go."""

from __future__ import annotations

import contextlib
import io
import json
import os
import select
import sys
import threading
from typing import Any

MAX_PAYLOAD = 4000


class Channel:
    """Has its own descriptors, so a cell may close or redirect 1 and 2."""

    def __init__(self, token: str) -> None:
        self._marker = b"\xff" + token.encode()
        self._stdout, self._stderr = os.dup(1), os.dup(2)
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)
        self._streams = (_text(_Stdout()), _text(_Stderr(self)))
        sys.stdout, sys.stderr = self._streams

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def _frame(self, fd: int, kind: bytes, payload: bytes) -> None:
        write(fd, b"%s%s%04x%s" % (self._marker, kind, len(payload), payload))

    def flush(self) -> None:
        for stream in self._streams:
            with contextlib.suppress(ValueError, OSError, RuntimeError):  # closed, or being written
                stream.flush()

    def begin(self, count: int) -> None:
        self._frame(self._stdout, b"b", b"%d" % count)

    def end(self, count: int) -> None:
        self.flush()
        for fd in (self._stderr, self._stdout):
            self._frame(fd, b"z", b"%d" % count)

    def print_error(self, data: bytes) -> None:
        """Sends up to MAX_PAYLOAD bytes as stderr, after all that was printed."""
        with contextlib.suppress(ValueError, OSError, RuntimeError):
            self._streams[0].flush()
        self._frame(self._stdout, b"e", data)

    def send(self, message: dict[str, Any]) -> None:
        data = json.dumps(message, allow_nan=False).encode() + b"\n"
        self.flush()
        with self._lock:
            for at in range(0, len(data), MAX_PAYLOAD):
                self._frame(self._stdout, b"c" if at else b"m", data[at : at + MAX_PAYLOAD])


def write(fd: int, data: bytes) -> int:
    """Waits for room, even if a child that shares the pipe has made it non-blocking, as Node does."""
    while True:
        try:
            return os.write(fd, data)
        except BlockingIOError:
            select.select([], [fd], [])


def _text(raw: _Stdout) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding="utf-8", errors="backslashreplace", line_buffering=True)


class _Stdout(io.RawIOBase):
    name = "<stdout>"

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        return write(1, data)


class _Stderr(_Stdout):
    name = "<stderr>"

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        part = bytes(data[:MAX_PAYLOAD])
        self._channel.print_error(part)
        return len(part)
