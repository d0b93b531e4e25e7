"""Runs the benchmark programs, taking turns between contestants, and reduces their runs to medians."""

import json
import os
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

PEERS = ("glibc", "adaptive", "abseil", "nsync", "tbb", "go", "boost_fiber", "eventfd")

Figures = dict[str, float]
Outcome = dict[str, Figures]  # By contestant.


@dataclass(frozen=True)
class Job:
    """One workload. Each contestant gets a process of its own for each run."""

    workload: str
    commands: dict[str, list[str]]
    environment: dict[str, str] = field(default_factory=dict)


class Runner:
    def __init__(self, build: Path, runs: int, milliseconds: float) -> None:
        self.programs = [str(build / "bench/locks"), str(build / "bench/waiters/waiters")]
        self.preload = str((build / "lib/preload/liblock2_preload.so").resolve())
        self.runs = runs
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
        return found

    def measure(self, job: Job, progress: str, runs: int | None = None) -> Outcome:
        contestants = list(job.commands)
        measured: dict[str, list[Figures]] = defaultdict(list)
        for run in range(runs or self.runs):
            show_progress(f"{progress} {job.workload}, run {run + 1}")
            for name in random.sample(contestants, len(contestants)):
                figures = json.loads(self._output(job.commands[name], job.environment))["benchmarks"][0]
                self.environment.setdefault("LOCK2_BENCH_STEP_NS", str(figures["step_ns"]))
                measured[name].append(figures)
        show_progress("")
        return {name: medians(measured[name]) for name in contestants}

    def _output(self, command: list[str], environment: dict[str, str]) -> str:
        done = subprocess.run(command, env=self.environment | environment, capture_output=True, text=True, timeout=120)
        if done.returncode != 0:
            sys.exit(f"bench: {' '.join(command)} ended with status {done.returncode}\n{done.stderr}")
        return done.stdout


def medians(runs: list[Figures]) -> Figures:
    keys = [key for key in ("ns", "cpu_ns", "share", "p99_ns", "worst_ns") if all(key in run for run in runs)]
    return {key: statistics.median(run[key] for run in runs) for key in keys}


def best_peer(outcome: Outcome, key: str) -> str:
    return min((outcome[name][key], name) for name in PEERS if name in outcome)[1]


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
