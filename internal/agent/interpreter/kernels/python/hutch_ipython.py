"""IPython's magics, shell escapes and display(). The kernel still runs each cell itself, which is quicker."""

from __future__ import annotations

import shutil
import sys
from types import ModuleType
from typing import Any, Callable

import hutch_figures
import hutch_results


def start(main: ModuleType, send: Callable[[dict[str, Any]], None]) -> Any:
    """Gives a shell whose namespace is main's, or None if IPython is not installed."""
    try:
        from IPython.core.displayhook import DisplayHook
        from IPython.core.displaypub import DisplayPublisher
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config
    except ImportError:
        return None

    class Publisher(DisplayPublisher):  # type: ignore[misc]
        def publish(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
            send(hutch_results.result(data))

        def clear_output(self, wait: bool = False) -> None:
            """What has been sent stays."""

    class Hook(DisplayHook):  # type: ignore[misc]
        """Shows the value of a cell that a magic runs."""

        def write_output_prompt(self) -> None:
            pass

        def write_format_data(self, data: dict[str, Any], *_: Any) -> None:
            self.shell.display_pub.publish(data)

    class Shell(InteractiveShell):  # type: ignore[misc]
        def system(self, command: str) -> None:
            """Lets the command write to the kernel's pipes, where IPython would poll a terminal."""
            import subprocess

            sys.stdout.flush()
            self.user_ns["_exit_code"] = subprocess.call(
                self.var_expand(command, depth=1), shell=True, executable=shutil.which("bash")
            )

        def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
            exception = (exc_tuple or sys.exc_info())[1]
            if exception is not None:
                send(hutch_results.error(exception))

        def showsyntaxerror(self, *_: Any, **__: Any) -> None:
            self.showtraceback()

        def ask_exit(self) -> None:
            raise SystemExit

        def enable_gui(self, gui: Any = None) -> None:
            """There is no display."""

        def enable_matplotlib(self, gui: str | None = None) -> tuple[str, str]:
            if gui not in (None, "inline", "agg"):
                raise ValueError(f"a sandbox has no display for {gui}; use %matplotlib inline")
            import matplotlib.pyplot

            matplotlib.pyplot.switch_backend(hutch_figures.BACKEND)
            return "inline", hutch_figures.BACKEND

        def init_virtualenv(self) -> None:
            """The interpreter's own path stands."""

    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.display_page = True  # rather than start a pager
    config.InteractiveShell.colors = "nocolor"
    shell = Shell.instance(config=config, user_module=main, display_pub_class=Publisher, displayhook_class=Hook)
    shell.display_formatter.formatters["image/png"].for_type_by_name(
        "matplotlib.figure", "Figure", hutch_figures.png_of
    )
    shell.builtin_trap.activate()
    return shell
