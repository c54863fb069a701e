"""Commands and sessions."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._errors import HutchError, invalid
from .._link.scope import Scope
from .._protocol import Report, Result
from .._values import plain, to_base64
from . import streams
from .client import Client
from .options import CommandOptions, Path, RunOptions, SessionOptions
from .params import Params, given, run_params
from .resource import Resource
from .results import outcome_of


class Place:
    """Where commands run: each in a sandbox of its own."""

    shape: Any = RunOptions

    def __init__(self, client: Client) -> None:
        self.client = client

    async def run(self, args: Sequence[Path], options: Mapping[str, Any]) -> Result:
        chosen = given(options, self.shape)
        with await self.client.scope() as scope:
            params = await self.params(scope, args, chosen)
            result = await outcome_of(scope.request("run", params, chosen.get("cancel")))
        await self.heard()
        return result

    async def params(self, scope: Scope, args: Sequence[Path], options: Params) -> Params:
        if isinstance(args, (str, bytes)):
            raise invalid('args must be a list, as no shell reads it: for a command line, give ["sh", "-c", line]')
        stdin = options.pop("stdin", None)
        params = run_params(scope, options) | {"args": plain(args, "args")}
        if isinstance(stdin, streams.WHOLE) and len(stdin) <= streams.PIECE:
            params["input"] = to_base64(streams.bytes_of(stdin))
        elif stdin is not None:
            params["stdin"] = streams.reader(scope, stdin, "stdin")
        return params

    async def heard(self) -> None:
        """Lets the listeners that outlast a command catch up."""


class SessionPlace(Place):
    """One sandbox for many commands."""

    shape = CommandOptions
    report: Report

    def __init__(self, client: Client, options: Params) -> None:
        super().__init__(client)
        self._tenant = options.get("tenant", "")
        sent = False

        def params(scope: Scope) -> Params:
            nonlocal sent
            if sent:
                raise HutchError("lost", "the session ended with its sidecar, and its files with it: open another")
            sent = True
            return run_params(scope, options)

        self.resource = Resource(client, "session", "session.open", params)

    @classmethod
    async def open(cls, client: Client, options: Mapping[str, Any]) -> "SessionPlace":
        chosen = given(options, SessionOptions)
        session = cls(client, chosen)
        opened = await session.resource.open(chosen.get("cancel"))
        session.report = Report.from_json(opened["report"])
        return session

    async def params(self, scope: Scope, args: Sequence[Path], options: Params) -> Params:
        scope.tenant = self._tenant
        handle = await self.resource.handle(scope)
        return await super().params(scope, args, options) | {"session": handle}

    async def heard(self) -> None:
        await self.resource.heard()
