"""Runs untrusted commands, scripts and plugins in a sandbox.

    with hutch.open(policy={"limits": {"time": "2s"}}) as h:
        print(h.run(["echo", "hi"]).stdout)

`hutch.open_async` is the same for asyncio. The manual is https://github.com/hutch-sandbox/hutch/blob/main/docs/python.md.
"""

TYPE_CHECKING = False  # as typing's, which takes longer to import than the `hutch` command should

if TYPE_CHECKING:
    from ._exports import *  # noqa: F403
    from ._exports_aio import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Imports the package's parts at their first use, and asyncio only for the twin."""
        if name == "__all__":
            return __dir__()
        if not name.startswith("_"):
            from . import _exports as exports

            if name not in exports.__all__:
                from . import _exports_aio as exports
            if name in exports.__all__:
                globals()[name] = getattr(exports, name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        from . import _exports, _exports_aio

        return _exports.__all__ + _exports_aio.__all__
