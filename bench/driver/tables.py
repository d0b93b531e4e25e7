"""Results as Markdown tables."""

from collections.abc import Callable, Iterable, Iterator
from statistics import geometric_mean

from jobs import PEERS, VARIANTS, Job, Outcome, Result, best_peer, speed_up

Cell = Callable[[Outcome, str], str]  # From an outcome, and the key of the figure that counts.


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def header(*titles: str) -> str:
    return row(titles) + "\n|---" + "|--:" * (len(titles) - 1) + "|"


def duration(nanoseconds: float) -> str:
    unit, size = next(pair for pair in (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 0)) if nanoseconds >= pair[1])
    return f"{nanoseconds / (size or 1):.3g} {unit}".replace("1e+03", "1000")


def time(name: str) -> Cell:
    return lambda outcome, key: duration(outcome[name][key]) if name in outcome else ""


def best(outcome: Outcome, key: str) -> str:
    peer = best_peer(outcome, key)
    return f"{time(peer)(outcome, key)} {peer}"


def ratio(name: str, rival: str, other_key: str = "") -> Cell:
    return lambda outcome, key: f"{value:.2f}" if (value := speed_up(outcome, name, rival, other_key or key)) else ""


def load(outcome: Outcome, key: str) -> str:
    ours = outcome.get("lock2")
    return f"{ours['cpu_ns'] / ours['ns']:.1f}, {ours['share']:.2f}" if ours and key != "p99_ns" else ""


def noise(outcome: Outcome, _: str) -> str:
    return f"{max((figures['noise'] for figures in outcome.values()), default=0):.0%}"


# Each column has a title, the contestant without which it is left out, and its cell.
Columns = list[tuple[str, str, Cell]]

LOCKS: Columns = [
    ("lock2", "lock2", time("lock2")),
    ("Best peer", "", best),
    ("Over the best", "lock2", ratio("lock2", "best")),
    ("Over glibc", "glibc", ratio("lock2", "glibc")),
    *((f"{name} over glibc", name, ratio(name, "glibc")) for name in VARIANTS),
    ("Preload over glibc", "preload", ratio("preload", "glibc")),
    ("Preload over base", "base", ratio("preload", "base")),
    ("Over lock2's mutex", "lock2-mutex", ratio("lock2", "lock2-mutex")),
    ("CPUs, share", "lock2", load),
]
COLUMNS: dict[str, Columns] = {
    "real": [
        ("glibc", "glibc", time("glibc")),
        ("Preload", "preload", time("preload")),
        ("Speed-up", "glibc", ratio("preload", "glibc")),
        ("For each CPU second", "glibc", ratio("preload", "glibc", "cpu_ns")),
        ("Over base", "base", ratio("preload", "base")),
        ("Noise", "", noise),
    ],
    # These are multiples of a time, so less is better.
    "tools": [
        ("glibc", "glibc", time("glibc")),
        ("`run`", "run", time("run")),
        *((f"`{tool}` ÷ `run`", tool, ratio("run", tool)) for tool in ("attachable", "profile", "check")),
        *((f"`{tool}` ÷ glibc", tool, ratio("glibc", tool)) for tool in ("check", "helgrind")),
        ("Noise", "", noise),
    ],
}


class Table:
    def __init__(self, suite: str, jobs: list[Job]) -> None:
        present = {"", *(name for job in jobs for name in job.contestants)}
        self.cells = {title: cell for title, needed, cell in COLUMNS.get(suite, LOCKS) if needed in present}

    def header(self) -> str:
        return header("Workload", "Lines", *self.cells)

    def rows(self, result: Result) -> Iterator[str]:
        for state, outcome in result.by_state.items():
            yield row([result.job.name, state, *(cell(outcome, result.job.key) for cell in self.cells.values())])


def details(results: list[Result]) -> Iterator[str]:
    yield header("Workload", "Lines", "Contestant", "Runs", "Noise", "Time", "CPU time", "p99", "Worst", "Share")
    for result in results:
        for state, outcome in result.by_state.items():
            for name, own in outcome.items():
                times = [duration(own[key]) if key in own else "" for key in ("ns", "cpu_ns", "p99_ns", "worst_ns")]
                share = f"{own['share']:.2f}" if "share" in own else ""
                yield row([result.job.name, state, name, str(own["runs"]), f"{own['noise']:.0%}", *times, share])


def lock_is_the_cost(result: Result) -> bool:
    outcome, key = result.outcome(), result.job.key
    peer = best_peer(outcome, key)
    return bool(peer and result.ideal) and outcome[peer][key] > 2 * result.ideal


def ratios(results: Iterable[Result], name: str, rival: str, key: str = "") -> dict[str, float]:
    """By point, where both ran."""
    found = {each.job.name: speed_up(each.outcome(), name, rival, key or each.job.key) for each in results}
    return {point: value for point, value in found.items() if value}


def mean(values: dict[str, float]) -> str:
    return f"{geometric_mean(values.values()):.2f} ({len(values)})" if values else ""


def sweep_summary(results: list[Result]) -> Iterator[str]:
    """Geometric means against each rival, with the number of points that both ran."""
    titles = ("All points", "For each CPU second", "Where the lock is the cost", "Light loads", "Worst")
    yield header("Throughput", *titles)
    pairs = [("lock2", rival) for rival in (*PEERS, "best")]
    pairs += [(name, rival) for name in (*VARIANTS, "preload") for rival in ("glibc", "best")]
    groups = [list(filter(lock_is_the_cost, results)), [result for result in results if not result.ideal]]
    for name, rival in (*pairs, ("preload", "base")):
        if overall := ratios(results, name, rival):
            means = [overall, ratios(results, name, rival, "cpu_ns"), *(ratios(some, name, rival) for some in groups)]
            worst = min(overall, key=overall.__getitem__)
            title = f"{name} over {'the best at each point' if rival == 'best' else rival}"
            yield row([title, *map(mean, means), f"{overall[worst]:.2f} ({worst.partition(':')[0]})"])
    yield ""
    for name in ("lock2", "lock2-small", "preload"):
        for point, value in ratios(results, name, "glibc").items():
            if value < 0.9:
                yield f"- {name} has {value:.2f} of glibc's throughput at {point}"
