"""Starts and times processes, on glibc alone, under a preload, or under a tool."""

import contextlib
import os
import re
import resource
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 180

Command = Sequence[str | int | Path]


class Failure(Exception):
    pass


@dataclass
class Outcome:
    result: str
    seconds: float
    cpu_seconds: float

    def find(self, pattern: str) -> list[str]:
        if found := re.findall(pattern, self.result, re.MULTILINE):
            return found
        raise Failure(f"no {pattern!r} in: {self.result[-1000:]}")

    def keep(self, pattern: str) -> "Outcome":
        """Reduces the output to the parts that do not vary from run to run."""
        return Outcome(" ".join(self.find(pattern)), self.seconds, self.cpu_seconds)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Side:
    directory: Path = Path()  # All sides of one program share it.
    quick: bool = False
    preload: Path | None = None
    prefix: Command = ()  # A command that runs the program.

    def size(self, full: int) -> int:
        return full // 10 if self.quick else full

    def plain(self) -> "Side":
        """For the set-up and the clients."""
        return Side(self.directory, self.quick)

    @contextlib.contextmanager
    def start(self, command: Command, **settings: str) -> Iterator["subprocess.Popen[str]"]:
        """The process and its children do not outlive the block."""
        libraries = f"{settings.pop('LD_PRELOAD', '')} {self.preload or ''}".strip()
        with subprocess.Popen(
            [str(word) for word in (*self.prefix, *command)],
            cwd=self.directory,
            env={**os.environ, **settings, "LD_PRELOAD": libraries},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            process_group=0,
        ) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def require_preload(self, process: "subprocess.Popen[str]") -> None:
        """For a server that sends the loader's complaints to a log of its own."""
        if self.preload and str(self.preload) not in Path(f"/proc/{process.pid}/maps").read_text():
            raise Failure(f"{process.args!r} has not loaded the preload")

    def finish(self, process: "subprocess.Popen[str]", timeout: float = TIMEOUT_SECONDS) -> str:
        output, errors = process.communicate(timeout=timeout)
        # A program that was not preloaded after all would pass too.
        if process.returncode != 0 or "cannot be preloaded" in errors or "lock2: " in errors:
            raise Failure(f"{process.args!r} ended with {process.returncode}: {(errors or output)[-1000:]}")
        return output

    def run(self, command: Command, **settings: str) -> Outcome:
        began, cpu = time.perf_counter(), cpu_of_children()
        with self.start(command, **settings) as process:
            output = self.finish(process)
        return Outcome(output, time.perf_counter() - began, cpu_of_children() - cpu)

    def make(self, name: str, command: Command) -> Path:
        """Runs a set-up command, unless the file that it makes is there."""
        if not (self.directory / name).exists():
            self.plain().run(command)
        return self.directory / name
