"""lock2 compare. The verdicts are tested on fixed figures, in analysis.cpp."""

import contextlib
import json
import os
import pty
import resource
import shlex
import signal
import statistics
import subprocess
import sys
import unittest
from pathlib import Path

from harness import LOCK2, PLANTED, REFUSED, TIMED_OUT, TIMEOUT, Case, lock2

SIDE = 'case "$LD_PRELOAD" in *lock2*) side=L ;; *) side=G ;; esac; '


def compare(script, *options, **more):
    return lock2("compare", "--runs", "6", *options, "--", "sh", "-c", SIDE + script, **more)


class Tidy(Case):
    def left_running(self):
        """The processes in this test's directory, which are killed."""
        left = []
        for link in Path("/proc").glob("[0-9]*/cwd"):
            with contextlib.suppress(OSError):
                if link.readlink() == self.directory.resolve():
                    os.kill(int(link.parent.name), signal.SIGKILL)
                    left.append(link.parent.name)
        return left


class Compare(Tidy):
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

    def test_long_run_says_what_it_waits_for_and_the_timeout_kills_all_that_it_started(self):
        result = compare("(setsid sleep 60 &); sleep 60", "--timeout", "300ms", cwd=self.directory)
        self.expect(result, TIMED_OUT, "warm-up 1 of 1 with glibc: waiting for sh to end", "killed after 300 ms", "--load")
        self.assertEqual(self.left_running(), [])

    def test_program_sees_the_daemon_that_it_stops_disappear(self):
        script = "pid=$(while :; do :; done >&- & echo $!); kill $pid; while kill -0 $pid; do sleep 0.01; done"
        self.expect(compare(script, "--timeout", "20s"), 0)


SERVER = PLANTED / "server"
ASK = f"{shlex.quote(str(SERVER))} ask"
SCORE = f"echo score: 7; case $({ASK}) in lock2) echo score: 0.5 ;; glibc) echo score: 0.25 >&2 ;; esac"


def without_core_dumps():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Servers(Tidy):
    def compare(self, *options, load=ASK, ready=ASK, server=(SERVER,)):
        words = ["compare", "-n", "6", "--warmups", "0", "--load", load, "--ready", ready, *options, "--", *server]
        result = lock2(*words, cwd=self.directory, preexec_fn=without_core_dumps)
        self.assertEqual(self.left_running(), [])
        return result

    def test_only_the_server_has_lock2_and_its_cpu_time_counts_however_it_starts(self):
        load = f"! grep liblock2 /proc/$$/maps && {{ {SCORE}; }}"
        for server in [[SERVER], [SERVER, "daemon"], ["sh", "-c", 'env -i "$0"; echo over', SERVER]]:
            with self.subTest(server):
                result = self.compare("--json", "--metric", r"score: ([\d.]+)", load=load, server=server)
                self.expect(result, 0)
                report = json.loads(result.stdout)
                metric = report["metric"]
                self.assertEqual((metric["glibc"]["runs"], metric["lock2"]["runs"]), ([0.25] * 6, [0.5] * 6))
                self.assertEqual((metric["ratio"], metric["interval"], metric["verdict"]), (0.5, [0.5, 0.5], "higher"))
                self.assertGreater(min(report["cpu_nanoseconds"]["lock2"]["runs"]), 9e6)

    def test_table_has_the_load_the_server_and_the_metric(self):
        result = self.compare("--metric", "score: (.*)", load=SCORE)
        self.assertRegex(result.stdout, r"\nload time .*\nserver CPU time .*\n.*\nmetric +0.25 +0.5 +0.50x .* higher\n")
        self.assertIn("With lock2 the metric is higher: 2.00x what", result.stdout)

    def test_cpu_time_of_the_load_and_of_its_orphans_is_not_the_server_s(self):
        burn = shlex.join([sys.executable, "-Sc", "import time\nwhile time.process_time() < 0.06: pass"])
        report = json.loads(self.compare("--json", load=f"({burn} &) | cat; sleep 60 &").stdout)
        self.assertGreater(report["wall_nanoseconds"]["glibc"]["median"], 60e6)
        self.assertLess(report["cpu_nanoseconds"]["glibc"]["median"], 60e6)

    def test_server_that_dies(self):
        result = self.compare(server=["sh", "-c", "echo port taken; sleep 60 & exit 3"])
        self.expect(result, 1, "run 1 of 6 with glibc, the server exited with status 3 before it was ready", "port taken")
        self.expect(self.compare(server=["true"]), 1, "the server exited with status 0 before it was ready")
        for how in ["", "daemon"]:
            result = self.compare(load="kill -KILL $(cat server.pid); sleep 60", server=[SERVER, how])
            self.expect(result, 1, "the server was ended by signal 9", "during the load")
        self.expect(self.compare(server=[SERVER, "crash_at_the_end"]), 1, "ended by signal 6", "as it stopped")

    def test_server_that_never_gets_ready(self):
        for ready in ["false", "timeout 60 sleep 60"]:
            result = self.compare("--timeout", "300ms", ready=ready)
            self.expect(result, TIMED_OUT, "waiting for --ready to succeed", "--ready did not succeed within 300 ms")
        self.expect(self.compare(ready="no-such-client"), 1, "could not run --ready", "no-such-client")

    def test_server_that_will_not_stop(self):
        result = self.compare("--timeout", "2s", server=[SERVER, "stubborn"])
        self.expect(result, TIMED_OUT, "waiting for the server to stop", "did not stop within 2 s of SIGTERM", "(server)")

    def test_load_that_fails_or_does_not_end(self):
        self.expect(self.compare(load="echo refused; exit 4"), 1, "--load exited with status 4", "refused")
        result = self.compare("--timeout", "1s", load="sleep 60", ready="true")
        self.expect(result, TIMED_OUT, "waiting for --load to end", "--load did not end within 1 s")

    def test_signal_stops_the_server_gently(self):
        server = ["sh", "-c", "trap 'echo >saved; exit' TERM; echo >up; sleep 60 & wait"]
        result = self.compare(load="kill -TERM $PPID; sleep 60", ready="test -f up", server=server)
        self.expect(result, 128 + signal.SIGTERM, "interrupted in run 1")
        self.assertTrue((self.directory / "saved").exists())

    def test_metric_that_gives_no_number(self):
        long_line = "head -c 1000000 /dev/zero | tr '\\0' 1; echo; echo rate 5"
        self.expect(self.compare("--metric", "(.*) TPS", load=long_line), 1, "--metric matched no line", "rate 5")
        for text in ["1,234", "1.5k", "0", "nan"]:
            self.expect(self.compare("--metric", "(.+)", load=f"echo {text}"), 1, f'captured "{text}", which is not a number')

    def test_wrong_usage_starts_no_server(self):
        for pattern, cause in [("(", "not a regular expression"), ("[0-9]+", "one group"), ("(a)(b)", "one group")]:
            self.expect(self.compare("--metric", pattern), REFUSED, cause)
        self.expect(self.compare(load=""), REFUSED, "--load", "cannot be empty")
        for option in ["--ready", "--metric"]:
            self.expect(lock2("compare", option, "(x)", "--", SERVER, cwd=self.directory), REFUSED, "requires --load")
        self.assertFalse((self.directory / "server.pid").exists())


if __name__ == "__main__":
    unittest.main()
