"""The sweep's table, and how lock2 stands against each model."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from statistics import geometric_mean

from points import Load, Point
from runs import Figures, Results

FEWEST_CORES = 8  # The summary counts points from here up.
SHORTEST_WAIT_US = 0.1  # Waits below this are the cost of the call, and count as equal.


def ratio(over: float, under: float) -> float:
    return max(over, 1e-6) / max(under, 1e-6)


def is_too_slow(model: str, point: Point) -> bool:
    """Calibration finds glibc's real mutex 2.5 times as fast as its model on tiny sections with slow cache lines."""
    return model == "futex" and point.name.startswith("tiny") and point.machine != "fast"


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

    def for_each_cpu(self, name: str) -> float:
        return self.against(name) * ratio(self.figures[name]["cpus_busy"], self.figures["lock2"]["cpus_busy"])

    def best(self) -> str:
        return max(self.point.workload.models, key=self.rate)

    def p99_against_glibc(self) -> float:
        names = ("lock2", self.point.workload.models[0])
        return ratio(*(max(self.figures[name]["p99_wait_us"], SHORTEST_WAIT_US) for name in names))

    def is_saturated(self) -> bool:
        """Whether even the best model does less than half of what the cores would do with no lock."""
        load = self.point.load
        return self.rate(self.best()) * max(load.cycle(), 1) < 500 * load.cores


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
                line += f" |{standing.against_glibc():7.2f}{standing.against(standing.best()):7.2f}"
                line += f"{standing.p99_against_glibc():10.2f}" + " saturated" * standing.is_saturated()
            yield line


def comparison(title: str, pairs: list[tuple[Standing, str]]) -> str:
    """A row of the summary, from each point and the model that lock2 meets there."""
    ratios = {standing.point: standing.against(model) for standing, model in pairs}
    for_each_cpu = geometric_mean(standing.for_each_cpu(model) for standing, model in pairs)
    worst = min(ratios, key=ratios.__getitem__)
    means = f"{geometric_mean(ratios.values()):.2f} | {for_each_cpu:.2f}"
    return f"| {title} | {len(pairs)} | {means} | {ratios[worst]:.2f} | {worst} |"


def summary(results: Results) -> Iterator[str]:
    """lock2's throughput over each model's, and over that of the best model at each point."""
    yield "| Simulated: lock2 over | Points | Mean | For each CPU | Worst | Where |"
    yield "|---|--:|--:|--:|--:|---|"
    judged = [standing for standing in standings(results) if standing.point.load.cores >= FEWEST_CORES]
    for group, members in groupby(judged, lambda standing: standing.point.workload.group):
        chosen = list(members)
        for model in chosen[0].point.workload.models:
            pairs = [(standing, model) for standing in chosen]
            trusted = [pair for pair in pairs if not is_too_slow(model, pair[0].point)]
            if trusted:
                yield comparison(f"{group}: {model}", trusted)
            if trusted != pairs:
                yield comparison(f"{group}: {model}, with the points where it is too slow", pairs)
        yield comparison(f"{group}: the best", [(standing, standing.best()) for standing in chosen])
