"""Counts the work that a script leaves unfinished when it gives its value."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import Task
    from threading import Thread
    from typing import Any


def other_tasks() -> list[Task[Any]]:
    """Give the running loop's other tasks, except those that the script has asked to stop."""
    import asyncio

    def is_stopping(task: Any) -> bool:  # noqa: ANN401
        if hasattr(task, "cancelling"):  # from Python 3.11
            return bool(task.cancelling())
        return bool(task._must_cancel or task._fut_waiter and task._fut_waiter.cancelled())

    if not asyncio._get_running_loop():  # another library drives the coroutine
        return []
    return [task for task in asyncio.all_tasks() if task is not asyncio.current_task() and not is_stopping(task)]


def is_working(thread: Thread) -> bool:
    """Tell whether Python would wait for a thread's work at exit. A pool's idle thread has none."""
    pool = sys.modules.get("concurrent.futures.thread")
    if not pool or getattr(thread, "_target", None) is not pool._worker:
        return not thread.daemon
    frame = sys._current_frames().get(thread.ident or 0)
    while frame and frame.f_code is not pool._WorkItem.run.__code__:
        frame = frame.f_back
    item = frame.f_locals.get("self") if frame else None
    return item is not None and not item.future.done()


def describe(tasks: list[Task[Any]], calls: int) -> str:
    """Name what is unfinished, such as "2 tasks and 1 thread", given the tasks that were pending when main returned."""
    import threading

    # asyncio.run cancels what is left.
    dropped = sum(not task.done() or task.cancelled() for task in tasks)
    threads = sum(is_working(thread) for thread in threading.enumerate() if thread is not threading.current_thread())
    counts = {"task": dropped, "tool call": 0 if dropped else calls, "thread": threads}
    return " and ".join(f"{n} {noun}{'s' if n > 1 else ''}" for noun, n in counts.items() if n)
