"""A result that comes later."""

from collections import deque
from collections.abc import Callable
from typing import Any


class Promise:
    """Any thread may settle it, and the first outcome counts.

    It takes no lock, which an interrupt or a fork could leave held. A Runtime waits for one.
    """

    __slots__ = ("_callbacks", "_outcomes")

    def __init__(self) -> None:
        self._outcomes: list[tuple[Any, BaseException | None]] = []
        self._callbacks: deque[Callable[[], object]] = deque()

    @property
    def done(self) -> bool:
        return bool(self._outcomes)

    @property
    def error(self) -> BaseException | None:
        return self._outcomes[0][1] if self._outcomes else None

    def result(self) -> Any:
        value, error = self._outcomes[0]
        if error is not None:
            raise error
        return value

    def resolve(self, value: object = None) -> None:
        self._outcomes.append((value, None))
        self._notify()

    def reject(self, error: BaseException) -> None:
        self._outcomes.append((None, error))
        self._notify()

    def then(self, callback: Callable[[], object]) -> None:
        """Calls callback once it is settled, on the thread that settles it. The callback must not block or raise."""
        self._callbacks.append(callback)
        if self._outcomes:
            self._notify()

    def forget(self, callback: Callable[[], object]) -> None:
        try:
            self._callbacks.remove(callback)
        except (ValueError, IndexError):  # it is being settled
            return

    def _notify(self) -> None:
        while self._callbacks:
            try:
                callback = self._callbacks.popleft()
            except IndexError:
                return
            callback()


def resolved(value: object = None) -> Promise:
    promise = Promise()
    promise.resolve(value)
    return promise
