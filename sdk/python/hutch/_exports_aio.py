"""What the package exports of the asyncio twin."""

from ._aio.handle import AsyncHutch, open_async
from ._aio.held import AsyncCompiled, AsyncPlugin, AsyncSession, AsyncToolset
from ._aio.jobs import AsyncJobs, AsyncMachines
from ._aio.layers import AsyncDrafts, AsyncImages
from ._aio.process import AsyncInput, AsyncProcess

__all__ = [
    "AsyncCompiled",
    "AsyncDrafts",
    "AsyncHutch",
    "AsyncImages",
    "AsyncInput",
    "AsyncJobs",
    "AsyncMachines",
    "AsyncPlugin",
    "AsyncProcess",
    "AsyncSession",
    "AsyncToolset",
    "open_async",
]
