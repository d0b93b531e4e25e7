"""Runs clang-tidy once on each given C or C++ file, on all cores.

A file's flags come from the first of: FILE.flags, meson's compilation database, and the nearest compile_flags.txt.
The two kinds of flags file hold one flag a line, with paths relative to themselves, and add to BASE_FLAGS.
A header is checked through the given sources that include it, or else by itself.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

ROOT = Path.cwd()
BASE_FLAGS = [f"-I{ROOT}", f"-I{ROOT}/include", "-Wall", "-Wextra"]
LANGUAGES = {
    ".c": ["-std=c11"],
    ".cpp": ["-std=c++20"],
    ".h": ["-xc", "-std=c11", "-Wno-unused"],
    ".hpp": ["-xc++", "-std=c++20", "-Wno-unused"],
}
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)', re.MULTILINE)


@dataclass(frozen=True)
class Command:
    directory: Path
    flags: list[str]


def read_database(build: Path) -> dict[Path, Command]:
    """The first command for each source, less the compiler, the source and the outputs."""
    commands: dict[Path, Command] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = list(dropwhile(lambda word: not word.startswith("-"), words[: words.index("-MD")]))
        directory = Path(entry["directory"])
        commands.setdefault((directory / entry["file"]).resolve(), Command(directory, flags))
    return commands


def command_for(file: Path, database: dict[Path, Command]) -> Command:
    base = BASE_FLAGS + LANGUAGES[file.suffix]
    own = file.with_name(file.name + ".flags")
    if file in database and not own.exists():
        return database[file]
    for flags in [own, *(parent / "compile_flags.txt" for parent in file.parents if parent.is_relative_to(ROOT))]:
        if flags.exists():
            return Command(flags.parent, base + flags.read_text().splitlines())
    neighbour = next((command for path, command in database.items() if path.parent == file.parent), None)
    if neighbour is not None and file.suffix == ".hpp":
        return Command(neighbour.directory, neighbour.flags + base)
    return Command(ROOT, base)


def without_included_headers(files: list[Path]) -> list[Path]:
    included = {Path(name).parts for file in files for name in INCLUDE.findall(file.read_text())}
    return [file for file in files if not any(file.parts[-len(parts) :] == parts for parts in included)]


def tidy(file: Path, command: Command) -> tuple[bool, float]:
    started = time.monotonic()
    result = subprocess.run(
        ["clang-tidy", "--quiet", str(file), "--", *command.flags],
        cwd=command.directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode != 0:
        print(f"clang-tidy fails on {file.relative_to(ROOT)}:\n{result.stdout}", flush=True)
    return result.returncode == 0, time.monotonic() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a meson build directory")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    database = read_database(arguments.build)
    files = without_included_headers([file.resolve() for file in arguments.files])
    files.sort(key=lambda file: file.suffix == ".c")  # The quick ones last, so that the cores finish together.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda file: tidy(file, command_for(file, database)), files))
    slowest = sorted(zip((seconds for _, seconds in outcomes), files), reverse=True)[:5]
    print(f"{len(files)} files; slowest:", ", ".join(f"{file.name} {seconds:.0f} s" for seconds, file in slowest))
    return 0 if all(passed for passed, _ in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
