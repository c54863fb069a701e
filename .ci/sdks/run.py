"""Usage: run.py PROJECTS RUNTIME[:PATTERN]...

Runs the programs of the projects that .ci/sdks/install made, or those whose names match, and compares what each prints
with its expected.txt. Each gets a copy of its folder and a hutchd to call, but no HUTCH_BIN and no hutch on PATH.
Blank lines and indentation do not count, and … in an expected line stands for any text.
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PATH = "/usr/bin:/bin:/opt/hutch-ci/runtimes/bin"
PATIENCE = 120  # seconds


@contextlib.contextmanager
def hutchd(binaries: Path, data: Path) -> Iterator[dict[str, str]]:
    """Gives the variables that lead to a new server."""
    argv = [str(binaries / "hutchd"), "--listen", "127.0.0.1:0", "--log-level", "warn", "--data", str(data)]
    with subprocess.Popen(argv, env={"PATH": PATH}) as server:
        try:
            url, deadline = data / "url", time.monotonic() + PATIENCE
            while not (url.exists() and url.stat().st_size):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit("hutchd did not start")
                time.sleep(0.02)
            yield {"HUTCH_URL": url.read_text().strip(), "HUTCH_TOKEN": (data / "token").read_text().strip()}
        finally:
            server.terminate()


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def matches(expected: str, printed: str) -> bool:
    pattern = "\n".join(".*".join(map(re.escape, line.split("…"))) for line in lines(expected))
    return re.fullmatch(pattern, "\n".join(lines(printed))) is not None


def fault(program: Path, argv: list[str], scratch: Path, env: dict[str, str]) -> str | None:
    """Runs a copy of a program in a new folder, and says what is wrong with it."""
    copy = shutil.copytree(program, scratch / program.name, symlinks=True)
    for shared in "node_modules", "package.json":
        if (program.parents[1] / shared).exists():
            (scratch / shared).symlink_to(program.parents[1] / shared)
    env = {
        **env,
        "PATH": PATH,
        "HOME": str(scratch),
        "LANG": "C.UTF-8",
        "DENO_NO_UPDATE_CHECK": "1",
        "DO_NOT_TRACK": "1",
    }
    try:
        ran = subprocess.run(
            argv, cwd=copy, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=PATIENCE
        )
    except subprocess.TimeoutExpired as late:
        return f"it did not end; stdout: {late.stdout!r}; stderr: {late.stderr!r}"
    expected = (program / "expected.txt").read_text(encoding="utf-8")
    if ran.returncode == 0 and matches(expected, ran.stdout):
        return None
    return f"exit status {ran.returncode}\n-- expected\n{expected}\n-- printed\n{ran.stdout}\n-- stderr\n{ran.stderr}"


def passes(projects: Path, choice: str, work: Path, env: dict[str, str]) -> bool:
    runtime, _, pattern = choice.partition(":")
    project, *argv = {
        "node": ("npm", "node", "main.js"),
        "bun": ("npm", "bun", "--no-install", "main.ts"),
        "deno": ("npm", "deno", "run", "--allow-all", "--cached-only", "main.ts"),
        "python": ("pip", str(projects / "pip/venv/bin/python"), "main.py"),
    }[runtime]
    programs = [each for each in sorted((projects / project / "programs").iterdir()) if re.search(pattern, each.name)]
    if not programs:
        sys.exit(f"there is no program for {choice}")
    with ThreadPoolExecutor(3) as pool:
        faults = list(pool.map(lambda each: fault(each, argv, Path(tempfile.mkdtemp(dir=work)), env), programs))
    for program, wrong in zip(programs, faults, strict=True):
        if wrong:
            print(f"FAIL {program.name} on {runtime}: {wrong}")
    print(f"{runtime}: {faults.count(None)} of {len(programs)} programs passed as user {os.getuid()}", flush=True)
    return not any(faults)


def main(projects: Path, choices: list[str]) -> None:
    if found := shutil.which("hutch", path=PATH):
        sys.exit(f"{found} would hide a package that lacks its binary; remove it")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        work.chmod(0o755)
        with hutchd(projects / "bin", work / "hutchd") as env:
            failed = [choice for choice in choices if not passes(projects, choice, work, env)]
    sys.exit(bool(failed))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
