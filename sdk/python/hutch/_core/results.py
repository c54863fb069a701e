"""Reads the results of runs."""

import sys
from collections.abc import Awaitable
from typing import Any

from .._errors import CanceledEarly, HutchError
from .._protocol import Result
from .._values import revive

_KILLED = 137


def result_of(data: dict[str, Any]) -> Result:
    """A value that Python cannot read is the script's fault, so it is a failed run and no exception."""
    try:
        if data.get("value") is not None:
            data["value"] = revive(data["value"])
        for call in data.get("pending") or ():
            call["arguments"] = revive(call["arguments"])
    except HutchError as error:
        failure = {"code": "script_error", "message": error.message, "stack": ""}
        data |= {"ok": False, "exitCode": 1, "value": None, "pending": None, "error": failure}
    return Result.from_json(data)


async def outcome_of(run: Awaitable[dict[str, Any]]) -> Result:
    """Gives a run's Result, even if it was canceled before the sidecar could hear of it."""
    try:
        return result_of(await run)
    except CanceledEarly:
        return Result.from_json(never_begun())


def never_begun() -> dict[str, Any]:
    layers = dict.fromkeys(("resources", "filesystem", "network", "privilege"), False)
    return {
        "ok": False,
        "exitCode": _KILLED,
        "stdout": "",
        "stderr": "",
        "error": {"code": "canceled", "message": "the run was canceled before it began", "stack": ""},
        "outputTruncated": False,
        "killVerified": True,
        "usage": {"wallMs": 0, "cpuMs": 0, "peakMemoryBytes": 0},
        "sandbox": {"platform": sys.platform, "requested": {}, "enforced": layers},
    }
