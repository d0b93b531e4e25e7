"""Runs the benchmark programs, taking turns between contestants, and reduces their runs to medians."""

import json
import math
import os
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from quota import throttle

PEERS = tuple("glibc adaptive abseil abseil-new folly folly-distributed nsync tbb go boost_fiber eventfd".split())
OURS = ("lock2", "lock2-cpp", "lock2-shared", "lock2-semaphore", "preload")
BASELINES = ("classic", "parking_lot", "floor", "floor-preload")
PROGRAMS = ("bench/bench/locks", "peers/peers", "bench/bench/waiters/waiters")
FIGURES = ("ns", "cpu_ns", "share", "p99_ns", "worst_ns", "trip_ns")
TIMEOUT_SECONDS = 120

Figures = dict[str, float]
Outcome = dict[str, Figures]  # By contestant.
Samples = dict[str, list[Figures]]


@dataclass(frozen=True)
class Job:
    """One workload. Each contestant gets a process of its own for each run."""

    workload: str
    commands: dict[str, list[str]]
    environment: dict[str, str] = field(default_factory=dict)
    quota: float | None = None  # In CPUs.


class Runner:
    def __init__(self, build: Path, runs: int, milliseconds: float, contestants: list[str], quick: bool) -> None:
        self.programs = [str(build / name) for name in PROGRAMS[: 1 if quick else None]]
        self.preload = str((build / "bench/lib/preload/liblock2_preload.so").resolve())
        self.floor = str((build / "bench/bench/libfloor.so").resolve())
        self.runs = runs
        self.milliseconds = milliseconds
        self.contestants = contestants
        self.environment = {**os.environ, "LOCK2_BENCH_MS": str(milliseconds)}

    def commands(self, environment: dict[str, str]) -> dict[str, dict[str, list[str]]]:
        """The command for each workload and contestant that the programs offer."""
        found: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for program in self.programs:
            for line in self._output([program, "--benchmark_list_tests"], environment).split():
                workload, contestant = line.partition("/iterations")[0].rsplit("/", 1)
                command = [program, f"--benchmark_filter=^{workload}/{contestant}/", "--benchmark_format=json"]
                found[workload][contestant] = command
                if contestant == "glibc":
                    found[workload]["preload"] = ["env", f"LD_PRELOAD={self.preload}", *command]
                if (workload, contestant) == ("solo", "glibc"):
                    found[workload]["floor-preload"] = ["env", f"LD_PRELOAD={self.floor}", *command]
        return found

    def chosen(self, commands: dict[str, list[str]]) -> dict[str, list[str]]:
        return {name: command for name, command in commands.items() if name in self.contestants}

    def sample(self, job: Job, samples: Samples) -> None:
        """Adds one run of each contestant."""
        runs = {}
        for name in random.sample(list(job.commands), len(job.commands)):
            runs[name] = json.loads(self._output(job.commands[name], job.environment, job.quota))["benchmarks"][0]
            self.environment.setdefault("LOCK2_BENCH_STEP_NS", str(runs[name]["step_ns"]))
        # Go does not time the lines, so it takes the reading of a run next to its own.
        order = list(runs)
        if "go" in runs and len(order) > 1:
            beside = runs[order[abs(order.index("go") - 1)]]
            runs["go"] |= {key: beside[key] for key in ("trip_ns", "slow_lines") if key in beside}
        for name, figures in runs.items():
            samples.setdefault(name, []).append(figures)

    def measure(self, job: Job, progress: str, runs: int | None = None) -> dict[str, Outcome]:
        samples: Samples = {}
        for run in range(runs or self.runs):
            show_progress(f"{progress} {job.workload}, run {run + 1}")
            self.sample(job, samples)
        show_progress("")
        return by_line_state(samples)

    def _output(self, command: list[str], environment: dict[str, str], quota: float | None = None) -> str:
        pipe, settings = subprocess.PIPE, self.environment | environment
        with subprocess.Popen(command, env=settings, stdout=pipe, stderr=pipe, text=True) as child:
            try:
                if quota is not None:
                    throttle(child, quota, TIMEOUT_SECONDS)
                output, errors = child.communicate(timeout=TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                sys.exit(f"bench: {' '.join(command)} did not end within {TIMEOUT_SECONDS} s; it had {environment}")
            finally:
                child.kill()
        if child.returncode != 0:
            sys.exit(f"bench: {' '.join(command)} ended with status {child.returncode}\n{errors}")
        return output


def by_line_state(samples: Samples) -> dict[str, Outcome]:
    """The medians with "fast" and with "slow" lines, where each contestant had a quarter of its runs in that state.

    Failing both, the medians of all the runs, as "mixed", or as "" for a run with one thread or one CPU.
    """
    outcomes = {}
    for state, reading in (("fast", 0), ("slow", 1)):
        within = {name: [run for run in runs if run.get("slow_lines") == reading] for name, runs in samples.items()}
        if all(len(within[name]) >= math.ceil(len(runs) / 4) for name, runs in samples.items()):
            outcomes[state] = {name: medians(runs) for name, runs in within.items()}
    timed = any("slow_lines" in run for runs in samples.values() for run in runs)
    return outcomes or {"mixed" if timed else "": {name: medians(runs) for name, runs in samples.items()}}


def medians(runs: list[Figures]) -> Figures:
    keys = [key for key in FIGURES if all(key in run for run in runs)]
    return {key: statistics.median(run[key] for run in runs) for key in keys} | {"runs": len(runs)}


def best_peer(outcome: Outcome, key: str) -> str:
    """Or "", if no peer ran."""
    return min((name for name in PEERS if name in outcome), key=lambda name: outcome[name][key], default="")


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
