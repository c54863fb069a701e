"""Finding the binary, and binaries that are not ours."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import hutch
from hutch._binary import find_binary

from . import support
from .support import PACKAGE, PATIENCE, unix_only

ANSWER = """read request; echo '{"jsonrpc":"2.0","id":1,"result":{"protocol":2,"version":"9"}}'; read end"""


@unix_only
class Binary(support.Case):
    def program(self, text: str) -> Path:
        path = self.folder({"hutch": f"#!/bin/sh\n{text}\n"}) / "hutch"
        path.chmod(0o755)
        return path

    def test_order(self) -> None:
        launcher, on_path, named = self.program("# from hutch.__main__ import main"), self.program(""), self.program("")
        with mock.patch.dict(os.environ, PATH=f"{launcher.parent}:{on_path.parent}", HUTCH_BIN=str(named)):
            self.assertEqual((find_binary(on_path), find_binary()), (str(on_path), str(named)))
            os.environ["HUTCH_BIN"] = str(named.parent / "absent")
            with self.fails("binary_missing", "HUTCH_BIN is"):
                hutch.open()
            del os.environ["HUTCH_BIN"]
            self.assertEqual(find_binary(), str(on_path))
            os.environ["PATH"] = str(launcher.parent)
            with self.fails("binary_missing", "set HUTCH_BIN"):
                hutch.open()

    def test_strangers(self) -> None:
        for text, words in {
            "exit 2": "status 2",
            "echo usage": "usage",
            "exec cat": "open",
            ANSWER: "protocol 2",
        }.items():
            with self.subTest(text), self.fails("version_mismatch", words):
                hutch.open(binary=self.program(text))

    def test_the_command_gets_past_a_shim_that_leads_back(self) -> None:
        shim = self.program(f'exec {shlex.quote(sys.executable)} -m hutch "$@"')
        real = self.program('echo "$@"; exit 3')
        env = {"PATH": f"{shim.parent}:{real.parent}", "PYTHONPATH": str(PACKAGE)}
        ended = subprocess.run([shim, "a b"], env=env, capture_output=True, text=True, timeout=PATIENCE)
        self.assertEqual((ended.returncode, ended.stdout), (3, "a b\n"), ended.stderr)
