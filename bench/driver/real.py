"""Real programs under the preload, and under lock2's tools. Every run of a program must give the same result."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from jobs import BUILD, TOOLS, Figures, Job, Settings, build
from programs import PROGRAMS, Program
from side import Command, Failure, Side

LOCK2 = BUILD / "release/tools/lock2"
PREFIXES: dict[str, Command] = {
    "glibc": [],
    **{tool: [LOCK2, tool, "--"] for tool in TOOLS},
    "attachable": [LOCK2, "run", "--attachable", "--"],
    "helgrind": ["valgrind", "--tool=helgrind", "--log-file=helgrind.log"],
}


def run(program: Program, side: Side, results: list[str]) -> Figures:
    outcome = program.run(side)
    results.append(outcome.result)
    if outcome.result != results[0]:
        raise Failure(f"the result is {outcome.result!r}, and the first run's was {results[0]!r}")
    return {"ns": outcome.seconds * 1e9, "cpu_ns": outcome.cpu_seconds * 1e9}


def sides(suite: str, settings: Settings) -> dict[str, Side]:
    if suite == "real":
        return {name: Side(preload=library) for name, library in settings.preloads().items()}
    build("command")
    build("packages", *["valgrind"] * ("helgrind" in settings.contestants))
    return {name: Side(prefix=prefix) for name, prefix in PREFIXES.items() if name in settings.contestants}


def jobs(suite: str, settings: Settings, scratch: Path) -> Iterator[Job]:
    chosen = {f"{suite}/{name}": program for name, program in PROGRAMS.items() if settings.wanted(f"{suite}/{name}")}
    build("packages", *{package for program in chosen.values() for package in program.packages})
    for name, program in chosen.items():
        directory = scratch / name
        directory.mkdir(parents=True)
        results: list[str] = []
        runs = {
            each: partial(run, program, replace(side, directory=directory, quick=settings.quick), results)
            for each, side in sides(suite, settings).items()
        }
        yield Job(name, runs)
