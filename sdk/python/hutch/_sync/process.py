"""A running command, with files for its streams."""

import io
from typing import Any

from .._core.pipe import Pipe
from .._core.process import Spawned
from .._core.streams import PIECE
from .._link.runtime import BLOCKING, drive
from .._protocol import Result
from .closing import Closing


class Process(Closing):
    """A command that has been started. As with subprocess, it stalls if much of its output is left unread."""

    def __init__(self, spawned: Spawned) -> None:
        self._spawned = spawned
        self.stdin: io.RawIOBase = _Input(spawned)
        """Has no buffer to flush. Closing it ends the command's input."""
        self.stdout = io.BufferedReader(_Output(spawned, spawned.stdout))
        """Closing it discards the rest."""
        self.stderr = io.BufferedReader(_Output(spawned, spawned.stderr))

    def wait(self, timeout: float | None = None) -> Result:
        """Waits until the command has ended. After a TimeoutError or an interrupt, it runs on."""
        return drive(self._spawned.wait(timeout))

    def send_signal(self, signal: str | int) -> bool:
        """Sends a signal, such as "SIGTERM" or signal.SIGTERM. It gives False if the command has ended."""
        return drive(self._spawned.send_signal(signal))

    def terminate(self) -> bool:
        """Sends SIGTERM."""
        return self.send_signal("SIGTERM")

    def kill(self) -> bool:
        """Sends SIGKILL."""
        return self.send_signal("SIGKILL")

    def close(self) -> None:
        """Cancels the command if it still runs, and waits until its processes are dead."""
        drive(self._spawned.close())


class _Input(io.RawIOBase):
    def __init__(self, spawned: Spawned) -> None:
        self._spawned = spawned

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self.closed:
            raise ValueError("write to closed file")
        view = memoryview(data).cast("B")
        for start in range(0, len(view), PIECE):
            self._spawned.check_input()
            drive(BLOCKING.wait(self._spawned.stdin.write(bytes(view[start : start + PIECE]))))
        return len(view)

    def close(self) -> None:
        super().close()
        self._spawned.shut(self._spawned.stdin.end)


class _Output(io.RawIOBase):
    def __init__(self, spawned: Spawned, pipe: Pipe) -> None:
        self._spawned = spawned
        self._pipe = pipe

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._spawned.check_owner()
        while (data := self._pipe.read(len(buffer))) is None:
            drive(BLOCKING.wait(self._pipe.readable()))
        if not data and (loss := self._spawned.loss()):
            raise loss
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        super().close()
        self._spawned.shut(self._pipe.abandon)
