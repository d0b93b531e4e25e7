"""Workloads drawn at random from a seed, so that nobody can tune for them."""

import contextlib
import math
import os
import random
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace

from runner import PEERS, Job, Outcome, Runner, best_peer

HOLDERS = ("computes", "calls the kernel", "sleeps")
KINDS = ("sections", "pool", "barrier")
NEEDED = ("lock2", "preload", "glibc")
CPUS = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Point:
    """bench/shape.cpp and bench/sections.hpp explain the fields that they are given."""

    threads: int
    pinned: bool
    inside_ns: int
    outside_ns: int
    cpus: int
    kind: str = "sections"
    locks: int = 1
    nested: bool = False
    holder: int = 0
    in_turn: int = 1
    burst: int = 0
    gap_ns: int = 0
    neighbour: bool = False
    quota: float | None = None
    starts_on: int | None = None  # CPUs, until the libraries have loaded.

    def __str__(self) -> str:
        parts = [self.kind] * (self.kind != "sections")
        parts += [f"{self.threads} threads on {self.cpus}", f"{self.inside_ns}/{self.outside_ns} ns"]
        parts += [f"{self.locks} locks"] * (self.locks > 1) + ["pinned"] * self.pinned + ["nested"] * self.nested
        parts += [f"{self.in_turn} in turn"] * (self.in_turn > 1)
        parts += [f"bursts of {self.burst} with gaps of {self.gap_ns} ns"] * (self.burst > 0)
        parts += [HOLDERS[self.holder]] * (self.holder != 0) + ["neighbour"] * self.neighbour
        parts += [f"quota of {self.quota} CPU"] * bool(self.quota)
        parts += [f"starts on {self.starts_on}"] * bool(self.starts_on)
        return ", ".join(parts)

    def key(self) -> str:
        """Under a quota, what counts is the work done in each second of CPU."""
        return "cpu_ns" if self.quota else "ns"

    def environment(self) -> dict[str, str]:
        fields = [self.threads, self.pinned, self.inside_ns, self.outside_ns, self.locks, self.nested, self.holder]
        fields += [self.in_turn, self.burst, self.gap_ns, KINDS.index(self.kind)]
        return {
            "LOCK2_BENCH_SHAPE": " ".join(str(int(field)) for field in fields),
            "LOCK2_BENCH_CPUS": " ".join(map(str, CPUS[: self.cpus])),
        }

    def runs_on_go(self) -> bool:
        return (self.kind, self.in_turn, self.burst, self.starts_on) == ("sections", 1, 0, None)


@dataclass(frozen=True)
class Measured:
    point: Point
    state: str  # Of the cache lines.
    outcome: Outcome
    ideal_ns: float  # With a lock that costs nothing, the sections still running one at a time.

    def best(self) -> float:
        return self.outcome[best_peer(self.outcome, self.point.key())][self.point.key()]

    def lock_is_the_cost(self) -> bool:
        return self.best() > 2 * self.ideal_ns


def draw(seed: int, count: int) -> list[Point]:
    dice = random.Random(seed)

    def log_uniform(low: float, high: float) -> int:
        return round(math.exp(dice.uniform(math.log(low), math.log(high))))

    def duration() -> int:
        return 0 if dice.random() < 0.25 else log_uniform(5, 100_000)

    def workload() -> Point:
        kind = dice.choices(KINDS, (8, 1, 1))[0]
        threads = log_uniform(1 if kind == "sections" else 2, max(256, 4 * len(CPUS)))
        cpus = 1 if dice.random() < 0.2 else len(CPUS)
        point = Point(threads, dice.random() < 0.5, 0 if kind == "barrier" else duration(), duration(), cpus, kind)
        if kind != "sections":
            return point
        if dice.random() < 0.15:
            point = replace(point, burst=log_uniform(4, 1000), gap_ns=log_uniform(1_000, 1_000_000))
        if dice.random() < 0.2:
            point = replace(point, in_turn=dice.randint(2, 6))
        return replace(
            point,
            locks=1 if dice.random() < 0.6 else log_uniform(2, 1_000_000 / point.in_turn),
            nested=dice.random() < 0.15,
            holder=dice.choices(range(3), (8, 1, 1))[0],
        )

    def surroundings(point: Point) -> Point:
        moved = replace(point, starts_on=len(CPUS) if point.cpus == 1 else 1)
        return dice.choices([point, replace(point, neighbour=True), replace(point, quota=0.5), moved], (13, 3, 2, 2))[0]

    return [surroundings(workload()) for _ in range(count)]


@contextlib.contextmanager
def busy_neighbour(confine: list[str]) -> Iterator[None]:
    # It also ends if this process is killed.
    with subprocess.Popen([*confine, "sh", "-c", "while kill -0 $PPID; do :; done"]) as process:
        try:
            yield
        finally:
            process.terminate()


def confined(cpus: int) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, CPUS[:cpus]))]


def ideal_ns(runner: Runner, point: Point, progress: str) -> float:
    cpus = 1 if point.quota else point.cpus
    if point.kind != "sections":
        return max(point.inside_ns, (point.inside_ns + point.outside_ns) / min(cpus, point.threads + 1), 1)

    # One thread with no lock gives the cost of the work itself, and of the section alone.
    def alone(shape: Point) -> dict[str, float]:
        environment = replace(shape, threads=1).environment()
        job = Job("work alone", {"no-lock": runner.commands(environment)["shape"]["no-lock"]}, environment)
        return runner.measure(job, progress, runs=1)[""]["no-lock"]

    whole, section = alone(point), alone(replace(point, outside_ns=0, burst=0))
    if point.quota:
        return whole["cpu_ns"]
    overlapping = min(point.locks * point.in_turn, point.threads)
    return max(whole["ns"] / point.threads, whole["cpu_ns"] / cpus, section["ns"] / overlapping)


def measure(runner: Runner, point: Point, go_program: str | None, progress: str) -> list[Measured]:
    environment = point.environment()
    if point.quota:
        environment["LOCK2_BENCH_MS"] = str(3 * runner.milliseconds)  # Several periods of the quota.
    offered = runner.commands(environment)["shape"]
    if go_program is not None and point.runs_on_go():
        offered["go"] = [go_program]
    names = [name for name in offered if name in NEEDED or (name in PEERS and name in runner.contestants)]
    commands = {name: confined(point.starts_on or point.cpus) + offered[name] for name in names}
    ideal = ideal_ns(runner, point, progress)
    with busy_neighbour(confined(point.cpus)) if point.neighbour else contextlib.nullcontext():
        outcomes = runner.measure(Job(str(point), commands, environment, point.quota), progress)
    return [Measured(point, state, outcome, ideal) for state, outcome in outcomes.items()]


def summary(results: list[Measured]) -> Iterator[str]:
    groups = {"points": results, "points where the lock is the cost": list(filter(Measured.lock_is_the_cost, results))}
    for state in ("fast", "slow"):
        groups[f"of those with {state} lines"] = [
            result for result in results if result.lock_is_the_cost() and result.state == state
        ]
    for name in ("lock2", "preload"):
        for label, some in groups.items():
            if some:
                best = statistics.geometric_mean(each.best() / each.outcome[name][each.point.key()] for each in some)
                glibc = statistics.geometric_mean(over_glibc(each, name, each.point.key()) for each in some)
                yield f"{name}, {len(some)} {label}: {best:.2f}x the best peer, {glibc:.2f}x glibc (geometric means)"
        for result in results:
            speed, thrift = over_glibc(result, name, "ns"), over_glibc(result, name, "cpu_ns")
            if min(speed, thrift) < 0.9:
                where = f"{result.point}" + f", {result.state} lines" * bool(result.state)
                yield f"{name} loses to glibc at {where}: {speed:.2f}x its speed, {thrift:.2f}x its work per CPU second"


def over_glibc(result: Measured, name: str, key: str) -> float:
    return max(result.outcome["glibc"][key], 1e-3) / max(result.outcome[name][key], 1e-3)
