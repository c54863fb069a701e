"""Notices when a script calls its own main, so that the guest doesn't call it again.

The body of `def main` is rewritten to record each call in two globals, which adds no frame and leaves the function
what it was. Calls written `main(...)` also pass through Watch.see, for what a body can't tell: what a decorator
returned, a coroutine that nothing awaited, and the calls of a main that was imported or assigned.
"""

from __future__ import annotations

import ast
import functools
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine, Iterator
    from typing import Any

SEE, CALLED, VALUE = "__main_see__", "__main_called__", "__main_value__"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
NO_VALUE = object()


def walk(root: ast.AST, enters: Callable[[ast.AST], bool]) -> Iterator[ast.AST]:
    """Give the nodes beneath root, looking only inside those that enters accepts."""
    left = list(ast.iter_child_nodes(root))
    while left:
        yield (node := left.pop())
        left.extend(ast.iter_child_nodes(node) if enters(node) else ())


def shares_scope(node: ast.AST) -> bool:
    """Tell whether what is inside a node belongs to the scope around it."""
    return not isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Lambda))


def record_calls(main: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    """Make a function set CALLED as it starts and, unless it is a generator, VALUE as it returns."""
    main.body.append(ast.Return(None))
    nodes = list(walk(main, shares_scope))
    if not any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes):
        for node in nodes:
            if isinstance(node, ast.Return):
                node.value = ast.NamedExpr(ast.Name(VALUE, ast.Store()), node.value or ast.Constant(None))
    start = 0 if ast.get_docstring(main, clean=False) is None else 1
    called = ast.Assign([ast.Name(CALLED, ast.Store())], ast.Constant(True))
    main.body[start:start] = [ast.Global([CALLED, VALUE]), called]
    ast.fix_missing_locations(main)


def parse(source: str, file: str) -> ast.Module:
    """Give a script's tree, with the calls of its main recorded."""
    tree = ast.parse(source, file)
    mains = [node for node in walk(tree, shares_scope) if isinstance(node, FUNCTIONS) and node.name == "main"]
    for main in mains:
        record_calls(main)
    for node in walk(tree, lambda node: node not in mains):  # so that main can recurse as deep as any function
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "main":
            see = ast.Call(ast.Name(SEE, ast.Load()), [node.func], [])
            node.func = ast.fix_missing_locations(ast.copy_location(see, node.func))
    return tree


class Watch:
    """What came of the calls that a script made to its main."""

    def __init__(self, module: types.ModuleType, observe: Callable[[Any], Coroutine[Any, Any, object]]) -> None:
        self._globals = module.__dict__
        self._globals.update({SEE: self.see, CALLED: False, VALUE: NO_VALUE})
        self._observe = observe
        self._coroutines: list[Any] = []

    def see(self, main: Any) -> object:  # noqa: ANN401
        """Give what to call in place of something named main."""
        is_ours = main is self._globals.get("main") and not isinstance(main, type)
        return functools.partial(self._call, main) if is_ours else main

    def _call(self, main: Callable[..., object], /, *args: object, **named: object) -> object:
        self._globals[CALLED] = True
        value = main(*args, **named)
        if isinstance(value, types.CoroutineType):
            self._coroutines.append(value := self._record(value))
        else:
            self._globals[VALUE] = value
        return value

    async def _record(self, coroutine: Coroutine[Any, Any, object]) -> object:
        self._globals[VALUE] = value = await self._observe(coroutine)
        return value

    def returned(self) -> bool:
        """Tell whether any call has returned."""
        return self._globals[VALUE] is not NO_VALUE

    def finish(self, run: Callable[[Any], object]) -> tuple[bool, object]:
        """Complete the calls left in a thread or never awaited. Tell if there was any call, and the last result."""
        threading, main = sys.modules.get("threading"), self._globals.get("main")
        for thread in threading.enumerate() if threading and main is not None else ():
            # A main that sets a timer for its next call would never be done.
            is_first_call = getattr(thread, "function", None) is main and not (thread.daemon or self._globals[CALLED])
            if is_first_call or getattr(thread, "_target", None) is main:
                thread.join()
        for coroutine in self._coroutines[:]:
            import inspect

            if inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED:
                run(coroutine)
        value = self._globals[VALUE]
        is_lazy = isinstance(value, (types.GeneratorType, types.AsyncGeneratorType, types.CoroutineType))
        return self._globals[CALLED], None if is_lazy or value is NO_VALUE else value
