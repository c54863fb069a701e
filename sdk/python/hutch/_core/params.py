"""Turns keyword options into the parameters of a request."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from .._errors import invalid
from .._link.invocation import Function
from .._link.scope import Scope
from .._protocol import NetworkDecision
from .._values import plain
from . import streams
from .options import Path, Secrets

Params = dict[str, Any]


def given(options: Mapping[str, Any], shape: Any) -> Params:
    """Gives the options that are not None. One that the TypedDict shape lacks is an error."""
    known = shape.__annotations__
    for name in options:
        if name not in known:
            import difflib

            near = difflib.get_close_matches(str(name), known, n=1)
            cure = f"did you mean {near[0]}?" if near else f"the options are {', '.join(sorted(known))}"
            raise invalid(f"there is no option {name}: {cure}")
    return {name: value for name, value in options.items() if value is not None}


def data_params(options: Params) -> Params:
    """Gives options that are mere data under the protocol's names."""
    return {_wire_name(name): plain(value, name) for name, value in options.items()}


@cache
def _wire_name(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def host_path(path: Path, name: str) -> str:
    """Makes a path absolute now, since the sidecar does not follow a change of directory."""
    if not isinstance(path, (str, os.PathLike)) or not os.fspath(path):
        raise invalid(f"{name} must be a path, and is {path!r}")
    text = os.fsdecode(path)
    return text if os.path.isabs(text) else os.path.join(os.getcwd(), text)  # abspath would misread link/..


def anchor(options: Params, *names: str) -> Params:
    """Makes absolute those of the options that name the host's files."""
    for name in names:
        if name in options:
            options[name] = host_path(options[name], name)
    return options


def function(value: Any, name: str) -> Callable[..., Any]:
    if not callable(value):
        raise invalid(f"{name} must be a function, and is of the type {type(value).__name__}")
    checked: Callable[..., Any] = value
    return checked


def question(scope: Scope, decide: Any, name: str, read: Callable[[Any], object]) -> int:
    """Registers a function that grants something. Only True does."""
    ask = function(decide, name)
    return scope.function(Function(lambda data: ask(read(data)), lambda answer: answer is True))


def listener(scope: Scope, hear: Any, name: str, read: Callable[[Any], object]) -> int:
    tell = function(hear, name)
    return scope.listener(lambda data: tell(read(data)))


def secrets_function(scope: Scope, secrets: Secrets) -> int:
    find = (lambda name, _: secrets.get(name)) if isinstance(secrets, Mapping) else function(secrets, "secrets")
    return scope.function(Function(lambda data: find(data["name"], data.get("tenant", "")), _secret, described=True))


def _secret(value: object) -> str | None:
    if value is not None and not isinstance(value, str):
        raise invalid(f"a secret must be a string or None, and is of the type {type(value).__name__}")
    return value


def run_params(scope: Scope, options: Params) -> Params:
    """Registers the functions and sinks that a sandbox or a process may have. The other options are taken as data."""
    data, params = dict(options), {}
    data.pop("cancel", None)
    scope.tenant = data.get("tenant", scope.tenant)
    if "ask" in data:
        params["ask"] = question(scope, data.pop("ask"), "ask", NetworkDecision.from_json)
    if "observe" in data:
        params["observe"] = listener(scope, data.pop("observe"), "observe", NetworkDecision.from_json)
    for name in ("stdout", "stderr"):
        if name in data:
            params[name] = streams.writer(scope, data.pop(name), name)
    return data_params(data) | params
