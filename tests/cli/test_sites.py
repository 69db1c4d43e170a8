"""One hit each time that a function is entered or a statement runs."""

import re

from harness import COMPILER_MATRIX, FIXTURES, TestCase, fixture, line_of, needs_uprobes, vmlinux
from harness.sites import SiteCase

GCC_O2 = {"cc": "gcc", "flags": ["-O2"]}
INSTRUMENTED = [{"cc": "gcc", "flags": [level, "-fcf-protection", "-fpatchable-function-entry=5"]}
                for level in ("-O0", "-O2")]


@needs_uprobes
class Entries(SiteCase):
    def test_every_copy_is_entered_once(self):
        for build in COMPILER_MATRIX + INSTRUMENTED:
            with self.subTest(**build):
                program = fixture("sites/entries.c", **build)
                self.assert_values(program, {
                    "with_cold_part v": [1, -1],
                    "with_head v": [1, 4, 2, 5],
                    f"entries.c:{line_of(program, 'brace')} v": [1, 4, 2, 5],
                    f"entries.c:{line_of(program, 'in the part')} v": [4, 5],
                    "cloned v": [1, 2],
                    "inlined v": [1, 2],
                    "in_unrolled_loop": [None] * 3,
                    "recursive v": [3, 2, 1],
                    "other_name v": [1],
                })

    def test_there_is_no_limit_on_sites(self):
        program = fixture("sites/entries.c", **GCC_O2)
        self.assert_values(program, {"everywhere v": [1] * 256})

    def test_loop_after_the_prologue_is_one_call(self):
        for build in ({"cc": "gcc", "flags": ["-O0"]}, {"cc": "clang", "flags": ["-O0"]},
                      {"cc": "gcc", "flags": ["-O2", "-fcf-protection"]}):
            with self.subTest(**build):
                self.assert_values(fixture("sites/entries.c", **build), {"drain v=n[0]": [5]})

    def test_inexact_counts_are_announced(self):
        program = fixture("sites/entries.c", **GCC_O2)
        for function, words in (("drain", "a loop jumps back"), ("drain:2", "no code of its own"),
                                ("red", "identical function"), ("blue", "identical function")):
            self.assertIn(words, self.sonde("add", "-n", "-x", program, function).stderr)
        self.assertIn("identical function", self.trace("-x", program, "blue", "--", program).stderr)
        small = fixture("sites/entries.c", flags=["-Os"])
        self.assertIn("identical function", self.sonde("add", "-n", "-x", small, "*_twin").stderr)
        for function in ("real_name", "other_name", "recursive"):
            self.assertEqual(self.sonde("add", "-n", "-x", program, function).stderr, "")

    def test_statics_of_one_name(self):
        for flags in (["-O0"], ["-O2"], ["-O2", "-flto"]):
            with self.subTest(flags=flags):
                self.assert_values(fixture("sites/a.c", "sites/data.c", flags=flags), {
                    "helper v": [1, 2],
                    "helper@a.c v": [1],
                    "helper@sites/data.c v": [2],
                    "helper%return v=$retval": [101, 202],
                    "helper@data.c%return v=$retval": [202],
                })

    def test_symbols_serve_without_debuginfo(self):
        program = fixture("sites/entries.c", flags=["-O2", "-g0"])
        self.assert_values(program, {"with_cold_part": [None] * 2, "clon*": [None] * 2})


@needs_uprobes
class Statements(SiteCase):
    def test_each_line_is_hit_as_often_as_it_runs(self):
        expected = {}
        for name in ("statements.c", "statements.h"):
            for number, line in enumerate((FIXTURES / "sites" / name).read_text().splitlines(), 1):
                if runs := re.search(r"/\* runs (\d+) \*/", line):
                    expected[f"{name}:{number}"] = [None] * int(runs[1])
        self.assertGreater(len(expected), 15)
        for build in COMPILER_MATRIX:
            with self.subTest(**build):
                self.assert_values(fixture("sites/statements.c", **build), expected)

    def test_lines_at_one_address_see_what_holds_before_them(self):
        for version in (4, 5):
            program = fixture("sites/statements.c", cc="gcc-12", flags=["-O2", f"-gdwarf-{version}"])
            self.assert_values(program, {
                f"statements.c:{line_of(program, 'before ' + marker)} step": [value]
                for marker, value in (("one", 1), ("ten", 2), ("a hundred", 12))}, "step")

    def test_statement_without_code_is_not_hit_by_paths_that_skip_it(self):
        program = fixture("sites/statements.c", **GCC_O2)
        self.assert_values(program, {f"statements.c:{line_of(program, 'no code')} n": [1, 3]}, "n")

    def test_unproven_counts_are_announced(self):
        program = fixture("sites/statements.c", cc="clang")
        self.assertIn("count may be off", self.sonde("add", "-n", "-x", program, "many_rows:6").stderr)
        self.assertEqual(self.sonde("add", "-n", "-x", program, "many_rows:7").stderr, "")
        spec = f"statements.c:{line_of(program, 'before a hundred')}"
        self.assertEqual(self.sonde("add", "-n", "-x", program, spec).stderr, "")
        self.assert_values(program, {spec: [None]})

    def test_reshaped_code_is_counted_or_announced(self):
        source = (FIXTURES / "sites/reshaped.c").read_text().splitlines()
        for cc, level in (("gcc", "-O0"), ("clang", "-O0"), ("gcc", "-O2"), ("gcc-12", "-O2")):
            program = fixture("sites/reshaped.c", cc=cc, flags=[level])
            lines = {f"reshaped.c:{number}": runs for number, line in enumerate(source, 1)
                     if (runs := re.search(r"/\* runs (\d+)(?: (\S+))? \*/", line))
                     and runs[2] in (None, "unless", level)}
            hits = self.values(program, list(lines))
            plan = self.sonde("add", "-n", "-f", "--json", "-x", program, *lines).json
            for probe, (spec, runs) in zip(plan, lines.items()):
                with self.subTest(spec, cc=cc, level=level):
                    is_beyond_counting = level == "-O2" and runs[2] == "unless"
                    self.assertEqual(len(hits[spec]) != int(runs[1]), is_beyond_counting, hits[spec])
                    self.assertEqual(any("caveat" in site for site in probe["sites"]), is_beyond_counting)

    def test_a_loop_is_counted_once_or_announced(self):
        for cc, level, hits in ("gcc", "-O0", 1), ("gcc-12", "-Og", 5):
            program = fixture("sites/reshaped.c", cc=cc, flags=[level])
            spec = f"reshaped.c:{line_of(program, 'loop')}"
            self.assert_values(program, {spec: [None] * hits})
            notes = self.sonde("add", "-n", "-x", program, spec).stderr
            self.assertEqual("cannot be told from its turns" in notes, hits != 1)

    def test_an_inlined_loop_is_entered_once(self):
        self.assert_values(fixture("sites/reshaped.c", cc="clang"), {"clear": [None]})

    def test_relative_lines_and_patterns(self):
        for build in (GCC_O2, {"cc": "clang", "flags": ["-O0"]}):
            self.assert_values(fixture("sites/statements.c", **build), {
                "many_rows:5 i": [0, 1, 2, 3],
                "many_rows:0 i=n": [4],
                "many_rows;total+=* i": [0, 1, 2, 3],
                "statements.c;use(-i)*": [None] * 5,
                "@statements.h:3": [None] * 3,
            }, "i")

    def test_every_line_follows_the_path(self):
        program = fixture("sites/statements.c", flags=["-O0"])
        hits = self.trace("-x", program, "many_rows:*", "--", program).hits
        lines = [hit["site"]["line"] - hits[0]["site"]["line"] for hit in hits]
        self.assertEqual(lines, [0, 2, 4, 5, 6, 5, 6, 7, 5, 6, 5, 6, 7, 9, 10])


class Kernel(TestCase):
    def test_line_with_a_name_is_the_entry(self):
        target = ["-k", vmlinux("6.12")]
        [function] = self.sonde("funcs", "--json", *target, "vfs_read").json
        self.assertEqual(
            self.sonde("add", "-n", *target, f"e=fs/read_write.c:{function['line']}").stdout,
            self.sonde("add", "-n", *target, "e=vfs_read").stdout)

    def test_each_inlined_call_has_one_site(self):
        [probe] = self.sonde("add", "-n", "--json", "-k", vmlinux("6.12"), "spin_lock").json
        places = [site["definition"].split()[1] for site in probe["sites"]]
        self.assertGreater(len(places), 2000)
        self.assertEqual(len(places), len(set(places)))


class Refusals(TestCase):
    def refusal(self, spec, program=None, status=1):
        program = program or fixture("sites/statements.c", **GCC_O2)
        return self.sonde("add", "-n", "-x", program, spec, status=status).stderr

    def test_misspelt_names_get_suggestions(self):
        self.assertIn("did you mean 'many_rows'?", self.refusal("many_rosw"))
        self.assertIn("did you mean 'statements.c'?", self.refusal("statments.c:9"))

    def test_stripped_program_points_to_its_debuginfo(self):
        program = fixture("sites/statements.c", flags=["-s"])
        self.assertIn("only its symbols were searched", self.refusal("many_rows", program))

    def test_line_without_code_names_its_neighbours(self):
        self.assertIn("nearest lines with code are 2 and 4", self.refusal("many_rows:3"))
        self.assertIn("nearest lines with code are 28 and 30", self.refusal("statements.c:29"))
        self.assertIn("the last line with code is 9", self.refusal("many_rows:40"))

    def test_files_match_by_whole_components(self):
        self.assertIn("no code from a file 'ments.c'", self.refusal("ments.c:9"))
        self.assertRegex(self.refusal("use@other.c"), r"use@\S*sites/statements.c")

    def test_offsets_need_an_out_of_line_copy_that_is_long_enough(self):
        self.assertIn("only inlined", self.refusal("in_header+4"))
        self.assertIn("bytes long", self.refusal("use+4000"))

    def test_a_line_of_the_file_after_a_function(self):
        self.assertIn("write statements.c:33", self.refusal("many_rows:33"))

    def test_a_file_needs_a_line(self):
        self.assertIn("needs a line: statements.c:LINE", self.refusal("statements.c"))

    def test_name_of_a_file_and_a_version_is_ambiguous(self):
        (self.dir / "V1").write_text("int f(void) { return 1; }\n")
        (self.dir / "map").write_text("V1 { global: f; };\n")
        self.command("gcc", "-g", "-shared", "-Wl,--version-script=map", "-xc", "V1", "-o", "lib")
        self.assertIn("both a source file and a symbol version", self.refusal("f@V1", "./lib", 2))
        self.sonde("add", "-n", "-x", "./lib", f"f@{self.dir.name}/V1")

    def test_name_of_a_function_and_a_file_is_ambiguous(self):
        (self.dir / "main").write_text("int main(void)\n{\n\treturn 0;\n}\n")
        self.command("gcc", "-g", "-xc", "main", "-o", "both")
        self.assertIn("both a function and a source file", self.refusal("main:2", "./both", 2))
        for spec in ("@main:3", "main@main:2"):
            sites = self.sonde("add", "-n", "--json", "-x", "./both", spec).json[0]["sites"]
            self.assertEqual([site["line"] for site in sites], [3])
