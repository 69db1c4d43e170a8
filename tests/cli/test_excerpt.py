"""A binary's first question is answered from an excerpt, just as the whole index answers it."""

import glob
import random
import shutil
from pathlib import Path

from harness import ALL_SERIES, TestCase, vmlinux
from harness.case import parse_json_lines


class Excerpts(TestCase):
    def ask(self, cache, series, command, *words):
        """series is a kernel's, or the path of a program."""
        target = ["-k", vmlinux(series)] if series in ALL_SERIES else ["-x", series]
        result = self.sonde(*command.split(), *target, *words, status=None,
                            env={"SONDE_CACHE_DIR": self.dir / cache})
        return result.status, result.stdout, result.stderr

    def pick(self, series, count):
        listed = parse_json_lines(self.ask("whole", series, "funcs --json")[1])
        return random.Random(1).sample([function for function in listed if function["file"]], count)

    def kinds(self):
        return sorted(path.name.split(".")[1] for path in (self.dir / "new").iterdir())

    def compare(self, series, *question):
        """Returns whether an excerpt was enough."""
        shutil.rmtree(self.dir / "new", ignore_errors=True)
        with self.subTest(series=series, question=question):
            self.assertEqual(self.ask("new", series, *question),
                             self.ask("whole", series, *question))
        return "index" not in self.kinds()

    def test_random_functions_lines_and_slips(self):
        choose = random.Random(1)
        for series in ALL_SERIES:
            questions = []
            for function in self.pick(series, 8):
                name, cut = function["name"], choose.randrange(len(function["name"]))
                questions += [("add -n", f"{name} $params"), ("lines", name),
                              ("vars", f"{Path(function['file']).name}:{function['line'] + 4}"),
                              ("vars", f"{name[:cut]}q{name[cut + 1:]}")]
            enough = sum(self.compare(series, *question) for question in questions)
            self.assertGreater(enough, 0.7 * len(questions))

    def test_programs(self):
        """libstdc++'s units repeat each other's functions, and inline them differently."""
        for pattern in "/usr/bin/python3.11d", "/usr/lib/*-linux-gnu/debug/libstdc++.so.6":
            for program in glob.glob(pattern) or self.skipTest(f"needs {pattern}"):
                names = [function.get("linkage_name", function["name"])
                         for function in self.pick(program, 20)]
                enough = [self.compare(program, command, name)
                          for name in names for command in ("vars", "lines")]
                self.assertGreater(sum(enough), len(enough) / 2)
        self.assertFalse(self.compare(program, "lines", "streambuf"))  # a file without a suffix

    def test_what_lies_in_other_units(self):
        self.ask("whole", "6.12", "cache warm")
        for question, is_enough in [
            (("add -n", "c_start"), True),  # statics of one name in several files
            (("add -n", "fdget_pos"), True),
            (("add -n", "kmemdup"), True),  # a macro for kmemdup_noprof
            (("add -n", "rw_verify_area"), True),  # inlined in one file, called from others
            (("lines", "inode.c:100-110"), True),  # many files of that name
            (("add -n", "nothing_is_like_this"), True),
            (("add -n", "file_start_wrte"), True),  # near a function that is only inlined
            (("add -n", "f_mappingg"), False),  # nearer to a member than to any function
            (("add -n", "vfs_read jiffies_64 pid_max"), False),
            (("add -n", "vfs_read ((struct tcp_sock *)buf)->snd_nxt"), False),
            (("add -n", "vfs_read", "tcp_close"), False),
            (("add -n", "list_empty"), False),  # in too many units
        ]:
            self.assertEqual(self.compare("6.12", *question), is_enough, question)

    def test_out_of_line_copies_are_found_through_their_symbols(self):
        self.ask("whole", "6.12", "cache warm")
        for question, kinds in [
            (["vfs_read%call count $retval"], []),
            (["vfs_getattr%return"], []),  # the inlined copies in its own file are listed
            (["msg_init%return"], []),  # a namesake is only inlined
            (["--no-inlines", "tcp_[a-r]*"], []),
            (["--no-inlines", "*_rcv_established"], []),
            (["--no-inlines", "c_start"], []),
            (["c_start%return"], ["excerpt"]),  # static
            (["native_save_fl%return"], ["index"]),  # assembly, and inlined from a header
            (["--no-inlines", "*_init"], ["index"]),  # in too many units
            (["vfs_read%return", "vfs_read"], ["index"]),
        ]:
            self.compare("6.12", "add -n --json", *question)
            self.assertEqual(self.kinds(), [*kinds, "symbols"], question)
        self.assertIn("inlined copy", self.ask("whole", "6.12", "add -n", "vfs_getattr%return")[2])

    def test_the_second_question_builds_the_index(self):
        first = self.ask("new", "6.12", "vars", "vfs_read")
        self.ask("new", "6.12", "lines", "vfs_read")
        self.assertEqual(self.kinds(), ["excerpt", "symbols"])
        excerpt, = (self.dir / "new").glob("*.excerpt.sonde")
        sound = excerpt.read_bytes()
        excerpt.write_bytes(sound.replace(b"vfs_read\0", b"vfs_reed\0"))
        self.assertEqual(self.ask("new", "6.12", "vars", "vfs_read"), first)
        self.assertEqual(excerpt.read_bytes(), sound)
        self.ask("new", "6.12", "vars", "tcp_close")
        self.assertEqual(self.kinds(), ["excerpt", "index", "symbols"])
