"""hutchd's jobs and machines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, overload

from .._core.jobs import Server
from .._core.options import OutputOptions, Sink, Source
from .._link.runtime import drive
from .._protocol import Job, JobRequest, Machine, MachineRequest

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Jobs:
    """A client for hutchd, which waits for a server that is being restarted."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.machines = Machines(server)

    def submit(self, request: JobRequest) -> Job:
        """Has a command run, once, and returns when the request is stored."""
        return drive(self._server.submit(request))

    def get(self, id: str) -> Job:
        """Gives a job's state now."""
        return drive(self._server.job("jobs.get", id=id))

    def wait(self, id: str, **options: Unpack[OutputOptions]) -> Job:
        """Waits until a job has finished, and streams its output from the start. A cancel leaves the job running."""
        return drive(self._server.wait(id, options))

    def run(self, request: JobRequest, **options: Unpack[OutputOptions]) -> Job:
        """Is submit and then wait."""
        return drive(self._server.run(request, options))

    def cancel(self, id: str) -> Job:
        """Kills every process of a job, and waits until it has finished."""
        return drive(self._server.job("jobs.cancel", id=id))

    def delete(self, id: str) -> None:
        """Deletes a finished job and its output."""
        drive(self._server.request("jobs.delete", id=id))

    def list(self, *, state: str | None = None) -> Iterator[Job]:
        """Gives all jobs, or those in one state, newest first."""
        cursor = None
        while True:
            page = drive(self._server.jobs(state, cursor))
            yield from page.items
            if not (cursor := page.next):
                return


class Machines:
    """Sandboxes of hutchd's that last for many jobs."""

    def __init__(self, server: Server) -> None:
        self._server = server

    def create(self, request: MachineRequest | None = None) -> Machine:
        """Makes a machine, and waits until it runs or has failed."""
        return drive(self._server.create_machine(request))

    def get(self, id: str) -> Machine:
        """Gives a machine's state now."""
        return drive(self._server.machine(id))

    def delete(self, id: str) -> None:
        """Removes a machine, and fails its jobs that have not finished."""
        drive(self._server.request("machines.delete", id=id))

    def list(self, *, state: str | None = None) -> Iterator[Machine]:
        """Gives all machines, or those in one state, newest first."""
        cursor = None
        while True:
            page = drive(self._server.machines(state, cursor))
            yield from page.items
            if not (cursor := page.next):
                return

    def upload(self, id: str, path: str, source: Source) -> None:
        """Makes or replaces a machine's file, with what source holds. It appears whole or not at all."""
        drive(self._server.upload(id, path, source))

    @overload
    def download(self, id: str, path: str) -> bytes: ...
    @overload
    def download(self, id: str, path: str, sink: Sink) -> None: ...
    def download(self, id: str, path: str, sink: Sink | None = None) -> bytes | None:
        """Gives a machine's file, or streams it to sink."""
        return drive(self._server.download(id, path, sink))
