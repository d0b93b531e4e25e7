"""Programs that keep running: profile --duration and --pid, and the blocked threads that check lists."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import AS_NOBODY, FINDING, LOCK2, NOT_ALL_SEEN, PLANTED, REFUSED, TIMED_OUT, TIMEOUT
from harness import IN_PID_NAMESPACE, Case, as_from_a_terminal, is_running, lock2, needs_namespaces

CONTENDED = PLANTED / "contended"
STUCK = PLANTED / "stuck"
ATTACHABLE = ["run", "--attachable", "--"]
os.environ["CALLING_PLUGIN"] = str(PLANTED / "libcalling.so")

SIGTIMEDWAIT = {"x86_64": "128", "aarch64": "137"}[os.uname().machine]
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
TRACING_LIMIT = int(YAMA.read_text()) if YAMA.exists() and os.geteuid() != 0 else 0


def locks_in(report):
    return {lock["name"]: lock["waits"] for lock in json.loads(report)["locks"]}


@unittest.skipIf(TRACING_LIMIT > 1, "this system lets only root trace a process")
class Attaching(Case):
    def attach(self, server):
        """Returns once it is recording, which is when it first sleeps waiting for a signal."""
        command = [LOCK2, "profile", "--json", "--pid", str(server.pid)]
        tool = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.addCleanup(tool.kill)
        limit = time.monotonic() + TIMEOUT
        while Path(f"/proc/{tool.pid}/syscall").read_text().split()[0] != SIGTIMEDWAIT:
            self.assertTrue(tool.poll() is None and time.monotonic() < limit)
            time.sleep(0.005)
        return tool

    def ask(self, server, requests):
        for request in requests:
            server.stdin.write(request)
            server.stdin.flush()
            self.assertEqual(server.stdout.readline(), "done\n")

    def finish(self, tool):
        tool.terminate()
        report = tool.communicate(timeout=TIMEOUT)[0]
        self.assertEqual(tool.returncode, 0)
        return report

    def test_each_attachment_sees_its_own_time_only(self):
        server = self.start(*ATTACHABLE, CONTENDED, "serve", stdin=subprocess.PIPE)
        for requests, expected in [("ll", {"shop::ledger": 2}), ("q", {"shop::quiet": 1}), ("", {}), ("l", {"shop::ledger": 1})]:
            self.ask(server, "l")
            tool = self.attach(server)
            self.ask(server, requests)
            report = self.finish(tool)
            self.assertEqual(locks_in(report), expected)
            for lock in json.loads(report)["locks"]:
                self.assertEqual(lock["holders"][0]["stack"][0]["function"], "shop::hog")

    def test_one_command_at_a_time_and_a_killed_one_is_no_obstacle(self):
        server = self.start(*ATTACHABLE, CONTENDED, "serve", stdin=subprocess.PIPE)
        first = self.attach(server)
        self.expect(lock2("profile", "--pid", str(server.pid)), REFUSED, f"being profiled already, by process {first.pid}")
        self.ask(server, "q")
        first.kill()
        first.wait()
        second = self.attach(server)
        self.ask(server, "l")
        server.stdin.close()
        self.assertEqual(locks_in(second.communicate(timeout=TIMEOUT)[0]), {"shop::ledger": 1})

    def test_wait_from_before_the_attachment_counts_from_then(self):
        server = self.start(*ATTACHABLE, CONTENDED, "hang")
        for _ in range(2):
            report = json.loads(lock2("profile", "--json", "--duration", "50ms", "--pid", str(server.pid)).stdout)
            (lock,) = report["locks"]
            self.assertEqual((lock["name"], lock["unfinished_waits"]), ("shop::ledger", 1))
            self.assertEqual(lock["wait_nanoseconds"], report["nanoseconds"])
            self.assertGreaterEqual(report["nanoseconds"], 50e6)

    def test_duration_leaves_the_program_running_and_attachable(self):
        tool = self.start("profile", "--json", "--duration", "100ms", "-o", self.directory / "report", "--", CONTENDED, "hang")
        self.assertEqual(tool.wait(TIMEOUT), 0)
        report = json.loads((self.directory / "report").read_text())
        self.addCleanup(os.kill, report["pid"], signal.SIGKILL)
        self.assertIsNone(report["exit_status"])
        self.assertTrue(is_running(report["pid"]))
        self.assertIn("shop::ledger", lock2("profile", "--duration", "10ms", "--pid", str(report["pid"])).stdout)

    def test_any_other_process_is_told_how_to_start(self):
        plain = self.start("run", "--", CONTENDED, "hang")
        self.expect(lock2("profile", "--pid", str(plain.pid)), REFUSED, "lock2 run --attachable -- PROGRAM")
        plain.kill()
        plain.wait()
        for subcommand in ["profile", "check"]:
            self.expect(lock2(subcommand, "--pid", str(plain.pid)), REFUSED, f"there is no process {plain.pid}")

    @unittest.skipUnless(os.geteuid() == 0, "only root can change its user")
    def test_only_its_user_and_root_can_attach(self):
        command = self.open_to_all()
        as_nobody = [*AS_NOBODY[1:], command]
        roots = self.start(*ATTACHABLE, CONTENDED, "hang")
        nobodys = self.start(*as_nobody, *ATTACHABLE, shutil.copy(CONTENDED, self.directory), "hang", command=AS_NOBODY[0])
        briefly = ["profile", "--duration", "10ms", "--pid"]
        for words in [briefly, ["check", "--pid"]]:
            self.expect(lock2(*as_nobody, *words, str(roots.pid), command=AS_NOBODY[0]), REFUSED, "only its user can, or root")
        self.assertIn("shop::ledger", lock2(*as_nobody, *briefly, str(nobodys.pid), command=AS_NOBODY[0]).stdout)
        self.assertIn("shop::ledger", lock2(*briefly, str(nobodys.pid)).stdout)
        segments = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()]
        self.assertEqual([fields[2][-3:] for fields in segments if fields[4] == str(roots.pid)], ["600"])


@unittest.skipIf(TRACING_LIMIT > 1, "this system lets only root trace a process")
class Hangs(Case):
    JOIN = (
        r"is waiting for inbox\n +take_second.*\n(?: {6}.*\n)*"
        r" +Thread \d+ holds it, (took it in\n.*join_holding_lock.*\n(?: {6}.*\n)* +)?and is waiting for thread \d+ to end\n"
        r"(?: {6}.*\n)*? +shut_down at stuck.cpp"
    )

    def look_at(self, scenario, *options):
        """The results of check --pid, with the program on glibc's locks, on the preload's, and attachable."""
        plain = [] if TRACING_LIMIT else [["env"], [LOCK2, "run", "--"]]

        def look(launcher):
            program = self.start(*launcher[1:], STUCK, scenario, command=launcher[0])
            result = lock2("check", *options, "--pid", str(program.pid))
            self.assertIsNone(program.poll())
            program.kill()
            return result

        with ThreadPoolExecutor() as pool:
            return list(pool.map(look, [*plain, [LOCK2, *ATTACHABLE]]))

    def interrupt(self, scenario, stop):
        tool = self.start("check", "--", STUCK, scenario, start_new_session=True, preexec_fn=as_from_a_terminal)
        stop(tool.pid)
        return tool.communicate(timeout=TIMEOUT)[1], tool.returncode

    def test_join_under_the_lock_that_the_thread_needs(self):
        for result in self.look_at("join_holding_lock"):
            self.assertRegex(result.stdout, self.JOIN)
            joined = re.search(r"waiting for thread (\d+) to end", result.stdout)[1]
            self.assertIn(f"{joined} (mail?[2J)", result.stdout)
            self.expect(result, FINDING)

    def test_interrupted_check_explains_the_hang_even_if_the_program_got_the_signal_too(self):
        for send, number in [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT), (os.killpg, signal.SIGTERM)]:
            report, status = self.interrupt("join_holding_lock", lambda pid: send(pid, number))
            self.assertRegex(report, self.JOIN)
            self.assertIn(f"was ended by signal {number}", report)
            self.assertEqual(status, FINDING)

    def test_loader_s_lock(self):
        reports = [result.stdout for result in self.look_at("loader_lock")]
        reports.append(self.interrupt("loader_lock", lambda pid: os.kill(pid, signal.SIGTERM))[0])
        for report in reports:
            self.assertRegex(report, r"waiting for the loader's lock\n.*dlopen.*\n(?: {6}.*\n)+ +Thread \d+ holds it, and is waiting for inbox")
            self.assertRegex(report, r"a deadlock of threads \d+")

    def test_running_holder_has_its_stack_and_its_waiters_share_an_entry(self):
        for result in self.look_at("busy_holder"):
            self.assertRegex(result.stdout, r"3 threads \(.*\) are waiting for inbox\n(.*\n)+.*holds it, and is running in\n(.*\n)* +compute_for_ever")
            self.expect(result, 0)

    def test_holder_that_has_ended(self):
        for result in self.look_at("ended_holder"):
            self.assertRegex(result.stdout, r"waiting for inbox\n(.*\n)+ +Thread \d+ holds it, and has ended")

    def test_unknown_reader_is_admitted_and_a_check_knows_it(self):
        for result in self.look_at("reader_in_the_way"):
            self.assertRegex(result.stdout, r"waiting for shelf\n(.*\n)+ +Its holder is not known")
            self.expect(result, NOT_ALL_SEEN)
        report, status = self.interrupt("reader_in_the_way", lambda pid: os.kill(pid, signal.SIGTERM))
        self.assertRegex(report, r"holds it, took it in\n.*reader_in_the_way(.*\n)+ +and is blocked in\n.*pause")
        self.assertEqual(status, -signal.SIGTERM)

    def test_json_lists_the_threads(self):
        for result in self.look_at("idle_beside<poller>", "--json"):
            report = json.loads(result.stdout)
            (first,) = [thread for thread in report["threads"] if thread["thread"] == report["pid"]]
            self.assertEqual((first["waits_for"], first["stack"][-1]["function"], report["status"]), ("condition", "main", 0))

    def test_timeout_lists_and_kills(self):
        result = lock2("check", "--timeout", "1s", "--json", "--", "sh", "-c", "sleep 60 & sleep 60")
        report = json.loads(result.stderr)
        self.assertEqual((result.returncode, report["status"]), (TIMED_OUT, TIMED_OUT))
        self.assertIn(report["pid"], [thread["pid"] for thread in report["threads"]])
        self.assertFalse([thread for thread in report["threads"] if is_running(thread["pid"])])

    def test_process_in_which_every_thread_waits_for_ever_is_hung(self):
        for scenario in ["semaphores", "idle", "every_kind_of_wait"]:
            with self.subTest(scenario):
                for result in self.look_at(scenario):
                    self.assertIn("a hang of process", result.stdout)
                    self.expect(result, FINDING)
                report, status = self.interrupt(scenario, lambda pid: os.killpg(pid, signal.SIGINT))
                self.assertIn("a hang of process", report)
                self.assertEqual(status, FINDING)

    def test_timeout_tells_the_hung_processes_from_those_that_can_go_on(self):
        hung = ["semaphores", "idle", "every_kind_of_wait"]
        sound = ["relay", *(f"idle_beside<{wait}>" for wait in ["poller", "sleeper", "timed_wait", "shared_wait"])]
        script = 'for scenario; do "$0" "$scenario" & echo $! $scenario; done; wait'
        result = lock2("check", "--timeout", "2s", "--json", "--", "sh", "-c", script, STUCK, *hung, *sound)
        scenarios = dict(re.findall(r"^(\d+) (.*)", result.stdout, re.MULTILINE))
        self.assertCountEqual([scenarios[str(pid)] for pid in json.loads(result.stderr)["hung_processes"]], hung)
        self.expect(result, FINDING)

    def test_threads_that_wake_each_other_in_turn_are_no_hang(self):
        for result in self.look_at("relay"):
            self.assertIn(result.returncode, [0, NOT_ALL_SEEN], result.stderr)
            self.assertNotIn("a hang", result.stdout)

    def test_program_that_was_waiting_for_the_signal_is_no_hang(self):
        report, status = self.interrupt("awaiting_a_signal", lambda pid: os.kill(pid, signal.SIGTERM))
        self.assertEqual(status, 0, report)

    def test_wait_for_a_spin_lock_is_no_all_clear(self):
        for result in self.look_at("spin_lock_taken_twice"):
            self.assertIn("Its holder is not known", result.stdout)
            self.expect(result, NOT_ALL_SEEN)

    def test_holder_in_another_process_is_not_known(self):
        for result in self.look_at("holder_in_another_process"):
            self.assertIn("Its holder is not known", result.stdout)
            self.expect(result, NOT_ALL_SEEN)


@needs_namespaces
@unittest.skipIf(TRACING_LIMIT, "this system lets only root trace any process")
class Containers(Case):
    def start_inside(self, *words):
        """Returns the id that the program has out here."""
        outside = self.start(*IN_PID_NAMESPACE[1:], *words, command=IN_PID_NAMESPACE[0])
        return Path(f"/proc/{outside.pid}/task/{outside.pid}/children").read_text().strip()

    def test_deadlock_is_found_under_the_ids_that_the_threads_have_outside(self):
        for launcher in [[], [LOCK2, "run", "--"], [LOCK2, *ATTACHABLE]]:
            pid = self.start_inside(*launcher, STUCK, "join_holding_lock")
            self.assertRegex(lock2("check", "--pid", pid).stdout, Hangs.JOIN)
            report = json.loads(lock2("check", "--json", "--pid", pid).stdout)
            self.assertEqual(report["status"], FINDING)
            self.assertCountEqual(map(str, report["deadlocked_threads"]), os.listdir(f"/proc/{pid}/task"))

    def test_timeout_knows_where_the_holder_took_the_lock(self):
        result = lock2("check", "--timeout", "1s", "--", *IN_PID_NAMESPACE, STUCK, "join_holding_lock")
        self.expect(result, FINDING, "holds it, took it in", "a deadlock of threads")

    def test_stacks_come_from_the_container_s_own_files(self):
        impostor = shutil.copy(CONTENDED, self.directory / "program")
        script = 'mount -t tmpfs none "$0" && cp "$1" "$0/program" && exec "$0/program" join_holding_lock'
        pid = self.start_inside("sh", "-c", script, impostor.parent, STUCK)
        self.assertRegex(lock2("check", "--pid", pid).stdout, Hangs.JOIN)

    def test_profile_has_the_names_and_the_open_wait_of_a_thread(self):
        trace = self.directory / "trace"
        options = ["profile", "--json", "-o", "-", "--trace", trace, "--duration"]
        pid = self.start_inside(LOCK2, *ATTACHABLE, STUCK, "join_holding_lock")
        report = json.loads(lock2(*options, "50ms", "--pid", pid).stdout)
        (lock,) = report["locks"]
        self.assertEqual((lock["name"], lock["wait_nanoseconds"]), ("inbox", report["nanoseconds"]))
        self.assertIn("take_second", lock["waiters"][0]["stack"][0]["function"])
        names = lambda: {event["args"]["name"] for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "M"}
        self.assertEqual(names(), {"stuck", "mail\033[2J"})

        tool = self.start(*options, "1s", "--", *IN_PID_NAMESPACE, STUCK, "join_holding_lock", start_new_session=True)
        self.addCleanup(os.killpg, tool.pid, signal.SIGKILL)
        tool.wait(TIMEOUT)
        self.assertEqual(names(), {"stuck", "mail\033[2J"})


if __name__ == "__main__":
    unittest.main()
