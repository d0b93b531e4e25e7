"""The tools follow a program wherever it goes, or say that they could not."""

import json
import os
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from harness import AS_NOBODY, FINDING, LOCK2, NOT_ALL_SEEN, PLANTED, REFUSED, TIMEOUT
from harness import IN_PID_NAMESPACE, Case, is_running, lock2, needs_namespaces

ORDERED = PLANTED / "ordered"
CONTENDED = PLANTED / "contended"
LAUNCHER = PLANTED / "launcher"


class Following(Case):
    def expect_both_tools_to_see(self, *prefix, ordered=ORDERED, contended=CONTENDED, **more):
        result = lock2("check", "--", *prefix, ordered, "inversion", **more)
        self.expect(result, FINDING, "1 lock-order inversion")
        self.assertNotIn("Not checked", result.stderr)
        self.expect(lock2("profile", "--", *prefix, contended, "global", **more), 0, "shop::ledger")

    def test_cleared_environment_daemon_and_inner_run(self):
        for prefix in [["env", "-i"], [LAUNCHER, "daemon"], [LOCK2, "run", "--"], [LOCK2, "run", "--attachable", "--"]]:
            with self.subTest(prefix):
                self.expect_both_tools_to_see(*prefix)

    def test_every_way_to_start_a_program(self):
        for how in "execl execle execlp execv execvpe execveat fexecve posix_spawn posix_spawnp SYS_execve SYS_execveat".split():
            with self.subTest(how):
                self.expect(lock2("check", "--", LAUNCHER, how, ORDERED, "inversion"), FINDING)
                self.expect(lock2("check", "--", LAUNCHER, how, ORDERED, "consistent"), 0)

    def test_program_executed_without_libc_is_named(self):
        raw = [LAUNCHER, "instruction"]
        unseen = "ran without lock2's library"
        self.expect(lock2("check", "--", *raw, ORDERED, "inversion"), NOT_ALL_SEEN, f"ordered {unseen}")
        self.expect(lock2("check", "--", *raw, LAUNCHER, "-"), NOT_ALL_SEEN, f"launcher {unseen}")
        self.expect(lock2("check", "--ignore", "module: ordered", "--", *raw, ORDERED, "inversion"), 0)
        for subcommand in ["profile", "compare"]:
            self.expect(lock2(subcommand, "--", *raw, ORDERED, "consistent"), REFUSED, f"ordered {unseen}")
        grandchild = ["sh", "-c", '"$@"; true', "sh", *raw, "/bin/sleep", "60"]
        self.expect(lock2("check", "--timeout", "1s", "--", *grandchild), NOT_ALL_SEEN, f"sleep {unseen}")
        namesake = ["sh", "-c", '"$0" instruction /bin/sleep 1; "$0" instruction_with_environment /bin/sleep 0', LAUNCHER]
        self.expect(lock2("check", "--", *namesake), NOT_ALL_SEEN, f"sleep {unseen}")
        self.expect(lock2("check", "--", LAUNCHER, "instruction_with_environment", ORDERED, "consistent"), 0)

    @needs_namespaces
    def test_deadlock_in_another_pid_namespace(self):
        result = lock2("check", "--timeout", "10s", "--", *IN_PID_NAMESPACE, ORDERED, "deadlock")
        self.expect(result, FINDING, "deadlock of 3 threads")

    @unittest.skipUnless(os.geteuid() == 0, "only root can change its user")
    def test_another_user(self):
        copies = {path.name: shutil.copy(path, self.directory) for path in [ORDERED, CONTENDED]}
        self.expect_both_tools_to_see(*AS_NOBODY, command=self.open_to_all(), **copies)
        self.directory.chmod(0o700)
        result = lock2("check", "--", *AS_NOBODY, "/bin/true", command=self.directory / "lock2")
        self.expect(result, NOT_ALL_SEEN, "/bin/true was started by a user", "cannot read lock2's library")

    def test_other_variables_and_preloads_arrive_as_given(self):
        lines = lock2("check", "--", "env", "-i", "A=b c", "LD_PRELOAD=libm.so.6", "printenv").stdout.splitlines()
        self.assertRegex("|".join(lines), r"^A=b c\|LD_PRELOAD=libm.so.6:/\S+/liblock2_check.so\|LOCK2_RECORDING=[^|]+$")

    def test_program_that_cannot_be_seen_is_named(self):
        script = ["sh", "-c", f"{PLANTED}/static; true"]
        self.expect(lock2("check", "--", *script), NOT_ALL_SEEN, "Not checked:", "static is statically linked")
        self.expect(lock2("check", "--ignore", "module: static", "--", *script), 0)
        for subcommand in ["profile", "compare"]:
            result = lock2(subcommand, "--", *script)
            self.expect(result, REFUSED, "static is statically linked")
            self.assertNotRegex(result.stdout + result.stderr, "No thread had to wait|wall time")

    def test_unseen_helper_beside_a_threaded_program_is_a_note(self):
        script = ["sh", "-c", f"{PLANTED}/static; {ORDERED} inversion"]
        self.expect(lock2("check", "--", *script), FINDING, "static is statically linked")
        self.expect(lock2("profile", "--", *script), 0, "Not profiled:")
        self.assertIn("static is statically linked", json.loads(lock2("compare", "--json", "--", *script).stdout)["notes"][0])

    def test_shell_that_libc_starts_without_our_variables_is_named(self):
        for how in ["system", "popen"]:
            self.expect(lock2("check", "--", LAUNCHER, how, "", ""), NOT_ALL_SEEN, "/bin/sh was started by system or popen")

    def test_inner_tool_keeps_its_program(self):
        result = lock2("check", "--", LOCK2, "profile", "--", CONTENDED, "global")
        self.expect(result, NOT_ALL_SEEN, "shop::ledger", "contended ran under another lock2 command")

    def test_failed_exec_and_script_are_no_gap(self):
        for name, text in [("script", "#!/bin/sh\ntrue\n"), ("bare", "true\n")]:
            (self.directory / name).write_text(text)
            (self.directory / name).chmod(0o755)
        script = "./script; ./bare; env ./script; env ./bare; env no-such-program; ./missing; true"
        self.expect(lock2("check", "--", "sh", "-c", script, cwd=self.directory), 0)

    def test_child_from_before_the_command_is_not_waited_for(self):
        script = f'"{LOCK2}" check -- {LAUNCHER} daemon {ORDERED} inversion 2> >(cat >&2)'
        self.expect(lock2("-c", "exec " + script, command="bash"), FINDING, "1 lock-order inversion")

    def test_interrupted_check_leaves_a_daemon_running_and_is_no_pass(self):
        process = self.start("check", "--", "sh", "-c", "echo; sleep 60 >/dev/null 2>&1 &")
        pid = int(re.search(r"following the 1 process: (\d+)", process.stderr.readline())[1])
        self.addCleanup(os.kill, pid, signal.SIGKILL)
        process.terminate()
        self.assertIn(f"Not checked: the rest of the run of 1 process: {pid}", process.communicate(timeout=TIMEOUT)[1])
        self.assertEqual(process.returncode, NOT_ALL_SEEN)
        self.assertTrue(is_running(pid))

    def test_preload_that_has_switched_itself_off_fails_every_tool(self):
        libc = re.search(r"=> (\S+/libc\.so\.6)", subprocess.check_output(["ldd", ORDERED], text=True))[1]
        contents = Path(libc).read_bytes().replace(b"_thread_db_pthread_tid", b"_thread_db_pthread_xxx")
        (self.directory / "libc.so.6").write_bytes(contents)
        for subcommand in ["compare", "profile", "check"]:
            result = lock2(subcommand, "--", CONTENDED, "global", env={"LD_LIBRARY_PATH": str(self.directory)})
            self.expect(result, REFUSED, "the preload switched itself off in", "contended")
            self.assertNotRegex(result.stdout + result.stderr, "No thread had to wait|wall time|no lock-order inversion")


if __name__ == "__main__":
    unittest.main()
