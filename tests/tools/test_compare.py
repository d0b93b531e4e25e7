"""lock2 compare. The verdicts are tested on fixed figures, in analysis.cpp."""

import json
import os
import pty
import signal
import statistics
import subprocess
import unittest

from harness import LOCK2, TIMEOUT, Case, lock2

SIDE = 'case "$LD_PRELOAD" in *lock2*) side=L ;; *) side=G ;; esac; '


def compare(script, *options, **more):
    return lock2("compare", "--runs", "6", *options, "--", "sh", "-c", SIDE + script, **more)


class Compare(Case):
    def test_sides_take_turns_to_go_first_even_if_lock2_is_preloaded_already(self):
        script = SIDE + "printf $side >>order"
        lock2("run", "--", LOCK2, "compare", "-n", "6", "--", "sh", "-c", script, cwd=self.directory)
        self.assertEqual((self.directory / "order").read_text(), "GL" + "GLLG" * 3)

    def test_table_is_all_that_is_printed(self):
        result = compare("echo out; echo errors >&2")
        self.assertEqual(result.stderr, "")
        self.assertRegex(result.stdout, r"\Amedian of 6 .*\nwall time .*\nCPU time .*\ncontext switches .*\n\n.*\n\Z")

    def test_json_has_each_side_s_runs_and_their_ratio(self):
        report = json.loads(compare("[ $side = L ] || sleep 0.05 # \udcff\"", "--json").stdout)
        wall = report["wall_nanoseconds"]
        self.assertEqual(len(wall["lock2"]["runs"]), 6)
        self.assertGreaterEqual(min(wall["glibc"]["runs"]), 50e6)
        ratios = [glibc / ours for glibc, ours in zip(wall["glibc"]["runs"], wall["lock2"]["runs"])]
        self.assertAlmostEqual(wall["ratio"], statistics.median(ratios))
        self.assertEqual(wall["interval"], [min(ratios), max(ratios)])
        self.assertGreater(report["cpu_nanoseconds"]["glibc"]["median"], 0)
        self.assertGreater(report["context_switches"]["glibc"]["median"], 0)

    def test_failed_run_is_named_with_its_last_words_and_gives_no_figures(self):
        script = "[ $side = G ] || { echo broken >&2; exit 3; }"
        result = compare(script)
        self.expect(result, 1, "warm-up 1 of 1 with lock2 exited with status 3", "broken")
        self.assertEqual(result.stdout, "")
        self.assertIn("exited with status 3", json.loads(compare(script, "--json").stdout)["error"])

    def test_signal_stops_the_comparison_unless_it_is_ignored(self):
        self.expect(compare("kill -TERM $PPID"), 128 + signal.SIGTERM, "interrupted in warm-up 1")
        self.expect(compare("kill -HUP $PPID", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)), 0)

    def test_every_run_reads_the_input_from_its_start(self):
        (self.directory / "input").write_text("word\n")
        self.expect(compare('read line; [ "$line" = word ]', "--input", self.directory / "input"), 0)
        self.expect(compare("true", "--input", self.directory / "missing"), 125, "cannot read")

    def test_terminal_shows_progress(self):
        ours, theirs = pty.openpty()
        subprocess.run([LOCK2, "compare", "--", "true"], stderr=theirs, stdout=subprocess.DEVNULL, timeout=TIMEOUT)
        os.write(theirs, b"\n")
        os.close(theirs)
        with open(ours, "rb") as terminal:
            self.assertIn(b"run 10 of 10 with lock2", terminal.readline())


if __name__ == "__main__":
    unittest.main()
