"""The client for hutchd."""

from collections.abc import Mapping
from typing import Any

from .._protocol import Job, JobPage, JobRequest, Machine, MachinePage, MachineRequest
from . import streams
from .client import Client
from .options import OutputOptions, ServerOptions, Sink, Source
from .params import Params, data_params, given, run_params


class Server:
    def __init__(self, client: Client, options: Mapping[str, Any]) -> None:
        client.check_open()
        self._client = client
        self._server = data_params(given(options, ServerOptions))

    async def submit(self, request: JobRequest) -> Job:
        return await self.job("jobs.submit", request=request)

    async def wait(self, job: str, options: Mapping[str, Any]) -> Job:
        chosen = given(options, OutputOptions)
        with await self._client.scope() as scope:
            params = self._params(id=job) | run_params(scope, chosen)
            return Job.from_json(await scope.request("jobs.wait", params, chosen.get("cancel")))

    async def run(self, request: JobRequest, options: Mapping[str, Any]) -> Job:
        chosen = given(options, OutputOptions)
        with await self._client.scope() as scope:
            run_params(scope, chosen)  # a mistake in them must not leave a job behind
            submitted = await scope.request("jobs.submit", self._params(request=request), chosen.get("cancel"))
        return await self.wait(submitted["id"], chosen)

    async def job(self, method: str, **params: object) -> Job:
        return Job.from_json(await self.request(method, **params))

    async def jobs(self, state: str | None, cursor: str | None) -> JobPage:
        return JobPage.from_json(await self.request("jobs.list", state=state, cursor=cursor))

    async def create_machine(self, request: MachineRequest | None) -> Machine:
        return Machine.from_json(await self.request("machines.create", request=request or {}))

    async def machine(self, machine: str) -> Machine:
        return Machine.from_json(await self.request("machines.get", id=machine))

    async def machines(self, state: str | None, cursor: str | None) -> MachinePage:
        return MachinePage.from_json(await self.request("machines.list", state=state, cursor=cursor))

    async def upload(self, machine: str, path: str, source: Source) -> None:
        with await self._client.scope() as scope:
            content = streams.reader(scope, source, "source")
            await scope.request("machines.upload", self._params(id=machine, path=path, content=content))

    async def download(self, machine: str, path: str, sink: Sink | None) -> bytes | None:
        pieces: list[bytes] = []
        with await self._client.scope() as scope:
            content = streams.writer(scope, pieces.append if sink is None else sink, "sink")
            await scope.request("machines.download", self._params(id=machine, path=path, content=content))
        return b"".join(pieces) if sink is None else None

    async def request(self, method: str, **params: object) -> Any:
        return await self._client.request(method, self._params(**params))

    def _params(self, **params: object) -> Params:
        return data_params(params) | {"server": self._server}
