"""Draws the results as SVG files."""

from pathlib import Path

from matplotlib.figure import Figure  # type: ignore[import]

from jobs import Result
from tables import ratios

HEADLINES = {
    "mutex/solo": "mutex, 1 thread",
    "mutex/tiny-2": "mutex, 2 threads, tiny section",
    "mutex/tiny-8": "mutex, 8 threads, tiny section",
    "mutex/tiny-64": "mutex, 64 threads, tiny section",
    "mutex/mixed-8": "mutex, 8 threads, 50 ns in, 200 ns out",
    "mutex/long-8": "mutex, 8 threads, 7 µs in and out",
    "cond/queue-8": "bounded queue, 8 threads",
    "cond/broadcast-32": "barrier by broadcast, 32 threads",
    "rwlock/solo-read": "rwlock, 1 reader",
    "rwlock/rare-2": "rwlock, 1 write in 1000",
    "rwlock/often-4": "rwlock, 1 write in 5",
}


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, metadata={"Date": None}, bbox_inches="tight", facecolor="white")


def workloads(results: list[Result], directory: Path) -> None:
    rows = [name for name in HEADLINES if any(result.job.name == name for result in results)]
    figure = Figure(figsize=(7, 1 + 0.45 * len(rows)))
    axes = figure.subplots()
    series = (("lock2", "best", "linked, over the best peer", -0.2), ("preload", "glibc", "preloaded, over glibc", 0.2))
    for contestant, rival, label, offset in series:
        gains = ratios(results, contestant, rival)
        lengths = [gains.get(name, 0) for name in rows]
        bars = axes.barh([index + offset for index in range(len(rows))], lengths, height=0.4, label=label)
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.set_yticks(range(len(rows)), [HEADLINES[name] for name in rows])
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("times the throughput (1 is a tie)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower center", bbox_to_anchor=(0.4, 1), ncol=2, frameon=False)
    save(figure, directory / "workloads.svg")


def sweep(results: list[Result], directory: Path) -> None:
    figure = Figure(figsize=(7, 4))
    axes = figure.subplots()
    busy = [result for result in results if result.ideal and "glibc" in result.outcome()]
    costs = {result.job.name: result.outcome()["glibc"][result.job.key] / result.ideal for result in busy}
    for name, label, marker in (("lock2", "linked", "o"), ("preload", "preloaded", "x")):
        gains = ratios(busy, name, "glibc")
        axes.scatter([costs[point] for point in gains], list(gains.values()), s=18, marker=marker, label=label)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.set_xlabel("glibc's time over the time with a free lock")
    axes.set_ylabel("times glibc's throughput")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    save(figure, directory / "sweep.svg")
