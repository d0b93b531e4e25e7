"""Runs a workload's contestants in turn, and reduces their runs to medians."""

import functools
import math
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from side import Failure, Side

BUILD = Path("build").resolve()
CPUS = sorted(os.sched_getaffinity(0))

VARIANTS = "lock2-cpp lock2-shared lock2-small".split()  # Only the sweep runs these unasked.
OURS = "lock2 preload lock2-mutex lock2-monitor lock2-lock lock2-condition".split() + VARIANTS
NEWER_PEERS = "abseil-new folly folly-distributed parking_lot".split()
PEERS = "glibc adaptive abseil nsync tbb swift go std java java-biased boost eventfd".split() + NEWER_PEERS
TOOLS = "run attachable profile check".split()
USUAL = [*OURS, *PEERS, *TOOLS, "floor"]
ON_REQUEST = "lock2-semaphore classic helgrind".split()

Figures = dict[str, float]
Outcome = dict[str, Figures]  # By contestant.
Samples = dict[str, list[Figures]]


@dataclass(frozen=True)
class Settings:
    contestants: list[str]
    wanted: Callable[[str], bool]  # Given a workload's SUITE/NAME.
    milliseconds: int
    quick: bool = False
    base: Path | None = None  # Another build's preload.

    def preloads(self) -> dict[str, Path | None]:
        """The contestants that run a program written for glibc, and what each preloads."""
        libraries: dict[str, Path | None] = {"glibc": None} if "glibc" in self.contestants else {}
        if "preload" in self.contestants:
            libraries["preload"] = target("lib/preload/liblock2_preload.so")
        return libraries | ({"base": self.base} if self.base else {})


@dataclass(frozen=True)
class Job:
    name: str
    contestants: Mapping[str, Callable[[], Figures]]  # Each makes one run, in a process of its own.
    key: str = "ns"  # The figure that counts. Less is better.
    ideal: Callable[[], float] | None = None  # That figure with a lock that costs nothing.


@dataclass
class Result:
    job: Job
    by_state: dict[str, Outcome]
    ideal: float = 0
    failures: dict[str, Exception] = field(default_factory=dict)

    def outcome(self) -> Outcome:
        """In the state of the cache lines that most runs met."""
        return max(self.by_state.values(), key=lambda outcome: sum(each["runs"] for each in outcome.values()))


@functools.cache
def build(*arguments: str) -> None:
    if subprocess.run(["bench/build.sh", *arguments], stdout=sys.stderr).returncode != 0:
        sys.exit(1)


def target(name: str) -> Path:
    build("targets", name)
    return BUILD / "bench" / name


def lines_are_slow() -> bool:
    return Side().run([target("bench/line_state")]).result.strip() == "slow"


def measure(job: Job, runs: int, probe: Callable[[], bool] = lines_are_slow) -> Result:
    """A contestant that fails or hangs drops out, and the others go on."""
    samples: Samples = {name: [] for name in job.contestants}
    failures: dict[str, Exception] = {}
    ideal = job.ideal() if job.ideal else 0  # First, as it calibrates the work for Go.
    after = probe()
    for _ in range(runs):
        for name in random.sample(list(samples), len(samples)):
            try:
                figures = job.contestants[name]()
            except (Failure, subprocess.TimeoutExpired) as failure:
                failures[name] = failure
                del samples[name]
                continue
            before, after = after, probe()
            samples[name].append(figures | {"slow_lines": (before + after) / 2})
    return Result(job, by_line_state(samples), ideal, failures)


def by_line_state(samples: Samples) -> dict[str, Outcome]:
    """The medians with "fast" and with "slow" cache lines, where each contestant had a third of its runs in that state.

    Failing both, the medians of all the runs, as "mixed", or as "" for one thread or one CPU.
    """
    overall = {name: medians(runs) for name, runs in samples.items()}
    if not samples or any(run.get("serial") for runs in samples.values() for run in runs):
        return {"": overall}
    outcomes = {}
    for state, reading in (("fast", 0), ("slow", 1)):
        within = {name: [run for run in runs if run["slow_lines"] == reading] for name, runs in samples.items()}
        if all(len(within[name]) >= math.ceil(len(runs) / 3) for name, runs in samples.items()):
            outcomes[state] = {name: medians(runs) for name, runs in within.items()}
    return outcomes or {"mixed": overall}


def medians(runs: list[Figures]) -> Figures:
    """Also "noise", which is the median distance of a run's time from the median, as a fraction of it."""
    keys = [key for key in ("ns", "cpu_ns", "share", "p99_ns", "worst_ns") if all(key in run for run in runs)]
    figures = {key: statistics.median(run[key] for run in runs) for key in keys}
    return figures | {"runs": len(runs), "noise": statistics.median(abs(run["ns"] / figures["ns"] - 1) for run in runs)}


def best_peer(outcome: Outcome, key: str) -> str:
    """Or "", if no peer ran."""
    return min((name for name in PEERS if name in outcome), key=lambda name: outcome[name][key], default="")


def speed_up(outcome: Outcome, name: str, rival: str, key: str) -> float | None:
    """How many times as fast `name` is as `rival`, which may be "best". None unless both ran."""
    rival = best_peer(outcome, key) if rival == "best" else rival
    return outcome[rival][key] / outcome[name][key] if name in outcome and rival in outcome else None
