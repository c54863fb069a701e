"""Runs the cells that the agent sends, each a line of JSON."""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import json
import linecache
import os
import signal
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any, BinaryIO, Callable

import hutch_figures
import hutch_ipython
import hutch_results
from hutch_channel import Channel

CO_COROUTINE = 0x80  # inspect has it, but is slow to import


def main(token: str, stdin: BinaryIO) -> None:
    kernel = Kernel(Channel(token))
    line = stdin.readline()  # part of it may be in that buffer, but nothing after it
    with open(os.dup(0), "rb") as cells:
        with open(os.devnull, "rb") as nothing:  # so input() fails, and no child can take a cell
            os.dup2(nothing.fileno(), 0)
        while line:
            kernel.run(json.loads(line))
            line = cells.readline()
    os._exit(0)  # whatever threads there are


class Kernel:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._pid = os.getpid()
        self._interruptible = False
        self._loop: Any = None
        self._future_flags = 0
        signal.signal(signal.SIGINT, self._on_interrupt)

        self._boot = sys.modules["__main__"]  # its frame is still running
        module = sys.modules["__main__"] = ModuleType("__main__")
        self._namespace = vars(module)
        self._namespace["__builtins__"] = builtins
        hutch_figures.install(lambda bundle: channel.send(hutch_results.result(bundle)))
        self._shell = hutch_ipython.start(module, channel.send)
        if self._shell is None:
            vars(builtins)["display"] = self._display
        sys.argv = [""]
        if "" not in sys.path:
            sys.path.insert(0, "")

    def _on_interrupt(self, *_: Any) -> None:
        if self._interruptible:
            raise KeyboardInterrupt

    def run(self, cell: dict[str, Any]) -> None:
        count = cell["count"]
        with _variables(cell.get("env", {})):
            failed = self._attempt(lambda: self._run_code(cell["code"], count))
            if os.getpid() != self._pid:  # a fork that has reached the end of the cell
                self._channel.flush()
                code = failed.code if isinstance(failed, SystemExit) else failed is not None
                os._exit(code if isinstance(code, int) else code is not None)
            undrawn = self._attempt(self._conclude)
        if exception := failed or undrawn:
            self._channel.send(hutch_results.error(exception))
        self._channel.end(count)

    def _attempt(self, step: Callable[[], None]) -> BaseException | None:
        """Runs a step, which is all that an interrupt can end."""
        try:
            try:
                self._interruptible = True
                step()
            finally:
                self._interruptible = False
        except BaseException as exception:
            return exception
        finally:
            signal.signal(signal.SIGINT, self._on_interrupt)  # the cell may have set its own
        return None

    def _conclude(self) -> None:
        hutch_figures.show()
        if self._shell is not None:
            self._shell.events.trigger("post_execute")

    def _run_code(self, source: str, count: int) -> None:
        self._channel.begin(count)
        name = f"<cell {count}>"
        if self._shell is not None:
            self._shell.execution_count = count
            self._shell.events.trigger("pre_execute")
            source = self._shell.transform_cell(source)
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        tree = self._compile(source, name, "exec", ast.PyCF_ONLY_AST)
        last = None
        if tree.body and isinstance(tree.body[-1], ast.Expr) and not _ends_in_semicolon(source, tree.body[-1]):
            last = ast.Expression(tree.body.pop().value)
        statements = self._compile(tree, name, "exec")
        self._future_flags |= statements.co_flags & __future__.annotations.compiler_flag
        expression = last and self._compile(last, name, "eval")
        self._evaluate(statements)
        value = self._evaluate(expression) if expression else None
        if value is not None and os.getpid() == self._pid:
            self._namespace["_"] = value
            self._show(value, main=True)

    def _compile(self, source: Any, name: str, mode: str, flags: int = 0) -> Any:
        flags |= self._future_flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        return compile(source, name, mode, flags, dont_inherit=True)

    def _evaluate(self, code: CodeType) -> Any:
        value = eval(code, self._namespace)
        if not code.co_flags & CO_COROUTINE:
            return value
        # The loop runs only while a cell awaits, so that any other may call asyncio.run.
        import asyncio

        if self._loop is None or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(value)
        try:
            return self._loop.run_until_complete(task)
        finally:
            if task.cancel():  # it was interrupted, and must not go on during a later cell
                self._loop.run_until_complete(asyncio.wait([task]))

    def _display(self, *values: Any) -> None:
        """Shows each value as a result of the cell."""
        for value in values:
            self._show(value)

    def _show(self, value: Any, *, main: bool = False) -> None:
        if type(value) in hutch_results.PLAIN:
            bundle = {"text/plain": repr(value)}
        elif hutch_figures.is_figure(value):
            bundle = hutch_figures.bundle_of(value)
        elif self._shell is not None:
            bundle = self._shell.display_formatter.format(value)[0]
        else:
            bundle = hutch_results.bundle_of(value)
        if bundle:  # or else it has displayed itself
            self._channel.send(hutch_results.result(bundle, value, main=main))


def _ends_in_semicolon(source: str, last: ast.stmt) -> bool:
    """Says whether the cell asks, as in a notebook, for its value not to be shown."""
    line = source.encode(errors="replace").splitlines()[(last.end_lineno or 0) - 1]
    return line[last.end_col_offset :].lstrip().startswith(b";")


@contextlib.contextmanager
def _variables(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
