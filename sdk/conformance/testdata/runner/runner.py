"""Makes the table's calls through the Python SDK: one for each line of its input, with a line for what came of it.

Its argument is "python" for the sync API, or "asyncio".
"""

import asyncio
import dataclasses
import json
import re
import socket
import sys
import threading
import traceback
from collections.abc import AsyncIterable, Callable
from datetime import datetime
from typing import Any

import hutch
from canned import Recorder, Table, finish, settle
from options import Store, keywords, snake


class Runner(Recorder):
    def __init__(self, twin: str) -> None:
        super().__init__(twin)
        self.journal: list[str] = []

    async def make(self, kind: str, outcome: Any) -> Any:
        self.latest[kind] = await settle(outcome)
        return self.latest[kind]

    async def call(self, call: str, params: Any) -> Any:
        kind, _, verb = call.rpartition(".")
        target = self.latest.get(kind or "hutch")
        if kind in ("jobs", "machines"):
            return await self.call_jobs(target, verb, params)
        if kind in ("drafts", "images"):
            method = getattr(getattr(self.latest["hutch"], kind), verb)
            return await settle(method(**keywords(self, params or {}), cancel=self.new_cancel()))
        if kind == "process":
            return await self.call_process(target, verb, params)
        if call == "plugin.call":
            api = {name: self.method(name, canned) for name, canned in params.pop("api", {}).items()}
            return {"value": await settle(self.latest["plugin"].call(**params, api=api, cancel=self.new_cancel()))}
        return await self.call_other(target, verb, keywords(self, params or {}))

    async def blocking(self, function: Callable[..., Any], *args: Any) -> Any:
        return await asyncio.to_thread(function, *args) if self.asynchronous else function(*args)

    def new_cancel(self) -> threading.Event | asyncio.Event:
        event = asyncio.Event() if self.asynchronous else threading.Event()
        self.cancel = event.set
        return event

    async def call_other(self, target: Any, verb: str, options: Table) -> Any:
        match verb:
            case "nothing":
                pass
            case "open":
                await settle(target and target.close())
                self.journal.clear()
                await self.make("hutch", (hutch.open_async if self.asynchronous else hutch.open)(**options))
            case "close":
                await settle(target and target.close())
            case "run" if options.pop("as_task", False):
                task = asyncio.create_task(target.run(**options))
                self.cancel = task.cancel
                return await task
            case "run":
                return await settle(target.run(options.pop("args"), **options, cancel=self.new_cancel()))
            case "spawn":
                await self.make("process", target.spawn(options["args"]))
            case "session":
                return (await self.make("session", target.session(**options))).report
            case "dial":
                with await settle(target.dial(options["port"])) as connection:
                    return await self.blocking(exchange, connection, options["send"].encode())
            case "script":
                return await settle(target.script(**self.with_made(options), cancel=self.new_cancel()))
            case "compile":
                self.latest["compiled"], result = await settle(target.compile(**options))
                return {"compiled": self.latest["compiled"] is not None, "result": result}
            case "declarations":
                return await settle(target.declarations(self.with_made(options).pop("tools"), **options))
            case "mcp":
                return {"warnings": (await self.make("toolset", target.mcp(**options))).warnings}
            case "browser":
                await self.make("toolset", target.browser(**options))
            case "plugin":
                return {"id": (await self.make("plugin", target.plugin(**options))).id}
            case "applyTemplates":
                return {"value": await settle(target.apply_templates(**options))}
            case "jobs":
                self.latest["jobs"] = target.jobs(**options)
                self.latest["machines"] = self.latest["jobs"].machines
            case _:
                return await settle(getattr(target, snake(verb))(**options))
        return None

    def with_made(self, options: Table) -> Table:
        if options.pop("toolset", False):
            options["tools"] = [self.latest["toolset"], options.get("tools", {})]
        if "compiled" in options:
            options["compiled"] = self.latest["compiled"]
        if "store" in options:
            options["journal"] = Store(self, options.pop("store"), self.journal)
        return options

    async def call_process(self, process: Any, verb: str, text: str) -> Any:
        match verb:
            case "write":
                process.stdin.write(text.encode())
                await settle(process.stdin.drain() if self.asynchronous else process.stdin.flush())
            case "endInput":
                process.stdin.close()
            case "readLine":
                return (await settle(process.stdout.readline())).decode()
            case "signal":
                return await settle(process.send_signal(text))
            case "wait":
                return await settle(process.wait())
        return None

    async def call_jobs(self, target: Any, verb: str, params: Any) -> Any:
        match verb:
            case "run" | "wait" | "download":
                return await settle(getattr(target, verb)(**keywords(self, params)))
            case "upload":
                return await settle(target.upload(params["id"], params["path"], params["data"]))
            case "list":
                jobs = target.list()
                return [job async for job in jobs] if isinstance(jobs, AsyncIterable) else list(jobs)
        return await settle(getattr(target, verb)(params))

    async def serve(self) -> None:
        while line := await self.blocking(sys.stdin.buffer.readline):
            try:
                outcome = {"gives": await self.call(*json.loads(line, object_hook=from_table))}
            except hutch.HutchError as error:
                outcome = {"throws": describe(error)}
            except (Exception, asyncio.CancelledError) as error:
                outcome = {"throws": {"class": type(error).__name__, "message": traceback.format_exc()}}
            print(json.dumps({**outcome, "heard": self.take()}, default=for_table), flush=True)


def exchange(connection: socket.socket, data: bytes) -> str:
    connection.setblocking(True)
    connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)
    with connection.makefile() as answer:
        return answer.read()


def from_table(members: Table) -> Any:
    return bytes.fromhex(members["$hex"]) if "$hex" in members else members


def for_table(value: Any) -> Any:
    if isinstance(value, bytes):
        return {"$hex": value.hex()}
    if isinstance(value, datetime):
        return value.isoformat()
    return {camel(field.name): getattr(value, field.name) for field in dataclasses.fields(value)}


def camel(name: str) -> str:
    return re.sub("_(.)", lambda initial: initial[1].upper(), name)


def describe(error: hutch.HutchError) -> Table:
    names = "code", "status", "field", "line", "column", "paths", "plugin_stack"
    details = {camel(name): getattr(error, name) for name in names}
    return {**details, "class": type(error).__name__, "message": str(error)}


if __name__ == "__main__":
    runner = Runner(sys.argv[1])
    (asyncio.run if runner.asynchronous else finish)(runner.serve())
