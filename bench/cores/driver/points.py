"""The simulated machines, the workloads with their contestants, and the points of the sweep."""

import math
import random
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Costs:
    """A machine. Times are in nanoseconds."""

    transfer: int  # Moving a cache line between cores. A round trip between two spinning threads is four of these.
    far_transfer: int = 0  # The same between sockets.
    sockets: int = 1
    atomic: int = 5  # A read-modify-write of a line that the core owns.
    pause: int = 25
    clock: int = 9  # Reading the time stamp counter.
    system_call: int = 200  # A futex call that neither sleeps nor wakes.
    yield_: int = 400  # sched_yield with nothing else to run.
    context_switch: int = 1_100
    wake_call: int = 1_000  # What the waker pays for each thread that it wakes.
    wake_latency: int = 5_000  # From the start of that until the thread runs on a core that was idle.


MACHINES = {
    "fast": Costs(transfer=25),
    "slow": Costs(transfer=100),
    "sockets": Costs(transfer=45, far_transfer=130, sockets=2, wake_latency=30_000),
}


@dataclass(frozen=True)
class Workload:
    group: str
    models: tuple[str, ...]  # The first is glibc's.


WORKLOADS = {
    "mutex": Workload("mutex", ("futex", "adaptive", "abseil", "swift", "mcs")),
    "rwlock": Workload("rwlock", ("glibc", "counter", "slotted")),
    "queue": Workload("cond", ("glibc", "abseil")),
    "pool": Workload("cond", ("glibc", "abseil")),
    "barrier": Workload("cond", ("glibc", "abseil")),
    "monitor": Workload("monitor", ("futex", "swift")),
    "run": Workload("run", ("futex", "swift", "mcs")),
    "phases": Workload("arrivals", ("glibc",)),
    "latches": Workload("arrivals", ("glibc",)),
}
GROUPS = list(dict.fromkeys(workload.group for workload in WORKLOADS.values()))


@dataclass(frozen=True)
class Load:
    """What the threads do. Times are means, in nanoseconds. workloads.hpp has the code."""

    workload: str
    inside: int
    outside: int
    lines: int = 1  # Cache lines of data under each lock. With 0 the data is on the lock's own line.
    locks: int = 1
    held: int = 1  # Locks that one operation takes.
    in_turn: int = 1  # Sets of `locks`, which each thread goes round.
    write_every: int = 0
    burst: int = 0  # Operations between two gaps.
    gap: int = 0  # Computation between two bursts, or between the jobs that a pool is given.
    threads: int = 1
    cores: int = 1

    def cycle(self) -> float:
        """The time of one operation with no lock and no cache misses."""
        return self.inside + self.outside + (self.gap / self.burst if self.burst else 0)


@dataclass(frozen=True)
class Point:
    name: str
    machine: str
    load: Load

    @property
    def workload(self) -> Workload:
        return WORKLOADS[self.load.workload]

    def __str__(self) -> str:
        return f"{self.name} ({self.machine}, {self.load.cores} cores)"


# Here `threads` is for each core.
SHAPES = {
    "tiny": Load("mutex", 0, 0, lines=0),
    "tiny-20ns": Load("mutex", 20, 20),
    "short": Load("mutex", 50, 500, lines=2),
    "short-rare": Load("mutex", 50, 5_000, lines=2),
    "medium": Load("mutex", 300, 3_000, lines=3),
    "long": Load("mutex", 1_000, 20_000, lines=4),
    "very-long": Load("mutex", 7_000, 70_000, lines=4),
    "shards-16": Load("mutex", 200, 300, lines=2, locks=16),
    "shards-64": Load("mutex", 1_000, 200, lines=2, locks=64),
    "bursts": Load("mutex", 50, 50, lines=2, burst=30, gap=100_000),
    "three-held": Load("mutex", 100, 1_000, locks=24, held=3),
    "three-in-turn": Load("mutex", 20, 100, lines=2, in_turn=3),
    "crowded-short": Load("mutex", 50, 500, lines=2, threads=4),
    "crowded-long": Load("mutex", 1_000, 20_000, lines=4, threads=2),
    "reads-only": Load("rwlock", 50, 50, lines=2, write_every=1_000_000_000),
    "write-in-10000": Load("rwlock", 50, 100, lines=2, write_every=10_000),
    "write-in-1000": Load("rwlock", 200, 200, lines=2, write_every=1_000),
    "write-in-100": Load("rwlock", 1_000, 1_000, lines=2, write_every=100),
    "write-in-50-long": Load("rwlock", 10_000, 10_000, lines=2, write_every=50),
    "write-in-20": Load("rwlock", 1_000, 4_000, lines=2, write_every=20),
    "write-in-5": Load("rwlock", 50, 500, lines=2, write_every=5),
    "write-in-20-shards": Load("rwlock", 200, 300, lines=2, write_every=20, locks=16),
    "write-in-100-crowded": Load("rwlock", 500, 2_000, lines=2, write_every=100, threads=2),
    "queue": Load("queue", 20, 200),
    "queue-slow-items": Load("queue", 50, 10_000),
    "queue-crowded": Load("queue", 20, 1_000, threads=2),
    "pool": Load("pool", 20, 2_000, gap=500),
    "pool-long-jobs": Load("pool", 20, 50_000, gap=5_000),
    "barrier": Load("barrier", 0, 1_000, lines=0),
    "barrier-long-steps": Load("barrier", 0, 30_000, lines=0),
    "barrier-crowded": Load("barrier", 0, 1_000, lines=0, threads=2),
    "monitor-short": Load("monitor", 50, 200, lines=0),
    "monitor-medium": Load("monitor", 500, 2_000, lines=0),
    "monitors-32": Load("monitor", 200, 300, lines=0, locks=32),
    "monitors-256": Load("monitor", 200, 300, lines=0, locks=256),
    "monitors-1024": Load("monitor", 50, 50, lines=0, locks=1_024),
    "run-short": Load("run", 50, 500, lines=2),
    "run-short-wide": Load("run", 50, 500, lines=8),
    "run-medium": Load("run", 300, 1_000, lines=2),
    "run-medium-wide": Load("run", 300, 1_000, lines=8),
    "phases": Load("phases", 0, 1_000),
    "latches": Load("latches", 0, 1_000),
}


def drawn_shapes(seed: int) -> dict[str, Load]:
    """Shapes that nobody chose, so that a lock tuned on one seed can be judged on another."""
    generator = random.Random(seed)

    def between(low: int, high: int) -> int:
        return round(math.exp(generator.uniform(math.log(low), math.log(high))))

    def draw(workload: str) -> Load:
        inside = between(20, 5_000)
        locks = generator.choice([1, 1, 1, 4, 32])
        return Load(workload, inside, inside * between(1, 100), lines=generator.choice([0, 1, 2, 4, 8]), locks=locks)

    shapes = {f"drawn-{index}": draw("mutex") for index in range(1, 5)}
    return shapes | {f"drawn-rw-{index}": replace(draw("rwlock"), write_every=between(3, 500)) for index in (1, 2)}


def sweep(seed: int, machines: list[str], core_counts: list[int]) -> list[Point]:
    shapes = sorted((SHAPES | drawn_shapes(seed)).items(), key=lambda item: list(WORKLOADS).index(item[1].workload))
    return [
        Point(name, machine, replace(load, cores=cores, threads=cores * load.threads))
        for name, load in shapes
        for machine in machines
        for cores in core_counts
    ]
