"""`sonde funcs` and `sonde lines`."""

import os
import pty
import shutil
import subprocess

from harness import COMPILER_MATRIX, FIXTURES, SONDE, TestCase, fixture, line_of, vmlinux


def first_line_of(program, function):
    return program.source.read_text().partition(f" {function}(")[0].count("\n") + 1


class Funcs(TestCase):
    def funcs(self, program, *pattern):
        return self.sonde("funcs", "--json", "-x", program, *pattern).json

    def names(self, program, *pattern):
        return [function["name"] for function in self.funcs(program, *pattern)]

    def test_copies_of_each_kind(self):
        program = fixture("sites/entries.c")
        functions = {function["name"]: function for function in self.funcs(program)}
        self.assertEqual(list(functions), sorted(functions))
        self.assertEqual(functions["with_head"], {
            "name": "with_head", "file": str(program.source), "line": line_of(program, "brace") - 1,
            "copies": 2, "clones": 1, "inlined": 2, "probeable": True})
        counts = {name: (functions[name]["copies"], functions[name]["inlined"])
                  for name in ("everywhere", "with_cold_part", "cloned", "other_name", "_start")}
        self.assertEqual(counts, {"everywhere": (0, 256), "with_cold_part": (1, 0), "cloned": (1, 0),
                                  "other_name": (1, 0), "_start": (1, 0)})
        self.assertRegex(self.sonde("funcs", "-x", program, "every*").stdout,
                         r"^everywhere +\S+/entries.c:\d+  only inlined: 256\n$")

    def test_globs_filters_and_files(self):
        program = fixture("sites/statements.c")
        for pattern, names in (("s*", ["same_address", "spread"]),
                               ("u* & !use | cases", ["cases", "unrolled"]),
                               ("*@statements.h", ["in_header"]),
                               ("@sites/*.h", ["in_header"]),
                               ("m*@statements.c", ["main", "many_rows"]),
                               ("use", ["use"])):
            self.assertEqual(self.names(program, pattern), names, pattern)

    def test_no_match_is_an_error(self):
        program = fixture("sites/statements.c")
        self.assertIn("did you mean 'spread'?",
                      self.sonde("funcs", "-x", program, "spraed", status=1).stderr)
        self.sonde("funcs", "-x", program, "*@ments.c", status=1)
        self.sonde("funcs", "-x", program, "a &", status=2)

    def test_overloads_are_listed_once_each(self):
        for flags in (["-O2"], ["-O2", "-g0"]):
            program = fixture("sites/names.cpp", flags=flags)
            for pattern in ("net::Conn::s*", "Conn::send"):
                self.assertCountEqual(
                    [function["signature"][:24] for function in self.funcs(program, pattern)],
                    ["net::Conn::send(int)", "net::Conn::send(char con", "net::Conn::send(std::__c"])
            self.assertEqual(self.names(program, "net::l*"), ["net::local"] * 2)
            self.assertEqual(self.names(program, "Conn::~*"), ["net::Conn::~Conn"])

    def test_markers(self):
        (self.dir / "marked.c").write_text(
            "#include <sys/sdt.h>\n"
            "int main(void) { STAP_PROBE(shop, open); STAP_PROBE(shop, open); }\n")
        self.command("gcc", "marked.c", "-o", "marked")
        for pattern in ("%*", "%shop:open", "shop:o*", "open"):
            self.assertEqual([(marker["name"], marker["copies"], marker["marker"])
                              for marker in self.funcs("./marked", pattern)],
                             [("%shop:open", 2, True)])

    def test_kernel_functions_that_cannot_be_probed(self):
        for _ in ("cold", "warm"):
            functions = self.sonde("funcs", "--json", "-k", vmlinux("6.12"),
                                   "vfs_read|start_kernel|do_int3").json
            self.assertEqual([(function["name"], function["probeable"]) for function in functions],
                             [("do_int3", False), ("start_kernel", False), ("vfs_read", True)])
            self.assertEqual(functions[2]["file"], "fs/read_write.c")


class Lines(TestCase):
    def lines(self, program, *words, **options):
        return self.sonde("lines", "--json", "-x", program, *words, **options).json

    def build(self, text):
        (self.dir / "built").mkdir()
        (self.dir / "built/code.c").write_bytes(text)
        self.command("gcc", "-g", self.dir / "built/code.c", "-o", "code")
        return "./code"

    def test_a_line_is_marked_if_and_only_if_it_can_be_added(self):
        for build in COMPILER_MATRIX[1::2]:
            program = fixture("sites/statements.c", **build)
            lines = self.lines(program, "spread")
            self.assertEqual((lines[0]["text"], lines[-1]["text"]),
                             ("NOINLINE void spread(int n)", "}"))
            for line in lines:
                for spec in (f"spread:{line['relative_line']}", f"statements.c:{line['line']}"):
                    self.sonde("add", "-n", "-x", program, spec, status=0 if line["probeable"] else 1)

    def test_ranges(self):
        program = fixture("sites/statements.c")
        first = first_line_of(program, "many_rows")
        for text, numbers in (("many_rows:2-4", [first + 2, first + 3, first + 4]),
                              ("many_rows:9", [first + 9, first + 10]),
                              ("many_rows@statements.c:5+2", [first + 5, first + 6]),
                              ("statements.c:2+3", [2, 3, 4]), ("statements.h", [1, 2, 3, 4])):
            self.assertEqual([line["line"] for line in self.lines(program, text)], numbers, text)
        self.assertIn("the last line with code is 9",
                      self.sonde("lines", "-x", program, "many_rows:50", status=1).stderr)

    def test_text(self):
        program = fixture("sites/statements.c")
        first = first_line_of(program, "many_rows")
        self.assertEqual(self.sonde("lines", "-x", program, "many_rows:2-4").stdout,
                         f"many_rows  {program.source}:{first}\n"
                         f"{first + 2:6}    :2          int total = 0;\n"
                         f"{first + 3:6}\n"
                         f"{first + 4:6}    :4          for (int i = 0; i < n; i++) {{\n")

    def test_source_that_has_moved_or_gone(self):
        program = self.build(b"int main(void)\n{\n\n\treturn 0;\n}\n")
        shutil.move(self.dir / "built", self.dir / "moved")
        for place in ("moved", f"{self.dir}/built={self.dir}/moved"):
            self.assertEqual(self.lines(program, "-s", place, "main:3+1")[0]["text"], "\treturn 0;")
        result = self.sonde("lines", "--json", "-x", program, "main")
        self.assertEqual([(line["line"], line["text"]) for line in result.json],
                         [(1, None), (2, None), (4, None), (5, None)])
        self.assertIn("-s DIR", result.stderr)
        self.assertIn("-s DIR", self.sonde("add", "-n", "-x", program, "main;ret*", status=1).stderr)

    def test_source_with_any_bytes(self):
        program = self.build(b"\xef\xbb\xbfint main(void)\r\n{\r\n"
                             b"\treturn 0; /* caf\xe9 \x1b[2J */\r\n}")
        self.assertEqual([line["text"] for line in self.lines(program, "main")],
                         ["int main(void)", "{", "\treturn 0; /* caf\ufffd \x1b[2J */", "}"])
        self.assertIn(r"/* caf\xe9 \x1b[2J */" "\n", self.sonde("lines", "-x", program, "main").stdout)
        self.sonde("add", "-n", "-x", program, "main;return0;*/")

    def test_source_that_was_edited_after_the_build(self):
        program = self.build(b"int main(void)\n{\n}\n")
        self.assertEqual(self.sonde("lines", "-x", program, "main").stderr, "")
        os.utime(self.dir / program, (0, 0))
        self.assertIn("has changed since", self.sonde("lines", "-x", program, "main").stderr)

    def test_without_debuginfo(self):
        program = fixture("sites/statements.c", flags=["-g0"])
        self.assertIn("debuginfo", self.sonde("lines", "-x", program, "spread", status=1).stderr)

    def test_a_terminal_gets_the_pager(self):
        program = fixture("sites/statements.c")
        for command, pattern in (("lines", "spread"), ("funcs", "spr*")):
            ours, terminal = pty.openpty()
            self.addCleanup(os.close, ours)
            self.addCleanup(os.close, terminal)
            subprocess.run([SONDE, command, "-x", program, pattern], stdout=terminal, check=True,
                           cwd=self.dir, env={**os.environ, "PAGER": "cat >paged"}, timeout=60)
            self.assertIn(str(FIXTURES / "sites/statements.c"), (self.dir / "paged").read_text())

    def test_kernel_lines_that_cannot_be_probed(self):
        lines = self.sonde("lines", "--json", "-k", vmlinux("6.12"), "start_kernel:0-12").json
        self.assertEqual({(line["probeable"], line["reason"][:9]) for line in lines},
                         {(False, "init text")})
