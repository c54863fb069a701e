"""Journals in a store of the user's, and the decisions that resume a run."""

import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Protocol, TypeVar

from .._errors import invalid
from .._link.invocation import Function
from .._link.promise import Promise, resolved
from .._link.runtime import awaited, is_awaitable
from .._link.scope import Scope
from .._protocol import Decision
from .options import Eventually
from .params import Params

T = TypeVar("T")


class OpenJournal(Protocol):
    """A journal that one run holds."""

    def read(self) -> Eventually[str]:
        """Gives all that was ever appended."""

    def append(self, text: str, /) -> object:
        """Adds whole lines, and does not return before they would survive a crash."""

    def close(self) -> object:
        """Lets another run hold it."""


class Journal(Protocol):
    """Stores the record of one run. Any of its methods may be a coroutine function."""

    def open(self) -> Eventually[OpenJournal]:
        """Waits until it alone holds the journal."""


def approve(seq: int) -> Decision:
    """Lets a pending call run, with exactly the arguments that were shown."""
    return {"seq": seq, "action": "approve"}


def refuse(seq: int, reason: str = "") -> Decision:
    """Has a call that is pending or in doubt fail in the script."""
    return {"seq": seq, "action": "refuse", "reason": reason}


def settle(seq: int, result: object) -> Decision:
    """Says that a call which is in doubt took effect, and what it gave."""
    return {"seq": seq, "action": "settle", "result": result}


def retry(seq: int) -> Decision:
    """Says that a call which is in doubt had no effect, and has it run again."""
    return {"seq": seq, "action": "retry"}


class _Steps:
    """Calls a store's methods one after another. None is ever interrupted, whatever becomes of its caller."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._lock = threading.Lock()
        self._latest = resolved()

    def add(self, step: Callable[[], object]) -> Promise:
        done = Promise()
        with self._lock:
            before, self._latest = self._latest, done
        before.then(lambda: self._scope.connection.workers.submit(partial(self._take, step, done)))
        return done

    async def do(self, step: Callable[[], object]) -> Any:
        done = self.add(step)
        await self._scope.runtime.wait(done)
        return done.result()

    def _take(self, step: Callable[[], object], done: Promise) -> None:
        context = self._scope.context.copy()
        try:
            outcome = context.run(step)
            if is_awaitable(outcome):
                self._scope.runtime.start(_settle(outcome, done), context)
            else:
                done.resolve(outcome)
        except BaseException as error:
            done.reject(error)


async def _settle(outcome: object, done: Promise) -> None:
    try:
        done.resolve(await awaited(outcome))
    except BaseException as error:
        done.reject(error)


async def with_journal(scope: Scope, store: Journal, run: Callable[[Params], Awaitable[T]]) -> T:
    """Holds a store's journal until run, which is given the parameter that stands for it, and each append has ended."""
    if not callable(getattr(store, "open", None)):
        raise invalid("journal must be a path, or a store that has the method open")
    steps = _Steps(scope)
    opened = steps.add(store.open)
    try:
        await scope.runtime.wait(opened)
        journal = opened.result()
        text = await steps.do(journal.read)
        if not isinstance(text, str):
            raise invalid(f"a journal's read must give a string, and gave the type {type(text).__name__}")
        append = Function(lambda lines: steps.add(partial(journal.append, lines["text"])))
        outcome = await run({"text": text, "append": scope.function(append)})
    finally:
        scope.release()
        held = opened.done
        closed = steps.add(lambda: None if opened.error else opened.result().close())
        if held:  # otherwise the wait for it was interrupted, and it is closed whenever it comes
            await scope.runtime.wait(closed)
    closed.result()
    return outcome
