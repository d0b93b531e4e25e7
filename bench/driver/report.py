"""A few minutes of the main workloads, written to one file with the hardware that they ran on."""

import os
import platform
import re
import subprocess
import time
from pathlib import Path

import tables
from runner import Job, Runner, Samples, by_line_state, show_progress

CPUS = len(os.sched_getaffinity(0))
WORKLOADS = re.compile(
    rf"solo|hog-[14]|rw-sleeping-64|tiny-(2|{CPUS}|{4 * CPUS}|64)"
    rf"|(mixed|striped|long|queue|broadcast|rw-rare|rw-often|rw-long)-({CPUS}|{4 * CPUS})"
    rf"|(several|bursts|pool)-(4|{CPUS}|{4 * CPUS}|256)-unpinned|rw-often-4"
)
LEFT_OUT = ("lock2-cpp", "lock2-shared", "lock2-semaphore", "classic")


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}).stdout.strip()


def hardware() -> list[str]:
    wanted = ("Arch", "CPU(s)", "Model", "CPU family", "Thread", "Core", "Socket", "NUMA node(", "L2", "L3", "Hyper")
    return [
        *(f"- {' '.join(line.split())}" for line in output_of("lscpu").splitlines() if line.strip().startswith(wanted)),
        f"- CPUs used: {CPUS}",
        f"- Linux {platform.release()}, {' '.join(platform.libc_ver())}",
        f"- lock2: {output_of('git', 'describe', '--always', '--dirty') or 'not a git checkout'}",
    ]


def write(runner: Runner, jobs: list[Job], minutes: float, path: Path) -> None:
    """Goes round all the workloads while the time lasts, so that each meets every state of the lines."""
    with path.open("w") as file:
        samples: dict[str, Samples] = {job.workload: {} for job in jobs}
        start = time.monotonic()
        rounds = 0
        while rounds == 0 or (time.monotonic() - start) * (rounds + 1) / rounds < 60 * minutes:
            rounds += 1
            for job in jobs:
                show_progress(f"{time.monotonic() - start:.0f} of {60 * minutes:.0f} s: {job.workload}")
                runner.sample(job, samples[job.workload])
        show_progress("")
        outcomes = {name: by_line_state(runs) for name, runs in samples.items()}
        contestants = sorted({name for job in jobs for name in job.commands})
        print("# lock2 against its peers\n", *hardware(), sep="\n", file=file)
        print(f"- Contestants: {', '.join(contestants)}", file=file)
        print(f"- Rounds: {rounds}, with runs of {runner.milliseconds} ms or more\n\n{tables.LEGEND}\n", file=file)
        table = tables.WorkloadTable(contestants)
        print(table.header(), *(table.rows(*item) for item in outcomes.items()), sep="\n", file=file)
        print("", *tables.floors(outcomes), sep="\n", file=file)
    print(f"The report is in {path}")
