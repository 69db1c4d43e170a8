"""The parts of the harness that other tests take on trust."""

from harness import COMPILER_MATRIX, TestCase, fixture, line_of


class Fixtures(TestCase):
    def test_every_compiler_builds_its_own_program(self):
        programs = {fixture("plain_add.c", **build) for build in COMPILER_MATRIX}
        self.assertEqual(len(programs), len(COMPILER_MATRIX))
        for program in programs:
            self.assertEqual(self.command(program).stdout, "66\n")

    def test_marker_gives_its_line(self):
        program = fixture("plain_add.c")
        lines = program.source.read_text().splitlines()
        self.assertIn("return sum;", lines[line_of(program, "here") - 1])
