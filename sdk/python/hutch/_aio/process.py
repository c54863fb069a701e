"""A running command, with asyncio's streams."""

import asyncio
from contextlib import suppress

from .._core.pipe import Pipe
from .._core.process import Spawned
from .._link.looping import Looping
from .._protocol import Result
from .closing import AsyncClosing

_LONGEST_LINE = 1 << 20


class AsyncProcess(AsyncClosing):
    """A command that has been started. As with subprocess, it stalls if much of its output is left unread."""

    def __init__(self, spawned: Spawned) -> None:
        self._spawned = spawned
        self.stdin = AsyncInput(spawned)
        self.stdout = _Feeder(spawned, spawned.stdout).stream
        self.stderr = _Feeder(spawned, spawned.stderr).stream

    async def wait(self, timeout: float | None = None) -> Result:
        """Waits until the command has ended. After a TimeoutError or a cancel, it runs on."""
        return await self._spawned.wait(timeout)

    async def send_signal(self, signal: str | int) -> bool:
        """Sends a signal, such as "SIGTERM" or signal.SIGTERM. It gives False if the command has ended."""
        return await self._spawned.send_signal(signal)

    async def terminate(self) -> bool:
        """Sends SIGTERM."""
        return await self.send_signal("SIGTERM")

    async def kill(self) -> bool:
        """Sends SIGKILL."""
        return await self.send_signal("SIGKILL")

    async def close(self) -> None:
        """Cancels the command if it still runs, and waits until its processes are dead."""
        await self._spawned.close()


class AsyncInput:
    """A command's standard input, written as an asyncio.StreamWriter is."""

    def __init__(self, spawned: Spawned) -> None:
        self._spawned = spawned
        self._closed = False
        self._dropped = False

    def write(self, data: bytes | bytearray | memoryview) -> None:
        """Queues data. Await drain after it."""
        if self._closed:
            raise ValueError("write to closed file")
        self._dropped = self._spawned.stdin.abandoned
        self._spawned.stdin.write(bytes(memoryview(data)))

    async def drain(self) -> None:
        """Waits until there is room for more. It raises BrokenPipeError if the command had ended before the write."""
        if self._dropped:
            self._spawned.check_input()
        await Looping().wait(self._spawned.stdin.writable())

    def close(self) -> None:
        """Ends the input, after what has been written."""
        self._closed = True
        self._spawned.stdin.end()

    write_eof = close

    async def wait_closed(self) -> None:
        """Is drain, for code that was written for a StreamWriter."""
        await Looping().wait(self._spawned.stdin.writable())


class _Feeder(asyncio.ReadTransport):
    """Moves what a pipe has into a StreamReader, for as long as that has room."""

    def __init__(self, spawned: Spawned, pipe: Pipe) -> None:
        super().__init__()
        self._spawned = spawned
        self._pipe = pipe
        self._loop = asyncio.get_running_loop()
        self._paused = False
        self._waiting = False
        self.stream = asyncio.StreamReader(_LONGEST_LINE)
        self.stream.set_transport(self)
        self._wait()

    def pause_reading(self) -> None:
        self._paused = True

    def resume_reading(self) -> None:
        self._paused = False
        self._wait()

    def _wait(self) -> None:
        if not self._waiting and not self._paused:
            self._waiting = True
            self._pipe.readable().then(self._wake)

    def _wake(self) -> None:
        with suppress(RuntimeError):  # the loop is closed
            self._loop.call_soon_threadsafe(self._feed)

    def _feed(self) -> None:
        data = self._pipe.read()
        if data == b"":
            if loss := self._spawned.loss():
                self.stream.set_exception(loss)
            else:
                self.stream.feed_eof()
            return
        self._waiting = False
        self.stream.feed_data(data or b"")
        self._wait()
