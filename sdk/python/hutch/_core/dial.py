"""Connections to a session's loopback."""

import socket
from contextlib import suppress
from typing import Any

from .._link.invocation import Function
from .._link.promise import Promise
from .._values import plain
from .commands import SessionPlace
from .streams import PIECE, data_of, piece_of


async def dial(session: SessionPlace, port: int) -> socket.socket:
    """Gives one end of a pair of sockets. The sidecar reads and writes the other until both directions have ended."""
    scope = await session.client.scope()
    ours, theirs = socket.socketpair()
    ours.settimeout(None)
    connected = Promise()

    def receive(piece: Any) -> None:
        if data := data_of(piece):
            ours.sendall(data)
        else:
            ours.shutdown(socket.SHUT_WR)

    def end(_session: SessionPlace = session) -> None:  # the connection keeps its session from being collected
        scope.release()
        with suppress(OSError):
            ours.shutdown(socket.SHUT_RDWR)  # unlike close, it wakes the threads that wait on it
        ours.close()
        connected.resolve(False)

    try:
        params = {
            "handle": await session.resource.handle(scope),
            "port": plain(port, "port"),
            "connected": scope.handler(lambda *_: connected.resolve(True)),
            "send": scope.function(Function(lambda _: ours.recv(PIECE), piece_of)),
            "receive": scope.function(Function(receive)),
        }
        scope.answer.then(end)
        scope.send("session.dial", params)
        await scope.runtime.wait(connected)
        if not connected.result():
            scope.result()
    except BaseException:
        end()
        theirs.close()
        raise
    return theirs
