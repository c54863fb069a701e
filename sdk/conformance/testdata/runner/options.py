"""Turns the table's parameters into the SDK's keywords. What needs no translating is passed on as it is."""

import re
from collections.abc import Callable
from typing import Any

import hutch
from canned import Recorder, Table

# The options that are functions: the SDK's keyword, and what chooses among the answers under "when".
FUNCTIONS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "provider": ("policy", str),
    "resolver": ("secrets", lambda given: given[1]),
    "granter": ("grant", str),
    "authorize": ("authorize", lambda call: call.name),
    "classify": ("classify", lambda args: args["verb"]),
    "consent": ("consent", lambda download: download.dest),
}
LISTENERS = ["ask", "observe", "stdout", "stderr", "trace", "onImage", "onEvent", "onLog", "onProgress"]


def snake(name: str) -> str:
    return re.sub("([A-Z])", r"_\1", name).lower()


def keywords(recorder: Recorder, params: Table) -> Table:
    options = {}
    for name, value in params.items():
        keyword = snake(name)
        if name in FUNCTIONS:
            keyword, key = FUNCTIONS[name]
            value = recorder.function(name, value, key)
        elif name in LISTENERS:
            value = recorder.function(name, value)
        elif name in ("tools", "functions"):
            value = {
                space: {n: tool(recorder, f"{space}.{n}", t) for n, t in tools.items()}
                for space, tools in value.items()
            }
        elif name == "api":
            value = {n: method(recorder, n, m) for n, m in value.items()}
        elif name == "vault":
            value = keywords(recorder, value)
        elif name == "decisions":
            value = [decision(**given) for given in value]
        options[keyword] = value
    return options


def tool(recorder: Recorder, name: str, given: Table) -> Any:
    call = recorder.function(name, given.pop("call"))
    if given.pop("model", False):
        import pydantic

        class Refund(pydantic.BaseModel):
            order: str
            cents: int

        given["input"] = Refund
    return hutch.tool(call, **keywords(recorder, given)) if given else call


def method(recorder: Recorder, name: str, given: Table) -> Any:
    if "call" in given:
        given["call"] = recorder.method(name, given["call"])
    return given["call"] if list(given) == ["call"] else given


def decision(action: str, seq: int, **rest: Any) -> Any:
    return getattr(hutch, action)(seq, *rest.values())


class Store:
    """A journal in memory."""

    def __init__(self, recorder: Recorder, canned: Table, lines: list[str]) -> None:
        async def open_it() -> Store:
            recorder.hear("journal", "opened")
            return self

        async def read() -> str:
            return "".join(lines)

        async def append(text: str) -> None:
            await recorder.play("append", canned, text)
            lines.append(text)

        async def close() -> None:
            recorder.hear("journal", "closed")

        self.open, self.read = recorder.native(open_it), recorder.native(read)
        self.append, self.close = recorder.native(append), recorder.native(close)
