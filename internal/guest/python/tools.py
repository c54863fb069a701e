"""Code mode's namespaces and sleep, and its second fence.

The host checks and counts every call. The boundary is the OS, which holds whether or not a script gets past the fence.
"""

from __future__ import annotations

import builtins
import os
import sys
from _thread import allocate_lock
from collections import deque

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Future
    from collections.abc import Callable, Iterator
    from typing import Any, NoReturn

    from guest import Bridge

    Answered = Callable[[dict[str, Any]], None]

BRIDGE = 3

# The standard modules that a script may import: those that only compute.
PURE = """__future__ abc array asyncio base64 binascii bisect calendar cmath collections contextlib copy csv dataclasses
    datetime decimal difflib enum fnmatch fractions functools graphlib hashlib heapq hmac html ipaddress itertools json
    keyword math numbers operator pprint random re secrets statistics string struct textwrap time traceback typing
    unicodedata urllib.parse uuid warnings weakref zlib _strptime"""

# The audit events that are refused, by how their names start.
REFUSED = ("ctypes.", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system", "subprocess.")
REFUSED_SOCKET = ("socket.bind", "socket.connect", "socket.get", "socket.send")


class ToolError(Exception):
    """A call that failed. Its code says why."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def outcome(message: dict[str, Any]) -> object:
    """Give the result of an answer, or raise its error."""
    if "error" in message:
        error = message["error"]
        raise ToolError(error.get("data", {}).get("code", "tool_error"), error["message"])
    return message["result"]


def running_loop() -> AbstractEventLoop | None:
    """Give this thread's event loop, if one is running."""
    asyncio = sys.modules.get("asyncio")
    return asyncio._get_running_loop() if asyncio else None


class Caller:
    """Calls the host. In an event loop a call gives a future, and elsewhere it blocks."""

    def __init__(self, bridge: Bridge, room: dict[str, int]) -> None:
        self._bridge = bridge
        self._room = room  # how many more requests may be unanswered, by method
        self._waiting: dict[str, deque[tuple[str, Answered]]] = {method: deque() for method in room}
        self._sent: dict[int, tuple[str, Answered]] = {}
        self._last_id = 0
        self._lock = allocate_lock()
        self._watcher: AbstractEventLoop | None = None

    def call(self, method: str, params: str) -> object:
        """Call a method, given the JSON text of its parameter."""
        loop = running_loop()
        with self._lock:
            if loop is None:
                answers: list[dict[str, Any]] = []
                self._request(method, params, answers.append)
                while not answers:
                    self._receive()
                return outcome(answers[0])
            future = loop.create_future()
            self._request(method, params, lambda message: self._answer(future, message))
            if self._watcher is not loop:
                self._watcher = loop
                loop.add_reader(BRIDGE, self._readable, loop)
            return future

    def _request(self, method: str, params: str, answered: Answered) -> None:
        if self._room[method] == 0:
            self._waiting[method].append((params, answered))
            return
        self._room[method] -= 1
        self._last_id += 1
        self._sent[self._last_id] = (method, answered)
        self._bridge.send(f'{{"jsonrpc":"2.0","id":{self._last_id},"method":"{method}","params":{params}}}')

    def _receive(self) -> None:
        """Wait for the host, and act on all that has come. Nothing stays buffered, unseen by a loop."""
        for message in self._bridge.receive_some():
            if "method" not in message and message["id"] in self._sent:
                method, answered = self._sent.pop(message["id"])
                self._room[method] += 1
                if self._waiting[method]:
                    self._request(method, *self._waiting[method].popleft())
                answered(message)

    def _readable(self, loop: AbstractEventLoop) -> None:
        import select

        with self._lock:
            if select.select([BRIDGE], [], [], 0)[0]:  # another thread may have read it
                self._receive()
            if not self._sent:  # so that the loop can tell when nothing is left to wait for
                loop.remove_reader(BRIDGE)
                self._watcher = None

    @staticmethod
    def _answer(future: Future[object], message: dict[str, Any]) -> None:
        def settle() -> None:
            if future.done():  # it was canceled
                return
            try:
                future.set_result(outcome(message))
            except ToolError as error:
                future.set_exception(error)

        loop = future.get_loop()
        if loop is running_loop():
            settle()
        elif not loop.is_closed():
            loop.call_soon_threadsafe(settle)


def frozen(label: str, members: dict[str, object], missing: Callable[[str], object]) -> object:
    """Give an object whose members are both attributes and items, and can't be changed."""

    def member(name: str) -> object:
        return members[name] if name in members else missing(name)

    class Namespace:
        __slots__ = ()

        def __getitem__(self, name: str) -> object:
            return member(name)

        def __getattr__(self, name: str) -> object:
            if name.startswith("_") and name not in members:  # Python itself looks for such names
                raise AttributeError(name)
            return member(name)

        def __iter__(self) -> Iterator[str]:
            return iter(members)

        def __dir__(self) -> list[str]:
            return list(members)

        def __repr__(self) -> str:
            return f"<{label}: {', '.join(members)}>"

    return Namespace()


def make_globals(mode: dict[str, Any], bridge: Bridge) -> dict[str, object]:
    """Give the globals of code mode, by name."""
    caller = Caller(bridge, {"call": mode["window"], "sleep": mode["sleeps"]})

    def tool(namespace: str, name: str) -> object:
        head = bridge.dumps([namespace, name[:300]])[:-1]

        def call(args: object = None, /, **named: object) -> object:
            try:
                text = bridge.dumps(named if args is None else {**args, **named} if named else args)  # type: ignore[dict-item]
            except (TypeError, ValueError, RecursionError) as error:
                raise ToolError(
                    "invalid_arguments", f"{namespace}.{name}: the arguments are not JSON: {error}"
                ) from None
            return caller.call("call", f"{head},null,true]" if len(text) > mode["maxArguments"] else f"{head},{text}]")

        return call

    def namespace(name: str, members: dict[str, object]) -> object:
        return frozen(name, members, lambda missing: tool(name, missing))

    def sleep(ms: float = 0) -> object:
        return caller.call("sleep", bridge.dumps([min(ms, sys.float_info.max)]))

    members = {each["name"]: {name: tool(each["name"], name) for name in each["tools"]} for each in mode["namespaces"]}
    own = members.pop("tools", {})
    namespaces = {name: namespace(name, tools) for name, tools in members.items()}
    tools = namespace("tools", {**own, **namespaces})
    usable = {name: value for name, value in namespaces.items() if name.isidentifier() and not name.startswith("__")}
    return {**usable, "tools": tools, "sleep": sleep, "ToolError": ToolError}


def fence(mode: dict[str, Any], modules: dict[str, str], packages: str | None) -> dict[str, object]:
    """Refuse files, the network and processes from now on, and give the builtins of a script."""
    code = tuple(os.path.join(folder, "") for folder in [os.path.dirname(os.__file__), packages] if folder)
    code += tuple(os.path.join(folder, "") for folder in sys.path if "lib-dynload" in folder)
    pure = PURE.split()

    def audit(event: str, args: tuple[object, ...]) -> None:
        if event in ("open", "os.listdir", "os.scandir"):  # importing needs these
            refused = not isinstance(args[0], str) or not (os.path.normpath(args[0]) + "/").startswith(code)
        else:
            refused = event.startswith(REFUSED) or event.startswith(REFUSED_SOCKET)
        if refused:
            raise PermissionError(f"{event} is off in code mode; use the tools")

    def is_offered(name: str) -> bool:
        top = name.partition(".")[0]
        if top in pure or name in pure or any(helper.partition(".")[0] == top for helper in modules):
            return True
        return any(os.path.exists(f"{packages}/{top}{end}") for end in ("", ".py")) if packages and top else False

    def checked_import(name: str, *args: Any, **named: Any) -> object:  # noqa: ANN401
        wanted = named.get("fromlist") or (args[2] if len(args) > 2 else None)
        if not is_offered(name) and not (wanted and all(f"{name}.{each}" in pure for each in wanted)):
            raise ImportError(f"{name} can't be imported in code mode, which has only the modules that compute")
        return __import__(name, *args, **named)

    def refuser(name: str, error: type[Exception]) -> object:
        def refuse(*_args: object, **_named: object) -> NoReturn:
            raise error(f"{name} is off in code mode")

        return refuse

    offered = {**vars(builtins), "__import__": checked_import}
    del offered["__loader__"], offered["__spec__"]
    offered.update({name: refuser(name, PermissionError) for name in ("open", "breakpoint", "help")})
    if not mode["eval"]:
        offered.update({name: refuser(name, RuntimeError) for name in ("eval", "exec", "compile")})
    sys.addaudithook(audit)
    return offered


def enter(request: dict[str, Any], bridge: Bridge) -> dict[str, object]:
    """Enter code mode, and give the builtins of the script."""
    mode = request["codeMode"]
    additions = make_globals(mode, bridge)
    return {**fence(mode, request.get("modules", {}), request.get("packages")), **additions}
