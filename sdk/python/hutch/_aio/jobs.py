"""hutchd's jobs and machines."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, overload

from .._core.jobs import Server
from .._core.options import OutputOptions, Sink, Source
from .._protocol import Job, JobRequest, Machine, MachineRequest

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncJobs:
    """A client for hutchd, which waits for a server that is being restarted."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.machines = AsyncMachines(server)

    async def submit(self, request: JobRequest) -> Job:
        """Has a command run, once, and returns when the request is stored."""
        return await self._server.submit(request)

    async def get(self, id: str) -> Job:
        """Gives a job's state now."""
        return await self._server.job("jobs.get", id=id)

    async def wait(self, id: str, **options: Unpack[OutputOptions]) -> Job:
        """Waits until a job has finished, and streams its output from the start. A cancel leaves the job running."""
        return await self._server.wait(id, options)

    async def run(self, request: JobRequest, **options: Unpack[OutputOptions]) -> Job:
        """Is submit and then wait."""
        return await self._server.run(request, options)

    async def cancel(self, id: str) -> Job:
        """Kills every process of a job, and waits until it has finished."""
        return await self._server.job("jobs.cancel", id=id)

    async def delete(self, id: str) -> None:
        """Deletes a finished job and its output."""
        await self._server.request("jobs.delete", id=id)

    async def list(self, *, state: str | None = None) -> AsyncIterator[Job]:
        """Gives all jobs, or those in one state, newest first."""
        cursor = None
        while True:
            page = await self._server.jobs(state, cursor)
            for item in page.items:
                yield item
            if not (cursor := page.next):
                return


class AsyncMachines:
    """Sandboxes of hutchd's that last for many jobs."""

    def __init__(self, server: Server) -> None:
        self._server = server

    async def create(self, request: MachineRequest | None = None) -> Machine:
        """Makes a machine, and waits until it runs or has failed."""
        return await self._server.create_machine(request)

    async def get(self, id: str) -> Machine:
        """Gives a machine's state now."""
        return await self._server.machine(id)

    async def delete(self, id: str) -> None:
        """Removes a machine, and fails its jobs that have not finished."""
        await self._server.request("machines.delete", id=id)

    async def list(self, *, state: str | None = None) -> AsyncIterator[Machine]:
        """Gives all machines, or those in one state, newest first."""
        cursor = None
        while True:
            page = await self._server.machines(state, cursor)
            for item in page.items:
                yield item
            if not (cursor := page.next):
                return

    async def upload(self, id: str, path: str, source: Source) -> None:
        """Makes or replaces a machine's file, with what source holds. It appears whole or not at all."""
        await self._server.upload(id, path, source)

    @overload
    async def download(self, id: str, path: str) -> bytes: ...
    @overload
    async def download(self, id: str, path: str, sink: Sink) -> None: ...
    async def download(self, id: str, path: str, sink: Sink | None = None) -> bytes | None:
        """Gives a machine's file, or streams it to sink."""
        return await self._server.download(id, path, sink)
