"""Uses pydantic's models, without importing it."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol, TypeAlias

from .._errors import ToolError

_MOST_FAULTS = 10
_BINARY = {"type": "object", "properties": {"$bytes": {"type": "string"}}, "required": ["$bytes"]}


class Model(Protocol):
    """The class of a pydantic model."""

    def model_json_schema(self) -> dict[str, Any]: ...

    def model_validate(self, obj: Any, /) -> Any: ...


Schema: TypeAlias = Mapping[str, Any] | Model


def is_model(schema: object) -> bool:
    return hasattr(schema, "model_json_schema")


def schema_of(schema: Any, mode: Literal["validation", "serialization"]) -> Any:
    """Gives a model's JSON Schema, and any other schema as it is."""
    return _with_binary(schema.model_json_schema(mode=mode)) if is_model(schema) else schema


def _with_binary(node: Any) -> Any:
    """pydantic declares bytes as text, and they travel as an object."""
    if isinstance(node, list):
        return [_with_binary(member) for member in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") == "string" and node.get("format") == "binary":
        return _BINARY | {key: node[key] for key in ("title", "description") if key in node}
    return {key: _with_binary(member) for key, member in node.items()}


def validated(model: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Gives the model's fields by name, or a ToolError that says what is wrong with the arguments."""
    try:
        return dict(iter(model.model_validate(arguments)))
    except ValueError as error:
        faults: Any = error.errors()[:_MOST_FAULTS] if hasattr(error, "errors") else [{"loc": (), "msg": error}]
        text = "; ".join(f"{'.'.join(map(str, fault['loc'])) or 'the arguments'}: {fault['msg']}" for fault in faults)
        raise ToolError("invalid_arguments", text) from None
