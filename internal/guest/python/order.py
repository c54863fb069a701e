"""Tells the host in which order lines went to stdout and stderr, which two pipes can't."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def report_turns(notify: Callable[[int], None], turns: int) -> None:
    """Call notify, at most so many times, with the lines that a stream had when the other's turn came."""
    pid, current, lines = os.getpid(), 0, 0

    def counting(index: int, write: Callable[[Any], int]) -> Callable[[Any], int]:
        def counted(data: Any) -> int:  # noqa: ANN401
            nonlocal current, lines, turns
            ended = bytes(data).count(b"\n")
            if ended and index != current and turns > 0 and os.getpid() == pid:
                notify(lines)
                current, lines, turns = index, 0, turns - 1
            lines += ended
            return write(data)

        return counted

    for index, stream in enumerate((sys.stdout, sys.stderr)):
        stream.buffer.write = counting(index, stream.buffer.write)  # type: ignore[method-assign]
