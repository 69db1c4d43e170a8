"""Turns each suite into jobs. A job runs one process and returns the outcomes of its tests."""

import dataclasses
import functools
import json
import os
import re
import shlex
import subprocess
import sys
import time
import unittest

from .kernels import ALL_SERIES
from .paths import BUILD, ROOT, SONDE
from .patterns import matches, may_match_in
from .worker import load_tests

TIME_LIMIT = 900


@dataclasses.dataclass
class Outcome:
    name: str
    outcome: str
    detail: str = ""
    seconds: float = 0


def capture(words):
    """Returns the exit status and all the output of a command."""
    done = subprocess.run(["timeout", "--foreground", "-k", "5", str(TIME_LIMIT), *words], cwd=ROOT,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="backslashreplace")
    return done.returncode, done.stdout


def run_cmocka(program):
    start = time.monotonic()
    status, output = capture([program])

    def marked(mark):
        return re.findall(rf"\[ +{mark} +\] (.+)", output)

    outcomes = [Outcome(f"{program.name}.{name}", "passed") for name in marked("OK")]
    skipped = set(marked("SKIPPED")) & set(marked("RUN"))
    outcomes += [Outcome(f"{program.name}.{name}", "skipped") for name in skipped]
    failed = [f"{program.name}.{name}" for name in marked("RUN")
              if name not in skipped and name not in marked("OK")]
    # A leak is reported after the last test has passed.
    if not failed and (status or not outcomes):
        failed = [program.name]
    for name in failed:
        detail = f"exit status {status}\n{output}" if name == failed[-1] else ""
        outcomes.append(Outcome(name, "failed", detail))
    outcomes[-1].seconds = time.monotonic() - start
    return outcomes


def worker_command(log, pattern, files):
    return ["env", f"PYTHONPATH={ROOT / 'tests'}", f"SONDE={SONDE}", sys.executable, "-B",
            "-m", "harness.worker", str(log), pattern, *map(str, files)]


def run_worker(label, words, log):
    status, output = capture(words)
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    entries = [Outcome(**json.loads(line)) for line in lines]
    last = entries[-1] if entries else Outcome("", "none")
    outcomes = [entry for entry in entries if entry.outcome not in ("started", "finished")]
    if status or last.outcome != "finished":
        name = last.name if last.outcome == "started" else log.stem
        outcomes.append(Outcome(name, "failed", f"the runner ended with {status}\n{output}"))
    return [dataclasses.replace(entry, name=f"{label} {entry.name}") for entry in outcomes]


def unit_jobs(pattern, _scratch):
    for source in sorted(ROOT.glob("tests/unit/*_test.c")):
        if matches(pattern, source.stem):
            yield functools.partial(run_cmocka, BUILD / "asan/tests/unit" / source.stem)


def test_files(suite, pattern):
    """The files of a suite. Importing builds fixtures, so those that cannot match are left out."""
    return [path for path in sorted(ROOT.glob(f"tests/{suite}/test_*.py"))
            if may_match_in(pattern, path)]


def cli_jobs(pattern, scratch):
    for path in test_files("cli", pattern):
        log = scratch / f"{path.stem}.log"
        yield functools.partial(run_worker, "cli", worker_command(log, pattern, [path]), log)


def prepare_for_guest(path, pattern):
    """Builds a file's fixtures on the host, where compiling is fast. False if it has no test."""
    try:
        return bool(load_tests(path, pattern))
    except unittest.SkipTest:
        return True
    except Exception as error:
        # The guest meets the error again and counts it, but cannot show the compiler's words.
        print(f"{path.name}: {error}", file=sys.stderr)
        return True


def guest_jobs(pattern, scratch):
    files = [path for path in test_files("guest", pattern) if prepare_for_guest(path, pattern)]
    if not files:
        return
    for series in os.environ.get("SERIES", "").split() or ALL_SERIES:
        log = scratch / f"guest-{series}.log"
        boot = [ROOT / "tests/guest/boot", "-k", series, "-t", str(TIME_LIMIT - 30),
                shlex.join(worker_command(log, pattern, files))]
        yield functools.partial(run_worker, f"guest {series}", boot, log)


# The longest first, so that the others fill the cores beside and after it.
SUITES = {"guest": guest_jobs, "cli": cli_jobs, "unit": unit_jobs}
