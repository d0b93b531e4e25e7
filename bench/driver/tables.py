"""Results as Markdown rows."""

import statistics
from collections.abc import Iterator

from runner import Figures, Outcome, best_peer
from sweep import Measured, over_glibc

# Each of these is compared with the best peer, except the preload, which replaces glibc.
COLUMNS = {
    "lock2": "C",
    "lock2-cpp": "C++",
    "lock2-shared": "Shared",
    "lock2-semaphore": "Semaphore",
    "classic": "Classic",
    "parking_lot": "parking_lot",
    "preload": "Preload",
}

LEGEND = """\
Times are for one operation of all the threads together, or for `hog` the p99 wait. In the ratios above 1 is better:
the preload is set against glibc, and the others against the best peer. "Lines" is a cache line's round trip, with
the fewest runs that a contestant had in that state. "CPUs, share" is the CPUs kept busy, and the slowest thread's
work over the mean."""


def row(*cells: str) -> str:
    return "| " + " | ".join(cells) + " |"


def header(*titles: str) -> str:
    return row(*titles) + "\n" + row(*["---"] * len(titles))


def duration(nanoseconds: float) -> str:
    for unit, size in (("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.3g} ns"


def key_of(workload: str) -> str:
    return "p99_ns" if workload.startswith("hog") else "ns"


def ratio(outcome: Outcome, name: str, key: str) -> float | None:
    rival = "glibc" if name == "preload" else best_peer(outcome, key)
    if name not in outcome or rival not in outcome:
        return None
    return outcome[rival][key] / outcome[name][key]


def load(figures: Figures) -> str:
    return f"{figures['cpu_ns'] / figures['ns']:.1f}, {figures['share']:.2f}"


def lines(state: str, outcome: Outcome) -> str:
    trips = [figures["trip_ns"] for figures in outcome.values() if "trip_ns" in figures]
    runs = min(figures["runs"] for figures in outcome.values())
    return f"{state} {statistics.median(trips):.0f} ns ({runs})" if trips else ""


class WorkloadTable:
    def __init__(self, contestants: list[str]) -> None:
        self.columns = [name for name in COLUMNS if name in contestants]

    def header(self) -> str:
        ratios = [COLUMNS[name] for name in self.columns]
        return header("Workload", "Lines", "lock2", "Best peer", "glibc", *ratios, "CPUs, share", "Preload's")

    def rows(self, workload: str, outcomes: dict[str, Outcome]) -> str:
        return "\n".join(self._row(workload, state, outcome) for state, outcome in outcomes.items())

    def _row(self, workload: str, state: str, outcome: Outcome) -> str:
        key = key_of(workload)
        peer = best_peer(outcome, key)
        times = [duration(outcome[name][key]) if name in outcome else "" for name in ("lock2", peer, "glibc")]
        ratios = [ratio(outcome, name, key) for name in self.columns]
        return row(
            workload,
            lines(state, outcome),
            times[0],
            f"{times[1]} {peer}",
            times[2],
            *("" if value is None else f"{value:.2f}" for value in ratios),
            *(load(outcome[name]) if name in outcome else "" for name in ("lock2", "preload")),
        )


def floors(outcomes: dict[str, dict[str, Outcome]]) -> Iterator[str]:
    for solo in outcomes.get("solo", {}).values():
        for name, floor, where in (("lock2", "floor", "inline"), ("preload", "floor-preload", "behind the same calls")):
            if name in solo and floor in solo:
                times, least = solo[name]["ns"] / solo[floor]["ns"], duration(solo[floor]["ns"])
                yield f"On one thread {name} takes {times:.2f} times a bare CAS and store {where} ({least})."


SWEEP_HEADER = header(
    *("Point", "Lines", "Ideal", "lock2", "Best peer", "To best", "To glibc", "Preload"),
    *("CPUs, share", "glibc's", "p99, worst", "glibc's"),
)


def waits(figures: Figures) -> str:
    return f"{duration(figures['p99_ns'])}, {duration(figures['worst_ns'])}" if "p99_ns" in figures else ""


def sweep_row(result: Measured) -> str:
    ours, glibc = result.outcome["lock2"], result.outcome["glibc"]
    key = result.point.key()
    return row(
        str(result.point),
        lines(result.state, result.outcome),
        duration(result.ideal_ns),
        duration(ours[key]),
        f"{duration(result.best())} {best_peer(result.outcome, key)}",
        f"{result.best() / ours[key]:.2f}",
        *(f"{over_glibc(result, name, key):.2f}" for name in ("lock2", "preload")),
        load(ours),
        load(glibc),
        waits(ours),
        waits(glibc),
    )
