"""A function that a script may call."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property, partial, update_wrapper
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypedDict, TypeVar, overload

from .._errors import HutchError, ToolError, invalid
from .._protocol import Classification, Effect
from .._values import plain, revive
from .models import Schema, is_model, schema_of, validated
from .options import Eventually
from .params import Params, data_params, function, given

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R")

# Beside any of these, `properties` does not list all that a schema declares.
_COMBINERS = ("$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas", "dependencies")


class ToolOptions(TypedDict, total=False):
    description: str | None
    """Is for the declarations. The default is the function's docstring."""
    effect: Effect | None
    """The most that a call does. Without it the tool counts as destructive."""
    input: Schema | None
    """A JSON Schema or a pydantic model, against which the arguments are validated before the tool is called."""
    output: Schema | None
    """Is like input, and only for the declarations."""
    max_calls: int | Mapping[str, int] | None
    """Caps the calls of one run, in all or by kind."""
    classify: Callable[..., Eventually[Effect | Classification]] | None
    """Is given the same keywords as the tool, and tells calls apart. If it fails, the call counts as destructive."""
    checks_input: bool | None
    """Says that the tool checks its arguments, so parts of input that hutch cannot enforce are no error."""


class Tool(Generic[P, R]):
    """A function with what hutch should know of it. It can still be called as that function."""

    def __init__(self, call: Callable[P, R], options: Mapping[str, Any]) -> None:
        self._call = function(call, "a tool")
        data = given(options, ToolOptions)
        self._classify = function(data.pop("classify"), "classify") if "classify" in data else None
        self._model = data["input"] if is_model(data.get("input")) else None
        if self._model is not None:
            data |= {"input": schema_of(self._model, "validation"), "checks_input": True}
        if "output" in data:
            data["output"] = schema_of(data["output"], "serialization")
        if isinstance(data.get("max_calls"), int):
            data["max_calls"] = {"": data["max_calls"]}
        data.setdefault("description", docstring_of(call))
        self._declaration = data_params(data)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = self._call(*args, **kwargs)
        return result

    def __get__(self, instance: object, owner: type | None = None) -> Tool[..., R]:
        """Lets the decorator be used on a method."""
        if instance is None or not hasattr(self._call, "__get__"):
            return self
        bound: Tool[..., R] = object.__new__(Tool)
        vars(bound).update(vars(self), _call=self._call.__get__(instance, owner))
        vars(bound).pop("_private", None)
        return bound

    def _invoke(self, call: Params) -> object:
        keywords = self._keywords(call["arguments"])
        try:
            return self._call(**keywords)
        except TypeError:
            if fault := misfit(self._call, **keywords):
                raise ToolError("invalid_arguments", f"the arguments do not fit the tool: {fault}") from None
            raise

    def _keywords(self, arguments: object) -> dict[str, Any]:
        try:
            keywords: dict[str, Any] = revive(arguments)
        except HutchError as error:
            raise ToolError("invalid_arguments", error.message) from None
        if not isinstance(keywords, dict):
            raise ToolError("invalid_arguments", "the arguments must be an object, as in tool({name: value})")
        if self._model is not None:
            keywords = validated(self._model, keywords)
        if self._private and (taken := sorted(self._private & keywords.keys())):
            raise ToolError("invalid_arguments", f"the tool has no argument {taken[0]!r}")
        return keywords

    @cached_property
    def _private(self) -> frozenset[str]:
        """Names the parameters to which the author has given a value that a script must not replace."""
        private: set[str] = set()
        call = self._call
        while isinstance(call, partial):
            private.update(call.keywords)
            call = call.func
        schema = self._declaration.get("input")
        schema = schema if isinstance(schema, dict) else {}
        listed = {*schema.get("properties", ()), *getattr(self._model, "model_fields", ())}
        complete = "properties" in schema and not any(keyword in schema for keyword in _COMBINERS)
        for name, parameter in _parameters(self._call).items():
            if parameter.default is not parameter.empty and name not in listed and (complete or name[0] == "_"):
                private.add(name)
        return frozenset(private)


@overload
def tool(call: Callable[P, R], /, **options: Unpack[ToolOptions]) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(call: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Describes a function that a script may call, with its arguments as keywords. It also works as a decorator."""

    def describe(call: Callable[..., Any]) -> Any:
        return update_wrapper(Tool(call, options), call, updated=())

    return describe if call is None else describe(call)


def docstring_of(call: object) -> str:
    while isinstance(call, partial):
        call = call.func
    return inspect.cleandoc(call.__doc__ or "") if inspect.isfunction(call) or inspect.ismethod(call) else ""


def misfit(call: Callable[..., object], /, *args: object, **keywords: object) -> str | None:
    """Says why the arguments do not fit the function's signature, if they do not."""
    try:
        inspect.signature(call).bind(*args, **keywords)
    except TypeError as error:
        return str(error)
    except ValueError:  # a built-in may have no signature
        return None
    return None


def classification_of(answer: object) -> object:
    if not isinstance(answer, (str, Mapping)):
        raise invalid("classify must give an effect, or a dict with effect and kind")
    return plain({"effect": answer} if isinstance(answer, str) else answer, "the classification")


def _parameters(call: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(call).parameters
    except ValueError:  # a built-in may have no signature
        return {}
