"""lock2 profile, on the other ways to wait in planted/waiting.cpp."""

import json
import unittest
from itertools import pairwise

from harness import PLANTED, Case, lock2

HOLD = 50e6


def functions(stacks):
    return " ".join(frame["function"] or "" for entry in stacks for frame in entry["stack"])


class Waits(Case):
    def text(self, scenario, *options):
        result = lock2("profile", *options, "--", PLANTED / "waiting", scenario)
        self.expect(result, 0)
        return result.stderr

    def report(self, scenario):
        return json.loads(self.text(scenario, "--json"))

    def expect_one_wait(self, row, kind, name):
        self.assertEqual(row["kind"], kind)
        self.assertRegex(row["name"], name)
        self.assertGreaterEqual(row["wait_nanoseconds"], HOLD)
        self.assertIn("plant::sit", functions(row["waiters"]))
        self.assertRegex(row["waiters"][0]["stack"][0]["file"], r"waiting\.cpp$")

    def test_spin_lock_and_glib_s_mutex_rank_as_locks_with_their_holders(self):
        for scenario, kind, name in [("spin_lock", "spin_lock", "spinner"), ("glib_lock", "futex_lock", "glib_mutex")]:
            with self.subTest(scenario):
                (lock,) = self.report(scenario)["locks"]
                self.expect_one_wait(lock, kind, f"^plant::{name}$")
                self.assertIn("plant::let_go", functions(lock["holders"]))
                self.assertGreaterEqual(lock["holders"][0]["nanoseconds"], HOLD)

    def test_abseil_s_mutex_ranks_as_a_lock(self):
        (lock,) = self.report("abseil_lock")["locks"]
        self.expect_one_wait(lock, "futex_lock", "^lock taken in plant::lock_abseil")

    def test_idle_worker_does_not_outrank_a_contended_lock(self):
        report = self.report("semaphore")
        self.assertEqual([(lock["name"], lock["kind"]) for lock in report["locks"]], [("plant::ledger", "lock")])
        self.expect_one_wait(report["work_waits"][0], "semaphore", "^plant::jobs$")
        self.assertRegex(self.text("semaphore"), r"(?s)\n  1 [^\n]* plant::ledger\n.*\n W1 [^\n]* semaphore +plant::jobs\n")

    def test_wait_for_work_is_listed_once_and_blames_nobody(self):
        on_heap = r"^futex in .* at waiting\.cpp:\d+$"
        for scenario, kind, name in [
            ("linked_semaphore", "semaphore", "^plant::linked_jobs$"),
            ("barrier", "barrier", "^plant::frame_end$"),
            ("condition", "condition", "^plant::has_mail$"),
            ("glib_condition", "futex", on_heap),
            ("abseil_condition", "futex", on_heap),
            ("future", "futex", on_heap),
            ("atomic_wait", "futex", "^plant::go$"),
        ]:
            with self.subTest(scenario):
                report = self.report(scenario)
                (row,) = (row for row in report["work_waits"] if row["kind"] not in ["join", "yield"])
                self.expect_one_wait(row, kind, name)
                self.assertNotIn("holders", row)
                self.assertEqual((report["locks"], report["not_profiled"]), ([], []))

    def test_yields_and_unknown_futexes_are_no_all_clear(self):
        self.assertRegex(self.text("yields"), r" 20 .* yield in .* at waiting\.cpp")
        for scenario in ["yields", "glib_condition"]:
            self.assertIn("not the whole picture", self.text(scenario))

    def test_trace_has_the_waits_of_every_copy_of_an_unrolled_call(self):
        self.text("joins", "--trace", self.directory / "trace")
        events = json.loads((self.directory / "trace").read_text())["traceEvents"]
        self.assertEqual(sum(event.get("cat") == "work_wait" and event["args"]["kind"] == "join" for event in events), 4)

    def test_blocking_that_is_not_recorded_is_admitted(self):
        report = self.report("stdio_lock")
        self.assertRegex(report["not_profiled"][0], "about .* of waiting on libc's own locks")
        self.assertGreater(report["unrecorded_nanoseconds"]["locks"], HOLD)
        self.assertGreater(report["unrecorded_nanoseconds"]["sleep"], HOLD)

    def test_brief_recorded_waits_are_not_taken_for_unrecorded_ones(self):
        report = self.report("ping_pong")
        self.assertIn("futex", [row["kind"] for row in report["work_waits"]])
        self.assertEqual(report["unrecorded_nanoseconds"]["locks"], 0)

    def test_holds_in_a_trace_never_overlap_even_in_floating_point(self):
        self.text("many_holds", "--trace", self.directory / "trace")
        events = json.loads((self.directory / "trace").read_text())["traceEvents"]
        holds = sorted((event["ts"], event["dur"]) for event in events if event.get("cat") == "hold")
        self.assertGreater(len(holds), 50)
        self.assertEqual([hold for hold, after in pairwise(holds) if sum(hold) > after[0]], [])


if __name__ == "__main__":
    unittest.main()
