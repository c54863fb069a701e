"""The tools of a run, and the rules for calling them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import iscoroutinefunction
from typing import Any, Literal, TypeAlias, TypedDict

from .. import _protocol as wire
from .._errors import ToolError, invalid
from .._link.invocation import Function
from .._link.runtime import Cancel
from .._link.scope import Scope
from .._values import plain, revive
from .client import Client
from .options import Eventually, MCPOptions, Path
from .params import Params, data_params, function, given, host_path, listener
from .resource import Resource
from .streams import data_of
from .tool import Tool, classification_of


class Held:
    """The public face of something that the sidecar holds."""

    def __init__(self, resource: Resource) -> None:
        self._resource = resource


class BaseToolset(Held):
    """Tools that the sidecar holds: those of MCP servers, or a browser's."""

    def __init__(self, resource: Resource, warnings: Sequence[str] = ()) -> None:
        super().__init__(resource)
        self.warnings = list(warnings)
        """What an operator should know of the servers."""


Namespaces: TypeAlias = Mapping[str, Mapping[str, object]]  # mypy infers no more of a dict of different functions
Tools: TypeAlias = Namespaces | BaseToolset | Sequence[Namespaces | BaseToolset]
"""Functions by namespace and name, a toolset, or a list of those."""


@dataclass(frozen=True, slots=True)
class Image:
    """A picture that a tool has attached."""

    mime_type: str
    data: bytes


class ToolRules(TypedDict, total=False):
    ceiling: wire.Effect | None
    """The most that a call may do. Without it every effect is allowed."""
    authorize: Callable[[wire.Authorization], Eventually[bool | Literal["suspend"]]] | None
    """Is asked before each call. True allows it, "suspend" holds it for a person, and all else refuses it."""
    trace: Callable[[wire.Call], object] | None
    """Is told of each call as it ends, refused ones too."""
    on_image: Callable[[Image], object] | None
    """Gets the pictures that tools attach."""
    budget: wire.Budget | None
    """Bounds the run and its calls."""
    allow_eval: bool | None
    """Leaves a script in code mode its eval."""


def resource_of(held: Held, client: Client) -> Resource:
    if held._resource.client is not client:
        raise invalid(f"the {held._resource.kind} belongs to another hutch than the one that is to use it")
    return held._resource


async def tool_list(client: Client, scope: Scope, tools: Tools, cancel: Cancel | None = None) -> Params:
    declared: list[Params] = []
    handles = []
    for part in tools if isinstance(tools, (list, tuple)) else [tools]:
        if isinstance(part, BaseToolset):
            handles.append(await resource_of(part, client).handle(scope, cancel))
            continue
        if not isinstance(part, Mapping) or not all(isinstance(members, Mapping) for members in part.values()):
            raise invalid('tools must be as in {"namespace": {"name": function}}, or a toolset, or a list of those')
        for namespace, members in part.items():
            for name, member in members.items():
                tool = member if isinstance(member, Tool) else Tool(function(member, f"{namespace}.{name}"), {})
                declared.append({"namespace": namespace, "name": name} | _register(scope, tool))
    return {"tools": declared, "toolsets": handles}


def _register(scope: Scope, tool: Tool[..., object]) -> Params:
    call = Function(tool._invoke, _result, coded=ToolError, described=True, on_loop=iscoroutinefunction(tool._call))
    params = tool._declaration | {"call": scope.function(call)}
    if (classify := tool._classify) is not None:
        params["classify"] = scope.function(Function(lambda data: classify(**tool._keywords(data)), classification_of))
    return params


def _result(value: object) -> object:
    return plain(value, "the tool's result")


def rule_params(scope: Scope, rules: Params) -> Params:
    data, params = dict(rules), {}
    scope.ceiling = data.get("ceiling") or scope.ceiling
    if "authorize" in data:
        authorize = function(data.pop("authorize"), "authorize")
        ask = Function(lambda call: authorize(_authorization(call)), _verdict, coded=ToolError, described=True)
        ask.on_loop = iscoroutinefunction(authorize)
        params["authorize"] = scope.function(ask)
    if "trace" in data:
        params["trace"] = listener(scope, data.pop("trace"), "trace", wire.Call.from_json)
    if "on_image" in data:
        params["image"] = listener(scope, data.pop("on_image"), "on_image", _image)
    return data_params(data) | params


def _authorization(call: Params) -> wire.Authorization:
    return wire.Authorization.from_json(call | {"arguments": revive(call["arguments"])})


def _verdict(answer: object) -> wire.Verdict:
    if answer is True:
        return "allow"
    return "suspend" if isinstance(answer, str) and answer == "suspend" else "refuse"


def _image(image: Params) -> Image:
    return Image(image["mimeType"], data_of(image))


async def connect_mcp(client: Client, file: Path | None, options: Mapping[str, Any]) -> tuple[Resource, list[str]]:
    data = given(options, MCPOptions)
    cancel = data.pop("cancel", None)
    params = data_params(data) | ({} if file is None else {"file": host_path(file, "file")})
    resource = Resource(client, "connection to MCP servers", "mcp.connect", lambda _: params)
    return resource, wire.MCPConnected.from_json(await resource.open(cancel)).warnings


async def open_browser(client: Client, origins: Sequence[str], deny: Sequence[str], chromium: Path | None) -> Resource:
    params = data_params({"origins": origins, "deny": deny, "chromium": chromium})
    resource = Resource(client, "browser", "browser.open", lambda _: params)
    await resource.open()
    return resource
