"""For tests of commands that run side by side: a target, a trace of it, and what tracefs then has."""

import functools
import os
import re
import shutil
import signal
import subprocess
import time

from .case import DEFAULT_TIMEOUT, TestCase, parse_json_lines
from .fixtures import workload
from .paths import SONDE
from .tracefs import definitions, write_tracefs


class LiveTestCase(TestCase):
    WORKLOAD = workload()

    @functools.cached_property
    def program(self):
        """A copy of the workload that no other test probes."""
        return shutil.copy(self.WORKLOAD, self.dir)

    def start(self, *words, env=None, **options):
        """Starts a command in the background; it is killed at the end of the test."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                   "text": True, **options}
        process = subprocess.Popen([str(word) for word in words], cwd=self.dir,
                                   env={**os.environ, **(env or {})}, start_new_session=True,
                                   **options)
        self.addCleanup(self.end, process)
        return process

    @staticmethod
    def end(process):
        with process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

    def start_waiting(self, *words):
        """Starts a command with a workload in it, and returns when that waits for its line."""
        process = self.start(*words)
        self.expect(process, process.stdout, "ready")
        return process

    def start_sonde(self, *args):
        """Starts a trace or recording without a command, and returns when it has begun."""
        process = self.start(SONDE, *args)
        self.expect(process, process.stderr, "Ctrl-C")
        return process

    def expect(self, process, stream, text):
        seen = ""
        while line := stream.readline():
            if text in line:
                return
            seen += line
        self.fail(f"{process.args} ended without '{text}':\n{seen}{process.stderr.read()}")

    def finish(self, process, status=0):
        """Sends a workload its line, waits for the end, and gives stdout and stderr."""
        stdout, stderr = process.communicate("\n", DEFAULT_TIMEOUT)
        self.assertEqual(process.returncode, status, stderr)
        return stdout, stderr

    def calls_of(self, process):
        """Lets a workload finish, and gives its own count of its calls."""
        return int(re.search(r"(\d+) calls", self.finish(process)[0])[1])

    def hits_of(self, process):
        """Waits for a `trace --json`, and gives its hits and its summary."""
        *hits, summary = parse_json_lines(self.finish(process)[0])
        return hits, summary

    def wait_until(self, condition, what):
        deadline = time.monotonic() + DEFAULT_TIMEOUT / 3
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"waited in vain until {what}")
            time.sleep(0.02)

    def assert_counts(self, summary, hits, filtered=0, lost=0):
        self.assertEqual({key: summary[key] for key in ("hits", "filtered", "lost")},
                         {"hits": hits, "filtered": filtered, "lost": lost})

    def define(self, name, function="hit"):
        """Adds a uprobe to the private group as another tool would, and gives its line."""
        site = self.sonde("add", "-n", "-x", self.program, function).stdout.split()[1]
        write_tracefs("uprobe_events", f"p:{self.group}/{name} {site}")
        return definitions(f"{self.group}/{name} ")[0]
