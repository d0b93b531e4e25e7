"""Measures lock2 against its peers, prints Markdown tables and draws the plots. Run nothing else meanwhile."""

import argparse
import re
import statistics
import subprocess
import time
from pathlib import Path

import plots
import sweep
import tables
from runner import Job, Outcome, Runner


def positive(text: str) -> int:
    if int(text) <= 0:
        raise argparse.ArgumentTypeError("must be positive")
    return int(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", type=pattern, default=".*", help="workloads, 'start-up' or 'sweep'")
    parser.add_argument("--runs", type=positive, default=7, help="runs of each contestant; the median counts")
    parser.add_argument("--ms", type=positive, default=60, help="length of a run")
    parser.add_argument("--seed", type=int, default=2027, help="of the sweep")
    parser.add_argument("--points", type=positive, default=80, help="of the sweep")
    parser.add_argument("--plots", type=Path, default=Path("build/bench"), help="where to draw them")
    parser.add_argument("--build", type=Path, default=Path("build/bench"), help=argparse.SUPPRESS)
    parser.add_argument("--go", help=argparse.SUPPRESS)
    return parser.parse_args()


def run_workloads(runner: Runner, jobs: list[Job]) -> dict[str, Outcome]:
    print(tables.WORKLOAD_HEADER)
    outcomes = {}
    for number, job in enumerate(jobs, 1):
        outcomes[job.workload] = runner.measure(job, f"[{number}/{len(jobs)}]")
        print(tables.workload_row(job.workload, outcomes[job.workload]), flush=True)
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
        results.append(sweep.measure(runner, point, go_program, f"[{number}/{len(points)}]"))
        print(tables.sweep_row(results[-1]), flush=True)
    print("", *sweep.summary(results), sep="\n")
    return results


def main() -> None:
    options = parse()
    runner = Runner(options.build, options.runs, options.ms)
    offered = runner.commands({})
    chosen = [name for name in (*offered, "start-up", "sweep") if options.pattern.fullmatch(name)]
    if not chosen:
        raise SystemExit(f"bench: nothing matches {options.pattern.pattern}; there are: {' '.join(offered)}")
    options.plots.mkdir(parents=True, exist_ok=True)
    if jobs := [Job(name, offered[name]) for name in chosen if name in offered]:
        plots.plot_workloads(run_workloads(runner, jobs), options.plots / "workloads.svg")
    if "start-up" in chosen:
        run_start_up(runner)
    if "sweep" in chosen:
        results = run_sweep(runner, sweep.draw(options.seed, options.points), options.go)
        plots.plot_sweep(results, options.plots / "sweep.svg")


main()
