"""Runs test files in this process: python3 -m harness.worker LOG PATTERN FILE...

LOG gets a JSON line as each test starts and ends, so that a crash or a hang loses nothing.
"""

import importlib.util
import json
import os
import sys
import tempfile
import time
import traceback
import unittest
from pathlib import Path

from .patterns import matches


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def load_tests(path, pattern):
    """Imports a test file, which builds its fixtures; returns its tests with pattern in the ID."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    tests = flatten(unittest.defaultTestLoader.loadTestsFromModule(module))
    return [test for test in tests if matches(pattern, test.id())]


class LoggedResult(unittest.TestResult):
    def __init__(self, log):
        super().__init__()
        self.log = log
        self.buffer = True

    def write(self, name, outcome, detail="", seconds=0):
        entry = {"name": name, "outcome": outcome, "detail": detail, "seconds": seconds}
        print(json.dumps(entry), file=self.log, flush=True)

    def write_class_problems(self):
        """Reports what happened between tests, in setUpClass and the like."""
        for test, detail in self.errors:
            self.write(test.id(), "failed", detail)
        for test, reason in self.skipped:
            self.write(test.id(), "skipped", reason)
        self.errors, self.skipped = [], []

    def startTest(self, test):
        self.write_class_problems()
        super().startTest(test)
        self.write(test.id(), "started")
        self.start = time.monotonic()

    def stopTest(self, test):
        super().stopTest(test)
        problems = [f"{part}\n{detail}" for part, detail in self.errors + self.failures]
        problems += ["passed, but is marked as an expected failure"] * len(self.unexpectedSuccesses)
        skips = [reason for _, reason in self.skipped]
        skips += ["expected failure"] * len(self.expectedFailures)
        outcome = "failed" if problems else "skipped" if skips else "passed"
        self.write(test.id(), outcome, "\n".join(problems or skips), time.monotonic() - self.start)
        self.errors, self.failures, self.skipped = [], [], []
        self.expectedFailures, self.unexpectedSuccesses = [], []


def run_file(path, pattern, result):
    try:
        tests = load_tests(path, pattern)
    except unittest.SkipTest as reason:
        if matches(pattern, path.stem):
            result.write(path.stem, "skipped", str(reason))
    except Exception:
        result.write(path.stem, "failed", traceback.format_exc())
    else:
        # A fresh top-level run, or unittest would tear the previous file's last class down again.
        result._previousTestClass = None
        unittest.TestSuite(tests).run(result)
        result.write_class_problems()


def main(log_path, pattern, *files):
    with open(log_path, "w") as log, tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("SONDE_CACHE_DIR", cache)
        result = LoggedResult(log)
        for file in files:
            run_file(Path(file), pattern, result)
        result.write("", "finished")


if __name__ == "__main__":
    main(*sys.argv[1:])
