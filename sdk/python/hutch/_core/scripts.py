"""Scripts, compiled scripts and declarations."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from .._errors import invalid
from .._protocol import Decision, Result
from .client import Client
from .journal import Journal, with_journal
from .options import CompileOptions, Path, ProcessOptions, SandboxOptions, SourceOptions
from .params import Params, anchor, data_params, given, host_path, run_params
from .resource import Resource
from .results import outcome_of
from .toolbox import Held, ToolRules, Tools, resource_of, rule_params, tool_list

_TOOLBOXES = {"tools": "codeMode", "functions": "functions"}
_NOT_DATA = ("ask", "observe", "cancel")


class BaseCompiled(Held):
    """A script that has been checked, and is kept for many runs."""


class ScriptOptions(SourceOptions, SandboxOptions, ProcessOptions, ToolRules, total=False):
    compiled: BaseCompiled | None
    """Stands for all of the script's source."""
    context: Any
    """The script's input."""
    tools: Tools | None
    """Turns code mode on, even if it is empty: the script can compute and call these, and nothing else."""
    functions: Tools | None
    """Is like tools, and takes nothing away from the script."""
    journal: Path | Journal | None
    """Records a run in code mode, so that it can wait for approval and outlive its process."""
    decisions: Sequence[Decision] | None
    """Answer the calls that an earlier Result had pending."""


async def run_script(client: Client, options: Mapping[str, Any]) -> Result:
    return await outcome_of(_run(client, anchor(given(options, ScriptOptions), "file", "packages")))


async def _run(client: Client, data: Params) -> Any:
    cancel, compiled, journal = data.get("cancel"), data.pop("compiled", None), data.pop("journal", None)
    toolboxes = {wire_name: data.pop(name) for name, wire_name in _TOOLBOXES.items() if name in data}
    rules = {name: data.pop(name) for name in ToolRules.__annotations__ if name in data}
    if rules and not toolboxes:
        raise invalid(f"{next(iter(rules))} needs tools or functions: tools={{}} is code mode with no tool")
    if compiled is not None and not isinstance(compiled, BaseCompiled):
        raise invalid("compiled must be the first of the two things that compile gives")
    if isinstance(journal, (str, os.PathLike)):
        data["journal_file"], journal = host_path(journal, "journal"), None

    with await client.scope() as scope:
        params = run_params(scope, data)
        for name, tools in toolboxes.items():
            params[name] = await tool_list(client, scope, tools, cancel) | rule_params(scope, rules)
        if compiled is not None:
            params["compiled"] = await resource_of(compiled, client).handle(scope, cancel)
        if journal is None:
            return await scope.request("script", params, cancel)
        return await with_journal(
            scope, journal, lambda held: scope.request("script", params | {"journal": held}, cancel)
        )


async def compile_script(client: Client, options: Mapping[str, Any]) -> tuple[Resource | None, Result]:
    data = anchor(given(options, CompileOptions), "file", "packages")
    functions = {name: data.pop(name) for name in _NOT_DATA if name in data}
    fixed = data_params(data)
    resource = Resource(client, "compiled script", "script.compile", lambda scope: fixed | run_params(scope, functions))

    async def compile_it() -> Any:
        return (await resource.open(functions.get("cancel")))["result"]

    result = await outcome_of(compile_it())
    return (resource if result.error is None else None), result


async def declarations(client: Client, tools: Tools, *, with_globals: bool) -> str:
    with await client.scope() as scope:
        params = await tool_list(client, scope, tools) | {"globals": with_globals}
        text: str = (await scope.request("script.declarations", params))["text"]
        return text
