"""The sweep's table, and how lock2 stands against each target."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import geometric_mean

from points import Load, Point
from runs import Figures, Results

FEWEST_CORES = 8  # Targets apply from here up.
SHORTEST_WAIT_US = 0.1  # Waits below this are the cost of the call, and count as equal.
LISTED = 5


def ratio(over: float, under: float) -> float:
    return max(over, 1e-6) / max(under, 1e-6)


@dataclass(frozen=True)
class Standing:
    """lock2 and all the models at one point."""

    point: Point
    figures: dict[str, Figures]

    def rate(self, name: str) -> float:
        return self.figures[name]["ops_per_us"]

    def against(self, name: str) -> float:
        return ratio(self.rate("lock2"), self.rate(name))

    def against_glibc(self) -> float:
        return self.against(self.point.workload.models[0])

    def against_best(self) -> float:
        return min(map(self.against, self.point.workload.models))

    def p99_against_glibc(self) -> float:
        names = ("lock2", self.point.workload.models[0])
        return ratio(*(max(self.figures[name]["p99_wait_us"], SHORTEST_WAIT_US) for name in names))

    def is_saturated(self) -> bool:
        """Whether even the best model does less than half of what the cores would do with no lock."""
        load = self.point.load
        return max(map(self.rate, self.point.workload.models)) * max(load.cycle(), 1) < 500 * load.cores


def standings(results: Results) -> list[Standing]:
    return [Standing(point, figures) for point, figures in results.items() if len(figures) > len(point.workload.models)]


def describe(load: Load) -> str:
    parts = [
        f"{load.inside} ns inside, {load.outside} ns outside, {load.lines} lines",
        f"{load.locks} locks" * (load.locks > 1),
        f"{load.held} held" * (load.held > 1),
        f"{load.in_turn} in turn" * (load.in_turn > 1),
        f"1 write in {load.write_every}" * (load.write_every > 0),
        f"bursts of {load.burst}" * (load.burst > 0),
        f"gaps of {load.gap} ns" * (load.gap > 0),
        f"{load.threads / load.cores:g} threads a core" * (load.threads != load.cores),
    ]
    return ", ".join(filter(None, parts))


def point_table(figures: dict[str, Figures]) -> Iterator[str]:
    columns = ["ops_per_us", "p99_wait_us", "worst_wait_us", "slowest_share", "cpus_busy"]
    columns += ["transfers_per_op", "sleeps_per_op", "system_calls_per_op"]
    yield " " * 9 + "  ".join(columns)
    for name, row in figures.items():
        yield f"{name:9}" + "  ".join(f"{row[column]:{len(column)}.3f}" for column in columns)


def sweep_table(results: Results) -> Iterator[str]:
    """Operations per microsecond for each contestant, then the other figures of the first."""
    complete = {standing.point: standing for standing in standings(results)}
    for name, group in groupby(results, lambda point: point.name):
        points = list(group)
        names = list(results[points[0]])
        yield f"\n{name}: {describe(points[0].load)}"
        header = "machine cores" + "".join(f"{each:>9}" for each in names) + " |  p99 us worst us share   CPUs"
        yield header + " | /glibc  /best p99/glibc" * (points[0] in complete)
        for point in points:
            first = results[point][names[0]]
            line = f"{point.machine:8}{point.load.cores:5}"
            line += "".join(f"{row['ops_per_us']:9.3f}" for row in results[point].values())
            line += f" |{first['p99_wait_us']:8.1f}{first['worst_wait_us']:9.0f}"
            line += f"{first['slowest_share']:6.2f}{first['cpus_busy']:7.1f}"
            if standing := complete.get(point):
                line += f" |{standing.against_glibc():7.2f}{standing.against_best():7.2f}"
                line += f"{standing.p99_against_glibc():10.2f}" + " saturated" * standing.is_saturated()
            yield line


def target(title: str, ratios: dict[Point, float], each: float = 0, mean: float = 0, most: float = 0) -> Iterator[str]:
    """`each` is the least that any point may have, `most` the most, and `mean` the least geometric mean."""
    if not ratios:
        return
    ranked = sorted(ratios, key=ratios.__getitem__, reverse=bool(most))
    missed = [point for point in ranked if ratios[point] < each or (most and ratios[point] > most)]
    average = geometric_mean(ratios.values())
    wanted = [f"each {each:g} or more" * bool(each), f"each {most:g} or less" * bool(most)]
    wanted.append(f"mean {mean:g}" * bool(mean))
    yield (
        f"{'MISSED' if missed or average < mean else 'met':7}{title} ({', '.join(filter(None, wanted))}): "
        f"geometric mean {average:.2f}, worst {ratios[ranked[0]]:.2f}, "
        + f"{len(missed)} miss of " * bool(each or most)
        + f"{len(ranked)} points"
    )
    for point in (ranked if average < mean else missed)[:LISTED]:
        yield f"{ratios[point]:14.2f}  {point}"


def summary(results: Results) -> Iterator[str]:
    judged = [standing for standing in standings(results) if standing.point.load.cores >= FEWEST_CORES]

    def group(name: str) -> list[Standing]:
        return [standing for standing in judged if standing.point.workload.group == name]

    def ratios(chosen: list[Standing], figure: Callable[[Standing], float]) -> dict[Point, float]:
        return {standing.point: figure(standing) for standing in chosen}

    mutex = group("mutex")
    saturated = [standing for standing in mutex if standing.is_saturated()]
    tiny = [standing for standing in mutex if standing.point.name.startswith("tiny")]
    yield from target("mutex against futex", ratios(mutex, Standing.against_glibc), each=1)
    yield from target("mutex p99 wait against futex", ratios(mutex, Standing.p99_against_glibc), most=2)
    yield from target("saturated mutex against futex", ratios(saturated, Standing.against_glibc), mean=1.5)
    yield from target("saturated mutex against the best model", ratios(saturated, Standing.against_best), mean=0.9)
    yield from target("tiny section against the best model", ratios(tiny, Standing.against_best), each=3)

    rare = [standing for standing in group("rwlock") if standing.point.load.write_every >= 1000]
    mixed = [standing for standing in group("rwlock") if standing.point.load.write_every < 1000]
    growth = {
        more.point: ratio(more.rate("lock2"), fewer.rate("lock2"))
        for fewer, more in pairwise(rare)
        if (fewer.point.name, fewer.point.machine) == (more.point.name, more.point.machine)
    }
    at_64 = {standing.point: standing.against("counter") for standing in rare if standing.point.load.cores == 64}
    yield from target("rare writes against the next fewer cores", growth, each=1)
    yield from target("rare writes against counter on 64 cores", at_64, each=5)
    yield from target("other rwlock mixes against the best model", ratios(mixed, Standing.against_best), each=0.9)
    yield from target("condition against glibc", ratios(group("cond"), Standing.against_glibc), each=1, mean=2)
    yield from target("monitor against futex", ratios(group("monitor"), Standing.against_glibc), each=0.95)
    combined = [standing for standing in group("run") if standing.point.load.cores >= 16]
    yield from target("run against futex, from 16 cores", ratios(combined, Standing.against_glibc), each=3)
    yield from target("run against mcs, from 16 cores", ratios(combined, lambda one: one.against("mcs")), each=2)
    yield from target("barrier and latch against glibc", ratios(group("arrivals"), Standing.against_glibc), each=2)
