"""The sidecar's process."""

import io
import os
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from .._errors import HutchError

GRACE_SECONDS = 5
"""How long a sidecar has to clean up before it is killed."""

_children: "weakref.WeakSet[Child]" = weakref.WeakSet()
_starting = threading.RLock()  # a fork must not copy pipes that are not yet in _children


@dataclass(frozen=True)
class Launch:
    """How a sidecar is started, the first time and each later one."""

    binary: str
    cwd: str
    env: Mapping[str, str] = field(repr=False)


class Child:
    def __init__(self, launch: Launch) -> None:
        self.inherited = False
        """Says that this process is a fork of the sidecar's parent."""
        with _starting:
            try:
                self._process = subprocess.Popen(
                    [launch.binary, "sidecar"],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    cwd=launch.cwd,
                    env=launch.env,
                )
            except OSError as error:
                code = "binary_missing" if error.filename == launch.binary else "failed"
                raise HutchError(code, f"{launch.binary} cannot be started: {error}") from error
            self.stdin = cast("io.RawIOBase", self._process.stdin)
            self.stdout = cast("io.RawIOBase", self._process.stdout)
            _children.add(self)
        self.pid = self._process.pid

    def kill(self) -> None:
        with suppress(OSError):
            self._process.kill()

    def reap(self) -> int:
        """Waits for the process, which has been told to go, and gives its status."""
        self.stdout.close()
        try:
            return self._process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
            return self._process.wait()

    def disown(self) -> None:
        """Drops a fork's copies of the pipes, so that the sidecar still dies with its own parent."""
        self.inherited = True
        self._process.returncode = 0  # or Popen would warn that it still runs
        self.stdin.close()
        self.stdout.close()


def _after_fork_in_child() -> None:
    global _starting
    _starting = threading.RLock()
    for child in _children:
        child.disown()
    _children.clear()


if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _starting.acquire(),
        after_in_parent=lambda: _starting.release(),
        after_in_child=_after_fork_in_child,
    )
