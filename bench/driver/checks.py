"""Checks the parts of the driver that decide what a figure means. It needs no build."""

import subprocess
import time
import unittest
from functools import partial
from itertools import count

import real
import sweep
import tables
from jobs import Figures, Job, Result, by_line_state, measure
from programs import Program
from quota import throttle
from side import Failure, Outcome, Side


def runs(*readings: tuple[float, float]) -> list[Figures]:
    return [{"ns": nanoseconds, "slow_lines": slow} for nanoseconds, slow in readings]


class Driver(unittest.TestCase):
    def test_fast_and_slow_lines_are_kept_apart(self) -> None:
        outcomes = by_line_state({"a": runs((1, 0), (3, 0), (50, 1), (50, 1), (999, 0.5)), "b": runs((5, 0), (70, 1))})
        medians = {state: [figures["ns"] for figures in outcome.values()] for state, outcome in outcomes.items()}
        self.assertEqual(medians, {"fast": [2, 5], "slow": [50, 70]})

    def test_contestants_that_met_different_states_are_marked(self) -> None:
        self.assertEqual(list(by_line_state({"a": runs((1, 0)), "b": runs((70, 1))})), ["mixed"])

    def test_a_contestant_that_fails_is_named_and_the_others_go_on(self) -> None:
        def fails() -> Figures:
            return {"ns": Side().run(["false"]).seconds}

        result = measure(Job("job", {"a": lambda: {"ns": 5}, "b": fails}), 3, lambda: False)
        self.assertEqual(result.by_state, {"fast": {"a": {"ns": 5, "runs": 3, "noise": 0}}})
        self.assertEqual(list(result.failures), ["b"])

    def test_a_program_whose_result_changes_fails(self) -> None:
        numbers = count()
        run = partial(real.run, Program(lambda _: Outcome(str(next(numbers)), 1, 1), []), Side(), [])
        run()
        self.assertRaisesRegex(Failure, "the result is '1'", run)

    def test_the_sweep_is_summed_up_against_each_peer(self) -> None:
        def point(name: str, ideal: float, **times: float) -> Result:
            outcome = {each: {"ns": value, "cpu_ns": 1, "runs": 1} for each, value in times.items()}
            return Result(Job(name, {}), {"": outcome}, ideal)

        costly, cheap = point("costly", 1, lock2=4, glibc=32, tbb=8), point("cheap", 9, lock2=20, glibc=10)
        rows = list(tables.sweep_summary([costly, cheap, point("light", 0, lock2=5, glibc=10)]))
        self.assertIn("| lock2 over glibc | 2.00 (3) | 1.00 (3) | 8.00 (1) | 2.00 (1) | 0.50 (cheap) |", rows)
        self.assertIn("| lock2 over tbb | 2.00 (1) | 1.00 (1) | 2.00 (1) |  | 2.00 (costly) |", rows)
        self.assertIn("- lock2 has 0.50 of glibc's throughput at cheap", rows)

    def test_a_quota_holds_a_busy_process_back(self) -> None:
        start = time.monotonic()
        busy = ["python3", "-c", "import time\nwhile time.process_time() < 0.5: pass"]
        with subprocess.Popen(busy, text=True) as process:
            throttle(process, 0.25, 60)
        self.assertEqual(process.returncode, 0)
        self.assertGreater(time.monotonic() - start, 1.5)  # Half a second of CPU is due in two seconds.

    def test_the_default_sweep_has_every_kind_of_point(self) -> None:
        names = " ".join(map(str, sweep.draw(2027, 64)))
        for kind in ("pool", "barrier", "in turn", "bursts", "quota", "starts on", "neighbour", "nested", "light"):
            self.assertIn(kind, names)


if __name__ == "__main__":
    unittest.main()
