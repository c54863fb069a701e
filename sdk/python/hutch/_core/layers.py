"""Drafts and images."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._errors import invalid
from .._protocol import Applied, Change, ChangeList, DraftInfo, DraftList, ImageList, PullProgress, StoredImage
from . import streams
from .client import Client
from .options import CancelOptions, Path, Sink
from .params import Params, data_params, given, host_path, listener


class PathOptions(CancelOptions, total=False):
    paths: Sequence[Path] | None
    """Chooses the changes at and beneath these, in place of all. It cannot be empty."""


class DiffOptions(PathOptions, total=False):
    dir: Path | None
    """Names beneath it are shown relative to it. The default is the working directory."""
    stat: bool | None
    """Gives a line for each file, in place of its content."""
    color: bool | None
    """Adds a terminal's escape sequences."""
    raw: bool | None
    """Gives output the files' exact bytes, for git apply. Without it, what cannot be seen is spelled out."""


class ApplyOptions(PathOptions, total=False):
    force: bool | None
    """Lets the draft win its conflicts, so that the host's changes to those files are lost."""


class PullOptions(CancelOptions, total=False):
    on_progress: Callable[[PullProgress], object] | None
    """Is told how far each layer's download is."""


class LoadOptions(CancelOptions, total=False):
    name: str | None
    """Takes the place of the names in the file."""


class Store:
    """Where a user's drafts and images are kept."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def drafts(self, options: Mapping[str, Any]) -> list[DraftInfo]:
        return DraftList.from_json(await self.request("drafts.list", options)).drafts

    async def changes(self, name: str, options: Mapping[str, Any]) -> list[Change]:
        return ChangeList.from_json(await self.request("drafts.changes", options, name=name)).changes

    async def diff(self, name: str, output: Sink | None, options: Mapping[str, Any]) -> str | None:
        chosen = given(options, DiffOptions)
        if chosen.get("raw") and output is None:
            raise invalid("raw needs output, since the bytes may not be text")
        chosen["dir"] = host_path(chosen.get("dir", "."), "dir")
        pieces: list[bytes] = []
        with await self._client.scope() as scope:
            writer = streams.writer(scope, pieces.append if output is None else output, "output")
            await scope.request("drafts.diff", _params(chosen, name=name, output=writer), chosen.get("cancel"))
        return b"".join(pieces).decode() if output is None else None

    async def apply(self, name: str, options: Mapping[str, Any]) -> Applied:
        return Applied.from_json(await self.request("drafts.apply", options, ApplyOptions, name=name))

    async def pull(self, name: str, options: Mapping[str, Any]) -> StoredImage:
        chosen = given(options, PullOptions)
        with await self._client.scope() as scope:
            if "on_progress" in chosen:
                chosen["on_progress"] = listener(scope, chosen["on_progress"], "on_progress", PullProgress.from_json)
            pulled = await scope.request("images.pull", _params(chosen, name=name), chosen.get("cancel"))
        return StoredImage.from_json(pulled)

    async def load(self, file: Path, options: Mapping[str, Any]) -> list[StoredImage]:
        loaded = await self.request("images.load", options, LoadOptions, file=host_path(file, "file"))
        return ImageList.from_json(loaded).images

    async def images(self, options: Mapping[str, Any]) -> list[StoredImage]:
        return ImageList.from_json(await self.request("images.list", options)).images

    async def commit(self, draft: str, name: str, options: Mapping[str, Any]) -> StoredImage:
        return StoredImage.from_json(await self.request("images.commit", options, draft=draft, name=name))

    async def request(self, method: str, options: Mapping[str, Any], shape: Any = CancelOptions, **own: object) -> Any:
        chosen = given(options, shape)
        return await self._client.request(method, _params(chosen, **own), chosen.get("cancel"))


def _params(options: Params, **own: object) -> Params:
    data = options | own
    data.pop("cancel", None)
    if "paths" in data:
        if isinstance(data["paths"], (str, bytes)) or not isinstance(data["paths"], Sequence):
            raise invalid("paths must be a list")
        data["paths"] = [host_path(path, "each of paths") for path in data["paths"]]
    return data_params(data)
