"""Times the real programs under lock2 profile and lock2 check. Fails if a result changes, or check has a finding."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "preload/real"))
from programs import PROGRAMS, Program
from side import Failure, Side

ROW = "{:<12} {:>9} {:>9} {:>15} {:>12} {:>12} {:>10} {:>15}"


@dataclass
class ToolSide(Side):
    prefix: list = field(default_factory=list)

    def start(self, command, **settings):
        return super().start([*self.prefix, *command], **settings)


def uncontended(side):
    options = f"--threads=1 --mutex-num=1 --mutex-locks={side.size(50_000_000)} --mutex-loops=0"
    return side.run(["sysbench", "mutex", *options.split(), "run"]).keep(r"total number of events: +(1)$")


def measure(program, prefixes, rounds, quick):
    """The seconds of each tool in each round. The tools take turns to go first."""
    seconds = {tool: [] for tool in prefixes}
    results = set()
    tools = list(prefixes)
    with tempfile.TemporaryDirectory() as directory:
        for _ in range(rounds):
            for tool in tools:
                outcome = program.run(ToolSide(None, Path(directory), quick, prefixes[tool]))
                seconds[tool].append(outcome.seconds)
                results.add(outcome.result)
            tools.append(tools.pop(0))
    if len(results) != 1:
        raise Failure(f"the results differ: {results}")
    return seconds


def summary(seconds):
    def ratio(tool, base):
        pairs = zip(seconds.get(tool, []), seconds.get(base, []))
        return f"{statistics.median(a / b for a, b in pairs):.2f}x" if {tool, base} <= set(seconds) else "-"

    medians = [f"{statistics.median(seconds[tool]):.2f}" if tool in seconds else "-" for tool in ["glibc", "run"]]
    return [*medians, ratio("attachable", "run"), ratio("profile", "run"), ratio("check", "glibc"), ratio("check", "run"), ratio("helgrind", "glibc")]


def main():
    programs = {"uncontended": Program(uncontended, ["sysbench"]), **PROGRAMS}
    parser = argparse.ArgumentParser(prog="./dev overhead", description=__doc__)
    parser.add_argument("lock2", type=lambda path: Path(path).resolve(), help=argparse.SUPPRESS)
    parser.add_argument("--packages", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--quick", action="store_true", help="a tenth of the work")
    parser.add_argument("--rounds", type=int, default=7, choices=range(1, 100), metavar="N", help="default 7")
    parser.add_argument("--tools", default="glibc,run,attachable,profile,check", help="default %(default)s; also helgrind")
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(programs)[:4], help=", ".join(programs))
    options = parser.parse_intermixed_args()
    known = {tool: [options.lock2, tool, "--"] for tool in ["run", "profile", "check"]}
    known["attachable"] = [options.lock2, "run", "--attachable", "--"]
    known |= {"glibc": [], "helgrind": ["valgrind", "--tool=helgrind", "--log-file=helgrind.log"]}
    try:
        prefixes = {tool: known[tool] for tool in options.tools.split(",")}
        chosen = {name: programs[name] for name in options.names}
    except KeyError as unknown:
        parser.error(f"no such tool or program: {unknown}")
    if options.packages:
        print(*{package for program in chosen.values() for package in program.packages}, *["valgrind"] * ("helgrind" in prefixes))
        return 0

    print(ROW.format("", "glibc, s", "run, s", "attachable/run", "profile/run", "check/glibc", "check/run", "helgrind/glibc"))
    failures = 0
    for name, program in chosen.items():
        try:
            print(ROW.format(name, *summary(measure(program, prefixes, options.rounds, options.quick))), flush=True)
        except (Failure, subprocess.TimeoutExpired) as failure:
            failures += 1
            print(f"{name}: FAILED: {failure}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
