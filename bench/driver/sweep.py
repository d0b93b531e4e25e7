"""Workloads drawn at random from a seed, so that nobody can tune for them."""

import contextlib
import math
import random
from dataclasses import dataclass, replace
from functools import partial

from jobs import BUILD, CPUS, Figures, Job, Settings, build
from native import Entry, offered
from side import Side

HOLDERS = ("computes", "calls the kernel", "sleeps")
KINDS = ("sections", "pool", "barrier")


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
    idle_us: int = 0
    neighbour: bool = False
    quota: float | None = None
    starts_on: int | None = None  # CPUs, until the libraries have loaded.

    def __str__(self) -> str:
        parts = [self.kind] * (self.kind != "sections")
        parts += [f"{self.threads} threads on {self.cpus}", f"{self.inside_ns}/{self.outside_ns} ns"]
        parts += [f"{self.locks} locks"] * (self.locks > 1) + ["pinned"] * self.pinned + ["nested"] * self.nested
        parts += [f"{self.in_turn} in turn"] * (self.in_turn > 1)
        parts += [f"bursts of {self.burst} with gaps of {self.gap_ns} ns"] * (self.burst > 0)
        parts += [f"light, with sleeps of {self.idle_us} µs"] * (self.idle_us > 0)
        parts += [HOLDERS[self.holder]] * (self.holder != 0) + ["neighbour"] * self.neighbour
        parts += [f"quota of {self.quota} CPU"] * bool(self.quota)
        parts += [f"starts on {self.starts_on}"] * bool(self.starts_on)
        return ", ".join(parts)

    def environment(self) -> dict[str, str]:
        fields = [self.threads, self.pinned, self.inside_ns, self.outside_ns, self.locks, self.nested, self.holder]
        fields += [self.in_turn, self.burst, self.gap_ns, self.idle_us, KINDS.index(self.kind)]
        return {
            "LOCK2_BENCH_SHAPE": " ".join(str(int(field)) for field in fields),
            "LOCK2_BENCH_CPUS": " ".join(map(str, CPUS[: self.cpus])),
        }

    def runs_on_go(self) -> bool:
        return (self.kind, self.in_turn, self.burst, self.idle_us, self.starts_on) == ("sections", 1, 0, 0, None)

    def run(self, entry: Entry, milliseconds: int) -> Figures:
        entry = replace(entry, side=replace(entry.side, prefix=confined(self.starts_on or self.cpus).prefix))
        # The neighbour also ends if this process is killed.
        neighbour = confined(self.cpus).start(["sh", "-c", "while kill -0 $PPID; do :; done"])
        with neighbour if self.neighbour else contextlib.nullcontext():
            # A quota needs several of its periods, and a light load enough work to outweigh the start.
            length = 3 if self.quota or self.idle_us else 1
            return entry.run(length * milliseconds, self.quota, **self.environment())

    def ideal_ns(self, no_lock: Entry, milliseconds: int) -> float:
        """The time of an operation with a lock that costs nothing, the sections still running one at a time."""
        cpus = 1 if self.quota else self.cpus
        if self.kind != "sections":
            return max(self.inside_ns, (self.inside_ns + self.outside_ns) / min(cpus, self.threads + 1), 1)
        alone = replace(self, threads=1, neighbour=False, quota=None)
        whole = alone.run(no_lock, milliseconds)
        if self.quota:
            return whole["cpu_ns"]
        section = replace(alone, outside_ns=0, burst=0).run(no_lock, milliseconds)
        overlapping = min(self.locks * self.in_turn, self.threads)
        return max(whole["ns"] / self.threads, whole["cpu_ns"] / cpus, section["ns"] / overlapping)


def confined(cpus: int) -> Side:
    return Side(prefix=["taskset", "-c", ",".join(map(str, CPUS[:cpus]))])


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

    def light() -> Point:
        """Each thread of the sections, or the one that drives the others, sleeps far longer than they all work."""
        kind, threads, idle_us = dice.choice(KINDS), log_uniform(2, 32), log_uniform(200, 2_000)
        inside, outside = (log_uniform(20, 100 * idle_us / threads) for _ in range(2))
        return Point(threads, False, 0 if kind == "barrier" else inside, outside, len(CPUS), kind, idle_us=idle_us)

    return [light() if index % 8 == 7 else surroundings(workload()) for index in range(count)]


def jobs(settings: Settings, seed: int, count: int) -> list[Job]:
    """Under a quota or a light load, CPU time counts. A light load has no ideal, as its lock is never the limit."""
    found = []
    for number, point in enumerate(draw(seed, count), 1):
        if not settings.wanted(f"sweep/{number}"):
            continue
        with_no_lock = replace(settings, contestants=[*settings.contestants, "no-lock"])
        entries = offered(("locks", "peers"), with_no_lock, **point.environment())["sweep/shape"]
        ideal = partial(point.ideal_ns, entries.pop("no-lock", Entry([])), settings.milliseconds)
        if "go" in settings.contestants and point.runs_on_go():
            build("go")
            entries |= {"go": Entry([BUILD / "go/shape"])} if (BUILD / "go/shape").exists() else {}
        runs = {name: partial(point.run, entry, settings.milliseconds) for name, entry in entries.items()}
        key = "cpu_ns" if point.quota or point.idle_us else "ns"
        found.append(Job(f"sweep/{number}: {point}", runs, key, None if point.idle_us else ideal))
    return found
