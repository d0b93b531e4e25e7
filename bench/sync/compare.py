"""Measures semaphores, barriers, latches, await and run against their peers, and prints a table of medians."""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

PROGRAM = Path(__file__).resolve().parents[2] / "build/sync-bench/bench/sync/sync"
HANG_SECONDS = 2

# In the order of the table in docs/sync.md.
TITLES = {
    "ping-pong": "Semaphore ping-pong",
    "jobs-2": "Job queue on a semaphore, 2 threads",
    "jobs-8-unpinned": "Job queue on a semaphore, 8 threads, not pinned",
    **{f"barrier-{count}": f"Barrier of {count}" for count in (2, 8, 64)},
    **{f"latch-{count}": f"Latch of {count}" for count in (8, 64)},
    "stop-token": "`stop_token` ping-pong",
    **{f"await-queue-{count}": f"Queue of 64 on `await`, {count} threads" for count in (2, 8)},
    **{f"await-short-queue-{count}": f"Queue of {count // 2} on `await`, {count} threads" for count in (2, 8)},
    "run-alone": "`run`, 1 thread",
    **{f"run-tiny-{count}": f"`run` on 4 lines, {count} threads" for count in (2, 8)},
    **{f"run-short-{count}": f"`run` with 100 ns inside and 200 ns outside, {count} threads" for count in (2, 8)},
}
PEERS = {
    "posix": "POSIX",
    "abseil": "Abseil",
    "lock2-condition": "lock2's `condition_variable`",
    "lock2-lock": "lock2's `lock`",
}

Runs = list[dict[str, float]]


def measure(name: str) -> dict[str, float] | None:
    """One run, in a process of its own. None if it hangs, as GCC 12's semaphore can."""
    pattern = "^" + name.replace("+", "[+]") + "/"
    command = [str(PROGRAM), f"--benchmark_filter={pattern}", "--benchmark_format=json"]
    limit = HANG_SECONDS + float(os.environ.get("LOCK2_BENCH_MS", "0")) / 1000
    try:
        output = subprocess.run(command, capture_output=True, check=True, timeout=limit).stdout
    except subprocess.TimeoutExpired:
        print(f"{name} hung", file=sys.stderr)
        return None
    figures: dict[str, float] = json.loads(output)["benchmarks"][0]
    return figures


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def row(workload: str, runs: dict[str, Runs]) -> list[str]:
    """`runs` is by contestant. A cell is empty if --only has left out its contestants."""
    medians = {name: median(run["ns"] for run in each) for name, each in runs.items()}
    own = medians.pop("lock2", None)
    peers = sorted(medians, key=medians.__getitem__)
    trips = [run["trip_ns"] for each in runs.values() for run in each if "trip_ns" in run]
    return [
        TITLES[workload],
        figure(own) if own else "",
        figure(median(run["cpu_ns"] for run in runs["lock2"])) if own else "",
        "; ".join(f"{PEERS.get(name, name)} {figure(medians[name])}" for name in peers),
        f"{medians[peers[0]] / own:.2f}" if own and peers else "",
        f"{median(trips):.0f}" if trips else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev sync-bench", description=__doc__)
    parser.add_argument("--only", default=".", metavar="REGEX", help="the WORKLOAD/CONTESTANT names to run")
    parser.add_argument("--runs", type=int, default=7, choices=range(1, 100), metavar="N", help="default: 7")
    options = parser.parse_args()
    listing = [str(PROGRAM), "--benchmark_list_tests", f"--benchmark_filter={options.only}"]
    lines = subprocess.run(listing, stdout=subprocess.PIPE, check=True, text=True).stdout.split()
    names = sorted("/".join(line.split("/")[:2]) for line in lines)
    if not names:
        parser.error(f"no benchmark matches {options.only!r}")

    runs: dict[str, dict[str, Runs]] = defaultdict(lambda: defaultdict(list))
    for name in names * options.runs:
        if figures := measure(name):
            workload, contestant = name.split("/")
            runs[workload][contestant].append(figures)
    print("| Workload | lock2 | Its CPU time | Peers | Best peer ÷ lock2 | Line trip |")
    print("|---|--:|--:|---|--:|--:|")
    for workload in sorted(runs, key=list(TITLES).index):
        print("|", " | ".join(row(workload, runs[workload])), "|")


main()
