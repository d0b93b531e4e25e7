"""lock2 profile, on planted/contended.cpp. Load only lengthens a wait, so times are checked from below."""

import gzip
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from harness import PLANTED, TIMEOUT, Case, lock2

CONTENDED = PLANTED / "contended"
SOURCE = (Path(__file__).parent / "planted/contended.cpp").read_text().splitlines()
TIME = r"[\d.]+ [num]?s"


def milliseconds(text):
    value, unit = text.split()
    return float(value) * {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}[unit]


def line_of(comment):
    return "contended.cpp:" + str(next(number for number, line in enumerate(SOURCE, 1) if comment in line))


WAITER = line_of("waiter's line")
HOLDER = line_of("holder's line")


def table(report):
    rows = re.findall(rf"^ *\d+ +({TIME}) +[\d.]+% +([\d,]+) +({TIME})  (.*)$", report, re.M)
    return [
        {"total": milliseconds(total), "waits": int(waits.replace(",", "")), "longest": milliseconds(most), "name": name}
        for total, waits, most, name in rows
    ]


def stacks(report, role):
    """The time and the frames of each."""
    found = re.findall(rf"({TIME})  {role}\n((?: {{19}}.*\n)+)", report)
    return [(milliseconds(time), [line.strip() for line in lines.splitlines()]) for time, lines in found]


class Profile(Case):
    def profile(self, scenario, *options, program=CONTENDED, status=0, **more):
        result = lock2("profile", *options, "--", program, scenario, **more)
        self.expect(result, status)
        return result.stderr

    def test_hot_global_is_named_and_counted_and_an_uncontended_one_is_absent(self):
        (row,) = table(self.profile("global"))
        self.assertEqual((row["name"], row["waits"]), ("shop::ledger", 3))
        self.assertGreaterEqual(row["total"], 150)
        self.assertTrue(50 <= row["longest"] < row["total"])

    def test_delay_is_blamed_on_the_holder_with_file_and_line(self):
        for program in [CONTENDED, PLANTED / "contended_unoptimised"]:
            report = self.profile("global", program=program)
            blame, frames = next(stack for stack in stacks(report, "held by") if "shop::hog" in stack[1][0])
            self.assertGreaterEqual(blame, 150)
            self.assertTrue(frames[0].endswith(HOLDER), report)
            self.assertRegex(frames[-1], "^main at contended.cpp")
            self.assertRegex(stacks(report, "waited in")[0][1][0], "shop::glance.* at " + WAITER)

    def test_locks_are_ranked_by_total_wait(self):
        rows = table(self.profile("ranked"))
        self.assertEqual({row["name"]: row["waits"] for row in rows}, {"shop::ledger": 8, "shop::quiet": 1})
        self.assertGreaterEqual(rows[0]["total"], rows[1]["total"])
        self.assertIn("and 1 more", self.profile("ranked", "--locks", "1"))

    def test_heap_locks_are_named_and_grouped_by_call_site(self):
        (row,) = table(self.profile("heap"))
        self.assertRegex(row["name"], rf"^lock taken in .*shop::glance.*{WAITER} \(3 locks\)$")

    def test_lock_is_not_named_after_the_program_s_own_wrapper(self):
        self.assertEqual(table(self.profile("wrapped"))[0]["name"], "lock taken in shop::glance at " + WAITER)

    def test_stacks_that_are_not_shown_are_summed_by_function(self):
        self.assertRegex(self.profile("many_paths", "--stacks", "1"), r"held by \d+ other stacks: shop::hog \d+%")

    def test_rwlock_readers_blame_the_writer(self):
        report = self.profile("rwlock")
        self.assertEqual([(row["name"], row["waits"]) for row in table(report)], [("shop::catalogue", 2)])
        self.assertIn("shop::hog", stacks(report, "held by")[0][1][0])

    def test_statically_linked_lock2_is_profiled(self):
        report = self.profile("links_lock2")
        self.assertEqual(table(report)[0]["name"], "shop::linked")
        self.assertIn("LinkedMutex::unlock", stacks(report, "held by")[0][1][0])

    @unittest.skipUnless((PLANTED / "contended_by_mold").exists(), "this needs mold")
    def test_program_that_mold_linked_is_profiled(self):
        report = self.profile("links_lock2", program=PLANTED / "contended_by_mold")
        self.assertEqual([row["name"] for row in table(report)], ["shop::linked"])
        self.assertNotIn("Not profiled", report)
        older = self.directory / "older"
        older.write_bytes((PLANTED / "contended_by_mold").read_bytes().replace(b"lock2.tools\0", b"other.tools\0"))
        older.chmod(0o755)
        self.assertRegex(self.profile("links_lock2", program=older), r"Not profiled: .*/older links lock2's own locks")
        self.assertNotIn("Not profiled", self.profile("links_lock2", "--ignore", "module: older", program=older))

    def test_program_that_sets_its_own_hooks_is_still_profiled(self):
        self.assertEqual([(row["name"], row["waits"]) for row in table(self.profile("sets_own_hooks"))], [("shop::linked", 1)])

    def test_waiting_for_a_condition_is_not_contention(self):
        self.assertIn("No thread had to wait", self.profile("condition"))

    def test_stripped_program_gives_offsets_that_addr2line_resolves(self):
        stripped = self.directory / "stripped"
        subprocess.run(["strip", "-o", stripped, CONTENDED], check=True)
        report = self.profile("global", program=stripped)
        self.assertRegex(table(report)[0]["name"], r"^stripped\+0x\w+ taken in stripped\+0x\w+$")
        offset = stacks(report, "waited in")[0][1][0].split("+")[1]
        lines = subprocess.check_output(["addr2line", "-i", "-e", CONTENDED, offset], text=True)
        self.assertIn(WAITER, lines)

    def test_program_replaced_since_the_run_lends_no_names(self):
        copy = shutil.copy(CONTENDED, self.directory)
        script = f'"$0" global; cp "{CONTENDED}_unoptimised" "$0"'
        self.assertRegex(table(lock2("profile", "--", "sh", "-c", script, copy).stderr)[0]["name"], r"^contended\+0x")

    def test_plugin_loaded_where_another_was_gets_its_own_stack(self):
        plugins = {"FIRST_PLUGIN": "./libfirst.so", "SECOND_PLUGIN": "./libsecond.so"}
        report = self.profile("plugins", "--depth", "20", "--stacks", "9", cwd=PLANTED, env=plugins)
        # The waiter is a holder too, and is blamed if it was slow to wake.
        hogs = [" ".join(frames) for _, frames in stacks(report, "held by") if "shop::glance" not in frames[0]]
        holders = sorted(re.findall(r"(\w+)_plugin at .*main at", frames) for frames in hogs)
        self.assertEqual(holders, [["first"], ["second"]], report)

    def test_report_stays_out_of_standard_output(self):
        report = self.directory / "report"
        report.write_text("old\n" * 10_000)
        result = lock2("profile", "-o", report, "--", CONTENDED, "global")
        self.assertEqual((result.stdout, result.stderr), ("the program's own output\n", ""))
        self.assertEqual(table(report.read_text())[0]["name"], "shop::ledger")
        self.assertNotIn("old\n", report.read_text())

    def test_crash_is_reported(self):
        report = self.profile("crash", status=-signal.SIGSEGV, cwd=self.directory)
        self.assertIn("Segmentation fault", report)
        self.assertEqual(table(report)[0]["name"], "shop::ledger")

    def test_ctrl_c_reports_the_wait_that_never_ended(self):
        keyboard, terminal = pty.openpty()

        def attach_terminal():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.close(os.open(os.ttyname(terminal), os.O_RDWR))

        process = self.start("profile", "--", CONTENDED, "hang", start_new_session=True, preexec_fn=attach_terminal)
        os.write(keyboard, b"\x03")
        report = process.communicate(timeout=TIMEOUT)[1]
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertEqual(table(report)[0]["name"], "shop::ledger")
        self.assertIn("1 thread still waiting", report)

    def test_wait_ends_when_its_thread_is_cancelled_or_jumps_out(self):
        for scenario in ["cancelled", "jumped_out"]:
            with self.subTest(scenario):
                result = lock2("profile", "--json", "--", CONTENDED, scenario)
                self.expect(result, 0)
                (lock,) = json.loads(result.stderr)["locks"]
                self.assertEqual((lock["waits"], lock["unfinished_waits"]), (20, 0))
                self.assertLessEqual(lock["wait_nanoseconds"], int(result.stdout))

    def test_wait_ends_with_its_process(self):
        for script in ['"$0" exits_while_waiting; sleep 1', 'sleep 1 & exec "$0" exits_while_waiting']:
            with self.subTest(script):
                report = json.loads(lock2("profile", "--json", "--", "sh", "-c", script, CONTENDED).stderr)
                (lock,) = report["locks"]
                self.assertEqual((lock["name"], lock["unfinished_waits"]), ("shop::ledger", 1))
                self.assertTrue(50e6 <= lock["wait_nanoseconds"] < report["nanoseconds"] - 100e6, report)

    def test_forked_and_executed_children_add_up(self):
        report = lock2("profile", "--", "sh", "-c", '"$0" forks; "$0" forks', CONTENDED).stderr
        self.assertEqual([(row["name"], row["waits"]) for row in table(report)], [("shop::ledger", 4)])

    def test_rows_of_one_call_site_are_told_apart_by_their_callers(self):
        names = [row["name"] for row in table(self.profile("namesakes"))]
        self.assertEqual(len(set(names)), 3, names)
        for name in names:
            self.assertRegex(name, r"^lock taken in take_second at scenario.hpp:\d+, from .* at contended.cpp:\d+$")

    def test_lock_can_be_left_out(self):
        report = self.profile("ranked", "--ignore", "shop::ledger")
        self.assertRegex(report, r"100.0% .* shop::quiet\n")
        self.assertIn("Left out as asked: 8 waits", report)
        self.assertNotIn("No thread had to wait", self.profile("global", "--ignore", "function: shop::glance"))

    def test_locks_that_stay_glibc_s_are_admitted(self):
        report = self.profile("shared_between_processes")
        self.assertIn("Not profiled: the program's robust", report)
        self.assertNotIn("No thread had to wait", report)

    def test_json_has_the_figures_and_both_kinds_of_stack(self):
        report = json.loads(self.profile("global", "--json"))
        (lock,) = report["locks"]
        self.assertEqual((report["exit_status"], lock["name"], lock["waits"]), (0, "shop::ledger", 3))
        self.assertEqual(sum(waiter["nanoseconds"] for waiter in lock["waiters"]), lock["wait_nanoseconds"])
        self.assertGreaterEqual(lock["wait_nanoseconds"], 150e6)
        self.assertIn(HOLDER, [f"contended.cpp:{holder['stack'][0]['line']}" for holder in lock["holders"]])

    def test_pprof_file_is_gzipped(self):
        self.profile("global", "--pprof", self.directory / "profile")
        self.assertIn(b"shop::ledger", gzip.decompress((self.directory / "profile").read_bytes()))

    def test_trace_has_each_wait_on_its_thread_and_the_hold_on_the_lock(self):
        self.profile("global", "--trace", self.directory / "trace")
        events = json.loads((self.directory / "trace").read_text())["traceEvents"]
        waits = [event for event in events if event.get("cat") == "wait"]
        hold = min((event for event in events if event.get("cat") == "hold"), key=lambda event: event["ts"])
        tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
        self.assertEqual(len({wait["tid"] for wait in waits}), 3)
        self.assertEqual((tracks[hold["tid"]], hold["args"]["thread"]), ("shop::ledger", hold["pid"]))
        self.assertEqual(hold["ts"], min(wait["ts"] for wait in waits))
        self.assertGreaterEqual(hold["dur"], 50e3)
        for wait in waits:
            self.assertEqual(wait["name"], "waiting for shop::ledger")
            self.assertGreaterEqual(wait["dur"], 50e3)
            self.assertRegex(wait["args"]["held by"][0], f"thread {hold['pid']} in shop::hog.*{HOLDER}")

    def test_names_stay_text(self):
        name = 'a"\x1b[2J\u009b\udcff and a long way on\n'
        program = self.directory / name
        subprocess.run(["strip", "-o", program, CONTENDED], check=True)
        text = self.profile("global", "--trace", self.directory / "trace", program=program)
        data = self.profile("global", "--json", program=program)
        trace = (self.directory / "trace").read_text()
        self.assertIn('a"?[2J?', text)
        self.assertIn('a"\x1b[2J', json.loads(data)["command"][0])
        self.assertTrue(json.loads(trace)["traceEvents"])
        self.assertNotRegex(text + data + trace, "[\x1b\u009b]")

    def test_sampled_count_is_near_the_truth_and_called_an_estimate(self):
        report = self.profile("rapid")
        self.assertAlmostEqual(table(report)[0]["waits"], 2_000_000, delta=200_000)
        self.assertIn("were sampled", report)

    def test_more_locks_than_rows_lose_no_wait_and_the_report_says_what_it_dropped(self):
        report = self.profile("countless")
        waits = {row["name"]: row["waits"] for row in table(report)}
        self.assertEqual(sum(waits.values()), 64_000 + 1)
        self.assertLessEqual({"shop::ledger", "(further heap locks)"}, set(waits))
        self.assertIn("Dropped: which heap lock was which", report)


if __name__ == "__main__":
    unittest.main()
