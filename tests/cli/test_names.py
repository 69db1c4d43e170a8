"""Functions go by the names that their programmers write."""

import itertools
import shutil

from harness import FIXTURES, fixture, line_of, needs_uprobes
from harness.sites import SiteCase

CXX = {
    "send": [2, 3, 4, 5, 6],
    "net::Conn::send": [2, 3, 4],
    "Conn::send": [2, 3, 4],
    r"net\:\:Conn\:\:send": [2, 3, 4],
    "net::send": [5],
    "::send": [6],
    "Conn::send(int)": [2],
    "send(const char *, int)": [3],
    "send(char const*,int) const": [3],
    "send(const std::string &, int)": [4],
    "send(long unsigned int)": [5],
    "_ZN3net4Conn4sendEi": [2],
    "net::Conn::se*": [2, 3, 4],
    "Conn::Conn": [1],
    "Conn::operator<<": [7],
    "net::Conn::operator()": [8],
    "operator[](int)": [9],
    "Conn::operator*": [10],
    "twice": [11, 12],
    "twice<long>": [12],
    "Box::put": [13, 14],
    "Box<long, 8>::put": [14],
    "net::local": [15, 16],
    "local(long)": [16],
    "net::hidden": [17],
}

RUST = {
    "send": [1, 2],
    "names::net::send": [2],
    "net::Conn::send": [1],
    "Conn::put": [3],
    "Sink::put": [3, 4],
    "<Disk as net::Sink>::put": [4],
    "names::twice": [5, 6],
    "twice<i32>": [5],
    "twice::<i64>": [6],
}

GO = {
    "main.work": [1],
    "main.(*Conn).Send": [2],
    "main.Conn.Port": [3],
    "main.twice": [4, 5],
}


def with_argument(table):
    return {f"{name} v": values for name, values in table.items()}


@needs_uprobes
class Names(SiteCase):
    def test_cxx(self):
        for cc, level in (("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")):
            with self.subTest(cc=cc, level=level):
                program = fixture("sites/names.cpp", cc=cc, flags=[level])
                self.assert_values(program, {
                    **with_argument(CXX),
                    "Conn::~Conn": [None],
                    f"names.cpp:{line_of(program, 'in the template')} v": [11, 12],
                    f"names.cpp:{line_of(program, 'in the lambda')} v": [18],
                    f"names.cpp:{line_of(program, 'after the lambda')}": [None],
                })

    def test_cxx_without_debuginfo(self):
        program = fixture("sites/names.cpp", flags=["-O2", "-g0"])
        self.assert_values(program, {"Conn::~Conn": [None],
                                     **{name: [None] * len(hits) for name, hits in CXX.items()}})

    def test_names_are_shown_demangled(self):
        program = fixture("sites/names.cpp")
        hits = self.trace("-x", program, "_ZN3net4Conn4sendEi", "local(int)", "--", program).hits
        self.assertEqual([hit["site"]["function"] for hit in hits],
                         ["net::Conn::send", "net::local"])

    def test_constraints_and_coroutines(self):
        """libiberty cannot demangle all constraints, and a coroutine's parts all have its name."""
        for cc, level in itertools.product(("gcc", "clang"), ("-O0", "-O2")):
            with self.subTest(cc=cc, level=level):
                program = fixture("sites/modern.cpp", cc=cc, flags=[level, "-std=c++23"])
                result = self.trace("-x", program, "twice v", "net::thr* v", "Box::Box v",
                                    "Box::put v", "Cart::add v", "net::count v", "--", program)
                self.assertEqual([(hit["site"]["function"], hit["args"]["v"]) for hit in result.hits],
                                 [("net::twice<int>", 1), ("net::thrice<int>", 2),
                                  ("net::Box<long>::Box<int>", 3), ("net::Box<long>::put", 4),
                                  ("net::Cart::add", 5), ("net::count", 6)])
                self.assertNotIn("warning", result.stderr)
                self.assert_values(program, {f"modern.cpp:{line_of(program, 'resumed')}": [None] * 6})
                listed = self.sonde("funcs", "-x", program, "@modern.cpp").stdout
                self.assertNotIn("_Z", listed)

    def test_wrong_signature_lists_the_right_ones(self):
        error = self.sonde("add", "-n", "-x", fixture("sites/names.cpp"), "Conn::send(float)",
                           status=1).stderr
        self.assertIn("net::Conn::send(char const*, int) const", error)

    def test_rust(self):
        for compiler in sorted({shutil.which("rustc") or "rustc", "/usr/bin/rustc"}):
            for flags in (["-O"], ["-Csymbol-mangling-version=v0"]):
                with self.subTest(compiler=compiler, flags=flags):
                    program = fixture("sites/names.rs", cc=compiler, flags=flags)
                    self.assert_values(program, {**with_argument(RUST),
                                                 f"names.rs:{line_of(program, 'in send')} v": [2]})

    def test_go(self):
        program = fixture("sites/names.go")
        self.assert_values(program, {
            **with_argument(GO),
            "math/rand.(*Rand).Int31n v=n": [6],
            "rand.(*Rand).Int31n v=n": [6],
            f"names.go:{line_of(program, 'in the loop')}": [None] * 3,
        })

    def test_symbol_versions(self):
        for debug in ("-g", "-g0"):
            library = fixture("sites/versions.c", name="libversions.so", flags=[
                "-O2", debug, "-shared", "-fPIC",
                f"-Wl,--version-script={FIXTURES / 'sites/versions.map'}"])
            program = fixture("sites/versions.c", flags=["-DPROGRAM", library])
            expected = {f"{name}%return v=$retval:s32": values for name, values in (
                ("scale", [10, 200]), ("scale@V1", [10]), ("scale@@V2", [200]),
                (r"scale\@V2", [200]))}
            self.assertEqual(self.values(library, list(expected), command=program), expected)
            self.assertIn("scale@V2",
                          self.sonde("add", "-n", "-x", library, "scale@V3", status=1).stderr)
