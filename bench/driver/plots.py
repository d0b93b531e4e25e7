"""Draws the results as SVG files."""

from pathlib import Path

from matplotlib.figure import Figure  # type: ignore[import]

from runner import Outcome
from sweep import Measured, over_glibc
from tables import key_of, ratio

HEADLINES = {
    "solo": "1 thread",
    "tiny-2": "2 threads, tiny section",
    "tiny-8": "8 threads, tiny section",
    "tiny-64": "64 threads, tiny section",
    "mixed-8": "8 threads, 50 ns in, 200 ns out",
    "striped-8": "8 threads, 4096 locks",
    "long-8": "8 threads, 7 µs in and out",
    "queue-8": "bounded queue, 8 threads",
    "broadcast-16": "barrier by broadcast, 16 threads",
    "rw-rare-2": "rwlock, 1 write in 1000",
    "rw-often-4": "rwlock, 1 write in 5",
}


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, metadata={"Date": None}, bbox_inches="tight", facecolor="white")


def plot_workloads(outcomes: dict[str, dict[str, Outcome]], path: Path) -> None:
    rows = [(name, state) for name in HEADLINES for state in outcomes.get(name, {})]
    figure = Figure(figsize=(7, 1 + 0.45 * len(rows)))
    axes = figure.subplots()
    series = (("lock2", "linked, against the best peer", -0.2), ("preload", "preloaded, against glibc", 0.2))
    for contestant, label, offset in series:
        ratios = [ratio(outcomes[name][state], contestant, key_of(name)) or 0 for name, state in rows]
        bars = axes.barh([index + offset for index in range(len(rows))], ratios, height=0.4, label=label)
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.set_yticks(range(len(rows)), [HEADLINES[name] + f" ({state} lines)" * bool(state) for name, state in rows])
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("times the throughput (1 is a tie)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower center", bbox_to_anchor=(0.4, 1), ncol=2, frameon=False)
    save(figure, path)


def plot_sweep(results: list[Measured], path: Path) -> None:
    figure = Figure(figsize=(7, 4))
    axes = figure.subplots()
    costs = [result.outcome["glibc"][result.point.key()] / result.ideal_ns for result in results]
    for name, label, marker in (("lock2", "linked", "o"), ("preload", "preloaded", "x")):
        ratios = [over_glibc(result, name, result.point.key()) for result in results]
        axes.scatter(costs, ratios, s=18, marker=marker, label=label)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.set_xlabel("glibc's time over the time with a free lock")
    axes.set_ylabel("times glibc's throughput")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    save(figure, path)
