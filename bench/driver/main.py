"""Measures lock2 against its peers, and prints Markdown tables. Run nothing else meanwhile."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import native
import real
import sweep
import tables
from jobs import BUILD, CPUS, ON_REQUEST, PEERS, USUAL, VARIANTS, Job, Result, Settings, measure, target
from side import Failure

SUITES = ["main", *native.PROGRAMS, "sweep", "real", "tools"]

# The workloads of "main", by their own suites. A larger machine also runs some with a thread or four for each CPU.
BUSY = f"{len(CPUS)}|{4 * len(CPUS)}"
MAIN = {
    "mutex": f"solo|tiny-(2|8|64|{BUSY})|(mixed|long)-({BUSY})|hog-[14]",
    "cond": f"queue-({BUSY})|broadcast-(8|32)|pool-(16|256)-unpinned",
    "rwlock": f"solo-read|nested-read|rare-({BUSY})|often-4|sleeping-64",
    "sync": "ping-pong|jobs-8-unpinned|barrier-[28]|address.*|await-queue-8|run-short-8",
    "monitor": "solo|shared-4",
}
UNDER_TOOLS = "uncontended|sysbench|sqlite|cache_bench"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def contestants(text: str) -> list[str]:
    for name in text.split(","):
        if name not in USUAL + ON_REQUEST:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(USUAL + ON_REQUEST)}")
    return text.split(",")


def library(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"no such file: {text}")
    return Path(text).resolve()


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog="See docs/performance.md.")
    add = parser.add_argument
    add("suites", nargs="+", choices=SUITES, metavar="SUITE", help=", ".join(SUITES))
    add("--only", type=pattern, metavar="REGEX", help="the workloads whose whole name, with or without SUITE/, matches")
    add("--contestants", type=contestants, metavar="NAMES", help=f"some of {', '.join(USUAL + ON_REQUEST)}")
    add("--base", type=library, metavar="FILE", help="another build's liblock2_preload.so, as the contestant 'base'")
    add("--runs", type=positive, default=7, help="of each contestant; the median counts (default 7)")
    add("--ms", type=positive, default=50, help="length of a run, except of a real program (default 50)")
    add("--quick", action="store_true", help="one small run each, to check that they work and agree")
    add("--seed", type=int, default=2027, help="of the sweep (default 2027)")
    add("--points", type=positive, default=64, help="of the sweep (default 64)")
    add("--plots", type=Path, metavar="DIRECTORY", help="draw workloads.svg from 'main', and sweep.svg")
    add("--list", action="store_true", help="build what is needed and list the workloads, without measuring")
    return parser.parse_intermixed_args()


def jobs_of(suite: str, options: argparse.Namespace, scratch: Path) -> list[Job]:
    only = options.only or re.compile(UNDER_TOOLS if suite == "tools" else ".*")

    def wanted(workload: str) -> bool:
        own, name = workload.split("/")
        is_member = suite != "main" or re.fullmatch(MAIN[own], name)
        return bool(is_member and (only.fullmatch(name) or only.fullmatch(workload)))

    usual = [name for name in USUAL if suite == "sweep" or name not in VARIANTS]
    milliseconds = max(options.ms // 10, 1) if options.quick else options.ms
    settings = Settings(options.contestants or usual, wanted, milliseconds, options.quick, options.base)
    if suite == "sweep":
        return sweep.jobs(settings, options.seed, options.points)
    if suite in ("real", "tools"):
        return list(real.jobs(suite, settings, scratch))
    return [job for each in (MAIN if suite == "main" else [suite]) for job in native.jobs(each, settings)]


def machine() -> str:
    listing = subprocess.run(["lscpu"], capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}).stdout
    model = ", family ".join(re.findall(r"^ *(?:Model name|CPU family): +(.*)", listing, re.MULTILINE))
    return f"Measured on {len(CPUS)} CPUs ({model}), Linux {platform.release()}, {' '.join(platform.libc_ver())}."


def run_suite(suite: str, jobs: list[Job], options: argparse.Namespace) -> list[Result]:
    table = tables.Table(suite, jobs)
    print(f"\n{table.header()}", flush=True)
    results = []
    for job in jobs:
        results.append(measure(job, 1 if options.quick else options.runs))
        print(*table.rows(results[-1]), sep="\n", flush=True)
    if suite == "sweep":
        print("", *tables.sweep_summary(results), sep="\n")
    path = BUILD / f"bench/{suite}.md"
    path.write_text("\n".join(tables.details(results)) + "\n")
    print(f"bench: every contestant's figures are in {path}", file=sys.stderr)
    if options.plots and suite in ("main", "sweep"):
        import plots  # Loading matplotlib takes longer than a short run does.

        options.plots.mkdir(parents=True, exist_ok=True)
        (plots.workloads if suite == "main" else plots.sweep)(results, options.plots)
    return results


def main(scratch: Path) -> None:
    options = parse()
    target("bench/line_state")
    suites = {suite: jobs for suite in dict.fromkeys(options.suites) if (jobs := jobs_of(suite, options, scratch))}
    if not any(job.contestants for jobs in suites.values() for job in jobs):
        raise Failure("no workload and contestant match these options; --list shows what a suite has")
    if options.list:
        print(*(f"{job.name}: {' '.join(job.contestants)}" for jobs in suites.values() for job in jobs), sep="\n")
        return
    print(machine())
    failed = False
    for suite, jobs in suites.items():
        for result in run_suite(suite, jobs, options):
            for name, failure in result.failures.items():
                print(f"\n{name} is left out of {result.job.name}: {failure}")
                # Some peers can hang or crawl, as GCC 12's semaphore does. That is no fault of ours.
                failed |= name not in PEERS or suite in ("real", "tools") or isinstance(failure, Failure)
    if failed:
        raise Failure("some runs failed")


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as directory:
            main(Path(directory))
    except (Failure, OSError, subprocess.TimeoutExpired) as error:
        sys.exit(f"bench: {error}")
