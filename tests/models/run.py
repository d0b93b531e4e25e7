"""Compiles the models and runs the searches listed in searches.txt. See README.md."""

import argparse
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build" / "models"
CFLAGS = ["-O1", "-w", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-DSFH", "-DMEMLIM=4000"]
SIZES = {"quick": ["-m200000", "-w21"], "deep": ["-m3000000", "-w25"]}  # The depth, and the hash table's bits.
INCOMPLETE = re.compile(r"Search not completed|max search depth too small|out of memory|VECTORSZ")


@dataclass(frozen=True)
class Search:
    tier: str
    model: str
    threads: str
    words: tuple

    def __str__(self):
        return " ".join((self.model, self.threads, *self.words))

    def switches(self):
        return [word.replace(":", "_") if ":" in word else "option_" + word for word in self.words if "=" not in word]

    def expected_fault(self):
        return next((word.removeprefix("fails=") for word in self.words if word.startswith("fails=")), None)


def parse_search(line):
    tier, model, threads, *words = line.split()
    if not re.fullmatch(r"[A-Za-z]{1,3}(,[A-Za-z]{1,3}){0,4}", threads):
        sys.exit(f"{line}: a scenario has one to five threads of one to three operations")
    search = Search(tier, model, threads, tuple(words))
    for unknown in set(search.switches()) - switches_of(model):
        sys.exit(f"{search}: the model has no {unknown}")
    return search


def source_of(name):
    text = (HERE / name).read_text()
    includes = re.findall(r'#include "(?!switches)(.*)"', text)
    return text + "".join(map(source_of, includes))


def switches_of(model):
    uses = re.findall(r"(?<!define )\b(OPTION|BUG|REQUIRE)\((\w+)", source_of(model + ".pml"))
    return {f"{kind.lower().replace('require', 'waive')}_{name}" for kind, name in uses}


def compile_model(model):
    directory = BUILD / model
    directory.mkdir(parents=True, exist_ok=True)
    stamp, source = directory / "compiled", source_of(model + ".pml") + str(CFLAGS)
    if stamp.exists() and stamp.read_text() == source:
        return
    names = sorted(switches_of(model))
    reads = "".join(f'    {name} = getenv("{name}") != 0;\n' for name in names)
    (directory / "switches.pml").write_text(
        f"hidden byte {', '.join(names)};\ninline read_switches() {{\n  c_code {{\n{reads}  }}\n}}\n"
    )
    (directory / "model.pml").write_text(f'#include "{HERE / model}.pml"\n')
    subprocess.run(["spin", "-E-I.", "-a", "model.pml"], cwd=directory, check=True)
    subprocess.run(["gcc", *CFLAGS, "-o", "pan", "pan.c"], cwd=directory, check=True)
    stamp.write_text(source)


def run_pan(search, *arguments):
    environment = {"THREADS": search.threads} | dict.fromkeys(search.switches(), "1")
    if expected := search.expected_fault():
        waivers = {name for name in switches_of(search.model) if name.startswith("waive_")} - {"waive_" + expected}
        environment |= dict.fromkeys(waivers, "1")
        arguments += () if expected == "deadlock" else ("-E",)
    command = ["./pan", "-n", *SIZES[search.tier], *arguments]
    return subprocess.run(
        command, cwd=BUILD / search.model, env=environment, capture_output=True, text=True, timeout=600
    ).stdout


def fault_in(output):
    if violation := re.search(r"pan:\d+: assertion violated \W*waive_(\w+)", output):
        return violation[1]
    if "pan:1: invalid end state" in output:
        return "deadlock"
    if "errors: 0" not in output or INCOMPLETE.search(output):
        return "incomplete"
    return None


def check(search, trace):
    started = time.monotonic()
    output = run_pan(search, *(["-ttrail"] if trace else ["-tignored"]))
    fault, expected = fault_in(output), search.expected_fault()
    states = re.search(r"([\d.e+]+) states, stored", output)
    outcome = f"{int(float(states[1])):,} states" if states and fault is None else fault
    verdict = "ok  " if fault == expected else "FAIL"
    print(f"{verdict} {search}: {outcome}, {time.monotonic() - started:.1f} s", flush=True)
    if trace and fault is not None:
        print(run_pan(search, "-S").replace(f"{HERE}/", "").partition("global vars:")[0])
    elif fault != expected and fault is not None:
        print(output)
    return fault == expected


def main():
    parser = argparse.ArgumentParser(prog="./dev models", description=__doc__)
    parser.add_argument("--deep", action="store_true", help="run the large searches instead of the quick ones")
    parser.add_argument("--trace", metavar="SEARCH", help='run one, such as "mutex w,w buffer", and print its failure')
    parser.add_argument("words", nargs="*", help="run only the searches that have all of these words")
    arguments = parser.parse_args()
    lines = [line for line in (HERE / "searches.txt").read_text().splitlines() if line and not line.startswith("#")]
    tier = "deep" if arguments.deep else "quick"
    searches = [
        search
        for search in map(parse_search, [f"{tier} {arguments.trace}"] if arguments.trace else lines)
        if search.tier == tier and set(arguments.words) <= set(str(search).split())
    ]
    if not searches:
        sys.exit(f"no {tier} search has the words: {' '.join(arguments.words)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(compile_model, dict.fromkeys(search.model for search in searches)))
        passed = list(pool.map(lambda search: check(search, arguments.trace is not None), searches))
    print(f"{sum(passed)} searches passed, {len(passed) - sum(passed)} failed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
