"""Turns Python's values into what JSON carries, and back."""

import binascii
import dataclasses
import enum
import math
import os
import sys
from collections.abc import Mapping
from typing import Any

from ._errors import HutchError, invalid
from ._protocol import MAX_DEPTH

_BYTES = "$bytes"
_AS_THEY_ARE = frozenset({str, int, bool, type(None)})

LONG_INTEGER = object()
"""Stands in a message for an integer with more digits than Python will read."""


class _Unfit(Exception):
    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path: list[object] = []  # from the inside out


def to_base64(data: bytes | bytearray | memoryview) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def plain(value: object, name: str) -> Any:
    """Gives a copy of value that JSON carries whole, or an error that says what is unfit, and where under name."""
    try:
        return _plain(value, MAX_DEPTH)
    except _Unfit as unfit:
        path = "".join(f"[{step!r}]" for step in reversed(unfit.path))
        raise invalid(f"{name}{path} {unfit.problem}") from None
    except RecursionError:
        raise invalid(f"{name} contains itself, or is nested too deep: the limit is {MAX_DEPTH} levels") from None


def _plain(value: Any, room: int) -> Any:
    # One frame for each level, so that MAX_DEPTH fits under Python's limit on recursion.
    if type(value) in _AS_THEY_ARE:
        return value
    if type(value) is not dict and type(value) is not list:
        value = _simplify(value)
        if isinstance(value, bytes):
            return {_BYTES: to_base64(value)}
        if not isinstance(value, (dict, list)):
            return value
    if room == 0:
        raise RecursionError
    copy: Any
    if isinstance(value, list):
        copy, members = list(value), enumerate(value)
    else:
        copy = _with_text_keys(value)
        members = copy.items()
    for key, member in members:
        if type(member) not in _AS_THEY_ARE:
            try:
                copy[key] = _plain(member, room - 1)
            except _Unfit as unfit:
                unfit.path.append(key)
                raise
    return copy


def _simplify(value: Any) -> Any:
    """Gives the scalar, bytes, dict or list that stands for value. Members are left as they are."""
    if isinstance(value, enum.Enum):
        return _simplify(value.value)
    if isinstance(value, float) and not math.isfinite(value):
        raise _Unfit(f"is {value}, which JSON lacks: give None or a string")
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (list, tuple)):
        return list(value)
    if hasattr(type(value), "model_dump"):
        fields = value.model_dump(by_alias=True)  # pydantic's own JSON would take bytes for text
        return _simplify(fields if _has_bytes(fields) else value.model_dump(mode="json", by_alias=True))
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if _is_a(value, "datetime", "date") or _is_a(value, "datetime", "time"):
        return value.isoformat()
    if _is_a(value, "uuid", "UUID"):
        return str(value)
    raise _Unfit(f"is of the type {type(value).__name__}, which JSON lacks: give a list, a dict, a number or a string")


def _has_bytes(value: object) -> bool:
    if isinstance(value, (dict, list, tuple)):
        return any(map(_has_bytes, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bytes)


def _is_a(value: object, module: str, name: str) -> bool:
    """A module that nobody has imported has no instances, so it need not be imported to find that out."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _with_text_keys(members: dict[Any, Any]) -> dict[str, Any]:
    copy = {key if type(key) is str else _text_key(key): member for key, member in members.items()}
    if len(copy) < len(members):
        raise _Unfit("has two keys that are the same as text")
    if len(copy) == 1 and isinstance(copy.get(_BYTES), str):
        raise _Unfit(f"has the one key {_BYTES}, which is reserved for binary data: give bytes")
    return copy


def _text_key(key: object) -> str:
    text = _simplify(key)
    if type(text) is int:
        return str(text)
    if not isinstance(text, str):
        raise _Unfit(f"has a key of the type {type(key).__name__}: give strings")
    return text


def revive(value: Any) -> Any:
    """Puts bytes in the place of each {"$bytes"} of a value that was received. A malformed one stays a dict."""
    root = [value]
    containers: list[Any] = [root]
    while containers:
        container = containers.pop()
        for key, member in container.items() if type(container) is dict else enumerate(container):
            if type(member) is dict:
                data = _bytes_of(member) if len(member) == 1 and _BYTES in member else None
                if data is None:
                    containers.append(member)
                else:
                    container[key] = data
            elif type(member) is list:
                containers.append(member)
            elif member is LONG_INTEGER:
                raise HutchError("failed", "the value has an integer with more digits than Python will read")
    return root[0]


def _bytes_of(member: dict[str, Any]) -> bytes | None:
    try:
        data = binascii.a2b_base64(member[_BYTES])
    except (TypeError, ValueError):
        return None
    return data if to_base64(data) == member[_BYTES] else None  # the decoder skips what is not base64
