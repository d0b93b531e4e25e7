"""Runs real programs on glibc and under the preload in turn. Fails if a program does, or if its results differ."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from programs import PROGRAMS, Program
from side import Failure, Outcome, Side

ROW = "{:<12} {:>8} {:>8} {:>9} {:>14} {:>9}"


def run_pairs(program: Program, preload: Path, pairs: int, quick: bool) -> list[tuple[Outcome, Outcome]]:
    """Each pair is glibc's outcome and the preload's. The sides take turns to go first."""
    with tempfile.TemporaryDirectory() as directory:
        sides = [Side(library, Path(directory), quick) for library in (None, preload)]
        outcomes = []
        for pair in range(pairs):
            by_side = {index: program.run(sides[index]) for index in (pair % 2, 1 - pair % 2)}
            if by_side[0].result != by_side[1].result:
                raise Failure(f"glibc gave {by_side[0].result!r} and the preload {by_side[1].result!r}")
            outcomes.append((by_side[0], by_side[1]))
        return outcomes


def summary(pairs: list[tuple[Outcome, Outcome]]) -> list[str]:
    ratios = [glibc.seconds / lock2.seconds for glibc, lock2 in pairs]
    return [
        f"{statistics.median(glibc.seconds for glibc, _ in pairs):.2f}",
        f"{statistics.median(lock2.seconds for _, lock2 in pairs):.2f}",
        f"{statistics.median(ratios):.2f}x",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        f"{statistics.median(lock2.cpu_seconds / glibc.cpu_seconds for glibc, lock2 in pairs):.0%}",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev real", description=__doc__)
    parser.add_argument("preload", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--packages", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--quick", action="store_true", help="one small pair of runs each, for the results only")
    parser.add_argument("--pairs", type=int, default=7, metavar="N", help="pairs of runs of each program (default 7)")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all by default: {', '.join(PROGRAMS)}")
    options = parser.parse_intermixed_args()
    names = options.names or list(PROGRAMS)
    if unknown := [name for name in names if name not in PROGRAMS]:
        parser.error(f"no program {unknown[0]}; choose from {', '.join(PROGRAMS)}")
    if options.pairs < 1:
        parser.error("--pairs must be at least 1")
    if options.packages:
        print(*{package for name in names for package in PROGRAMS[name].packages})
        return 0

    if not options.quick:
        print(ROW.format("", "glibc, s", "lock2, s", "speed-up", "over the pairs", "CPU used"))
    failures = 0
    for name in names:
        try:
            pairs = run_pairs(
                PROGRAMS[name], options.preload.resolve(strict=True), 1 if options.quick else options.pairs, options.quick
            )
            print(f"{name}: same result" if options.quick else ROW.format(name, *summary(pairs)), flush=True)
        except (Failure, subprocess.TimeoutExpired) as failure:
            failures += 1
            print(f"{name}: FAILED: {failure}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
