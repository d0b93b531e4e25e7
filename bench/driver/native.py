"""The workloads that are built on harness.hpp, and Java's versions of the monitor's."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from jobs import BUILD, CPUS, NEWER_PEERS, Figures, Job, Settings, build, target
from quota import throttle
from side import Command, Side

# The programs that have each suite's workloads. "peers" is a build of its own, on newer libraries.
PROGRAMS = {
    "mutex": ("locks", "peers"),
    "cond": ("locks", "peers"),
    "rwlock": ("locks", "peers"),
    "operations": ("locks",),
    "sync": ("others", "peers"),
    "monitor": ("monitors",),
    "waiters": ("waiters/waiters",),
    "scaling": ("scaling",),
}
IN_JAVA = ("monitor/solo", "monitor/shared-4", "monitor/random-2", "monitor/handoff")
JAVA = "java -XX:+UseSerialGC -XX:-EliminateLocks -XX:-EliminateNestedLocks -XX:-DoEscapeAnalysis".split()
HANG_SECONDS = 5


@dataclass(frozen=True)
class Entry:
    """How to run one contestant on one workload."""

    command: Command
    side: Side = Side()

    def run(self, milliseconds: int, quota: float | None = None, **environment: str) -> Figures:
        timeout = HANG_SECONDS + milliseconds / 20
        with self.side.start(self.command, LOCK2_BENCH_MS=str(milliseconds), **environment) as process:
            if quota:
                throttle(process, quota, timeout)
            figures: Figures = json.loads(self.side.finish(process, timeout))["benchmarks"][0]
        if "step_ns" in figures:  # All contestants do the same work, as the first one calibrated it.
            os.environ.setdefault("LOCK2_BENCH_STEP_NS", str(figures["step_ns"]))
        return figures


def offered(programs: Iterable[str], settings: Settings, **environment: str) -> dict[str, dict[str, Entry]]:
    """The chosen contestants of each workload."""
    paths = [target(f"bench/{name}") for name in programs if name != "peers"]
    if "peers" in programs and set(NEWER_PEERS) & set(settings.contestants):
        build("peers")
        paths.append(BUILD / "peers/peers")
    found: dict[str, dict[str, Entry]] = defaultdict(dict)
    for path in paths:
        for line in Side().run([path, "--benchmark_list_tests"], **environment).result.split():
            suite, name, contestant = line.split("/")[:3]
            entry = Entry([path, f"--benchmark_filter=^{suite}/{name}/{contestant}/", "--benchmark_format=json"])
            if contestant == "glibc":
                for alias, library in settings.preloads().items():
                    found[f"{suite}/{name}"][alias] = replace(entry, side=Side(preload=library))
            elif contestant in settings.contestants:
                found[f"{suite}/{name}"][contestant] = entry
    return found


def in_java(workload: str, flag: str) -> Entry:
    build("java")
    return Entry([*JAVA, flag, "-cp", BUILD / "java", "Synchronized", workload.split("/")[1], *CPUS])


def jobs(suite: str, settings: Settings) -> list[Job]:
    found = []
    for workload, entries in offered(PROGRAMS[suite], settings).items():
        if not workload.startswith(f"{suite}/") or not settings.wanted(workload):
            continue
        for name, flag in (("java", "-XX:-UseBiasedLocking"), ("java-biased", "-XX:+UseBiasedLocking")):
            if workload in IN_JAVA and name in settings.contestants:
                entries[name] = in_java(workload, flag)
        key = "p99_ns" if workload.startswith("mutex/hog") else "cpu_ns" if suite == "scaling" else "ns"
        runs = {name: partial(entry.run, settings.milliseconds) for name, entry in entries.items()}
        found.append(Job(workload, runs, key))
    return sorted(found, key=lambda job: [part.zfill(6) if part.isdigit() else part for part in job.name.split("-")])
