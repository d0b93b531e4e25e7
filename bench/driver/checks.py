"""Checks the parts of the driver that decide what a figure means. It needs no build."""

import subprocess
import time
import unittest

import sweep
from quota import throttle
from runner import Figures, by_line_state


def runs(*readings: tuple[float, float]) -> list[Figures]:
    return [{"ns": nanoseconds, "slow_lines": slow} for nanoseconds, slow in readings]


class Driver(unittest.TestCase):
    def test_fast_and_slow_lines_are_kept_apart(self) -> None:
        outcomes = by_line_state({"a": runs((1, 0), (3, 0), (50, 1), (999, 0.5)), "b": runs((5, 0), (70, 1))})
        medians = {state: [figures["ns"] for figures in outcome.values()] for state, outcome in outcomes.items()}
        self.assertEqual(medians, {"fast": [2, 5], "slow": [50, 70]})

    def test_contestants_that_met_different_states_are_marked(self) -> None:
        self.assertEqual(list(by_line_state({"a": runs((1, 0)), "b": runs((70, 1))})), ["mixed"])

    def test_a_quota_holds_a_busy_process_back(self) -> None:
        start = time.monotonic()
        busy = ["python3", "-c", "import time\nwhile time.process_time() < 0.5: pass"]
        with subprocess.Popen(busy, text=True) as process:
            throttle(process, 0.25, 60)
        self.assertEqual(process.returncode, 0)
        self.assertGreater(time.monotonic() - start, 1.5)  # Half a second of CPU is due in two seconds.

    def test_the_default_sweep_has_every_kind_of_point(self) -> None:
        names = " ".join(map(str, sweep.draw(2027, 80)))
        for kind in ("pool", "barrier", "in turn", "bursts", "quota", "starts on", "neighbour", "nested"):
            self.assertIn(kind, names)


if __name__ == "__main__":
    unittest.main()
