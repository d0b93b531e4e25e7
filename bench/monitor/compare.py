"""Times the monitor, std::recursive_mutex and Java's synchronized in turns, and prints their medians as a table."""

import argparse
import json
import os
import random
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    title: str
    target: float  # How many times as fast as std::recursive_mutex the monitor is meant to be.
    in_java: bool = False


WORKLOADS = {
    "solo": Workload("one thread", 4, in_java=True),
    "shared-4": Workload("four threads on one monitor", 2, in_java=True),
    "random-2": Workload("two threads on 4,096 at random", 1, in_java=True),
    "handoff": Workload("fresh objects, producer to consumer", 1, in_java=True),
    "random-2-of-16": Workload("two threads on 16 at random", 0.95),
    **{f"short-{count}": Workload(f"{count} threads, 50 ns inside, 200 outside", 0.95) for count in (2, 4, 8)},
    **{f"medium-{count}": Workload(f"{count} threads, 500 ns inside, 2,000 outside", 0.95) for count in (2, 4, 8)},
}

CONTESTANTS = ["lock2", "std", "Java", "Java, biased"]

# By the harness's `slow_lines`, which a run with one thread lacks. Any other value means that they changed meanwhile.
LINE_STATES = {None: "", 0.0: "fast", 1.0: "slow"}

NO_ELISION = ["-XX:-EliminateLocks", "-XX:-EliminateNestedLocks", "-XX:-DoEscapeAnalysis"]


def commands(build: str, workload: str) -> dict[str, list[str]]:
    def native(contestant: str) -> list[str]:
        return [f"{build}/monitors", f"--benchmark_filter=^{workload}/{contestant}/", "--benchmark_format=json"]

    def java(*flags: str) -> list[str]:
        cpus = map(str, sorted(os.sched_getaffinity(0)))
        return ["java", "-XX:+UseSerialGC", *NO_ELISION, *flags, "-cp", build, "Synchronized", workload, *cpus]

    javas = [java(), java("-XX:+UseBiasedLocking")] if WORKLOADS[workload].in_java else []
    return dict(zip(CONTESTANTS, [native("lock2"), native("std"), *javas]))


def measure(command: list[str]) -> dict[str, float]:
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        raise SystemExit(f"java: {' '.join(command)} ended with status {done.returncode}\n{done.stderr}")
    figures: dict[str, float] = json.loads(done.stdout)["benchmarks"][0]
    return figures


def rows(build: str, name: str, rounds: int) -> Iterator[list[str]]:
    """A row for each state of the cache lines. A round counts only if both native runs met the same state."""
    contestants = commands(build, name)
    by_state: dict[str, list[dict[str, float]]] = defaultdict(list)
    for _ in range(rounds):
        figures = {each: measure(contestants[each]) for each in random.sample(list(contestants), len(contestants))}
        state = figures["lock2"].get("slow_lines")
        if state in LINE_STATES and state == figures["std"].get("slow_lines"):
            by_state[LINE_STATES[state]].append({each: run["ns"] for each, run in figures.items()})
    title, target = f"`{name}`: {WORKLOADS[name].title}", str(WORKLOADS[name].target)
    if not by_state:
        yield [title, "changed in every round", *[""] * (len(CONTESTANTS) + 1), target]
    for lines, runs in sorted(by_state.items()):
        medians = {each: statistics.median(run[each] for run in runs) for each in contestants}
        cells = [f"{medians[each]:,.1f}" if each in medians else "" for each in CONTESTANTS]
        yield [title, lines, *cells, f"{medians['std'] / medians['lock2']:.2f}", target]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev java", description=__doc__)
    parser.add_argument("build", help=argparse.SUPPRESS)
    parser.add_argument("--runs", type=int, default=7, choices=range(1, 100), metavar="N", help="default 7")
    parser.add_argument("--only", choices=WORKLOADS, help="one workload")
    options = parser.parse_args()

    print("| Workload | Cache lines |", " | ".join(CONTESTANTS), "| std / lock2 | Target |")
    print("|---|---" + "|--:" * (len(CONTESTANTS) + 2) + "|", flush=True)
    for name in [options.only] if options.only else WORKLOADS:
        for row in rows(options.build, name, options.runs):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
