"""The table's canned functions. The type canned in go_canned_test.go says what each field means."""

import asyncio
import os
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import hutch

T = TypeVar("T")
Table = dict[str, Any]
Coded = Callable[[str, str], Exception]


async def settle(outcome: T | Awaitable[T]) -> T:
    """Lets one text serve both twins: with the sync one there is nothing to wait for."""
    return await outcome if isinstance(outcome, Awaitable) else outcome


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that never waits, with no event loop."""
    try:
        work.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    raise AssertionError("the sync twin gave something to await")


class Recorder:
    """Makes functions of the table's descriptions, and keeps what they hear."""

    def __init__(self, twin: str) -> None:
        self.asynchronous = twin == "asyncio"
        self.cancel: Callable[[], object] = lambda: None
        self.latest: Table = {}  # of each kind, by the name that the table's calls begin with
        self._heard: dict[str, list[Any]] = {}
        self._lock = threading.Lock()

    def hear(self, name: str, event: object) -> None:
        with self._lock:
            self._heard.setdefault(name, []).append(event)

    def take(self) -> dict[str, list[Any]]:
        with self._lock:
            heard, self._heard = self._heard, {}
        return heard

    def native(self, function: Callable[..., Coroutine[Any, Any, T]]) -> Callable[..., Any]:
        """Gives the kind of function that a user of this twin would write."""
        return function if self.asynchronous else lambda *args, **keywords: finish(function(*args, **keywords))

    def function(self, name: str, canned: Table, key: Callable[[Any], str] = lambda _: "") -> Callable[..., Any]:
        async def call(*args: Any, **keywords: Any) -> Any:
            given = args[0] if len(args) == 1 else list(args) or keywords
            return await self.play(name, canned.get("when", {}).get(key(given), canned), given)

        return self.native(call)

    def method(self, name: str, canned: Table) -> Callable[..., Any]:
        async def call(*args: Any) -> Any:
            return await self.play(name, canned, list(args), hutch.PluginError)

        return self.native(call)

    async def play(self, name: str, canned: Table, given: Any, coded: Coded = hutch.ToolError) -> Any:
        self.hear(name, given)
        if "attaches" in canned:
            call = hutch.current_call()
            await settle((call.attach_async if self.asynchronous else call.attach)(canned["attaches"], "image/png"))
        if "cancels" in canned:
            self.cancel()
        if "kills" in canned:
            os.kill(self.latest["hutch"].pid, signal.SIGKILL)
        if "waits" in canned:
            try:
                await settle(asyncio.Event().wait() if self.asynchronous else hutch.current_call().canceled.wait())
            finally:
                self.hear("aborted", name)
            raise RuntimeError("aborted")
        match canned.get("throws"):
            case {"code": code, "message": message, "inDoubt": True}:
                raise hutch.ToolError(code, message, in_doubt=True)
            case {"code": code, "message": message}:
                raise coded(code, message)
            case {"message": message}:
                raise RuntimeError(message)
        if "tells" in canned:
            facts = ["plugin", "tenant", "hook"] if coded is hutch.PluginError else ["tenant", "ceiling"]
            return {fact: getattr(hutch.current_call(), fact) for fact in facts}
        return given if "echoes" in canned else canned.get("gives")
