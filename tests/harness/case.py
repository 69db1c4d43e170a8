"""The base class of the tests, and what running a command gives."""

import dataclasses
import functools
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from .kernels import SERIES
from .paths import SONDE
from .tracefs import remove_group

DEFAULT_TIMEOUT = 180 if SERIES else 60


def parse_json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


@dataclasses.dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    # Only TestCase.trace() fills these.
    hits: list = None
    summary: dict = None

    @functools.cached_property
    def json(self):
        return parse_json_lines(self.stdout)

    def hits_in(self, function):
        return [hit for hit in self.hits if hit["site"]["function"] == function]

    def args_in(self, function):
        return [hit["args"] for hit in self.hits_in(function)]

    def values_in(self, function, name):
        return [args[name] for args in self.args_in(function)]


class TestCase(unittest.TestCase):
    maxDiff = None

    @functools.cached_property
    def dir(self):
        """A private folder, in which commands run."""
        path = tempfile.mkdtemp(prefix="sonde-test-")
        self.addCleanup(shutil.rmtree, path)
        return Path(path)

    @functools.cached_property
    def group(self):
        """A private event group: other test runs may share tracefs with this one."""
        name = f"test_{os.urandom(5).hex()}"
        self.addCleanup(remove_group, name)
        return name

    def command(self, *words, status=0, stdin="", env=None, timeout=DEFAULT_TIMEOUT, cwd=None):
        """Runs a program and checks its exit status, unless status is None.

        env is added to the environment; a value of None removes the variable.
        """
        words = [str(word) for word in words]
        environment = {name: str(value) for name, value in {**os.environ, **(env or {})}.items()
                       if value is not None}
        with subprocess.Popen(words, cwd=cwd or self.dir, env=environment, start_new_session=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            try:
                output = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin,
                                             timeout)
            except BaseException:
                # The whole group, so that a traced command does not outlive the test.
                os.killpg(process.pid, signal.SIGKILL)
                raise
        result = Result(process.returncode,
                        *(data.decode(errors="backslashreplace") for data in output))
        if status is not None and result.status != status:
            self.fail(f"{shlex.join(words)}\nexited with {result.status}, not {status}\n"
                      f"stdout:\n{result.stdout[-4000:]}\nstderr:\n{result.stderr[-8000:]}")
        return result

    def sonde(self, *args, **options):
        """Runs sonde, with the options of command()."""
        return self.command(SONDE, *args, **options)

    def trace(self, *args, **options):
        """Runs `sonde trace`. The result has .hits and .summary; its .stdout is the target's."""
        path = self.dir / "trace.json"
        path.unlink(missing_ok=True)
        result = self.sonde("trace", "--json", "-o", path, *args, **options)
        objects = parse_json_lines(path.read_text()) if path.exists() else []
        result.hits = [item for item in objects if item["type"] == "hit"]
        result.summary = next((item for item in objects if item["type"] == "summary"), None)
        return result

    def trace_unharmed(self, args, command, **options):
        """trace(), and a check that the command's output and status are what they are alone."""
        alone = self.command(*command, status=None, **options)
        result = self.trace(*args, "--", *command, status=alone.status, **options)
        self.assertEqual(result.stdout, alone.stdout)
        self.assertEqual(result.summary["lost"], 0)
        return result

    def install(self, file, name):
        """Copies a file into the private folder, so that no other process runs what is probed."""
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, path)
        return path

    def system_library(self, name):
        return Path(self.command("gcc", f"-print-file-name={name}").stdout.strip()).resolve()
