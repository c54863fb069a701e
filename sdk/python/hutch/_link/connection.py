"""JSON-RPC with one sidecar."""

import itertools
from collections.abc import Callable
from typing import Any, Protocol

from .._errors import HutchError
from . import frames
from .child import Child, Launch
from .finalizing import carrying
from .frames import Message
from .lending import Lending
from .outbox import Outbox
from .promise import Promise
from .workers import Job, Shortcut, Workers, start_thread

_FAILED = -32000

Handler = Callable[[int | None, Any], Job | None]
"""Is given the id and the argument of an invoke, on the reader's thread, and gives the work that may block."""


class Cancelable(Protocol):
    def cancel(self) -> None: ...


class Connection:
    def __init__(self, launch: Launch) -> None:
        self.child = Child(launch)
        self.workers = Workers()
        self.numbers = itertools.count(1)
        """Gives the ids of requests and the numbers of functions."""
        self.handlers: dict[int, Handler] = {}
        self.invocations: dict[int, Cancelable] = {}
        """Has the sidecar's requests that are being served."""
        self.gone = Promise()
        """Is settled once the process has been reaped."""

        self._binary = launch.binary
        self._answers: dict[int, Promise] = {}
        self._answered = False
        self._closed = False
        self._ended = False
        self._failure = ("lost", "the hutch sidecar has ended")
        self._reader = frames.Reader(self.child.stdout)
        self._shortcut = Shortcut(self.workers, self._read)
        self.lending = Lending(self.child.stdout, self._read_ready)
        self.outbox = Outbox(self.child.stdin)
        try:
            start_thread(self._read, "reader")
        except BaseException:
            self.close()
            raise

    @property
    def alive(self) -> bool:
        return not (self._ended or self._closed or self.child.inherited)

    def failure(self) -> HutchError:
        """Gives the error of a call that the connection's end has cut short."""
        if self.child.inherited:
            return HutchError("lost", "this belongs to the process that this one was forked from")
        if self._closed:
            return HutchError("closed", "hutch was closed while the call was in flight")
        return HutchError(*self._failure)

    def request(self, number: int, method: str, params: object, answer: Promise) -> None:
        """Sends a request. answer is given its result, or a HutchError."""
        line = frames.encode({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        self._answers[number] = answer
        self.outbox.send(line)
        if self.gone.done or self.child.inherited:
            self._fail_unanswered()

    def ask(self, method: str, params: object) -> Promise:
        """Sends a request that has no function, and is never canceled."""
        answer = Promise()
        self.request(next(self.numbers), method, params, answer)
        return answer

    def cancel(self, number: int) -> None:
        self.outbox.send(frames.encode({"jsonrpc": "2.0", "method": "$/cancel", "params": {"id": number}}))

    def answer(self, number: int, result: object) -> None:
        # A lone surrogate, which a guest's own text may hold, goes back as the escape that it came as.
        self.outbox.send(frames.encode({"jsonrpc": "2.0", "id": number, "result": result}, "backslashreplace"))

    def refuse(self, number: int, message: str, data: object = None) -> None:
        error = {"code": _FAILED, "message": message, "data": data or {}}
        self.outbox.send(frames.encode({"jsonrpc": "2.0", "id": number, "error": error}, "backslashreplace"))

    def close(self) -> None:
        """Tells the sidecar to go. A finalizer may call this."""
        if not self._ended:  # or the calls that its end cut short would say `closed`, and not `lost`
            self._closed = True
        self.outbox.close()

    @carrying()
    def _read(self) -> None:
        try:
            while self._read_one():
                pass
        except EOFError:
            self._end(None)
        except Exception as error:
            if not self.child.inherited:
                self.child.kill()
                self._end(error)

    def _read_one(self) -> bool:
        """Says whether this thread is still the reader. As a function of its own, it keeps no message alive."""
        message = self._reader.next()
        if message is None:
            self.lending.lend()
            self._reader.fill()
            return True
        job = self._dispatch(message)
        return job is None or self._shortcut.do(job)

    def _read_ready(self) -> None:
        self._reader.fill()
        while (message := self._reader.next()) is not None:
            if job := self._dispatch(message):
                self.workers.submit(job)

    def _dispatch(self, message: Message) -> Job | None:
        method, number = message.get("method"), message.get("id")
        if method == "invoke":
            params = message.get("params")
            if params is not None and (handler := self.handlers.get(params["func"])):
                return handler(number, params.get("argument"))
            if number is not None:
                self.refuse(number, "the function's call has ended" if params else message["error"]["message"])
        elif method is None:
            self._answered = True
            answer = self._answers.pop(message["id"], None)
            if answer is not None and "error" in message:
                answer.reject(_error_of(message["error"]))
            elif answer is not None:
                answer.resolve(message.get("result"))
        elif method == "$/cancel":
            if invocation := self.invocations.get(message["params"]["id"]):
                invocation.cancel()
        elif number is not None:
            raise ValueError(f"it asked for {method!r}")
        return None

    def _end(self, fault: Exception | None) -> None:
        self._ended = True
        self.outbox.close()
        status = self.child.reap()
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        if fault is not None:
            how = f"broke the protocol ({fault})"
        if self._answered or (status < 0 and fault is None):
            self._failure = ("lost", f"the hutch sidecar {how}; the next call starts another")
        else:
            self._failure = (
                "version_mismatch",
                f"`{self._binary} sidecar` {how} before it answered: use the hutch binary of this package's release",
            )
        self.workers.stop()
        self.gone.resolve()
        self._fail_unanswered()

    def _fail_unanswered(self) -> None:
        for number in list(self._answers):
            if answer := self._answers.pop(number, None):
                answer.reject(self.failure())


def _error_of(error: Message) -> HutchError:
    data = error.get("data") or {}
    failure = HutchError(data.get("code") or "failed", error["message"])
    failure.plugin_stack, failure.status = data.get("stack"), data.get("status")
    failure.file, failure.field = data.get("file"), data.get("field")
    failure.line, failure.column = data.get("line"), data.get("column")
    failure.paths = data.get("paths")
    return failure
