"""lock2 check, on planted/ordered.cpp and planted/linked.cpp."""

import json
import re
import shutil
import subprocess
import time
import unittest

from harness import FINDING, NOT_ALL_SEEN, PLANTED, TIMEOUT, Case, is_running, lock2


def check(scenario, *options, program="ordered"):
    return lock2("check", *options, "--", PLANTED / program, scenario)


def cycle(report, holding, wanting):
    return set(re.findall(rf"Thread \d+ {holding} (.*)\n(?: {{6}}.*\n)+  and {wanting} for (.*)\n", report))


class Check(Case):
    def test_inversion_that_did_not_hang_has_all_four_stacks(self):
        result = check("inversion")
        self.expect(result, FINDING, "1 lock-order inversion and no deadlock", "exited with status 0")
        for first, second, caller in [("apples", "pears", "forwards"), ("pears", "apples", "backwards")]:
            outer = rf".*take_both.* at scenario.hpp:\d+\n +{caller} at ordered.cpp:\d+\n"
            self.assertRegex(result.stderr, rf"held {first}\n{outer}  and asked for {second}\n.*take_second.*\n{outer}")

    def test_ring_of_three_is_shown_whole(self):
        expected = {("apples", "pears"), ("pears", "plums"), ("plums", "apples")}
        self.assertEqual(cycle(check("ring").stderr, "held", "asked"), expected)

    def test_each_planted_inversion_is_one_finding(self):
        for scenario in """read_against_write robust wait_on_outer_lock held_by_try in_forked_child many_pairs after_flood
                once_without_the_gate under_different_gates under_a_read_lock around_the_gate
                readers_and_a_preferred_writer spin_lock""".split():
            with self.subTest(scenario):
                self.expect(check(scenario), FINDING, ": 1 lock-order inversion and no deadlock")

    def test_sound_programs_have_no_finding_and_no_gap(self):
        for scenario in """consistent try_locks timed_locks recursion reused_address readers_only hand_over_hand
                one_order_in_each_process more_threads_than_records long_wait under_one_gate read_and_written_gate
                nested_read_of_the_default_kind many_blocked_threads default_actions one_shared_lock
                reused_spin_lock""".split():
            with self.subTest(scenario):
                result = check(scenario)
                self.expect(result, 0)
                self.assertRegex(result.stderr, r"\Alock2 check: no lock-order inversion and no deadlock; .*\n\Z")

    def test_what_was_not_checked_is_admitted(self):
        self.expect(check("as_semaphore"), NOT_ALL_SEEN, "Not checked: 1 lock that one thread took and another released: apples")
        self.expect(check("holds_too_many"), NOT_ALL_SEEN, "Not checked: 6 holds beyond the first 64")
        self.expect(check("across_processes"), NOT_ALL_SEEN, "Not checked: whether 2 processes agree on the order")
        self.expect(check("no_lock_call"), 0, "started threads but made no lock call that check can see")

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

    def test_second_read_is_flagged_even_if_no_writer_came(self):
        result = check("lucky_nested_read")
        self.expect(result, FINDING, "1 nested read and no deadlock")
        self.assertRegex(result.stderr, r"held .*for_writers for reading\n(.*\n)+  and asked for .*for_writers for reading")

    def test_long_ring_shows_only_its_ends(self):
        result = check("long_ring")
        self.expect(result, FINDING, "The ring has 200,000 links")
        self.assertEqual(len(cycle(result.stderr, "held", "asked")), 8)
        (finding,) = json.loads(check("long_ring", "--json").stderr)["findings"]
        self.assertEqual((finding["length"], len(finding["links"])), (200_000, 8))

    def test_json_has_the_finding_with_its_stacks(self):
        report = json.loads(check("inversion", "--json", "-o", "-").stdout)
        self.assertEqual((report["status"], report["exit_status"], report["not_checked"]), (FINDING, 0, []))
        (finding,) = report["findings"]
        self.assertEqual(finding["kind"], "inversion")
        last = finding["links"][-1]
        self.assertEqual((last["held"]["lock"], last["wanted"]["lock"], last["held"]["mode"]), ("pears", "apples", "mutex"))
        frame = last["held"]["stack"][1]
        self.assertEqual((frame["function"], frame["module"]), ("backwards", "ordered"))
        self.assertTrue(frame["file"].endswith("ordered.cpp") and frame["line"] > 0)

    def test_linked_locks_are_checked_among_themselves_and_with_pthread_s(self):
        for program in ["checked", "checked_plainly"]:
            for scenario in "inversion mixed rwlock monitor recursive after_churn".split():
                with self.subTest(program=program, scenario=scenario):
                    self.expect(check(scenario, program=program), FINDING, ": 1 lock-order inversion and no deadlock")
            self.expect(check("sound", program=program), 0, "no lock-order inversion and no deadlock")
        self.expect(check("write_twice", program="checked"), FINDING, "deadlock of 1 thread")
        self.expect(check("fiber", program="checked"), NOT_ALL_SEEN, "1 lock that a fiber took")
        deadlock = check("deadlock", program="checked").stderr
        self.assertEqual(cycle(deadlock, "holds", "waits"), {("apples", "plums"), ("plums", "apples")})

    def test_upgradable_holds_wait_for_each_other_and_not_for_readers(self):
        for scenario in "upgradable upgradable_after_writing upgradable_under_a_read upgrade_against_a_reader".split():
            with self.subTest(scenario):
                self.expect(check(scenario, program="checked"), FINDING, ": 1 lock-order inversion and no deadlock")
        self.expect(check("sound_upgrades", program="checked"), 0)
        locks = ("left for upgradable reading", "right for upgradable reading")
        deadlock = check("upgradable_deadlock", "--timeout", "10s", program="checked").stderr
        self.assertEqual(cycle(deadlock, "holds", "waits"), {locks, locks[::-1]})
        (finding,) = json.loads(check("upgradable", "--json", program="checked").stderr)["findings"]
        self.assertEqual(finding["links"][0]["held"]["mode"], "upgradable")

    def test_checked_build_knows_its_holds_without_the_command(self):
        self.assertEqual(subprocess.check_output([PLANTED / "checked", "knows_its_holds"], timeout=TIMEOUT), b"right\n")

    def test_linked_locks_that_cannot_be_seen_are_no_pass(self):
        result = check("links_lock2", program="contended")
        self.expect(result, NOT_ALL_SEEN, "contended links lock2's own locks", "-DLOCK2_CHECKED")
        self.assertNotIn("no lock-order inversion", result.stderr)
        plugin = shutil.copy(PLANTED / "libunchecked.so", self.directory)
        result = lock2("check", "--", "sh", "-c", '"$0" dlopen "$1" ""; rm "$1"', PLANTED / "launcher", plugin)
        self.expect(result, NOT_ALL_SEEN, "libunchecked.so links lock2's own locks")

    @unittest.skipUnless((PLANTED / "checked_by_mold").exists(), "this needs mold")
    def test_program_that_mold_linked_is_checked(self):
        self.expect(check("inversion", program="checked_by_mold"), FINDING, "1 lock-order inversion")
        self.expect(check("sound", program="checked_by_mold"), 0)

    def test_one_unchecked_file_in_a_checked_program_is_no_pass(self):
        for part in ["mutex", "monitor", "section"]:
            program = f"checked_but_for_{part}"
            self.expect(check("sound", program=program), NOT_ALL_SEEN, f"{program} links lock2's own", "-DLOCK2_CHECKED")
        self.expect(check("sound", program="checked_but_for_nothing"), 0)
        self.expect(check("sound", program="checked_with_exports"), 0)

    def test_report_can_go_to_a_file(self):
        result = check("inversion", "-o", self.directory / "report")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (FINDING, "", ""))
        self.assertEqual(len(cycle((self.directory / "report").read_text(), "held", "asked")), 2)


if __name__ == "__main__":
    unittest.main()
