"""lock2 check, on planted/ordered.cpp."""

import re
import time
import unittest
from pathlib import Path

from harness import PLANTED, TIMEOUT, Case, lock2

FINDING = 66


def check(scenario, *options):
    return lock2("check", *options, "--", PLANTED / "ordered", scenario)


def cycle(report, holding, wanting):
    return set(re.findall(rf"Thread \d+ {holding} (.*)\n(?: {{6}}.*\n)+  and {wanting} for (.*)\n", report))


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


class Check(Case):
    def test_inversion_that_did_not_hang_has_all_four_stacks(self):
        result = check("inversion")
        self.expect(result, FINDING, "1 lock-order inversion and no deadlock", "exited with status 0")
        for first, second, caller in [("apples", "pears", "forwards"), ("pears", "apples", "backwards")]:
            outer = rf".*take_both.* at ordered.cpp:\d+\n +{caller} at ordered.cpp:\d+\n"
            self.assertRegex(result.stderr, rf"held {first}\n{outer}  and asked for {second}\n.*take_second.*\n{outer}")

    def test_ring_of_three_is_shown_whole(self):
        expected = {("apples", "pears"), ("pears", "plums"), ("plums", "apples")}
        self.assertEqual(cycle(check("ring").stderr, "held", "asked"), expected)

    def test_each_planted_inversion_is_one_finding(self):
        for scenario in "read_against_write robust wait_on_outer_lock held_by_try in_forked_child many_pairs after_flood".split():
            with self.subTest(scenario):
                self.expect(check(scenario), FINDING, ": 1 lock-order inversion and no deadlock")

    def test_sound_programs_have_no_finding_and_no_gap(self):
        for scenario in """consistent try_locks timed_locks recursion reused_address readers_only hand_over_hand
                one_order_in_each_process more_threads_than_records long_wait""".split():
            with self.subTest(scenario):
                result = check(scenario)
                self.expect(result, 0)
                self.assertRegex(result.stderr, r"\Alock2 check: no lock-order inversion and no deadlock; .*\n\Z")

    def test_what_was_not_checked_is_admitted(self):
        self.expect(check("as_semaphore"), 0, "Not checked: 1 lock that one thread took and another released")
        self.expect(check("holds_too_many"), 0, "Not checked: 6 holds beyond the first 64")

    def test_deadlock_shows_its_cycle_without_bystanders_and_is_killed(self):
        for scenario in ["deadlock", "deadlock_in_child"]:
            result = check(scenario)
            self.expect(result, FINDING, "deadlock of 3 threads")
            expected = {("apples", "pears"), ("pears", "plums"), ("plums", "apples")}
            self.assertEqual(cycle(result.stderr, "holds", "waits"), expected)
            pid = re.search(r"threads in process (\d+)", result.stderr)[1]
            limit = time.monotonic() + TIMEOUT / 3
            while is_running(pid) and time.monotonic() < limit:
                time.sleep(0.01)
            self.assertFalse(is_running(pid))

    def test_thread_can_deadlock_with_itself(self):
        self.assertEqual(cycle(check("relock").stderr, "holds", "waits"), {("apples", "apples")})
        self.assertEqual(cycle(check("upgrade").stderr, "holds", "waits"), {("shelf for reading", "shelf for writing")})

    def test_second_read_behind_a_preferred_writer_is_a_deadlock(self):
        self.expect(check("reread_behind_writer"), FINDING, "deadlock of 2 threads", "keeps new readers out")

    def test_report_can_go_to_a_file(self):
        result = check("inversion", "-o", self.directory / "report")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (FINDING, "", ""))
        self.assertEqual(len(cycle((self.directory / "report").read_text(), "held", "asked")), 2)


if __name__ == "__main__":
    unittest.main()
