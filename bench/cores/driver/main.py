"""Runs lock2's source and models of its peers on simulated cores: one point with --threads, or else a sweep."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

import report
from points import GROUPS, MACHINES, WORKLOADS, Load, Point, sweep
from runs import BUILD, RunFailed, Runner

MAX_CORES = 128
SECOND = 1_000_000_000
POINT_OPTIONS = ("workload", "inside", "outside", "locks", "lines", "held", "in_turn", "write_every", "burst", "gap")


def number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.strip().isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {low} to {high}")
        return int(text)

    return parse


def core_counts(text: str) -> list[int]:
    return sorted({number(1, MAX_CORES)(word) for word in text.split(",")})


def names(known: Iterable[str]) -> Callable[[str], list[str]]:
    choices = list(dict.fromkeys(known))

    def parse(text: str) -> list[str]:
        words = list(dict.fromkeys(word.strip() for word in text.split(",")))
        for word in words:
            if word not in choices:
                raise argparse.ArgumentTypeError(f"{word!r} is not one of {', '.join(choices)}")
        return words

    return parse


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev cores", description=__doc__, epilog="See docs/simulator.md.")
    contestants = names(["lock2", *(name for workload in WORKLOADS.values() for name in workload.models)])
    add = parser.add_argument
    add("--json", action="store_true", help="print the figures as JSON")
    add("--machine", type=names(MACHINES), metavar="NAMES", help="fast (a point's default), slow, sockets")
    add("--cores", type=core_counts, metavar="N,...", help="default: one for each thread, or 2,8,16,32,64,128")
    add("--contestants", type=contestants, metavar="NAMES", help="default: all")
    add("--seed", type=number(0, 2**32), default=1, help="for the timing, and for the sweep's drawn shapes")
    add("--ms", type=number(1, 10_000), help="simulated milliseconds to measure (default: 1 to 100, by their cost)")
    add("--jobs", type=number(1, 1024), default=Runner.jobs, help="runs at a time")

    add = parser.add_argument_group("one point").add_argument
    add("--threads", type=number(1, 1023))
    add("--inside", type=number(0, SECOND // 100), metavar="NS", help="work under the lock")
    add("--outside", type=number(0, SECOND // 100), metavar="NS", help="work between operations")
    add("--locks", type=number(1, 4096), help="shards, picked at random (default 1)")
    add("--lines", type=number(0, 256), help="cache lines under each lock (default 1; 0 shares the lock's)")
    add("--write-every", type=number(0, SECOND), metavar="W", help="use a rwlock, and write once in W operations")
    add("--held", type=number(1, 8), help="locks held at once in each operation (default 1)")
    add("--in-turn", type=number(1, 8), help="sets of locks that each thread goes round (default 1)")
    add("--burst", type=number(1, SECOND), help="operations between two gaps")
    add("--gap", type=number(0, SECOND // 100), metavar="NS", help="work between bursts, or between a pool's jobs")
    add("--workload", choices=WORKLOADS, help="default: mutex, or rwlock with --write-every")

    add = parser.add_argument_group("the sweep").add_argument
    add("--group", type=names(GROUPS), metavar="NAMES", help=", ".join(GROUPS))
    add("--only", metavar="REGEX", help="the shapes whose names match")
    add("--quick", action="store_true", help="8 and 64 cores only, and no plot")
    add("--summary", action="store_true", help="print the means without the table")
    add("--plot", type=Path, metavar="FILE", help="default: build/cores/cores.svg")
    return parser


def one_point(options: argparse.Namespace) -> Point:
    given = {name: getattr(options, name) for name in POINT_OPTIONS if getattr(options, name) is not None}
    if not {"inside", "outside"} <= given.keys():
        raise ValueError("a point needs --threads, --inside and --outside")
    machines, cores = options.machine or ["fast"], options.cores or [options.threads]
    if len(machines) > 1 or len(cores) > 1:
        raise ValueError("a point has one machine and one number of cores")
    if cores[0] > MAX_CORES:
        raise ValueError(f"there are at most {MAX_CORES} cores: give --cores to run more threads than that")
    given.setdefault("workload", "rwlock" if options.write_every else "mutex")
    load = Load(**given, threads=options.threads, cores=cores[0])
    if (load.workload == "rwlock") != (load.write_every > 0):
        raise ValueError("the rwlock needs --write-every, and no other workload takes it")
    if load.held > load.locks:
        raise ValueError("--held cannot be more than --locks")
    if WORKLOADS[load.workload].group == "cond" and (load.threads < 2 or load.locks > 1):
        raise ValueError(f"a {load.workload} has two or more threads, and one lock")
    return Point(load.workload, machines[0], load)


def sweep_points(options: argparse.Namespace) -> list[Point]:
    for name in POINT_OPTIONS:
        if getattr(options, name) is not None:
            raise ValueError(f"--{name.replace('_', '-')} describes one point, which needs --threads")
    cores = options.cores or ([8, 64] if options.quick else [2, 8, 16, 32, 64, 128])
    return [
        point
        for point in sweep(options.seed, options.machine or list(MACHINES), cores)
        if point.workload.group in (options.group or GROUPS) and re.search(options.only or "", point.name)
        if point.load.threads > 1 or point.workload.group != "cond"
    ]


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    try:
        points = [one_point(options)] if options.threads else sweep_points(options)
    except (ValueError, re.error) as error:
        parser.error(str(error))
    results = Runner(options.seed, options.contestants, options.ms, options.jobs).run(points)
    if not results:
        parser.error("no shape and contestant match these options")

    if options.threads:
        figures = results[points[0]]
        print(json.dumps(figures) if options.json else "\n".join(report.point_table(figures)))
        return
    if options.json:
        print(json.dumps([asdict(point) | {"contestants": figures} for point, figures in results.items()]))
    else:
        print(*([] if options.summary else [*report.sweep_table(results), ""]), *report.summary(results), sep="\n")
    if options.plot or not (options.quick or options.summary):
        from plot import draw  # Loading matplotlib takes longer than a point does.

        path = options.plot or BUILD / "cores.svg"
        draw(results, path)
        print(f"The plot is in {path}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except RunFailed as failure:
        sys.exit(f"cores: {failure}")
