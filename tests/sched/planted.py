"""Shows that the scheduler's checks can fail: plants each bug in a copy of the source, and expects it to be caught."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from planted_bugs import BUGS, Bug

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "build/planted/source"
BUILD = ROOT / "build/planted/build"
PARTS = ["include", "lib", "platform", "tests/sched"]
SEEDS = 600_000  # Shared among all scenarios.


def update(source: str | Path, target: str | Path) -> None:
    """Leaves a file that is the same untouched, so that it is not compiled again."""
    content = Path(source).read_bytes()
    if not Path(target).exists() or Path(target).read_bytes() != content:
        Path(target).write_bytes(content)


def prepare_copy() -> None:
    for part in PARTS:
        shutil.copytree(ROOT / part, COPY / part, copy_function=update, dirs_exist_ok=True)
    update(ROOT / "sources.txt", COPY / "sources.txt")
    if not (BUILD / "build.ninja").exists():
        subprocess.run(["meson", "setup", BUILD, COPY / "tests/sched", "-Dwerror=false"], check=True, capture_output=True)


def first_failure(bug: Bug) -> str | None:
    """Builds the copy as it is, and runs the checks that are meant to catch `bug`."""
    build = subprocess.run(["ninja", "-C", BUILD], capture_output=True, text=True)
    if build.returncode != 0:
        sys.exit(f"{build.stdout}cannot build with this bug: {bug.name}")
    options = ["--count", str(SEEDS), "--only", bug.scenarios, "--trace", "0", "--first"]
    run = subprocess.run([BUILD / "schedules", *options], capture_output=True, text=True, timeout=300)
    if run.returncode not in (0, 1):
        sys.exit(f"{run.stderr}the schedules ended with status {run.returncode} for this bug: {bug.name}")
    return next((line.removeprefix("FAILED ") for line in run.stdout.splitlines() if line.startswith("FAILED")), None)


def is_caught(bug: Bug) -> bool:
    (COPY / bug.file).write_text((ROOT / bug.file).read_text().replace(bug.old, bug.new))
    failure = first_failure(bug)
    update(ROOT / bug.file, COPY / bug.file)
    print(f"caught: {bug.name}\n  {failure}" if failure else f"MISSED: {bug.name}", flush=True)
    return failure is not None


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev planted", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="plant only a few, but check that all still apply")
    parser.add_argument("words", nargs="?", default="", help="plant only the bugs with this in their name")
    arguments = parser.parse_args()

    stale = [bug for bug in BUGS if (ROOT / bug.file).read_text().count(bug.old) != 1]
    if stale:
        sys.exit("\n".join(f"no longer applies: {bug.name}: {bug.old!r} is not once in {bug.file}" for bug in stale))
    bugs = [bug for bug in BUGS if arguments.words in bug.name and (bug.quick or not arguments.quick)]
    if not bugs:
        sys.exit(f"no bug has {arguments.words!r} in its name")

    prepare_copy()
    # A check that fails anyway would catch anything.
    for bug in {bug.scenarios: bug for bug in bugs}.values():
        if failure := first_failure(bug):
            sys.exit(f"fails with no bug planted: {failure}")
    caught = sum(is_caught(bug) for bug in bugs)
    print(f"{caught} of {len(bugs)} planted bugs caught")
    sys.exit(caught != len(bugs))


if __name__ == "__main__":
    main()
