"""The `hutch` command: it becomes the binary."""

import os
import signal
import sys

from ._binary import TRIED, find_binary, is_script
from ._errors import HutchError

_REFUSED = 125


def main() -> None:
    try:
        binary = find_binary()
        if is_script(binary):
            os.environ[TRIED] = os.environ.get(TRIED, "") + os.pathsep + binary
        _become([binary, *sys.argv[1:]])
    except (HutchError, OSError) as error:
        print(f"hutch: {error}", file=sys.stderr)
        sys.exit(_REFUSED)


def _become(args: list[str]) -> None:
    if sys.platform == "win32":
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # the console tells the binary too
        sys.exit(subprocess.call(args))
    # Python ignores these, and every command that hutch runs would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(args[0], args)


if __name__ == "__main__":
    main()
