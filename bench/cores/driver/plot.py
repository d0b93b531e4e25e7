"""Draws throughput against cores: a row for each shape, and a column for each machine."""

from pathlib import Path

from matplotlib import rcParams  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

from report import describe
from runs import Results


def draw(results: Results, path: Path) -> None:
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lock2", "font.size": 8})
    shapes = list(dict.fromkeys(point.name for point in results))
    machines = list(dict.fromkeys(point.machine for point in results))
    height = 2.3 * len(shapes) + 0.6
    figure = Figure(figsize=(1 + 3.6 * len(machines), height))
    margins = {"top": 1 - 0.7 / height, "bottom": 0.45 / height, "hspace": 0.55}
    grid = figure.subplots(len(shapes), len(machines), squeeze=False, sharey="row", gridspec_kw=margins)
    figure.suptitle("Simulated: operations per µs against cores", y=1 - 0.05 / height)
    for shape, row in zip(shapes, grid):
        for machine, axes in zip(machines, row):
            points = [point for point in results if (point.name, point.machine) == (shape, machine)]
            cores = [str(point.load.cores) for point in points]
            for name in results[points[0]]:
                rates = [results[point][name]["ops_per_us"] for point in points]
                style = {"color": "black", "linewidth": 2} if name == "lock2" else {"linewidth": 1}
                axes.plot(cores, rates, marker=".", label=name, **style)
            axes.set_title(f"{shape}, {machine}\n{describe(points[0].load)}", fontsize=7)
        row[0].set_ylim(bottom=0)
        row[0].legend(fontsize=6)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
