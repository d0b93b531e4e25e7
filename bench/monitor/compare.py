"""Times the monitor, std::recursive_mutex and Java's synchronized in turns, and prints their medians as a table."""

import argparse
import json
import os
import random
import statistics
import subprocess

# How many times as fast as std::recursive_mutex the monitor is meant to be.
TARGETS = {"solo": 4, "shared-4": 2, "random-2": 1, "handoff": 1}

NO_ELISION = ["-XX:-EliminateLocks", "-XX:-EliminateNestedLocks", "-XX:-DoEscapeAnalysis"]


def commands(build: str, workload: str) -> dict[str, list[str]]:
    def native(contestant: str) -> list[str]:
        return [f"{build}/monitors", f"--benchmark_filter=^{workload}/{contestant}/", "--benchmark_format=json"]

    def java(*flags: str) -> list[str]:
        cpus = map(str, sorted(os.sched_getaffinity(0)))
        return ["java", "-XX:+UseSerialGC", *NO_ELISION, *flags, "-cp", build, "Synchronized", workload, *cpus]

    return {
        "lock2": native("lock2"),
        "std": native("std"),
        "Java": java(),
        "Java, biased": java("-XX:+UseBiasedLocking"),
    }


def nanoseconds(command: list[str]) -> float:
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        raise SystemExit(f"java: {' '.join(command)} ended with status {done.returncode}\n{done.stderr}")
    return float(json.loads(done.stdout)["benchmarks"][0]["ns"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev java", description=__doc__)
    parser.add_argument("build", help=argparse.SUPPRESS)
    parser.add_argument("--runs", type=int, default=7, choices=range(1, 100), metavar="N", help="default 7")
    parser.add_argument("--only", choices=TARGETS, help="one workload")
    options = parser.parse_args()

    print("| ns per operation |", " | ".join(commands("", "")), "| std / lock2 | Target |")
    print("|---" * 7 + "|", flush=True)
    for workload in [options.only] if options.only else TARGETS:
        contestants = commands(options.build, workload)
        runs: dict[str, list[float]] = {name: [] for name in contestants}
        for _ in range(options.runs):
            for name in random.sample(list(contestants), len(contestants)):
                runs[name].append(nanoseconds(contestants[name]))
        medians = {name: statistics.median(figures) for name, figures in runs.items()}
        cells = [f"{median:.1f}" for median in medians.values()]
        ratio = medians["std"] / medians["lock2"]
        print(f"| {workload} | {' | '.join(cells)} | {ratio:.2f} | {TARGETS[workload]} |", flush=True)


if __name__ == "__main__":
    main()
