"""lock2 run, and what all the subcommands share."""

import os
import re
import resource
import shutil
import signal
import unittest
from pathlib import Path

from harness import BUILD, LOCK2, PLANTED, TIMEOUT, Case, lock2

SUBCOMMANDS = ["run", "compare", "profile", "check"]


class Run(Case):
    def executable(self, contents):
        path = self.directory / "program"
        path.write_bytes(contents)
        path.chmod(0o755)
        return path

    def test_program_and_its_children_load_the_preload(self):
        self.assertIn("liblock2_preload.so", lock2("run", "--", "sh", "-c", "cat /proc/self/maps; true").stdout)

    def test_earlier_preloads_are_kept_and_ours_is_not_doubled(self):
        result = lock2("run", "--", LOCK2, "run", "--", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"})
        self.assertEqual(result.stdout, f"libm.so.6:{BUILD}/lib/preload/liblock2_preload.so\n")

    def test_arguments_and_input_arrive_untouched(self):
        words = ["--help", "--", "", "[a,b]", "a b", "$HOME", "run", "++"]
        for subcommand in ["run", "profile", "check"]:
            result = lock2(subcommand, "--", "sh", "-c", 'printf "%s|" "$@"; cat', "sh", *words, input="typed")
            self.assertEqual(result.stdout, "|".join(words) + "|typed")

    def test_status_and_fatal_signal_are_passed_on(self):
        for subcommand in ["run", "profile", "check"]:
            self.expect(lock2(subcommand, "--", "sh", "-c", "exit 42"), 42)
            self.expect(lock2(subcommand, "--", "sh", "-c", "kill -USR1 $$"), -signal.SIGUSR1)

    def test_signal_to_the_command_reaches_the_program(self):
        script = "trap 'exit 9' TERM; echo ready; for i in $(seq 3000); do sleep 0.02; done"
        for subcommand in ["run", "profile", "check"]:
            process = self.start(subcommand, "--", "sh", "-c", script)
            process.terminate()
            process.communicate(timeout=TIMEOUT)
            self.assertEqual(process.returncode, 9)

    def test_missing_and_unexecutable_programs_are_named(self):
        for subcommand in SUBCOMMANDS:
            self.expect(lock2(subcommand, "--", "no-such-program"), 127, "cannot run no-such-program: No such file")
            self.expect(lock2(subcommand, "--", self.directory), 126, "Is a directory")
        self.expect(lock2("run", "--", self.executable(b"#!/no/such/shell\n")), 127, "interpreter is missing")

    def test_static_program_runs_with_a_warning_and_is_not_measured(self):
        self.expect(lock2("run", "--", PLANTED / "static"), 7, "is statically linked")
        for subcommand in SUBCOMMANDS[1:]:
            self.expect(lock2(subcommand, "--", PLANTED / "static"), 125, "is statically linked")

    def test_script_is_judged_by_its_interpreter(self):
        script = self.executable(f"#!{PLANTED}/static\n".encode())
        self.expect(lock2("profile", "--", script), 125, "static is statically linked")

    def test_other_architecture_is_named(self):
        binary = bytearray(Path("/bin/true").read_bytes())
        binary[18] = 243  # e_machine: RISC-V
        self.expect(lock2("profile", "--", self.executable(binary)), 125, "another architecture")

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_setuid_program_is_named(self):
        program = self.executable(Path("/bin/true").read_bytes())
        os.chown(program, 65534, -1)
        program.chmod(0o4755)
        self.expect(lock2("profile", "--", program), 125, "is setuid")

    def test_moved_tree_works_with_a_space_and_a_missing_library_is_named(self):
        home = self.directory / "my tools"
        home.mkdir()
        command = shutil.copy(LOCK2, home)
        self.expect(lock2("run", "--", "true", command=command), 125, "cannot find liblock2_preload.so")
        shutil.copy(BUILD / "lib/preload/liblock2_preload.so", home)
        self.assertIn("my tools/liblock2_preload.so", lock2("run", "--", "cat", "/proc/self/maps", command=command).stdout)

    def test_unwritable_output_is_refused_before_the_program_runs(self):
        witness = self.directory / "ran"
        for subcommand, option in [("profile", "-o"), ("profile", "--pprof"), ("profile", "--trace"), ("check", "-o")]:
            result = lock2(subcommand, option, self.directory / "missing/file", "--", "touch", witness)
            self.expect(result, 125, "cannot write", "missing/file")
        self.assertFalse(witness.exists())

    def test_refused_command_leaves_an_old_report_alone(self):
        report = self.directory / "report"
        report.write_text("old")
        self.expect(lock2("profile", "-o", report, "--pprof", report, "--", "true"), 125, "different files")
        self.assertEqual(report.read_text(), "old")

    def test_limit_on_file_size_stops_only_a_file_and_is_named(self):
        limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))}
        for subcommand in ["profile", "check"]:
            self.expect(lock2(subcommand, "--", "true", **limited), 0, "exited with status 0")
            self.expect(lock2(subcommand, "-o", self.directory / "report", "--", "true", **limited), 125, "ulimit -f")

    def test_time_needs_to_be_one(self):
        for time in ["0", "-1s", "soon", "10 parsecs", "nan", "1e99", "1,5s", "1,5", "1_5", "s", ""]:
            self.expect(lock2("check", "--timeout", time, "--", "true"), 125, "--timeout")
        for time in ["90", "90s", "1.5m", "90000ms", "1 h", " 2MIN "]:
            self.expect(lock2("check", "--timeout", time, "--", "true"), 0)

    def test_list_is_no_number(self):
        self.expect(lock2("check", "--depth", "1,5", "--", "true"), 125, "--depth", '"1,5"')
        self.expect(lock2("check", "--pid", "999,999,999"), 125, "--pid", '"999,999,999"')

    def test_wrong_usage_shows_the_right_one(self):
        self.expect(lock2(), 125, "compare")
        self.expect(lock2("run"), 125, "no program given", "-- PROGRAM")
        self.expect(lock2("profile", "ls"), 125, "-- PROGRAM")
        self.expect(lock2("profile", "--pid", str(os.getpid()), "--", "true"), 125, "not both")
        self.expect(lock2("compare", "--runs", "2", "--", "true"), 125, "--runs")

    def test_manuals_name_every_option(self):
        source = Path(__file__).parents[2]
        for manual in [["tools/lock2.1"], ["docs/compare.md", "docs/profile.md", "docs/check.md"]]:
            text = "".join((source / page).read_text() for page in manual).replace("\\-", "-")
            for subcommand in SUBCOMMANDS:
                for option in re.findall(r"--[a-z]+", lock2(subcommand, "--help").stdout):
                    self.assertTrue(option in text, f"{manual} lacks {option}")


if __name__ == "__main__":
    unittest.main()
