"""Adapts the user's sources and sinks to the protocol's Reader and Writer."""

import binascii
import codecs
import io
import os
import select
import sys
from collections.abc import Callable
from typing import Any, cast

from .._errors import invalid
from .._link.invocation import CURRENT, Function
from .._link.runtime import is_awaitable
from .._link.scope import Scope
from .._values import to_base64

PIECE = 256 << 10
"""The most that is sent at once."""

WHOLE = (str, bytes, bytearray, memoryview)

_POLL_MILLISECONDS = 50


def bytes_of(data: object) -> bytes:
    if isinstance(data, str):
        return data.encode("utf-8", "surrogateescape")
    if isinstance(data, (bytes, bytearray, memoryview)):
        return bytes(data)
    raise invalid(f"a piece of input must be bytes or a string, and is of the type {type(data).__name__}")


def piece_of(data: bytes | memoryview) -> dict[str, str]:
    return {"data": to_base64(data)}


def data_of(piece: dict[str, str | None]) -> bytes:
    return binascii.a2b_base64(piece["data"] or "")


def writer(scope: Scope, sink: Any, name: str) -> int:
    """Registers a function or a file as a Writer. If it raises, the request is canceled and raises the same."""
    if isinstance(sink, Function):
        return scope.function(sink)
    take = _taker(sink, name, has_loop=scope.runtime.loop is not None)
    on_loop = hasattr(sink, "drain") or not hasattr(sink, "write")
    return scope.function(Function(lambda piece: take(data_of(piece)), on_loop=on_loop, fatal=True))


def _taker(sink: Any, name: str, *, has_loop: bool) -> Callable[[bytes], object]:
    async def write_and_drain(data: bytes) -> None:
        sink.write(data)
        await sink.drain()

    if not hasattr(sink, "write"):
        if not callable(sink):
            raise invalid(f"{name} must be a function or a file, and is of the type {type(sink).__name__}")
        return cast("Callable[[bytes], object]", sink)
    if hasattr(sink, "drain"):
        if not has_loop:
            raise invalid(f"{name} belongs to an event loop: use hutch.open_async")
        return write_and_drain
    return _file_taker(sink)


def _file_taker(file: Any) -> Callable[[bytes], object]:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def take(data: bytes) -> object:
        if isinstance(file, io.TextIOBase):
            file.write(decoder.decode(data))
        elif isinstance(file, io.RawIOBase):
            while data:
                written = file.write(data)
                if written is None:
                    raise BlockingIOError("the file is full, and set not to block")
                data = data[written:]
        elif is_awaitable(writing := file.write(data)):
            return writing
        return file.flush() if hasattr(file, "flush") else None

    return take


def reader(scope: Scope, source: Any, name: str) -> int:
    """Registers data, a file or an iterable as a Reader. If it raises, the request is canceled and raises the same."""
    if isinstance(source, Function):
        return scope.function(source)
    give = _giver(source, name, has_loop=scope.runtime.loop is not None)
    rest = memoryview(b"")

    def finish(data: object) -> object:
        nonlocal rest
        whole = rest or memoryview(bytes_of(data))
        rest = whole[PIECE:]
        return piece_of(whole[:PIECE])

    return scope.function(Function(lambda _: None if rest else give(), finish, fatal=True))


def _giver(source: Any, name: str, *, has_loop: bool) -> Callable[[], object]:
    """Gives a function for the next piece, which is empty only at the end."""
    if isinstance(source, WHOLE):
        source = [bytes_of(source)]
    if hasattr(source, "__aiter__") and not hasattr(source, "__iter__") and not has_loop:
        raise invalid(f"{name} belongs to an event loop: use hutch.open_async")
    if isinstance(source, io.TextIOWrapper) and not source.seekable():
        raise invalid(f"{name} is a pipe or a terminal in text mode: give its .buffer")
    if sys.platform != "win32" and _is_buffered_pipe(source):
        return _pipe_giver(source)
    if hasattr(source, "read"):
        read = source.read1 if isinstance(source, (io.BufferedReader, io.BufferedRWPair)) else source.read
        return lambda: read(PIECE)
    if hasattr(source, "__aiter__") and has_loop:
        return _async_giver(source)
    if not hasattr(source, "__iter__") or isinstance(source, dict):
        raise invalid(
            f"{name} must be a string, bytes, a file or an iterable, and is of the type {type(source).__name__}"
        )
    pieces = filter(None, map(bytes_of, source))
    return lambda: next(pieces, b"")


def _async_giver(source: Any) -> Callable[[], object]:
    pieces = aiter(source)
    end = object()

    async def give() -> bytes:
        while (piece := await anext(pieces, end)) is not end:
            if data := bytes_of(piece):
                return data
        return b""

    return give


if sys.platform != "win32":

    def _is_buffered_pipe(source: object) -> bool:
        return isinstance(source, io.BufferedReader) and isinstance(source.raw, io.FileIO) and not source.seekable()

    def _pipe_giver(file: io.BufferedReader) -> Callable[[], bytes]:
        """Reads only what is ready.

        A thread that waited inside the file would outlast the run and hold the file's lock. Closing the file would then
        hang, and for sys.stdin Python would abort at its exit.
        """
        descriptor = file.fileno()
        blocking = os.get_blocking(descriptor)
        os.set_blocking(descriptor, False)
        try:
            buffered = [file.read1(PIECE)]
        finally:
            os.set_blocking(descriptor, blocking)
        ready = select.poll()
        ready.register(descriptor, select.POLLIN)

        def give() -> bytes:
            if buffered and (data := buffered.pop()):
                return data
            canceled = CURRENT.get().canceled
            while not ready.poll(_POLL_MILLISECONDS) and not canceled.is_set():
                pass
            return b"" if canceled.is_set() else file.read1(PIECE)

        return give
