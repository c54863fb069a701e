"""Notices when a script calls its own main, so that the guest doesn't call it again.

Each use of the name outside main's own definition is rewritten to pass through Watch.see. The function itself is
untouched, so it keeps its attributes and can recurse as deep as any other.
"""

from __future__ import annotations

import ast
import functools
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from typing import Any

SEE = "__see_main__"


def is_main(node: object) -> bool:
    """Tell whether a node is the name main."""
    return isinstance(node, ast.Name) and node.id == "main"


def defines_main(node: ast.AST) -> bool:
    """Tell whether a statement is `def main`, or decorates it by hand, as in `main = retry(main)`."""
    if isinstance(node, ast.Assign):
        return any(map(is_main, node.targets)) and not (isinstance(node.value, ast.Call) and is_main(node.value.func))
    return isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name == "main"


def seen(node: ast.expr) -> ast.expr:
    """Give node, or if it is main, an expression that passes it through Watch.see."""
    if not is_main(node):
        return node
    return ast.fix_missing_locations(ast.copy_location(ast.Call(ast.Name(SEE, ast.Load()), [node], []), node))


def rewrite(tree: ast.Module) -> None:
    """Change each place that calls main, or hands it to something that may."""
    left: list[ast.AST] = [statement for statement in tree.body if not defines_main(statement)]
    while left:
        node = left.pop()
        left.extend(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call):
            node.func, node.args = seen(node.func), [seen(each) for each in node.args]
        elif isinstance(node, (ast.keyword, ast.Assign)):
            node.value = seen(node.value)


class Watch:
    """What came of the calls that a script made to its main."""

    def __init__(self, module: types.ModuleType, observe: Callable[[Any], Coroutine[Any, Any, object]]) -> None:
        self._globals = module.__dict__
        self._globals[SEE] = self.see
        self._observe = observe
        self._wrappers: dict[int, object] = {}
        self._coroutines: list[Any] = []
        self.called = False
        self.returned = False
        self.value: object = None  # of the call that returned last, which among nested calls is the outermost

    def parse(self, source: str, file: str) -> ast.Module:
        """Give the script's tree, with its uses of main watched."""
        tree: ast.Module = compile(source, file, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)  # type: ignore[assignment]
        rewrite(tree)
        return tree

    def see(self, main: Any) -> object:  # noqa: ANN401
        """Give a stand-in for the script's main that records its calls. Anything else of that name stays as it is."""
        if main is not self._globals.get("main") or not callable(main) or isinstance(main, type):
            return main

        @functools.wraps(main)
        def call(*args: object, **named: object) -> object:
            self.called = True
            value = main(*args, **named)
            if not isinstance(value, types.CoroutineType):
                self.value, self.returned = value, True
                return value
            self._coroutines.append(self._record(value))
            return self._coroutines[-1]

        return self._wrappers.setdefault(id(main), call)

    async def _record(self, coroutine: Coroutine[Any, Any, object]) -> object:
        self.value = await self._observe(coroutine)
        self.returned = True
        return self.value

    def finish(self, run: Callable[[Any], object]) -> None:
        """Complete the calls that the script began and left: in a thread, or a coroutine that nothing awaited."""
        threading = sys.modules.get("threading")
        for thread in threading.enumerate() if threading else ():
            if any(getattr(thread, "_target", None) is wrapper for wrapper in self._wrappers.values()):
                thread.join()
        if self._coroutines:
            import inspect

            for coroutine in self._coroutines[:]:
                if inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED:
                    run(coroutine)
