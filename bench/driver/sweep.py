"""Workloads drawn at random from a seed, so that nobody can tune for them."""

import contextlib
import math
import os
import random
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from runner import Job, Outcome, Runner, best_peer

HOLDERS = ("computes", "calls the kernel", "sleeps")
CONTESTANTS = ("lock2", "preload", "glibc", "adaptive", "abseil", "nsync", "tbb", "classic", "no-lock")


@dataclass(frozen=True)
class Point:
    threads: int
    pinned: bool
    inside_ns: int
    outside_ns: int
    locks: int
    nested: bool
    holder: int
    cpus: int
    neighbour: bool

    def __str__(self) -> str:
        parts = [f"{self.threads} threads on {self.cpus}", f"{self.inside_ns}/{self.outside_ns} ns"]
        parts += [f"{self.locks} locks"] * (self.locks > 1) + ["pinned"] * self.pinned + ["nested"] * self.nested
        parts += [HOLDERS[self.holder]] * (self.holder != 0) + ["neighbour"] * self.neighbour
        return ", ".join(parts)

    def shape(self, threads: int, outside_ns: int) -> dict[str, str]:
        fields = (threads, self.pinned, self.inside_ns, outside_ns, self.locks, self.nested, self.holder)
        return {"LOCK2_BENCH_SHAPE": " ".join(str(int(field)) for field in fields)}


@dataclass(frozen=True)
class Measured:
    point: Point
    outcome: Outcome
    ideal_ns: float  # With a lock that costs nothing, the sections still running one at a time.

    def best(self) -> float:
        return self.outcome[best_peer(self.outcome, "ns")]["ns"]

    def lock_is_the_cost(self) -> bool:
        return self.best() > 2 * self.ideal_ns


def draw(seed: int, count: int) -> list[Point]:
    dice = random.Random(seed)

    def log_uniform(low: float, high: float) -> int:
        return round(math.exp(dice.uniform(math.log(low), math.log(high))))

    def duration() -> int:
        return 0 if dice.random() < 0.25 else log_uniform(5, 100_000)

    return [
        Point(
            threads=log_uniform(1, 256),
            pinned=dice.random() < 0.5,
            inside_ns=duration(),
            outside_ns=duration(),
            locks=1 if dice.random() < 0.6 else log_uniform(2, 1_000_000),
            nested=dice.random() < 0.15,
            holder=dice.choices(range(3), (8, 1, 1))[0],
            cpus=1 if dice.random() < 0.2 else 2,
            neighbour=dice.random() < 0.15,
        )
        for _ in range(count)
    ]


@contextlib.contextmanager
def busy_neighbour(confine: list[str]) -> Iterator[None]:
    # It also ends if this process is killed.
    with subprocess.Popen([*confine, "sh", "-c", "while kill -0 $PPID; do :; done"]) as process:
        try:
            yield
        finally:
            process.terminate()


def measure(runner: Runner, point: Point, go_program: str | None, progress: str) -> Measured:
    confine = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[: point.cpus]))]
    environment = point.shape(point.threads, point.outside_ns)
    offered = runner.commands(environment)["shape"]
    commands = {name: confine + offered[name] for name in CONTESTANTS}
    if go_program is not None:
        commands["go"] = [*confine, go_program]

    # One thread with no lock gives the cost of the work itself, and of the section alone.
    bare = {"no-lock": commands.pop("no-lock")}
    whole, section = (
        runner.measure(Job("work alone", bare, point.shape(1, outside)), progress, runs=1)["no-lock"]
        for outside in (point.outside_ns, 0)
    )
    ideal = max(
        whole["ns"] / point.threads, whole["cpu_ns"] / point.cpus, section["ns"] / min(point.locks, point.threads)
    )
    with busy_neighbour(confine) if point.neighbour else contextlib.nullcontext():
        return Measured(point, runner.measure(Job(str(point), commands, environment), progress), ideal)


def summary(results: list[Measured]) -> Iterator[str]:
    costly = [result for result in results if result.lock_is_the_cost()]
    for name in ("lock2", "preload"):
        for label, some in (("points", results), ("points where the lock is the cost", costly)):
            if some:
                best = statistics.geometric_mean(result.best() / result.outcome[name]["ns"] for result in some)
                glibc = statistics.geometric_mean(over_glibc(result, name, "ns") for result in some)
                yield f"{name}, {len(some)} {label}: {best:.2f}x the best peer, {glibc:.2f}x glibc (geometric means)"
        for result in results:
            speed, cpu = over_glibc(result, name, "ns"), 1 / over_glibc(result, name, "cpu_ns")
            gain = max(speed, over_glibc(result, name, "p99_ns"), over_glibc(result, name, "worst_ns"))
            if speed < 0.9 or (cpu > 1.25 and gain < cpu):
                yield f"{name} loses to glibc at {result.point}: {speed:.2f}x its speed, {cpu:.2f}x its CPU"


def over_glibc(result: Measured, name: str, key: str) -> float:
    return max(result.outcome["glibc"][key], 1e-3) / max(result.outcome[name][key], 1e-3)
