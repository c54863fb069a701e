"""Tells when a call of hutch comes from a finalizer that could wait for ever.

Python runs a `__del__`, or the `finally` of a dropped generator, on whichever thread collects garbage, and that may be
the one that has to carry the call's messages. It also runs them at the exit, after it has stopped our threads.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .._errors import invalid

# The user's functions do not see it, even on that thread, since each runs in its caller's context.
_CARRIER = ContextVar("hutch.carrier", default=0)


@contextmanager
def carrying() -> Iterator[None]:
    """Marks this thread as the one that reads or writes a sidecar's pipe."""
    token = _CARRIER.set(threading.get_ident())
    try:
        yield
    finally:
        _CARRIER.reset(token)


def cannot_wait() -> bool:
    return sys.is_finalizing() or _CARRIER.get() == threading.get_ident()


def check_can_wait() -> None:
    if cannot_wait():
        raise invalid("a finalizer such as __del__ can only close: make other calls in a `with` block, or with atexit")
