"""Variables have their true values, wherever the compiler put them."""

import subprocess

from harness import COMPILER_MATRIX, TestCase, fixture, line_of, needs_uprobes

OPTIMIZED_OUT = {"unavailable": "optimized out"}
# The matrix without what only repeats a case, and with the other ways to pack DWARF.
BUILDS = [build for build in COMPILER_MATRIX
          if "-O2" in build["flags"] or (build["cc"] == "gcc") == ("-gdwarf-4" in build["flags"])]
PACKINGS = [
    {"cc": "gcc", "flags": ["-O2", "-gsplit-dwarf"]},
    {"cc": "gcc", "flags": ["-O2", "-gsplit-dwarf", "-gdwarf-4"]},
    {"cc": "clang", "flags": ["-O2", "-gsplit-dwarf"]},
    {"cc": "gcc", "flags": ["-O2", "-fdebug-types-section", "-gdwarf-4", "-no-pie"]},
    {"cc": "gcc", "flags": ["-O2", "-fdebug-types-section"]},
]


class ValueTest(TestCase):
    def values(self, program, **specs):
        """Traces the specs in one run, and returns the values of each one's hits by its name."""
        words = [f"{name}={spec}" for name, spec in specs.items()]
        hits = self.trace("-x", program, *words, "--", program).hits
        return {name: [list(hit["args"].values()) for hit in hits
                       if hit["event"].split(":")[1].removesuffix("__return") == name]
                for name in specs}

    def check(self, program, cases):
        """cases maps each spec to the values of its hits."""
        specs = {f"case{number}": spec for number, spec in enumerate(cases)}
        found = self.values(program, **specs)
        self.assertEqual({spec: found[name] for name, spec in specs.items()}, cases)

    def reason(self, program, point, name):
        listed = self.sonde("vars", "--json", "-x", program, f"{point} {name}").json
        return listed[0].get("reason")


def at(program, marker):
    return f"{program.source.name}:{line_of(program, marker)}"


@needs_uprobes
class Types(ValueTest):
    def test_every_kind_of_type(self):
        for build in BUILDS + PACKINGS:
            with self.subTest(**build):
                self.check(fixture("values_types.c", "values_other.c", **build), {
                    "scalars c:s s e b f l": [[-2, 40000, "LOW", True, "TOP", -5000000000]],
                    "compounds *p t->across box->grid box->high box->names[1] rows[1][2] "
                    "hidden->secret": [[
                        {"a": 5, "neg": -3, "wide": 0x123456789a, "on": True}, -0x1122334455667788,
                        [[0, 1, 2], [10, 11, 12]], 2, "one", 12, 4242]],
                    "statics calls twin counter defined_elsewhere": [[99, 5678, 1234, 77]],
                })

    def test_variable_length_array(self):
        for cc in ("gcc", "clang"):
            program = fixture("values_types.c", "values_other.c", cc=cc, flags=["-O0"])
            self.check(program, {f"{at(program, 'filled')} squares[3]": [[9]]})

    def test_each_unit_has_its_own_statics(self):
        for flags in (["-O2"], ["-O2", "-flto"]):
            program = fixture("values_types.c", "values_other.c", flags=flags)
            self.check(program, {"other_twin twin private_here counter": [[11, 12, 1235]],
                                 "statics twin": [[5678]]})

    def test_library_variable_that_the_program_copied(self):
        library = fixture("values_other.c", flags=["-O2", "-fPIC", "-shared"], name="libother.so")
        program = self.dir / "copies"
        source = ("extern int defined_elsewhere; int other_twin(void);"
                  "int main(void) { defined_elsewhere = 78; return !other_twin(); }")
        subprocess.run(["gcc", "-xc", "-", "-xnone", library, "-o", program], input=source,
                       text=True, check=True)
        hits = self.trace("-x", library, "other_twin defined_elsewhere", "--", program).hits
        self.assertEqual([hit["args"] for hit in hits], [{"defined_elsewhere": 78}])


@needs_uprobes
class Places(ValueTest):
    def test_with_every_compiler(self):
        for build in BUILDS + PACKINGS[:3]:
            with self.subTest(**build):
                program = fixture("values_places.c", **build)
                self.check(program, {
                    f"{at(program, 'computed')} local": [[5]],
                    "constants status port delta n": [[200, 40000, -4, 1], [200, 40000, -4, 2]],
                    "by_value p t g.c m.n b on_stack":
                        [[{"x": 11, "y": 22}, {"lo": 33, "hi": 44}, 77, 88, 2, 99]],
                    "addressed n t.hi": [[7, 9]],
                })

    def test_results(self):
        for build in BUILDS[:1] + BUILDS[-2:]:
            with self.subTest(**build):
                self.check(fixture("values_places.c", **build), {
                    "negative%return $retval": [[-2]],
                    "two_of%return $retval": [[{"lo": 1, "hi": 2}]],
                    "big_of%return $retval": [[{"a": 1, "b": 2, "c": 3}]],
                    "dropped%return $retval": [[6], [7]],
                })

    def test_what_gcc_computes(self):
        program = fixture("values_places.c")
        self.check(program, {
            f"{at(program, 'computed')} twice next larger *pointer": [[100, 51, 70, 5]],
            f"{at(program, 'inner')} v": [[300]],
            f"{at(program, 'outer')} v": [[200]],
            "scale value by": [[10, 3], [15, -4]],
        })

    def test_statements_that_share_an_address(self):
        for version in ("-gdwarf-4", "-gdwarf-5"):
            program = fixture("values_places.c", flags=["-O2", version])
            self.check(program, {f"{at(program, f'step {number}')} step": [[value]]
                                 for number, value in enumerate([1, 11, 22])})

    def test_a_variable_exists_only_after_its_declaration(self):
        for cc in ("gcc", "clang"):
            self.check(fixture("values_places.c", cc=cc, flags=["-O0"]), {
                "shadowed:* v": [[{"unavailable": "not set yet"}]] * 2 +
                                [[value] for value in (200, 200, 300, 300, 200, 200, 200)]})

    def test_statement_at_the_aligned_head_of_a_loop(self):
        program = fixture("values_places.c", cc="gcc-12", flags=["-O2", "-falign-loops=32"])
        self.check(program, {f"{at(program, 'loop head')} i": [[0], [1]]})

    def test_argument_that_only_callers_know(self):
        for cc in ("gcc", "clang"):
            program = fixture("values_places.c", cc=cc)
            self.check(program, {f"{at(program, 'forgotten')} gone": [[31], [32], [OPTIMIZED_OUT]]})

    def test_parameters_before_the_frame_is_set_up(self):
        for cc in ("gcc", "clang"):
            self.check(fixture("values_places.c", cc=cc, flags=["-O0"]), {
                f"by_value+{offset} p.y t.hi g.a b on_stack": [[22, 44, 55, 2, 99]]
                for offset in (0, 1, 4)
            })

    def test_parameters_after_the_frame_is_torn_down(self):
        for cc in ("gcc", "clang"):
            self.check(fixture("values_classes.cpp", cc=cc, flags=["-O0"]),
                       {"make_owner%return n $retval.b": [[1, 2]], "by_value%return last": [[55]]})


class Refusals(ValueTest):
    def test_a_clone_has_only_what_it_was_given(self):
        for cc in ("gcc", "clang"):
            program = fixture("values_places.c", cc=cc)
            self.assertEqual(self.reason(program, "dropped", "unused"), "optimized out")
            self.assertIn("may have removed", self.reason(program, "ignored_result%return", "$retval"))

    def test_reasons(self):
        places = fixture("values_places.c")
        self.assertIn("vector register", self.reason(places, "half", "d"))
        self.assertIn("vector register", self.reason(places, "half%return", "$retval"))
        unoptimized = fixture("values_places.c", flags=["-O0"])
        self.assertEqual(self.reason(unoptimized, "computed", "twice"), "not set yet")
        for cc in ("gcc", "clang"):
            types = fixture("values_types.c", "values_other.c", cc=cc)
            self.assertIn("thread-local", self.reason(types, "statics", "per_thread"))

    def test_static_of_another_unit_is_out_of_sight(self):
        program = fixture("values_types.c", "values_other.c")
        error = self.sonde("vars", "-x", program, "statics private_here", status=1).stderr
        self.assertIn("another file has a static of that name", error)

    def test_arm64(self):
        for level in ("-O0", "-O2"):
            program = fixture("values_places.c", cc="aarch64-linux-gnu-gcc", flags=[level])
            line = self.sonde("add", "-n", "-x", program, "by_value+0 t.hi g.b on_stack").stdout
            self.assertRegex(line, r"=%x2:s64 .*=\+8\(%x3\):s64 .*on_stack=\+0\(%sp\):s64")


@needs_uprobes
class Languages(ValueTest):
    def test_cxx(self):
        for build in BUILDS[:1] + BUILDS[-3:] + PACKINGS[-1:]:
            with self.subTest(**build):
                self.check(fixture("values_classes.cpp", **build), {
                    "net::Conn::send this->port this->id tag mode live most limit ::limit retries":
                        [[443, 7, 8, 5, 4, 64, 2, 1, 3]],
                    "by_value+0 owner.b plain.a last net::limit net::Conn::live":
                        [[22, 33, 55, 2, 4]],
                    "by_reference n conn.port moved.b": [[66, 443, 88]],
                })
        self.assertIn("virtual base",
                      self.reason(fixture("values_classes.cpp"), "net::Conn::send", "everyone"))

    def test_go(self):
        for flags in ([], ["-gcflags=-N -l"]):
            with self.subTest(flags=flags):
                program = fixture("values_go.go", flags=flags)
                self.check(program, {
                    "main.work n p name flag unused total":
                        [[1, {"x": -2, "y": 3}, "four", True, 6, 500]],
                    "main.divide%return $retval": [[{"quotient": 3, "exact": False}]],
                    "main.spread%call values last $retval.r1": [[[8, 9], 10, 11]],
                    "main.boxed n": [[42]],
                })

    def test_rust(self):
        for flags in ([], ["-O"]):
            with self.subTest(flags=flags):
                self.check(fixture("values_rust.rs", flags=flags), {
                    "values_rust::work%call n colour flag TOTAL $retval": [[-1, "Green", True, 500, -3]],
                    "values_rust::halves%return $retval": [[{"__0": 3, "__1": 1}]],
                })
        program = fixture("values_rust.rs")
        self.check(program, {"values_rust::work point->y": [[3]],
                             f"{at(program, 'before')} n": [[1]], f"{at(program, 'after')} n": [[10]]})
