"""What the tests share."""

import asyncio
import os
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hutch
from hutch._link.runtime import awaited

PACKAGE = Path(__file__).resolve().parents[1]
PATIENCE = 30
"""How many seconds a test waits for what should come at once."""

POLICY: hutch.Policy = {"limits": {"time": "60s", "cpu": "60s", "output": "256MiB"}}
FOREVER = ["sh", "-c", "echo started; exec sleep 60"]

unix_only = unittest.skipIf(sys.platform == "win32", "needs Unix")


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("the condition never held")
        time.sleep(0.002)


async def soon(event: threading.Event) -> None:
    if not await asyncio.to_thread(event.wait, PATIENCE):
        raise AssertionError("the event was never set")


def python(program: str, *args: str, **options: Any) -> "subprocess.Popen[str]":
    """Starts a program that has imported hutch, with every warning shown."""
    command = [sys.executable, "-X", "dev", "-c", "import hutch, os, sys\n" + textwrap.dedent(program), *args]
    env = os.environ | {"PYTHONPATH": str(PACKAGE)}
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


class Case(unittest.IsolatedAsyncioTestCase):
    """Tests that hold for both twins: they pass each call to `awaited`, and a subclass sets `opener`."""

    opener: Any = staticmethod(hutch.open)

    async def asyncSetUp(self) -> None:
        asyncio.get_running_loop().slow_callback_duration = PATIENCE  # the blocking twin blocks it

    async def open(self, **options: Any) -> Any:
        h = await awaited(self.opener(**{"policy": POLICY, **options}))

        async def close() -> None:
            await awaited(h.close())

        self.addAsyncCleanup(close)
        return h

    def background(self, call: Callable[..., Any], *args: Any, **options: Any) -> "asyncio.Task[Any]":
        """Makes a call as a task, or on a thread."""
        if self.opener is hutch.open:
            return asyncio.create_task(asyncio.to_thread(call, *args, **options))
        return asyncio.create_task(call(*args, **options))

    def folder(self, files: dict[str, str] | None = None) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chmod(folder.name, 0o755)  # under root, a sandbox has another user
        for name, text in (files or {}).items():
            Path(folder.name, name).write_text(text)
        return Path(folder.name)

    def plugin_folder(self, hooks: str, permissions: str = "{}") -> Path:
        manifest = f'{{"id": "p", "name": "P", "version": "1", "permissions": {permissions}}}'
        return self.folder({"manifest.json": manifest, "main.js": f"export default {{{hooks}}}"})

    @contextmanager
    def fails(self, code: str, words: str = "", kind: type[hutch.HutchError] = hutch.HutchError) -> Iterator[None]:
        with self.assertRaises(kind) as caught:
            yield
        self.assertEqual(caught.exception.code, code, caught.exception)
        self.assertIn(words, str(caught.exception))

    def output_of(self, process: "subprocess.Popen[str]") -> str:
        """Waits for a program, which must succeed and warn of nothing."""
        with process:
            try:
                output, errors = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        self.assertEqual((process.returncode, errors), (0, ""))
        return output
