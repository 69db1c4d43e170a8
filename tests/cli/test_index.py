"""The raw scanner finds what libdw's own walk finds, in every kind of DWARF."""

import glob
import lzma
import shutil

from harness import (ALL_SERIES, BUILD, COMPILER_MATRIX, FIXTURES, TestCase, fixture, kernel_root,
                     needs_tool, vmlinux)
from harness.fixtures import BANK

SHAPES = ("index/shapes.cpp", "index/total.cpp")
DROP_UNUSED = ["-O2", "-ffunction-sections", "-Wl,--gc-sections"]


class IndexTestCase(TestCase):
    def compare(self, *files):
        """Returns how much was compared."""
        counts = self.command(BUILD / "tools/check_index", *files, timeout=300).json[0]
        self.assertGreater(counts["out_of_line"], 0)
        return counts

    def copies(self, program, pattern="*"):
        return {function["name"]: (function["copies"], function["inlined"])
                for function in self.sonde("funcs", "--json", "-x", program, pattern).json}


class C(IndexTestCase):
    def check(self, program, inlined=3):
        counts = self.compare(program)
        self.assertGreater(counts["rows"], 5)
        self.assertEqual((counts["out_of_line"], counts["inlined"], counts["globals"]),
                         (inlined + 1, inlined, 1))

    def test_compilers_and_versions(self):
        for options in COMPILER_MATRIX:
            with self.subTest(**options):
                self.check(fixture(*BANK, **options))

    def test_other_forms(self):
        for cc, flags in [
            ("gcc", ["-gdwarf-2"]), ("gcc", ["-gdwarf-3"]), ("gcc", ["-gdwarf64"]),
            ("gcc", ["-gsplit-dwarf"]), ("gcc", ["-gsplit-dwarf", "-gdwarf-4"]),
            ("clang", ["-gsplit-dwarf"]), ("clang", ["-gsplit-dwarf", "-gdwarf-4"]),
            ("gcc", ["-fdebug-types-section"]), ("gcc", ["-fdebug-types-section", "-gdwarf-4"]),
            ("gcc", ["-gz=zlib"]), ("gcc", ["-gz=zlib-gnu"]), ("clang", ["-ffunction-sections"]),
            ("aarch64-linux-gnu-gcc", []),
        ]:
            with self.subTest(cc=cc, flags=flags):
                self.check(fixture(*BANK, cc=cc, flags=["-O2", *flags]))

    def test_code_that_the_linker_drops_is_left_out(self):
        for cc, flags in [("gcc", ["-flto"]), ("clang", ["-flto", "-fuse-ld=lld"]),
                          ("gcc", ["-fuse-ld=bfd"]), ("gcc", ["-fuse-ld=gold"]),
                          ("clang", ["-fuse-ld=lld"])]:
            with self.subTest(cc=cc, flags=flags):
                self.check(fixture(*BANK, cc=cc, flags=[*DROP_UNUSED, *flags]), inlined=2)

    def test_every_fixture(self):
        """Some are only for another architecture, or are parts of a kernel."""
        sources = sorted([*FIXTURES.rglob("*.c"), *FIXTURES.rglob("*.cpp")])
        compiled = 0
        for source in sources:
            build = self.command("gcc", "-g", "-O2", "-shared", "-fPIC", "-o", "library", source,
                                 status=None)
            with self.subTest(source=source.name):
                compiled += build.status == 0 and bool(self.compare("library"))
        self.assertGreater(compiled, 0.8 * len(sources))


class OtherLanguages(IndexTestCase):
    def test_cpp(self):
        for cc, flags in [
            ("gcc", ["-O0"]), ("gcc", ["-O2", "-flto"]), ("gcc", ["-O0", "-gsplit-dwarf"]),
            ("gcc", ["-O0", "-gdwarf-4", "-fdebug-types-section"]),
            ("clang", ["-O2"]), ("clang", ["-O0", "-fdebug-types-section", "-fuse-ld=lld"]),
        ]:
            with self.subTest(cc=cc, flags=flags):
                program = fixture(*SHAPES, cc=cc, flags=flags)
                self.compare(program)
                # Both units emit it, and the linker keeps one.
                for name in "geometry::Box::area", "geometry::Box::Lid::gap":
                    self.assertEqual(list(self.copies(program, name).values()), [(1, 0)])

    def test_cpp23(self):
        for cc, flags in ("gcc", ["-O2", "-flto"]), ("clang", ["-O1", "-gsplit-dwarf"]):
            with self.subTest(cc=cc):
                counts = self.compare(fixture("sites/modern.cpp", cc=cc,
                                              flags=["-std=c++23", *flags]))
                self.assertGreater(counts["rows"], 10)

    def test_rust(self):
        self.assertGreater(self.compare(fixture("index/stack.rs", flags=["-O"]))["inlined"], 100)

    def test_go(self):
        self.assertGreater(self.compare(fixture("index/counter.go"))["inlined"], 100)

    @needs_tool("dwz")
    def test_dwz(self):
        original = fixture(*SHAPES)
        for name in "alone", "first", "second":
            shutil.copy(original, self.dir / name)
        self.command("dwz", "alone")
        self.command("dwz", "-m", self.dir / "common.debug", "first", "second")
        expected = self.compare(original)
        for name in "alone", "first":
            counts = self.compare(self.dir / name)
            self.assertEqual(counts["inlined"], expected["inlined"])
            self.assertEqual(self.copies(self.dir / name), self.copies(original))


class RealSoftware(IndexTestCase):
    def test_libc(self):
        self.assertGreater(self.compare(self.system_library("libc.so.6"))["inlined"], 1000)

    def test_libstdcxx(self):
        """Its units are of several C++ versions, and repeat each other's inline functions."""
        libraries = glob.glob("/usr/lib/*-linux-gnu/debug/libstdc++.so.6")
        if not libraries:
            self.skipTest("needs the debug build of libstdc++")
        self.assertGreater(self.compare(libraries[0])["out_of_line"], 5000)

    def test_kernels(self):
        for series in ALL_SERIES:
            with self.subTest(series=series):
                self.assertGreater(self.compare(vmlinux(series))["inlined"], 100_000)

    @needs_tool("zstd")
    def test_modules(self):
        for series in ALL_SERIES:
            root = kernel_root(series)
            debug = next(root.glob("debug/usr/lib/debug/lib/modules/*/kernel/drivers/md/dm-mod.ko"))
            counts = self.compare(debug)
            stripped = next(root.glob("image/**/kernel/drivers/md/dm-mod.ko*"))
            plain = lzma.open(stripped).read() if stripped.suffix == ".xz" else stripped.read_bytes()
            (self.dir / "dm-mod.ko").write_bytes(plain)
            (self.dir / "dm-mod.ko.xz").write_bytes(lzma.compress(plain, preset=0))
            self.command("zstd", "-qf", "dm-mod.ko")
            for name in "dm-mod.ko", "dm-mod.ko.xz", "dm-mod.ko.zst":
                with self.subTest(series=series, name=name):
                    shutil.copy(debug, self.dir / f"{name}.debug")
                    self.assertEqual(self.compare(self.dir / name, debug), counts)
