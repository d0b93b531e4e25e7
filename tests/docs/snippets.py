"""Compiles the C and C++ blocks of Markdown files, and runs those that have a main.

Each block is a whole source file. Words after its language change what is done with it:
  fragment   it is not compiled
  norun      it is linked but not run
  pkg=NAME   it needs that pkg-config package, and is skipped without it
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

FENCE = re.compile(r"^( *)```(c|cpp)((?: [^\n]*)?)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
COMPILERS = {"c": ["cc", "-std=c11"], "cpp": ["c++", "-std=c++20"]}
FLAGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unused-function", "-pthread", "-Iinclude"]


@dataclass
class Snippet:
    page: Path
    line: int
    language: str
    words: list[str]
    text: str


def snippets_in(page: Path) -> list[Snippet]:
    text = page.read_text()
    return [
        Snippet(page, text.count("\n", 0, match.start(4)) + 1, match[2], match[3].split(), textwrap.dedent(match[4]))
        for match in FENCE.finditer(text)
    ]


def output_of(command: list[str], directory: str | None = None, seconds: int = 120) -> str:
    return subprocess.run(
        command, cwd=directory, timeout=seconds, check=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ).stdout


def try_out(snippet: Snippet, library: str) -> str:
    """Returns what was done, or raises a SubprocessError."""
    if "fragment" in snippet.words:
        return "fragment"
    packages = [word.removeprefix("pkg=") for word in snippet.words if word.startswith("pkg=")]
    if packages and subprocess.run(["pkg-config", "--exists", *packages], check=False).returncode != 0:
        return "skipped"
    extra = shlex.split(output_of(["pkg-config", "--cflags", "--libs", *packages])) if packages else []
    is_program = re.search(r"\bint main\(", snippet.text) is not None
    with tempfile.TemporaryDirectory() as directory:
        source, result = f"{directory}/snippet.{snippet.language}", f"{directory}/snippet"
        Path(source).write_text(f'#line {snippet.line} "{snippet.page}"\n{snippet.text}')
        output_of([*COMPILERS[snippet.language], *FLAGS, source, library if is_program else "-c", *extra, "-o", result])
        if not is_program or "norun" in snippet.words:
            return "compiled"
        output_of([result], directory, seconds=20)
        return "ran"


def passes(snippet: Snippet, library: str) -> bool:
    try:
        print(f"{snippet.page}:{snippet.line}: {try_out(snippet, library)}\n", end="")
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        print(f"{snippet.page}:{snippet.line}: FAILED: {error}\n{error.output or ''}\n", end="")
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", help="liblock2.a")
    parser.add_argument("pages", nargs="+", type=Path)
    arguments = parser.parse_args()
    snippets = [snippet for page in arguments.pages for snippet in snippets_in(page)]
    if not snippets:
        sys.exit("these pages have no C or C++ block")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda snippet: passes(snippet, arguments.library), snippets))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
