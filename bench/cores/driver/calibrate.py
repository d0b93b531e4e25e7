"""Runs the peers on this machine's cores and their models on simulated ones, and prints how far apart they are.

Run nothing else meanwhile. No figure of lock2's enters into it.
"""

import argparse
import math
import os
import statistics
import sys
from collections import defaultdict
from dataclasses import replace

from main import number
from points import MACHINES, SHAPES, WORKLOADS, Costs, Load
from runs import RunFailed, execute, request

NAMES = (
    "tiny tiny-20ns short medium long shards-16 three-held reads-only write-in-1000 write-in-100 write-in-5 "
    "queue pool barrier"
).split()
# With few cores, only these keep a lock busy.
BUSY = {"busy-50ns": Load("mutex", 50, 200, lines=2), "busy-1us": Load("mutex", 1_000, 1_000, lines=4)}

Rates = dict[tuple[str, str], float]  # By shape and contestant.


def host_costs() -> Costs:
    text = request("costs", SHAPES["tiny"], MACHINES["fast"], 0)
    runs = [execute("native", text) for _ in range(5)]
    return Costs(transfer=0, **{name: round(statistics.median(run[name] for run in runs)) for name in runs[0]})


def measure(loads: dict[str, Load], rounds: int) -> dict[str, tuple[float, Rates]]:
    """The median round trip and rates in each state of the lines. A run during which the state changed is dropped."""
    trips: dict[str, list[float]] = defaultdict(list)
    rates: dict[str, dict[tuple[str, str], list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(rounds):
        for name, load in loads.items():
            for model in WORKLOADS[load.workload].models:
                run = execute("native", request(model, load, MACHINES["fast"], seed, 30))
                if state := {0.0: "fast", 1.0: "slow"}.get(run["slow_lines"]):
                    trips[state].append(run["trip_ns"])
                    rates[state][name, model].append(run["ops_per_us"])
    return {
        state: (statistics.median(trips[state]), {key: statistics.median(runs) for key, runs in rates[state].items()})
        for state in sorted(trips)
    }


def over_glibc(rates: Rates, loads: dict[str, Load]) -> Rates:
    glibc = {name: WORKLOADS[load.workload].models[0] for name, load in loads.items()}
    return {
        (name, model): rate / rates[name, glibc[name]]
        for (name, model), rate in rates.items()
        if model != glibc[name] and (name, glibc[name]) in rates
    }


def error(real: Rates, simulated: Rates) -> str:
    factors = {key: math.exp(abs(math.log(simulated[key] / real[key]))) for key in real}
    if not factors:
        return "unknown, for want of runs in this state"
    worst = max(factors, key=factors.__getitem__)
    typical = statistics.geometric_mean(factors.values())
    return f"off by {typical:.2f}x in the geometric mean, and {factors[worst]:.2f}x at worst ({', '.join(worst)})"


def compare(state: str, trip: float, real: Rates, loads: dict[str, Load], costs: Costs) -> None:
    machines = {"this machine's costs": replace(costs, transfer=round(trip / 4)), f"machine '{state}'": MACHINES[state]}
    simulated = [
        {(name, model): execute("simulate", request(model, loads[name], each, 1))["ops_per_us"] for name, model in real}
        for each in machines.values()
    ]
    print(f"\nLines {state}: a round trip takes {trip:.0f} ns. Operations per µs, and the ratio to glibc's.\n")
    print(f"| Shape | Contestant | Real | Simulated with {' | Simulated with '.join(machines)} |")
    print("|---|---|--:|--:|--:|")
    columns = [(rates, over_glibc(rates, loads)) for rates in (real, *simulated)]
    for key in sorted(real, key=lambda key: list(loads).index(key[0])):
        cells = [f"{rates[key]:.3g}" + (f" ({ratios[key]:.2f})" if key in ratios else "") for rates, ratios in columns]
        print("|", " | ".join([*key, *cells]), "|")
    print()
    for title, (rates, ratios) in zip(machines, columns[1:]):
        print(f"With {title}, throughput is {error(real, rates)}; ratios are {error(columns[0][1], ratios)}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev cores calibrate", description=__doc__)
    parser.add_argument("--cores", type=number(2, 128), default=2, help="with a thread on each (default 2)")
    parser.add_argument("--runs", type=number(1, 1000), default=7, help="of 30 ms each; the median counts (default 7)")
    options = parser.parse_args()
    if options.cores > len(os.sched_getaffinity(0)):
        parser.error(f"this process may use only {len(os.sched_getaffinity(0))} CPUs")
    shapes = BUSY | {name: SHAPES[name] for name in NAMES}
    loads = {name: replace(load, threads=options.cores, cores=options.cores) for name, load in shapes.items()}
    costs = host_costs()
    print(f"Measured here, in nanoseconds: {costs}")
    for state, (trip, real) in measure(loads, options.runs).items():
        compare(state, trip, real, loads, costs)


if __name__ == "__main__":
    try:
        main()
    except RunFailed as failure:
        sys.exit(f"cores: {failure}")
