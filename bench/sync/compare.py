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

    runs: dict[str, list[dict[str, float]]] = defaultdict(list)
    for name in names * options.runs:
        if figures := measure(name):
            runs[name].append(figures)
    print(f"{'workload/contestant':36}{'ns':>10}{'CPU ns':>10}{'line trip':>11}{'runs':>6}")
    for name, all_figures in sorted(runs.items()):
        ns, cpu, trip = (median(one.get(key, 0) for one in all_figures) for key in ("ns", "cpu_ns", "trip_ns"))
        print(f"{name:36}{ns:10.1f}{cpu:10.1f}{trip:11.0f}{len(all_figures):6}")


main()
