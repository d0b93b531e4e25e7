"""The output of --pprof, as the real pprof reads it. It needs Go, and so runs as a CI step of its own."""

import re
import subprocess
import unittest

from harness import PLANTED, TIMEOUT, Case, lock2
from test_profile import HOLDER


class Pprof(Case):
    def record(self, scenario):
        self.expect(lock2("profile", "--pprof", self.directory / "profile", "--", PLANTED / "contended", scenario), 0)

    def pprof(self, *options):
        command = ["go", "tool", "pprof", *options, self.directory / "profile"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
        self.expect(result, 0)
        return result.stdout

    def test_delay_is_the_default_and_lies_on_the_holder_s_line(self):
        self.record("global")
        top = self.pprof("-top", "-lines", "-unit=ms")
        self.assertIn("File: contended\nType: delay", top)
        self.assertGreaterEqual(float(re.search(rf"([\d.]+)ms .*shop::hog.*{HOLDER}", top)[1]), 149.9)
        self.assertRegex(top, r"% +main ")

    def test_waiters_are_another_sample_type_and_locks_are_tags(self):
        self.record("ranked")
        top = self.pprof("-top", "-sample_index=waits", "-tagfocus=lock=shop::ledger")
        self.assertRegex(top, r"\n +8 .*shop::glance")

    def test_waits_for_work_have_sample_types_of_their_own(self):
        self.record("condition")
        self.assertRegex(self.pprof("-top", "-sample_index=work_waits", "-tagfocus=kind=condition"), r"\n +1 .*condition")
        self.assertNotIn("condition", self.pprof("-top", "-sample_index=waiting"))

    def test_profile_with_no_contention_opens(self):
        self.record("condition")
        self.assertIn("delay/nanoseconds", self.pprof("-raw"))


if __name__ == "__main__":
    unittest.main()
