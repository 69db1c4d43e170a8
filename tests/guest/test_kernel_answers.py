"""Whole calls, paths and trees in the kernel."""

import sys

from harness import TestCase, only_series
from harness.manual import check_examples


class Answers(TestCase):
    @only_series("6.12")
    def test_the_examples_print_what_the_manual_shows(self):
        # Lines move with each update of the kernel.
        moving = [(r"(?<=_flags):\d+", ":LINE")]
        self.assertEqual(check_examples(self, "doc/answers.md", True, moving), 2)
        self.assertEqual(check_examples(self, "README.md", True), 1)

    def test_the_line_that_returns_einval_runs_only_for_bad_flags(self):
        script = "import os\nos.pipe2(0)\ntry: os.pipe2(1)\nexcept OSError: pass"
        hits = self.trace("__do_pipe_flags:* flags", "--", sys.executable, "-Sc", script).hits
        lines = [hit["site"]["line"] for hit in hits]
        second = lines.index(lines[0], 1)
        good, bad = lines[:second], lines[second:]
        self.assertEqual(hits[second]["args"], {"flags": 1})
        self.assertLess(len(bad), len(good))
        self.assertEqual(bad[:3], good[:3])

    def test_calls_nest_and_pair_on_both_cpus(self):
        script = ("import os\nfd = os.open('/dev/zero', 0)\nfor n in range(1, 41):\n"
                  "  os.sched_setaffinity(0, {n % 2})\n  os.read(fd, 70000 + n)")
        result = self.sonde("trace", "ksys_read%call count $retval", "vfs_read%call count $retval",
                            "--filter", "count > 70000 && count < 70041", "--tree", "--",
                            sys.executable, "-Sc", script)
        self.assertEqual([line[12:] for line in result.stdout.splitlines()[1:]],
                         [f"{start} count={70000 + n} $retval={70000 + n}"
                          for n in range(1, 41) for start in ("ksys_read", "└ vfs_read")])
