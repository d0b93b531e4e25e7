"""Runs the lock2 command of the build tree that LOCK2_BUILD names."""

import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["LOCK2_BUILD"]).resolve()
LOCK2 = BUILD / "tools/lock2"
PLANTED = BUILD / "tests/tools"
TIMEOUT = 90
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
FINDING, NOT_ALL_SEEN, TIMED_OUT, REFUSED = 66, 67, 124, 125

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


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


IN_PID_NAMESPACE = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]
needs_namespaces = unittest.skipIf(
    subprocess.run([*IN_PID_NAMESPACE, "true"], capture_output=True).returncode != 0, "this needs the right to make namespaces"
)


def as_from_a_terminal():
    """A shell ignores Ctrl-C for what it runs in the background."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Case(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def expect(self, result, status, *phrases):
        self.assertEqual(result.returncode, status, result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)

    def start(self, *words, command=LOCK2, **options):
        """Returns once the program has printed a line."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.enterContext(subprocess.Popen([command, *words], text=True, **pipes, **options))
        self.addCleanup(process.kill)
        process.stdout.readline()
        return process

    def open_to_all(self):
        """Copies the command and its libraries to where any user can run them."""
        self.directory.chmod(0o755)
        for library in [*BUILD.glob("tools/liblock2_*.so"), BUILD / "lib/preload/liblock2_preload.so"]:
            shutil.copy(library, self.directory)
        return shutil.copy(LOCK2, self.directory)
