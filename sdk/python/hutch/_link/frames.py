"""Frames and chunks, as docs/bridge.md defines them."""

import io
import json
import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any

from .._errors import invalid
from .._protocol import MAX_MESSAGE
from .._values import LONG_INTEGER

Message = dict[str, Any]

_MAX_FRAME = 1 << 20
_CHUNK_CHARACTERS = _MAX_FRAME // 8  # a character takes at most four bytes
_READ_SIZE = 1 << 16

_dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":")).encode
_loads = json.JSONDecoder().raw_decode


def encode(message: Message, errors: str = "strict") -> bytes:
    """Gives a message as a line, or an error if the sidecar would hang up on it. errors is as for str.encode."""
    try:
        line = (_dumps(message) + "\n").encode("utf-8", errors)
    except UnicodeEncodeError:
        raise invalid("a string has a lone surrogate, so it is not Unicode: give binary data as bytes") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"a value cannot be sent as JSON: {error}") from None
    if len(line) > MAX_MESSAGE:
        raise invalid(f"the message has {len(line)} bytes, and the limit is {MAX_MESSAGE}")
    return line


def frames_of(line: bytes) -> Iterator[bytes]:
    if len(line) <= _MAX_FRAME:
        yield line
        return
    text = line[:-1].decode()
    for start in range(0, len(text), _CHUNK_CHARACTERS):
        end = start + _CHUNK_CHARACTERS
        chunk = {"data": text[start:end], "last": end >= len(text)}
        yield encode({"jsonrpc": "2.0", "method": "$/chunk", "params": chunk})


class Reader:
    """Reads messages, on one thread at a time. It raises ValueError for what is not the protocol."""

    def __init__(self, pipe: io.RawIOBase) -> None:
        self._pipe = pipe
        self._lines: deque[bytes] = deque()
        self._unfinished = bytearray()
        self._chunks: list[str] = []

    def fill(self) -> None:
        """Reads the pipe once, or raises EOFError."""
        data = self._pipe.read(_READ_SIZE)
        if data is None:  # uvloop has been watching it
            os.set_blocking(self._pipe.fileno(), True)
            return
        if not data:
            raise EOFError
        *lines, rest = data.split(b"\n")
        if lines and self._unfinished:
            lines[0] = b"".join((self._unfinished, lines[0]))
            self._unfinished.clear()
        self._lines += lines
        self._unfinished += rest
        if len(self._unfinished) > _MAX_FRAME:
            raise ValueError("a line is too long")

    def next(self) -> Message | None:
        """Gives the next of the messages that have been read whole."""
        while self._lines:
            line = self._lines.popleft()
            if not line or line.isspace():
                continue
            message = _decode(line.decode())
            if message.get("method") != "$/chunk":
                return message
            self._chunks.append(message["params"]["data"])
            if message["params"].get("last"):
                text, self._chunks = "".join(self._chunks), []
                return _decode(text)
        return None


def _decode(text: str) -> Message:
    try:
        try:
            message = _loads(text)[0]
        except json.JSONDecodeError:
            message = None
        except ValueError:
            message = json.loads(text, parse_int=_integer)
    except RecursionError:
        message = _too_deep(text)
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise ValueError(f"it wrote {text[:80]!r}")
    return message


def _integer(digits: str) -> object:
    return int(digits) if len(digits.lstrip("-")) <= sys.get_int_max_str_digits() else LONG_INTEGER


def _too_deep(text: str) -> Message | None:
    """Gives a message that fails only the call which text belongs to. The sidecar writes the id first."""
    head = re.match(r'\{"jsonrpc":"2\.0"(?:,"id":(\d+))?(,"method")?', text)
    if not head:
        return None
    message: Message = {"jsonrpc": "2.0", "error": {"message": "the value is nested deeper than Python will read"}}
    if head[1]:
        message["id"] = int(head[1])
    if head[2]:
        message["method"] = "invoke"
    return message
