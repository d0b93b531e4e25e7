"""Runs contestants on points, each run in a process of its own."""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from points import MACHINES, Costs, Load, Point

Figures = dict[str, float]
Results = dict[Point, dict[str, Figures]]

SOURCES = Path(__file__).resolve().parents[1]
BUILD = SOURCES.parents[1] / "build/cores"
MILLISECOND = 1_000_000
HOST_SECONDS = 120


class RunFailed(Exception):
    pass


def request(contestant: str, load: Load, costs: Costs, seed: int, milliseconds: float | None = None) -> str:
    """Without `milliseconds`, the simulator picks a span between the two limits, by what the run costs the host."""
    crowded = load.threads > load.cores
    warm_up = (6 if crowded else 1) * MILLISECOND + 4 * round(load.cycle())
    shortest = (12 if crowded else 1) * MILLISECOND + 20 * round(load.cycle())
    longest = shortest + (100 if crowded else 40) * MILLISECOND
    if milliseconds is not None:
        shortest = longest = round(milliseconds * MILLISECOND)
    return json.dumps(
        {
            "contestant": contestant,
            "load": asdict(load),
            "costs": {name.rstrip("_"): cost for name, cost in asdict(costs).items()},
            "seed": seed,
            "warm_up": warm_up,
            "shortest": shortest,
            "longest": longest,
        }
    )


def execute(program: str, text: str) -> Figures:
    try:
        done = subprocess.run([BUILD / program, text], capture_output=True, text=True, timeout=HOST_SECONDS)
    except subprocess.TimeoutExpired:
        raise RunFailed(f"no result after {HOST_SECONDS} s") from None
    if done.returncode != 0:
        raise RunFailed(done.stderr.strip() or f"exit status {done.returncode}")
    figures: Figures = json.loads(done.stdout)
    return figures


def simulator_version() -> str:
    sources = sorted(path for path in SOURCES.rglob("*") if path.suffix in (".cpp", ".hpp", ".h"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@dataclass(frozen=True)
class Runner:
    seed: int
    contestants: list[str] | None
    milliseconds: float | None
    jobs: int = len(os.sched_getaffinity(0))
    version: str = simulator_version()

    def figures(self, point: Point, contestant: str) -> Figures:
        """A model's figures depend only on the simulator and the request, so they are kept for the next time."""
        text = request(contestant, point.load, MACHINES[point.machine], self.seed, self.milliseconds)
        kept = BUILD / "models" / hashlib.sha256((self.version + text).encode()).hexdigest()
        if kept.exists():
            figures: Figures = json.loads(kept.read_text())
            return figures
        try:
            figures = execute("simulate", text)
        except RunFailed as error:
            raise RunFailed(f"{contestant} on {point}: {error}\nTo repeat it: {BUILD}/simulate '{text}'") from None
        if contestant in point.workload.models:
            kept.parent.mkdir(exist_ok=True)
            draft = kept.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(figures))
            draft.replace(kept)
        return figures

    def run(self, points: list[Point]) -> Results:
        runs = [
            (point, name)
            for point in points
            for name in ("lock2", *point.workload.models)
            if self.contestants is None or name in self.contestants
        ]
        results: Results = {}
        with ThreadPoolExecutor(self.jobs) as pool:
            for count, figures in enumerate(pool.map(lambda run: self.figures(*run), runs)):
                point, name = runs[count]
                results.setdefault(point, {})[name] = figures
                if sys.stderr.isatty():
                    print(f"{count + 1} of {len(runs)}", end="\r", file=sys.stderr)
        return results
