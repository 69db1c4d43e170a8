"""What programs need from uprobes holds on each kernel."""

import unittest

from harness import TestCase, fixture
from harness.fixtures import GUEST_CC

EXITS = fixture("programs/exits.c")
SPLIT = fixture("programs/split.c")
# <sys/sdt.h> suits every architecture, but is installed only for the one that cross-compiles.
MARKERS = fixture("programs/markers.c", flags=["-O2", "-idirafter", "/usr/include/x86_64-linux-gnu"])
IFUNC = fixture("programs/ifunc.c")
AWKWARD = fixture("programs/awkward.c") if GUEST_CC == "gcc" else None


class Programs(TestCase):
    def run_with(self, program, *specs):
        return self.trace_unharmed(["-x", program, *specs], [program])

    def test_exits(self):
        result = self.run_with(EXITS, "descend%call n $retval", "to_leaf%call n $retval",
                               "switched%return", "threaded%return $retval", "to_table%return")
        self.assertEqual(result.args_in("descend"), [{"n": n, "$retval": n} for n in range(201)])
        self.assertEqual(result.args_in("to_leaf"), [{"n": n, "$retval": 3 * n + 3} for n in range(8)])
        self.assertEqual(result.values_in("threaded", "$retval"), [0, 1, 3, 6, 10, 15, 21, 28])
        self.assertEqual([len(result.hits_in(name)) for name in ("switched", "to_table")], [8, 8])

    def test_piece(self):
        self.assertEqual(self.run_with(SPLIT, "check%return $retval").values_in("check", "$retval"),
                         [0, 50])

    def test_markers(self):
        result = self.run_with(MARKERS, "%guarded", "%order name=$arg1:string")
        self.assertEqual([hit["args"] for hit in result.hits],
                         [{"name": "apples"}, {"name": "single"}, {"arg1": 42}])

    def test_ifunc(self):
        result = self.run_with(IFUNC, "scale n")
        self.assertEqual(result.values_in("scale", "n"), [0, 1, 2])

    @unittest.skipUnless(AWKWARD, "needs x86-64")
    def test_awkward_instructions(self):
        result = self.run_with(AWKWARD, "jump_l*%return", "bump%call step", "compares n=%di:s32")
        self.assertEqual([len(result.hits_in(name)) for name in ("jump_l", "jump_le")], [5, 5])
        self.assertEqual(result.values_in("bump", "step"), [5, 6])
        self.assertEqual(result.values_in("compares", "n"), [1])
