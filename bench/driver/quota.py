"""Holds a process to a share of a CPU, as a container's quota does, but with no privileges."""

import signal
import subprocess
import time

PERIOD_SECONDS = 0.02


def throttle(process: "subprocess.Popen[str]", cpus: float, timeout: float) -> None:
    """Stops all its threads whenever they have used the share of this period. Returns at its end or the timeout."""
    cpu_clock = ~process.pid << 3 | 2  # What clock_getcpuclockid gives on Linux.
    start = time.monotonic()
    while process.poll() is None and (elapsed := time.monotonic() - start) < timeout:
        if time.clock_gettime(cpu_clock) < (elapsed // PERIOD_SECONDS + 1) * PERIOD_SECONDS * cpus:
            time.sleep(PERIOD_SECONDS / 10)
            continue
        process.send_signal(signal.SIGSTOP)
        time.sleep(PERIOD_SECONDS - elapsed % PERIOD_SECONDS)
        process.send_signal(signal.SIGCONT)
