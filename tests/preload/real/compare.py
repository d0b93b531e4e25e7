"""Runs real programs on glibc and under the preload in turn. Fails if a program does, or if its results differ."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from programs import PROGRAMS, Program
from side import Failure, Outcome, Side

BENCH = Path(__file__).resolve().parents[3] / "bench"
ROW = "{:<12} {:<9} {:>8} {:>8} {:>9} {:>14} {:>9}"


def line_state(side: Side) -> str:
    """Whether cache lines are "fast" or "slow" just now."""
    sources = [BENCH / name for name in ("line_state.cpp", "cpus.cpp", "work.cpp")]
    program = side.make("line_state", ["c++", "-std=c++20", "-O2", f"-I{BENCH.parent}", *sources, "-o", "line_state"])
    return side.run([program]).result.strip()


def run_pairs(program: Program, preload: Path, pairs: int, probe: Side) -> dict[str, list[tuple[Outcome, Outcome]]]:
    """Each pair is glibc's outcome and the preload's, by the state of the lines. The sides take turns to go first."""
    with tempfile.TemporaryDirectory() as directory:
        sides = [Side(library, Path(directory), probe.quick) for library in (None, preload)]
        outcomes = defaultdict(list)
        for pair in range(pairs):
            states = set() if probe.quick else {line_state(probe)}
            by_side = {}
            for index in (pair % 2, 1 - pair % 2):
                by_side[index] = program.run(sides[index])
                states |= set() if probe.quick else {line_state(probe)}
            if by_side[0].result != by_side[1].result:
                raise Failure(f"glibc gave {by_side[0].result!r} and the preload {by_side[1].result!r}")
            outcomes[states.pop() if len(states) == 1 else "mixed"].append((by_side[0], by_side[1]))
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


def compare(name: str, preload: Path, pairs: int, probe: Side) -> bool:
    try:
        by_state = run_pairs(PROGRAMS[name], preload, pairs, probe)
    except (Failure, subprocess.TimeoutExpired) as failure:
        print(f"{name}: FAILED: {failure}", flush=True)
        return False
    for state, some in sorted(by_state.items()):
        row = ROW.format(name, f"{state} ({len(some)})", *summary(some))
        print(f"{name}: same result" if probe.quick else row, flush=True)
    return True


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
        print(ROW.format("", "lines", "glibc, s", "lock2, s", "speed-up", "over the pairs", "CPU used"))
    preload = options.preload.resolve(strict=True)
    with tempfile.TemporaryDirectory() as directory:
        probe = Side(None, Path(directory), options.quick)
        passed = [compare(name, preload, 1 if options.quick else options.pairs, probe) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
