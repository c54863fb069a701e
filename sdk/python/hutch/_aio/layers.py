"""Drafts and images."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, overload

from .._core.layers import ApplyOptions, DiffOptions, LoadOptions, PullOptions, Store
from .._core.options import CancelOptions, Path, Sink
from .._protocol import Applied, Change, DraftInfo, StoredImage

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncDrafts:
    """The drafts of this user, which the CLI and every other program share."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def list(self, **options: Unpack[CancelOptions]) -> builtins.list[DraftInfo]:
        """Gives all drafts."""
        return await self._store.drafts(options)

    async def changes(self, name: str, **options: Unpack[CancelOptions]) -> builtins.list[Change]:
        """Tells how a draft differs from the host's files, sorted by path."""
        return await self._store.changes(name, options)

    @overload
    async def diff(self, name: str, **options: Unpack[DiffOptions]) -> str: ...
    @overload
    async def diff(self, name: str, *, output: Sink, **options: Unpack[DiffOptions]) -> None: ...
    async def diff(self, name: str, *, output: Sink | None = None, **options: Unpack[DiffOptions]) -> str | None:
        """Gives a draft's changes as a unified diff, or streams that to output."""
        return await self._store.diff(name, output, options)

    async def apply(self, name: str, **options: Unpack[ApplyOptions]) -> Applied:
        """Makes a draft's changes in the host's files. On a conflict it changes nothing, and raises with the paths."""
        return await self._store.apply(name, options)

    async def discard(self, name: str, **options: Unpack[CancelOptions]) -> None:
        """Removes a draft, and leaves the host's files as they are."""
        await self._store.request("drafts.discard", options, name=name)


class AsyncImages:
    """The images of this user, which the CLI and every other program share."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def pull(self, name: str, **options: Unpack[PullOptions]) -> StoredImage:
        """Fetches an image from its registry, even if one of that name is stored."""
        return await self._store.pull(name, options)

    async def load(self, file: Path, **options: Unpack[LoadOptions]) -> builtins.list[StoredImage]:
        """Stores the images in a file of `docker save`, or in an OCI layout."""
        return await self._store.load(file, options)

    async def list(self, **options: Unpack[CancelOptions]) -> builtins.list[StoredImage]:
        """Gives all stored images."""
        return await self._store.images(options)

    async def remove(self, name: str, **options: Unpack[CancelOptions]) -> None:
        """Removes an image. Sandboxes that run in it go on."""
        await self._store.request("images.remove", options, name=name)

    async def commit(self, draft: str, name: str, **options: Unpack[CancelOptions]) -> StoredImage:
        """Makes a new image of what a draft's runs have changed in theirs."""
        return await self._store.commit(draft, name, options)
