"""The threads on which the user's functions run."""

import threading
import time
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue

Job = Callable[[], object]

_IDLE_SECONDS = 10
_QUICK_SECONDS = 0.0005
_WATCH_SECONDS = 0.002


def start_thread(job: Job, name: str) -> None:
    threading.Thread(target=job, name=f"hutch-{name}", daemon=True).start()


class Workers:
    """Gives each job a thread at once. Unlike an executor's, a thread that hangs does not keep Python from exiting."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Job | None]] = []
        self._stopped = False

    def submit(self, job: Job) -> None:
        inbox = self._take_idle()
        if inbox is None:
            inbox = SimpleQueue()
            start_thread(partial(self._work, inbox), "worker")
        inbox.put(job)

    def stop(self) -> None:
        """Has each thread end as soon as it has no job."""
        self._stopped = True
        while (inbox := self._take_idle()) is not None:
            inbox.put(None)

    def _take_idle(self) -> "SimpleQueue[Job | None] | None":
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _work(self, inbox: "SimpleQueue[Job | None]") -> None:
        job = inbox.get()
        while job is not None:
            job()
            del job
            self._idle.append(inbox)
            try:
                job = inbox.get(timeout=0 if self._stopped else _IDLE_SECONDS)
            except Empty:
                try:
                    return self._idle.remove(inbox)
                except ValueError:  # it has just been taken
                    job = inbox.get()
        return None


class Shortcut:
    """Lets the thread that read a job do it, since waking another costs more than a quick tool does.

    If the job is slow after all, a watcher takes over the reading, and jobs go to workers until one is quick again.
    """

    def __init__(self, workers: Workers, read: Job) -> None:
        self._workers = workers
        self._read = read
        self._lock = threading.Lock()
        self._quick = True
        self._watching = False
        self._count = 0
        self._holder = 0  # the job that holds up reading, by its count

    def do(self, job: Job) -> bool:
        """Has job done, and says whether the caller is still the reader."""
        try:
            if not self._quick:
                self._workers.submit(partial(self._timed, job))
                return True
            with self._lock:
                self._count += 1
                mine = self._holder = self._count
                if not self._watching:
                    self._workers.submit(self._watch)
                    self._watching = True
        except RuntimeError:  # the system has no thread to spare
            job()
            return True
        self._timed(job)
        with self._lock:
            if self._holder != mine:
                return False
            self._holder = 0
            return True

    def _timed(self, job: Job) -> None:
        start = time.perf_counter()
        job()
        self._quick = time.perf_counter() - start <= _QUICK_SECONDS

    def _watch(self) -> None:
        while True:
            seen = self._count
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                if self._count != seen:
                    continue
                self._watching = False
                if not self._holder:
                    return
                self._holder, self._quick = 0, False
            self._read()
            return
