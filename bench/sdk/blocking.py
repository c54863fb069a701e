"""The driver for the Python SDK. doc.go says what it is asked."""

import json
import subprocess
import sys
import time

import hutch


def enforced(result: hutch.Result) -> hutch.Result:
    assert result.ok and result.kill_verified and not result.sandbox.downgrades, result
    return result


def echo(n: int) -> dict[str, int]:
    return {"n": n}


class Counter:
    """Takes output, and keeps only its size."""

    size = 0

    def __call__(self, chunk: bytes) -> None:
        self.size += len(chunk)


def take(h: hutch.Hutch, ask: object) -> int:
    output, began = Counter(), time.perf_counter_ns()
    match ask:
        case ["open"]:
            with hutch.open():
                return time.perf_counter_ns() - began
        case ["run"]:
            enforced(h.run(["/bin/true"]))
        case ["script"]:
            assert enforced(h.script(source="return 1")).value == 1
        case ["calls", str(source), int(calls)]:
            result = h.script(
                source=source, context=calls, tools={"bench": {"echo": echo}}, budget={"calls": 2 * calls}
            )
            return int(enforced(result).value)
        case ["stream", int(size), list(argv)]:
            enforced(h.run(argv, stdout=output))
            assert output.size == size
        case ["spawn", list(argv)]:
            subprocess.run(argv, capture_output=True, check=True)
        case ["pipe", int(size), list(argv)]:
            with subprocess.Popen(argv, stdout=subprocess.PIPE, bufsize=0) as child:
                while child.stdout and (chunk := child.stdout.read(1 << 16)):
                    output(chunk)
            assert output.size == size
        case _:
            raise ValueError(ask)
    return time.perf_counter_ns() - began


if __name__ == "__main__":
    with hutch.open(**json.loads(sys.argv[1])) as handle:
        for line in sys.stdin:
            print(take(handle, json.loads(line)), flush=True)
