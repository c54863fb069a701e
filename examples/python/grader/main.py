"""A grader for a programming course. It runs students' submissions against hidden tests, several at once, each test in
a sandbox of its own. A submission gets a test's input and never its answer, and cannot harm the grader or the others.

From the top of a checkout:

    go build -o hutch ./cmd/hutch && export HUTCH_BIN=$PWD/hutch
    PYTHONPATH=sdk/python python3 examples/python/grader/main.py
"""

import asyncio
from dataclasses import dataclass
from pathlib import Path

import hutch

POLICY: hutch.Policy = {"limits": {"time": "20s", "cpu": "2s", "memory": "128MiB", "output": "64KiB"}}


@dataclass(frozen=True)
class Test:
    name: str
    numbers: list[int]
    median: float


# The exercise: write main(numbers), which returns their median. Python, JavaScript and TypeScript are accepted.
TESTS = [
    Test("an odd count", [5, 1, 9], 5),
    Test("an even count", [4, 1, 3, 2], 2.5),
    Test("numbers of two digits", [10, 9, 2], 9),
]

# What a student is told of a limit, by the code of the run's error.
LIMITS = {
    "time_limit": "took too long",
    "cpu_limit": "took too long",
    "memory_limit": "used too much memory",
    "output_limit": "printed too much",
}


@dataclass(frozen=True)
class Grade:
    submission: str
    passed: int
    remarks: list[str]


def explain(error: hutch.RunError) -> str:
    """Words a failure for the student. One that is not the submission's fault must not cost a mark, so it is raised."""
    if error.code in LIMITS:
        return LIMITS[error.code]
    if error.code not in ("script_error", "no_result"):
        raise RuntimeError(f"cannot grade: {error.message}")
    if error.thrown is None:
        return "ended without an answer"
    return f"{error.thrown.name} in line {error.thrown.line}"


class Grader:
    def __init__(self, h: hutch.AsyncHutch) -> None:
        self.h = h

    async def grade(self, path: Path) -> Grade:
        # Compiling finds a mistake of syntax once, and runs nothing. The file's extension tells its language.
        compiled, result = await self.h.compile(file=path)
        if compiled is None:
            assert result.error is not None
            return Grade(path.name, 0, [f"does not compile: {explain(result.error)}"])
        async with compiled:
            faults = await asyncio.gather(*(self.check(compiled, test) for test in TESTS))
        remarks = [f"{test.name}: {fault}" for test, fault in zip(TESTS, faults, strict=True) if fault]
        return Grade(path.name, len(TESTS) - len(remarks), remarks)

    async def check(self, compiled: hutch.AsyncCompiled, test: Test) -> str | None:
        """Gives what is wrong, if anything is."""
        result = await self.h.script(compiled=compiled, context=test.numbers)
        if result.error:
            return explain(result.error)
        if result.value != test.median:
            return f"gave {result.value!r:.40}"
        return None


async def main() -> None:
    submissions = sorted(Path(__file__).with_name("submissions").iterdir())
    # Four sandboxes run at once, and the other runs wait their turn.
    async with hutch.open_async(policy=POLICY, capacity={"live": 4, "queued": 1000}) as h:
        grades = await asyncio.gather(*map(Grader(h).grade, submissions))
    for grade in grades:
        print(f"{grade.submission}: {grade.passed} of {len(TESTS)}")
        for remark in grade.remarks:
            print(f"  {remark}")


if __name__ == "__main__":
    asyncio.run(main())
