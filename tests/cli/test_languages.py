"""C++, Rust and Go from end to end: names as programmers write them, and the true values."""

import os
import re
import shutil

from harness import TestCase, fixture, needs_uprobes

LONG_NAME = "a name too long to be stored inline"


class LanguageTest(TestCase):
    def check(self, program, cases):
        """cases maps each spec to the arguments of its hits. Gives the hits of each."""
        specs = [f"case{number}={spec}" for number, spec in enumerate(cases)]
        result = self.trace_unharmed(["-x", program, *specs], [program])
        hits = {spec: [hit for hit in result.hits if hit["event"].endswith(f":case{number}")]
                for number, spec in enumerate(cases)}
        self.assertEqual({spec: [list(hit["args"].values()) for hit in own]
                          for spec, own in hits.items()}, cases)
        return hits


@needs_uprobes
class Cxx(LanguageTest):
    def test_names_and_values(self):
        for cc, level in [("gcc", "-O0"), ("gcc", "-Og"), ("clang", "-O0")]:
            with self.subTest(cc=cc, level=level):
                flags = [level, "-std=c++23"] + ["-fstandalone-debug"] * (cc == "clang")
                hits = self.check(fixture("programs/shop.cpp", cc=cc, flags=flags), {
                    "shop::Cart::Cart start": [[10]],
                    "shop::Cart::add this->total this->id this->made": [[10, 7, 1], [15, 7, 1]],
                    "shop::Cart::add(int)%call price $retval": [[5, 15]],
                    "_ZN4shop4Cart3addEi price": [[5]],
                    "Cart::add(const std::string &, std::string_view) name note": [[LONG_NAME, "note"]],
                    "shop::Cart::operator+= size": [[{"width": 2, "height": 3}]],
                    "shop::larger a b": [[1, 3], [-1, -6]],
                    "shop::larger<long>%return $retval": [[-1]],
                    "shop::measure text calls": [["short", 2]],
                })
                self.assertIn("shop::Cart::add", hits["_ZN4shop4Cart3addEi price"][0]["site"]["function"])


@needs_uprobes
class Rust(LanguageTest):
    def test_names_values_and_panics(self):
        found = {os.path.realpath(path): path for path in ("/usr/bin/rustc", shutil.which("rustc"))
                 if path and os.path.exists(path)}
        for rustc in found.values() or ["rustc"]:
            with self.subTest(rustc=rustc):
                self.check(fixture("programs/shop.rs", cc=rustc), {
                    "shop::store::Apple::discount self->cents cents": [[31, 1]],
                    "<shop::store::Apple as shop::store::Priced>::price%call count $retval": [[3, 90]],
                    "Apple::price count": [[3]],
                    "store::label name owner": [["pear", "Zoë"]],
                    "shop::store::larger a b": [[1, 5], [9, 1]],
                    "shop::store::larger<u64>%return $retval": [[9]],
                    "shop::store::checked%return $retval": [[0], [20]],
                })


@needs_uprobes
class Go(LanguageTest):
    def test_names_values_and_growing_stacks(self):
        self.check(fixture("programs/shop.go"), {
            "main.work%call count name $retval": [[3, "gopher", 9]],
            "main.(*Cart).Add cart->total price": [[10, 5]],
            "container/list.(*List).Remove l->len": [[1]],
            "main.descend depth": [[depth] for depth in range(150, -1, -1)],
            "main.descend%call depth $retval": [[depth, depth] for depth in range(151)],
        })

    def test_calls_pair_up_when_goroutines_change_threads(self):
        program = fixture("programs/shop.go")
        result = self.trace_unharmed(["-x", program, "main.wander%call id $retval"], [program],
                                     env={"GOMAXPROCS": 4})
        self.assertCountEqual(result.args_in("main.wander"),
                              [{"id": number, "$retval": 2 * number} for number in range(20)])

    def test_without_dwarf(self):
        program = fixture("programs/shop.go", flags=["-ldflags=-w"])
        result = self.trace_unharmed(["-x", program, "main.descend%call $retval:s64"], [program])
        self.assertEqual(result.values_in("main.descend", "$retval"), list(range(151)))

    def test_tree_keeps_goroutines_apart(self):
        program = fixture("programs/shop.go")
        self.sonde("trace", "--tree", "-o", "tree", "-x", program, "main.wander%call id",
                   "time.Sleep%call", "--", program, env={"GOMAXPROCS": 4})
        calls = "".join(re.findall(r"^ +\S+s  (.*\n)", (self.dir / "tree").read_text(), re.M))
        self.assertCountEqual(calls.split("main.wander ")[1:],
                              [f"id={number}\n├ time.Sleep\n├ time.Sleep\n└ time.Sleep\n"
                               for number in range(20)])
