"""Measures lock2 against its peers, prints Markdown tables and draws the plots. Run nothing else meanwhile."""

import argparse
import re
import statistics
import subprocess
import time
from pathlib import Path

import plots
import report
import sweep
import tables
from runner import BASELINES, OURS, PEERS, Job, Outcome, Runner

CONTESTANTS = [*OURS, *PEERS, *BASELINES]


def positive(text: str) -> int:
    if int(text) <= 0:
        raise argparse.ArgumentTypeError("must be positive")
    return int(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def contestants(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in CONTESTANTS:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(CONTESTANTS)}")
    return names


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("pattern", nargs="?", type=pattern, help="a regular expression for workloads, 'start-up' or 'sweep'")
    who = parser.add_mutually_exclusive_group().add_argument
    who("--contestants", type=contestants, metavar="NAMES", help=f"some of {', '.join(CONTESTANTS)}")
    who("--quick", action="store_true", help="build and run only lock2, the preload, glibc and the floors, 3 times")
    add("--report", type=Path, metavar="FILE", help="write the hardware and the main ratios to one Markdown file")
    add("--minutes", type=positive, default=5, help="that the report may take (default 5)")
    add("--runs", type=positive, help="of each contestant; the median counts (default 7)")
    add("--ms", type=positive, default=60, help="length of a run (default 60)")
    add("--seed", type=int, default=2027, help="of the sweep (default 2027)")
    add("--points", type=positive, default=80, help="of the sweep (default 80)")
    add("--plots", type=Path, default=Path("build/bench"), help="where to draw them (default build/bench)")
    add("--go", help=argparse.SUPPRESS)
    options = parser.parse_args()
    usual = [name for name in CONTESTANTS if not (options.report and name in report.LEFT_OUT)]
    options.contestants = options.contestants or ([*sweep.NEEDED, "floor", "floor-preload"] if options.quick else usual)
    options.runs = options.runs or (3 if options.quick else 7)
    options.pattern = options.pattern or (report.WORKLOADS if options.report else re.compile(".*"))
    return options


def run_workloads(runner: Runner, jobs: list[Job]) -> dict[str, dict[str, Outcome]]:
    table = tables.WorkloadTable(runner.contestants)
    print(table.header())
    outcomes = {}
    for number, job in enumerate(jobs, 1):
        outcomes[job.workload] = runner.measure(job, f"[{number}/{len(jobs)}]")
        print(table.rows(job.workload, outcomes[job.workload]), flush=True)
    print("", *tables.floors(outcomes), sep="\n")
    return outcomes


def run_start_up(runner: Runner) -> None:
    def once(environment: dict[str, str]) -> int:
        start = time.perf_counter_ns()
        subprocess.run(["/bin/true"], env=environment, check=True)
        return time.perf_counter_ns() - start

    added = statistics.median(once({"LD_PRELOAD": runner.preload}) - once({}) for _ in range(50 * runner.runs))
    print(f"\nThe preload adds {tables.duration(added)} to the start of a process.\n")


def run_sweep(runner: Runner, points: list[sweep.Point], go_program: str | None) -> list[sweep.Measured]:
    print(tables.SWEEP_HEADER)
    results = []
    for number, point in enumerate(points, 1):
        for result in sweep.measure(runner, point, go_program, f"[{number}/{len(points)}]"):
            results.append(result)
            print(tables.sweep_row(result), flush=True)
    print("", *sweep.summary(results), sep="\n")
    return results


def natural_order(name: str) -> list[str]:
    return [part.zfill(6) if part.isdigit() else part for part in name.split("-")]


def main() -> None:
    options = parse()
    runner = Runner(Path("build"), options.runs, options.ms, options.contestants, options.quick)
    offered = {name: runner.chosen(commands) for name, commands in runner.commands({}).items()}
    names = sorted((name for name in offered if offered[name]), key=natural_order)
    jobs = [Job(name, offered[name]) for name in names if options.pattern.fullmatch(name)]
    chosen = [name for name in ("start-up", "sweep") if options.pattern.fullmatch(name) and not options.report]
    if not jobs and not chosen:
        raise SystemExit(f"bench: nothing matches {options.pattern.pattern}; there are: {' '.join(names)}")
    if options.report:
        report.write(runner, jobs, options.minutes, options.report)
        return
    options.plots.mkdir(parents=True, exist_ok=True)
    if jobs:
        plots.plot_workloads(run_workloads(runner, jobs), options.plots / "workloads.svg")
    if "start-up" in chosen:
        run_start_up(runner)
    if "sweep" in chosen:
        results = run_sweep(runner, sweep.draw(options.seed, options.points), options.go)
        plots.plot_sweep(results, options.plots / "sweep.svg")


try:
    main()
except OSError as error:
    raise SystemExit(f"bench: {error}") from None
