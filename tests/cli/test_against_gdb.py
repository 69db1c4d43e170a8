"""Generated programs: no value differs from gdb's, unless the program itself says that gdb errs."""

from differential import Tally, compare_program
from harness import TestCase, needs_tool, needs_uprobes


@needs_uprobes
@needs_tool("gdb")
@needs_tool("clang-22")
@needs_tool("gcc-12")
class Differential(TestCase):
    def compare(self, *builds):
        tally = Tally()
        for seed, (compiler, *flags) in enumerate(builds):
            compare_program(tally, seed, compiler, flags, self.dir)
        self.assertEqual(tally.wrong_values, [])
        self.assertEqual(tally.wrong_counts, [])
        self.assertGreater(tally.compared, 1000)
        self.assertGreaterEqual(tally.share, 0.95, tally.missed)
        return tally

    def test_unoptimized_code_is_exact(self):
        tally = self.compare(("gcc", "-O0"), ("clang", "-O0"))
        self.assertEqual(tally.misled + tally.unconfirmed, [])
        self.assertEqual(tally.counts_like_gdb + tally.counts_warned_of, [])

    def test_optimized_code_is_as_right_as_its_debuginfo(self):
        tally = self.compare(("gcc", "-O2"), ("gcc", "-O2", "-gdwarf-4"), ("clang", "-O2"),
                             ("gcc-12", "-O2"))
        self.assertLess(len(tally.misled + tally.unconfirmed), tally.compared * 0.02)

    def test_lines_at_joins_are_counted_exactly(self):
        """A block ends in a jump to its twin and keeps its marks. A loop is entered at its body."""
        tally = Tally()
        compare_program(tally, 108, "gcc", ["-O3"], self.dir)
        compare_program(tally, 983011, "gcc", ["-O2", "-gdwarf-4"], self.dir)
        self.assertEqual(tally.wrong_counts, [])

    def test_bitfields_that_llvm_leaves_shifted_are_not_shown(self):
        tally = Tally()
        compare_program(tally, 414, "clang", ["-O2"], self.dir)
        self.assertEqual(tally.wrong_values, [])

    def test_values_of_a_loops_first_turn_are_not_shown_for_the_others(self):
        """Later turns have the value in a register, in one that they change, and in a member.
        The last loop is entered in its middle."""
        tally = Tally()
        for seed, flags in (41010, ["-O2", "-gdwarf-4"]), (23004, ["-O3"]), (57010, ["-O2", "-gdwarf-4"]), \
                (57008, ["-O2"]):
            compare_program(tally, seed, "gcc-12", flags, self.dir)
        self.assertEqual(tally.wrong_values, [])
        self.assertGreater(tally.missed["its location holds only until a loop has set it"], 0)
