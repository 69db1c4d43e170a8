"""Probes that must neither harm a program nor miscount: exits, boundaries, refused instructions."""

import platform
import re
import unittest

from harness import TestCase, fixture, needs_tool, needs_uprobes

MAY_UNWIND = ["-O2", "-Wl,--no-as-needed", "-lstdc++"]
BUILDS = [{"cc": "gcc", "flags": ["-O2"]}, {"cc": "gcc", "flags": ["-O0"]},
          {"cc": "gcc", "flags": ["-O2", "-fno-pie", "-no-pie"]}, {"cc": "clang", "flags": ["-Os"]}]
FUNCTIONS = ["to_leaf", "to_noisy", "to_library", "to_pointer", "to_table", "calls_then_jumps",
             "switched", "threaded", "with_cold_part", "jumps_away"]
CALLS = 8

on_x86 = unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")


def results_of(output):
    """What each function of exits.c returned, by the program's own word."""
    printed = iter(int(number) for number in re.findall(r"= (-?\d+)", output))
    return {name: [next(printed) for _ in range(CALLS - (name == "jumps_away"))]
            for name in FUNCTIONS}


@needs_uprobes
class Exits(TestCase):
    def check_results(self, program, timing):
        result = self.trace_unharmed(["-x", program, *(f"{name}%{timing} $retval:s32"
                                                       for name in FUNCTIONS)], [program])
        for name, expected in results_of(result.stdout).items():
            hits = [hit for hit in result.hits_in(name) if timing == "return" or "duration_ns" in hit]
            values = [hit["args"]["$retval"] for hit in hits]
            self.assertEqual(len(values), len(expected), name)
            for value, true in zip(values, expected):
                if isinstance(value, dict):
                    self.assertIn("tail call", value["unavailable"], name)
                    self.assertNotIn(name, ("to_leaf", "threaded", "with_cold_part"))
                else:
                    self.assertEqual(value, true, name)

    def test_each_return_counts_once(self):
        for build in BUILDS:
            with self.subTest(**build):
                self.check_results(fixture("programs/exits.c", **build), "return")

    def test_calls_pair_up_through_every_exit(self):
        self.check_results(fixture("programs/exits.c"), "call")
        self.check_results(fixture("programs/exits.c", flags=MAY_UNWIND), "call")

    def test_stripped_program(self):
        self.check_results(fixture("programs/exits.c", flags=["-O2", "-s", "-rdynamic"]), "call")

    @on_x86
    def test_hardened_programs(self):
        for flags in (["-fcf-protection"], ["-mfunction-return=thunk", "-fcf-protection=none"]):
            with self.subTest(flags=flags):
                self.check_results(fixture("programs/exits.c", flags=["-O2", *flags]), "return")

    def test_deep_recursion_and_a_loop_through_the_entry(self):
        program = fixture("programs/exits.c")
        result = self.trace_unharmed(["-x", program, "descend%call n $retval", "drain%return"],
                                     [program])
        self.assertEqual(result.args_in("descend"), [{"n": n, "$retval": n} for n in range(201)])
        self.assertEqual(len(result.hits_in("drain")), 1)
        self.assertNotIn("may not count exactly", result.stderr)

    def test_result_from_a_split_off_piece(self):
        program = fixture("programs/split.c")
        self.assertIn("check.part.0", self.command("nm", program).stdout)
        result = self.trace_unharmed(["-x", program, "check%call n $retval"], [program])
        self.assertEqual(result.args_in("check"), [{"n": 2, "$retval": 0}, {"n": 5, "$retval": 50}])
        self.assertIn("inlined", result.stderr)

    def test_exception_through_cxx_and_c_frames(self):
        library = fixture("programs/relay.c", flags=["-O2", "-shared", "-fPIC"], name="librelay.so")
        program = fixture("programs/throws.cpp", flags=["-O2", library])
        result = self.trace_unharmed(["-x", program, "parse%return $retval", "relay%return $retval",
                                      "guarded%return $retval"], [program])
        self.assertEqual(result.values_in("parse", "$retval"), [0, 20])
        self.assertEqual(result.values_in("relay", "$retval"), [1, 21])
        self.assertEqual(result.values_in("guarded", "$retval"), [1, -1, 21, -3])


@on_x86
@needs_uprobes
class AwkwardCode(TestCase):
    def run_with(self, *specs):
        program = fixture("programs/awkward.c")
        return self.trace_unharmed(["-x", program, *specs], [program])

    def test_conditional_tail_calls(self):
        result = self.run_with("jump_*%return value=%ip")
        printed = re.findall(r"(jump_\w+) (\d)", result.stdout)
        self.assertEqual(len(printed), 80)
        self.assertEqual([hit["site"]["function"] for hit in result.hits],
                         [name for name, _ in printed])
        # The jump is at offset 2 of its function, and the return further on.
        for name in {name for name, _ in printed}:
            taken = [was_taken for other, was_taken in printed if other == name]
            addresses = result.values_in(name, "value")
            self.assertEqual(len(set(zip(taken, addresses))), len(set(taken)), name)

    def test_assembly_that_runs_on_holds_data_or_hides_its_return(self):
        result = self.run_with("runs_on%return", "with_data%return $retval:u32",
                               "retpoline%return $retval:s32")
        self.assertEqual(len(result.hits_in("runs_on")), 1)
        self.assertEqual(result.values_in("with_data", "$retval"), [0xc3c3c3c3])
        self.assertEqual(result.values_in("retpoline", "$retval"), [5])

    def test_probe_moves_off_instructions_that_uprobes_cannot_run(self):
        result = self.run_with("bump step", "compares n=%di:s32", "fills+5")
        self.assertEqual(result.values_in("bump", "step"), [5, 6])
        self.assertEqual(result.values_in("compares", "n"), [1])
        self.assertEqual(len(result.hits_in("fills")), 1)

    def test_entry_that_moves_onto_the_return_comes_first(self):
        result = self.run_with("bump%call step")
        self.assertEqual([(hit["args"], "duration_ns" in hit) for hit in result.hits],
                         [({"step": 5}, True), ({"step": 6}, True)])


class Refusals(TestCase):
    def refusal(self, program, spec):
        return self.sonde("add", "-n", "-x", program, spec, status=1).stderr

    @on_x86
    def test_offset_inside_an_instruction(self):
        program = fixture("plain_add.c", flags=["-O0", "-fcf-protection=none"])
        message = self.refusal(program, "add+2")
        self.assertIn("not an instruction boundary", message)
        self.assertIn("add+0, add+1, add+4, add+7", message)

        place = self.sonde("add", "-n", "-x", program, "add+1").stdout.split()[1]
        offset = int(place.rpartition(":")[2], 16)
        self.assertIn(place, self.sonde("add", "-n", "-x", program, hex(offset)).stdout)
        self.assertIn(f"{offset:#x}, {offset + 3:#x}", self.refusal(program, hex(offset + 1)))
        self.assertIn("has no code at 0x10", self.refusal(program, "0x10"))

    @on_x86
    def test_offset_in_data(self):
        self.assertIn("no instruction boundary is known",
                      self.refusal(fixture("programs/awkward.c"), "with_data+7"))

    @on_x86
    def test_hidden_return_in_a_program_that_may_unwind(self):
        program = fixture("programs/awkward.c", flags=MAY_UNWIND)
        self.assertIn("could crash the program", self.refusal(program, "retpoline%return"))

    @on_x86
    def test_memory_that_changes_before_a_moved_probe(self):
        self.assertIn("neighbouring instruction",
                      self.refusal(fixture("programs/awkward.c"), "bump counter[0]"))

    @on_x86
    def test_return_that_another_function_shares(self):
        notes = [self.sonde("add", "-n", "-x", fixture("programs/awkward.c"), f"{name}%return").stderr
                 for name in ("lends", "borrows")]
        self.assertEqual(["its returns are counted too" in note for note in notes], [True, False])

    def test_function_without_a_return(self):
        self.assertIn("never returns", self.refusal(fixture("programs/exits.c"), "finish%return"))

    @needs_tool("aarch64-linux-gnu-gcc")
    def test_tail_call_after_an_epilogue_without_unwind_rules(self):
        program = fixture("programs/exits.c", cc="clang", flags=["-O2", "--target=aarch64-linux-gnu"])
        code = self.command("aarch64-linux-gnu-objdump", "--disassemble=calls_then_jumps", program)
        jump, = re.findall(r"(\w+):.*\tbr\t", code.stdout)
        self.assertIn(f":0x{jump}", self.sonde("add", "-n", "-x", program, "calls_then_jumps%return").stdout)

    def test_kernel_return_probe_only_where_it_is_exact(self):
        for cc in ("gcc", "aarch64-linux-gnu-gcc"):
            with self.subTest(cc=cc):
                lines = self.sonde("add", "-n", "-x", fixture("programs/exits.c", cc=cc),
                                   *(f"{name}%return" for name in FUNCTIONS + ["descend"])).stdout
                self.assertEqual(re.findall(r"^r:\S+/(\w+)__return", lines, re.M),
                                 ["to_leaf", "to_noisy", "to_library"])
