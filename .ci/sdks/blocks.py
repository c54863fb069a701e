"""Usage: blocks.py ts|python FOLDER PAGE...

Makes a program of each of the pages' blocks in that language: FOLDER/PAGE_LINE, with a main file and the expected.txt
that its comments give. Each starts as a copy of sdk/testdata/project. A page is named from the top of the repository.
Further words on a block's fence are added to its name, so that a host can leave out what it cannot run.
"""

import re
import shutil
import sys
import textwrap
from pathlib import Path

TOP = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)(`{3,})(\w*)([^\n]*)\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
PRINTED = re.compile(r"(?://|#) → ?(.*)")
MAIN = {"ts": "main.ts", "typescript": "main.ts", "python": "main.py", "py": "main.py"}


def extract(page: str, main: str, folder: Path) -> int:
    """Gives the number of blocks."""
    text = (TOP / page).read_text(encoding="utf-8")
    blocks = [block for block in BLOCK.finditer(text) if MAIN.get(block[3]) == main]
    for block in blocks:
        line = text.count("\n", 0, block.start()) + 1
        program = folder / "_".join([page.removesuffix(".md"), str(line), *block[4].split()]).replace("/", "_")
        source = textwrap.dedent(block[5])
        shutil.copytree(TOP / "sdk/testdata/project", program, symlinks=True)
        # The blank lines give an error the number of the page's line.
        (program / main).write_text("\n" * line + source, encoding="utf-8")
        (program / "expected.txt").write_text("\n".join(PRINTED.findall(source)), encoding="utf-8")
    return len(blocks)


if __name__ == "__main__":
    language, folder, *pages = sys.argv[1:]
    for page in pages:
        if extract(page, MAIN[language], Path(folder)) == 0:
            sys.exit(f"{page} has no {language} block")
