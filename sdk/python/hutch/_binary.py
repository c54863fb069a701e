"""Finds the hutch binary."""

import os
import sys

from ._errors import HutchError

TRIED = "HUTCH_LAUNCHERS_TRIED"
"""Lists the scripts to which our launcher has passed control. A version manager's shim may lead back to it."""

_NAME = "hutch.exe" if sys.platform == "win32" else "hutch"
_LARGEST_LAUNCHER = 1 << 20


def find_binary(given: "str | os.PathLike[str] | None" = None) -> str:
    """Gives the absolute path of the binary that was given, or the wheel's, or HUTCH_BIN, or the one on PATH."""
    if given is not None:
        return _named(os.fspath(given), "the option binary")
    packaged = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", _NAME)
    if os.path.isfile(packaged):
        return packaged
    if os.environ.get("HUTCH_BIN"):
        named = _named(os.environ["HUTCH_BIN"], "HUTCH_BIN")
        if not _leads_back(named):
            return named
    for folder in os.get_exec_path():
        path = os.path.join(folder, _NAME)
        # A relative entry would run whatever lies in the working directory.
        if os.path.isabs(path) and _is_program(path) and not _leads_back(path):
            return path
    raise HutchError(
        "binary_missing",
        "the hutch binary was not found: install the wheel of hutch-sandbox for this platform, "
        "set HUTCH_BIN to the binary's path, or put hutch on PATH",
    )


def is_script(path: str) -> bool:
    return _text_if_small(path).startswith(b"#!")


def _named(name: str, origin: str) -> str:
    folders = [""] if os.path.dirname(name) else filter(os.path.isabs, os.get_exec_path())
    for folder in folders:
        path = os.path.abspath(os.path.join(folder, name))
        if _is_program(path):
            return path
    raise HutchError("binary_missing", f"{origin} is {name!r}, which is not a program: give the hutch binary's path")


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _leads_back(path: str) -> bool:
    return path in os.environ.get(TRIED, "").split(os.pathsep) or b"hutch.__main__" in _text_if_small(path)


def _text_if_small(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read() if os.path.getsize(path) <= _LARGEST_LAUNCHER else b""
    except OSError:  # a program need not be readable
        return b""
