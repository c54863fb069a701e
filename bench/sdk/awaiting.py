"""The driver for the Python SDK's asyncio twin. doc.go says what it is asked."""

import asyncio
import json
import sys
import time
from asyncio.subprocess import PIPE

import hutch
from blocking import Counter, enforced


async def echo(n: int) -> dict[str, int]:
    return {"n": n}


async def take(h: hutch.AsyncHutch, ask: object) -> int:
    output, began = Counter(), time.perf_counter_ns()
    match ask:
        case ["open"]:
            async with hutch.open_async():
                return time.perf_counter_ns() - began
        case ["run"]:
            enforced(await h.run(["/bin/true"]))
        case ["script"]:
            assert enforced(await h.script(source="return 1")).value == 1
        case ["calls", str(source), int(calls)]:
            result = await h.script(
                source=source, context=calls, tools={"bench": {"echo": echo}}, budget={"calls": 2 * calls}
            )
            return int(enforced(result).value)
        case ["stream", int(size), list(argv)]:
            enforced(await h.run(argv, stdout=output))
            assert output.size == size
        case ["spawn", list(argv)]:
            child = await asyncio.create_subprocess_exec(*argv, stdout=PIPE, stderr=PIPE)
            await child.communicate()
            assert child.returncode == 0
        case ["pipe", int(size), list(argv)]:
            child = await asyncio.create_subprocess_exec(*argv, stdout=PIPE, limit=1 << 20)
            while child.stdout and (chunk := await child.stdout.read(1 << 20)):
                output(chunk)
            assert await child.wait() == 0 and output.size == size
        case _:
            raise ValueError(ask)
    return time.perf_counter_ns() - began


async def main() -> None:
    async with hutch.open_async(**json.loads(sys.argv[1])) as h:
        for line in sys.stdin:  # it blocks the loop, which has nothing to do between turns
            print(await take(h, json.loads(line)), flush=True)


asyncio.run(main())
