"""Runs the lock2 command of the build tree that LOCK2_BUILD names."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["LOCK2_BUILD"]).resolve()
LOCK2 = BUILD / "tools/lock2"
PLANTED = BUILD / "tests/tools"
TIMEOUT = 90

# libdw would ask these servers for the debug information of system libraries.
os.environ.pop("DEBUGINFOD_URLS", None)


def lock2(*words, command=LOCK2, env=None, **options):
    return subprocess.run(
        [command, *words],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT,
        **options,
    )


class Case(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def expect(self, result, status, *phrases):
        self.assertEqual(result.returncode, status, result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)

    def start(self, *words, **options):
        """Returns once the program has printed a line."""
        process = subprocess.Popen(
            [LOCK2, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )
        self.addCleanup(process.kill)
        process.stdout.readline()
        return process
