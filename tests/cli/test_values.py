"""The values of arguments in programs, against what the programs are known to hold."""

from harness import COMPILER_MATRIX, TestCase, fixture, line_of, needs_uprobes
from harness.values import Anything, args_by_event, check_faults, unavailable

POINTER = Anything(r"0x[0-9a-f]+$")

# For each function: an argument and its value.
TYPES = {
    "signed_integers": {
        "a": -2**7, "b": -2**15, "c": -2**31, "d": -2**63,
        "u=a:u": 2**7, "x=c:x": 2**31, "wide=b:s64": -2**15, "(long)a": -2**7, "(bool)b": True,
        "top=c:b4@28/32": 8,
    },
    "unsigned_integers": {
        "a": 2**8 - 1, "b": 2**16 - 1, "c": 2**32 - 1, "d": 2**64 - 1,
        "s=c:s": -1, "narrow=d:u8": 255, "$arg4": 2**64 - 1,
    },
    "small_things": {"named": "LOW", "unnamed": 3, "flag": True, "letter": 65, "n=named:s": -1,
                     "both": 2**63 + 1},
    "bitfields": {
        "p->a": 5, "p->negative": -3, "p->wide": 0x123456789a, "p->on": True, "p->level": "LOW",
        "*p": {"a": 5, "negative": -3, "wide": 0x123456789a, "on": True, "level": "LOW"},
        "q->across": 0x7edcba9876543210, "*q": {"lead": 1, "across": 0x7edcba9876543210},
    },
    "floats": {
        "f->single": 0.1, "f->twice": -2.5, "f->extended": 1.0, "f->infinite": "inf",
        "f->huge": -2**100, "f->small": -5, "bits=f->twice:x64": 0xc004 << 48,
    },
    "arrays": {
        "rows[1][2]": 12, "b->grid[2][3]": 23, "b->grid[1]": [10, 11, 12, 13],
        "b->grid": [[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]],
        "three=b->longs:s64[3]": [70, 71, 72], "four=b->grid:s32[4]": [0, 1, 2, 3],
        "names[1]": "one", "both=names:string[2]": ["zero", "one"], "*names[0]": ord("z"),
        "numbers[1][0]": 71, "numbers[1][-1]": 70, "((int *)b)[5]": 11,
    },
    "texts": {
        "plain": 'a "b"\n\x1b', "constant": "constant", "bytes": POINTER,
        "raw=bytes:u8[2]": [98, 121], "forced=bytes:string": "bytes", "$arg2:string": "constant",
        "((struct pair *)untyped)->x": 1, "*(int *)untyped": 1, "$comm": "types",
    },
    "whole": {
        "*r": {"id": 7, "path": "/tmp/x", "tag": "full", "name": "short", "key": [1, 2, 255],
               "word": 0x20001, "halves": [1, 2], "at": {"x": -1, "y": 2}, "missing": None},
        "r->halves[1]": 2, "r->tag": "full", "r.at.x": -1, "big->last": 9, "*&r->id": 7,
    },
    "network": {
        "p->port:be16": 8080, "p->address:ipv4": "127.0.0.1", "p->address6:ipv6": "fe80::1",
        "swapped=p->address:be32": 0x7f000001, "p->status:errno": -2, "p->payload": "data",
        "p->handler:symbol": Anything(r"get_label(\+0x0)?$"),
    },
    "by_value": {
        "p": {"x": 11, "y": 22}, "p.y": 22, "t": {"low": 33, "high": 44}, "t.high": 44,
        "s": {"a": 55, "b": 66, "c": 77},
    },
    "many": {"a": 1, "f": 6, "h": 8, "$arg6": 6, "$arg7": 7},
    "globals": {"counter": 1234, "calls": 99, "label": "hello", "origin": {"x": 1, "y": 2}},
    "negative%return": {"$retval": -2},
    "make_two%return": {"$retval": {"low": 8, "high": 9}, "$retval.high": 9},
    "get_label%return": {"$retval": "hello", "$retval[1]": ord("e")},
}


def key_of(argument):
    name, has_name, _ = argument.partition("=")
    return name if has_name else argument.partition(":")[0]


@needs_uprobes
class Values(TestCase):
    def args(self, program, *specs):
        return args_by_event(self.trace("-x", program, *specs, "--", program))

    def test_every_type(self):
        specs = [f"e{i}={point} {' '.join(values)}" for i, (point, values) in enumerate(TYPES.items())]
        for build in COMPILER_MATRIX:
            found = self.args(fixture("values/types.c", **build), *specs)
            for i, (point, values) in enumerate(TYPES.items()):
                with self.subTest(point=point, **build):
                    self.assertEqual(found[f"e{i}"],
                                     [{key_of(text): value for text, value in values.items()}])

    def test_addresses_are_those_of_the_running_program(self):
        for flags in (["-O2"], ["-O0", "-no-pie"]):
            program = fixture("values/types.c", flags=flags)
            found = self.args(program, "texts untyped &origin", "whole r &r->tag")
            self.assertEqual(found["texts"][0]["&origin"], found["texts"][0]["untyped"])
            self.assertEqual(int(found["whole"][0]["&r->tag"], 16),
                             int(found["whole"][0]["r"], 16) + 16)

    def test_raw_fetches(self):
        program = fixture("values/types.c")
        found = self.args(program, r"many %di sum=%si:s32 $stack1 +16($stack):u8 \-5:s8",
                          "whole +0(+8(%di)):string +16(%di):u8[2] +20(%di):string")
        self.assertEqual(list(found["many"][0].values()), [1, 2, 7, 8, -5])
        self.assertEqual(list(found["whole"][0].values()), ["/tmp/x", [102, 117], "short"])

    def test_a_large_struct_says_what_it_leaves_out(self):
        big = self.args(fixture("values/types.c"), "whole *big")["whole"][0]["*big"]
        self.assertEqual(big["first"], 1)
        self.assertEqual(big["numbers"], {"truncated": [5, 6] + [0] * 509})
        self.assertEqual(big["last"], unavailable("past the part of the value that is captured"))

    def test_text_output(self):
        program = fixture("values/types.c")
        shown = self.sonde("trace", "-x", program, "small_things $params", "floats *f", "whole *r",
                           "network p->status:errno p->address:ipv4 p->port:x", "texts plain",
                           "--", program).stdout
        for text in ("named=LOW unnamed=3 flag=true letter=65 'A'",
                     "*f={single=0.1, twice=-2.5, extended=1.0000000000000000001, infinite=inf, "
                     f"huge={-2**100}, small=-5}}",
                     '*r={id=7, path="/tmp/x", tag="full", name="short", key={1, 2, 255}, '
                     "word=131073, halves={1, 2}, at={x=-1, y=2}, missing=NULL}",
                     "p->status=-2 (ENOENT) p->address=127.0.0.1 p->port=0x901f",
                     r'plain="a \"b\"\n\x1b"'):
            self.assertIn(text, shown)

    def test_bad_pointers_never_show_stale_bytes(self):
        for flags in (["-O0"], ["-O2"]):
            check_faults(self, fixture("values/faults.c", flags=flags))

    def test_constants_and_computations(self):
        for build in COMPILER_MATRIX:
            with self.subTest(**build):
                program = fixture("values/optimized.c", **build)
                found = self.args(program, "reply n", "scale v by",
                                  f"line=optimized.c:{line_of(program, 'computed')} n local")
                self.assertEqual(found["reply"], [{"n": 1}, {"n": 2}])
                self.assertEqual([hit["by"] for hit in found["scale"]], [3, 10, -4])
                self.assertEqual(found["line"], [{"n": 50, "local": 5}])

    def test_what_only_gcc_describes(self):
        program = fixture("values/optimized.c")
        found = self.args(program, "reply status port", "scale v", "note id extra",
                          f"line=optimized.c:{line_of(program, 'computed')} $vars *pointer")
        self.assertEqual(found["reply"], [{"status": 200, "port": 40000}] * 2)
        self.assertEqual(found["scale"], [{"v": 10}, {"v": 15}, {"v": 77}])
        self.assertEqual(found["note"], [{"id": 11, "extra": 21},
                                         {"id": 21, "extra": unavailable("optimized out")}])
        self.assertEqual(found["line"], [{
            "n": 50, "twice": 100, "next": 51, "local": 5, "*pointer": 5,
            "pointer": unavailable("the pointer is optimized out, but not what it points to")}])

    def test_false_locations_are_not_believed(self):
        program = fixture("values/misleading.c", cc="gcc-12")
        line = {marker: f"misleading.c:{line_of(program, marker)}"
                for marker in ("narrow", "turns", "as passed", "computed", "after the reuse")}
        found = self.args(program, f"narrow={line['narrow']} part", f"turns={line['turns']} $vars",
                          f"passed={line['as passed']} $params", f"computed={line['computed']} given",
                          f"reused={line['after the reuse']} w")
        self.assertEqual(found["narrow"], [{"part": 2}, {"part": unavailable(
            "its location does not say in how many bits it is computed")}])
        first_turn = unavailable("its location holds only until a loop has set it")
        self.assertEqual(found["turns"],
                         [{"state": first_turn, "i": i, "j": j} for i in range(2) for j in range(2)])
        self.assertEqual(found["passed"], [{"given": first_turn}] * 2)
        self.assertEqual(found["computed"], [{"given": first_turn}] * 2 + [{"given": 8}] * 2)
        self.assertNotIn("caller", self.sonde("vars", "-x", program, line["narrow"]).stdout)
        self.assertEqual(found["reused"],
                         [{"w": {"low": 3, "high": unavailable("its register may have been reused")}}])

    def untracked(self, cc, marker, expression):
        """The expression's value at each hit of a marked line."""
        program = fixture("values/untracked.c", cc=cc)
        found = self.args(program, f"e=untracked.c:{line_of(program, marker)} v={expression}")
        return [hit["v"] for hit in found["e"]]

    def test_assignments_that_the_location_leaves_out(self):
        program = fixture("values/untracked.c")
        found = self.args(program, *(f"{rank}=untracked.c:{line_of(program, rank + ' of the series')} $params"
                                     for rank in ("first", "second", "last")))
        missed = unavailable("its location may leave out an assignment just before this statement")
        self.assertEqual([found[rank] for rank in ("first", "second", "last")],
                         [[{"n": n, "other": 0}] for n in (100, missed, 111)])
        self.assertEqual(self.untracked("gcc-12", "second of the series", "n"), [101])

    def test_computations_in_less_than_a_word(self):
        for cc in ("gcc", "gcc-12"):
            self.assertEqual(self.untracked(cc, "loaded", "half"), [3, -3])
            self.assertEqual(self.untracked(cc, "loaded", "low"), [
                5, unavailable("its location reads a bitfield together with its neighbours")])
            unknown_width = unavailable("its location does not say in how many bits it is computed")
            self.assertEqual(self.untracked(cc, "shifted", "half"), [3, unknown_width])
            self.assertEqual(self.untracked(cc, "loaded", "third"), [3, unknown_width])
        self.assertEqual(self.untracked("clang", "extended", "mask"), [-1, 0])

    def test_one_calls_argument_is_not_shown_for_the_next(self):
        for cc in ("gcc", "gcc-12"):
            self.assertEqual(self.untracked(cc, "dropped", "gone"), [2, unavailable("optimized out"), 5])

    def test_memory_that_is_ahead_of_the_source_or_behind_it(self):
        for cc in ("gcc", "gcc-12"):
            program = fixture("values/untracked.c", cc=cc)
            line = {marker: f"untracked.c:{line_of(program, marker)}" for marker in ("advanced", "unstored")}
            found = self.args(program, f"advanced={line['advanced']} both &both &both[1]",
                              f"unstored={line['unstored']} $vars &total")
            [advanced], [unstored] = found["advanced"], found["unstored"]
            self.assertEqual(advanced["both"], [
                unavailable("a store to it was moved across the start of this statement"), 30**4])
            self.assertEqual(int(advanced["&both[1]"], 16), int(advanced["&both"], 16) + 8)
            self.assertEqual(unstored, {
                "n": 9, "total": unavailable("not stored in its place in the frame yet"), "&total": POINTER})

    def test_a_call_takes_each_value_at_its_own_end(self):
        program = fixture("values/optimized.c", flags=["-O0"])
        self.assertEqual(self.args(program, "divide%call n *rest exit(*rest) $retval")["divide"],
                         [{"n": 17, "*rest": 77, "exit(*rest)": 2, "$retval": 3}])

    def test_each_line_has_the_variables_in_its_scope(self):
        program = fixture("values/optimized.c", flags=["-O0"])
        hits = self.trace("-x", program, "divide:* $vars named=left", "--", program).hits
        by_line = {hit["site"]["line"]: hit["args"] for hit in hits}
        self.assertNotIn("left", by_line[line_of(program, "first step")])
        self.assertEqual(by_line[line_of(program, "inner step")],
                         {"n": 17, "by": 5, "rest": POINTER, "whole": 3, "left": 2, "named": 2})
        self.assertEqual(by_line[line_of(program, "first step")]["named"], unavailable("not in scope"))

    def test_classes_and_standard_strings(self):
        for build in COMPILER_MATRIX[1::2]:
            with self.subTest(**build):
                program = fixture("values/classes.cpp", cc=build["cc"],
                                  flags=[*build["flags"], "-std=c++23"])
                found = self.args(program, "show c->id n r.port c->live *c", "by_value o",
                                  "strings s part *pointer")
                self.assertEqual(found["show"], [{
                    "c->id": 7, "n": 66, "r.port": 443, "c->live": 3,
                    "*c": {"id": 7, "port": 443, "host": "example.org"}}])
                self.assertEqual(found["by_value"], [{"o": {"a": 11, "b": 22}}])
                self.assertEqual(found["strings"], [
                    {"s": "short", "part": "two", "*pointer": ""},
                    {"s": "a\0b", "part": "", "*pointer": {"truncated": "x" * 256}}])

    def test_rust_strings(self):
        self.assertEqual(self.args(fixture("values/strings.rs"), "g=strings::greet $params")["g"],
                         [{"part": "two", "owned": "héllo", "borrowed": ""}])

    def test_go_strings(self):
        self.assertEqual(self.args(fixture("values/strings.go"), "g=main.greet part empty *u")["g"],
                         [{"part": "two", "empty": "", "*u": {"id": 7, "name": "ann"}}])
