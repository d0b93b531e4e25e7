"""Results as Markdown rows."""

from runner import Figures, Outcome, best_peer
from sweep import Measured

# Each of these is compared with the best peer, except the preload, which replaces glibc.
OURS = ("lock2", "lock2-cpp", "lock2-shared", "lock2-semaphore", "classic", "preload")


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


WORKLOAD_HEADER = header(
    "Workload", "lock2", "Best peer", "glibc", "C", "C++", "Shared", "Semaphore", "Classic", "Preload", "CPUs, share"
)


def workload_row(workload: str, outcome: Outcome) -> str:
    key = key_of(workload)
    peer = best_peer(outcome, key)
    times = [duration(outcome[name][key]) if name in outcome else "" for name in ("lock2", peer, "glibc")]
    ratios = [ratio(outcome, name, key) for name in OURS]
    return row(
        workload,
        times[0],
        f"{times[1]} {peer}",
        times[2],
        *("" if value is None else f"{value:.2f}" for value in ratios),
        load(outcome["lock2"]) if "lock2" in outcome else "",
    )


SWEEP_HEADER = header(
    "Point", "Ideal", "lock2", "Best peer", "To best", "To glibc", "Preload", "CPUs, share", "glibc's", "p99, worst", "glibc's"
)


def sweep_row(result: Measured) -> str:
    ours, glibc = result.outcome["lock2"], result.outcome["glibc"]
    return row(
        str(result.point),
        duration(result.ideal_ns),
        duration(ours["ns"]),
        f"{duration(result.best())} {best_peer(result.outcome, 'ns')}",
        f"{result.best() / ours['ns']:.2f}",
        f"{glibc['ns'] / ours['ns']:.2f}",
        f"{glibc['ns'] / result.outcome['preload']['ns']:.2f}",
        load(ours),
        load(glibc),
        *(f"{duration(figures['p99_ns'])}, {duration(figures['worst_ns'])}" for figures in (ours, glibc)),
    )
