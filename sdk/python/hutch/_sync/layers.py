"""Drafts and images."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, overload

from .._core.layers import ApplyOptions, DiffOptions, LoadOptions, PullOptions, Store
from .._core.options import CancelOptions, Path, Sink
from .._link.runtime import drive
from .._protocol import Applied, Change, DraftInfo, StoredImage

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Drafts:
    """The drafts of this user, which the CLI and every other program share."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self, **options: Unpack[CancelOptions]) -> builtins.list[DraftInfo]:
        """Gives all drafts."""
        return drive(self._store.drafts(options))

    def changes(self, name: str, **options: Unpack[CancelOptions]) -> builtins.list[Change]:
        """Tells how a draft differs from the host's files, sorted by path."""
        return drive(self._store.changes(name, options))

    @overload
    def diff(self, name: str, **options: Unpack[DiffOptions]) -> str: ...
    @overload
    def diff(self, name: str, *, output: Sink, **options: Unpack[DiffOptions]) -> None: ...
    def diff(self, name: str, *, output: Sink | None = None, **options: Unpack[DiffOptions]) -> str | None:
        """Gives a draft's changes as a unified diff, or streams that to output."""
        return drive(self._store.diff(name, output, options))

    def apply(self, name: str, **options: Unpack[ApplyOptions]) -> Applied:
        """Makes a draft's changes in the host's files. On a conflict it changes nothing, and raises with the paths."""
        return drive(self._store.apply(name, options))

    def discard(self, name: str, **options: Unpack[CancelOptions]) -> None:
        """Removes a draft, and leaves the host's files as they are."""
        drive(self._store.request("drafts.discard", options, name=name))


class Images:
    """The images of this user, which the CLI and every other program share."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def pull(self, name: str, **options: Unpack[PullOptions]) -> StoredImage:
        """Fetches an image from its registry, even if one of that name is stored."""
        return drive(self._store.pull(name, options))

    def load(self, file: Path, **options: Unpack[LoadOptions]) -> builtins.list[StoredImage]:
        """Stores the images in a file of `docker save`, or in an OCI layout."""
        return drive(self._store.load(file, options))

    def list(self, **options: Unpack[CancelOptions]) -> builtins.list[StoredImage]:
        """Gives all stored images."""
        return drive(self._store.images(options))

    def remove(self, name: str, **options: Unpack[CancelOptions]) -> None:
        """Removes an image. Sandboxes that run in it go on."""
        drive(self._store.request("images.remove", options, name=name))

    def commit(self, draft: str, name: str, **options: Unpack[CancelOptions]) -> StoredImage:
        """Makes a new image of what a draft's runs have changed in theirs."""
        return drive(self._store.commit(draft, name, options))
