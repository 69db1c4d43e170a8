"""What make install puts in place works outside the checkout."""

import os
import shutil
import tempfile
from pathlib import Path

from harness import ROOT, TestCase, needs_uprobes
from harness.manual import SHOP

EXAMPLE = ROOT / "doc/examples/hits.c"


class Installed(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.root = Path(tempfile.mkdtemp(prefix="sonde-root-"))
        cls.addClassCleanup(shutil.rmtree, cls.root)
        cls.prefix = cls.root / "opt/sonde"

    def make(self, target):
        self.command("make", target, f"DESTDIR={self.root}", "PREFIX=/opt/sonde", cwd=ROOT,
                     timeout=600, env={"MAKEFLAGS": None, "MAKELEVEL": None})

    def setUp(self):
        if not (self.prefix / "bin/sonde").exists():
            self.make("install")

    def flags(self, *options):
        return self.command("pkg-config", *options, "sonde",
                            env={"PKG_CONFIG_PATH": self.prefix / "lib/pkgconfig",
                                 "PKG_CONFIG_SYSROOT_DIR": self.root}).stdout.split()

    @needs_uprobes
    def test_the_example_receives_typed_hits(self):
        self.assertLess(len(EXAMPLE.read_text().splitlines()), 60)
        static = [flag.replace("-lsonde", "-l:libsonde.a") for flag in self.flags("--static", "--libs")]
        for libraries in (self.flags("--libs"), static):
            self.command("gcc", "-Wall", "-Werror", EXAMPLE, *self.flags("--cflags"), *libraries)
            lines = self.command("./a.out", "order name count", SHOP,
                                 env={"LD_LIBRARY_PATH": self.prefix / "lib"}).stdout.splitlines()
            self.assertEqual((len(lines), lines[0], lines[-1]),
                             (64, "probe_shop:order: a name of 3 bytes",
                              "count adds up to 1837; 0 hits lost"))

    def test_each_header_compiles_alone_as_c_and_cxx(self):
        headers = sorted((self.prefix / "include/sonde").iterdir())
        for compiler, language, standard in (("gcc", "c", "c23"), ("g++", "c++", "c++23")):
            self.command(compiler, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror",
                         "-fsyntax-only", *self.flags("--cflags"), "-x", language, *headers)
        whole = (self.prefix / "include/sonde/sonde.h").read_text()
        self.assertEqual([header.name for header in headers if header.name not in whole], ["sonde.h"])

    def test_the_libraries_export_only_the_api(self):
        library = self.prefix / "lib/libsonde"
        self.assertIn("[libsonde.so.0]", self.command("readelf", "-d", f"{library}.so").stdout)
        for words in (["-D", f"{library}.so"], [f"{library}.a"]):
            names = self.command("nm", "-gj", "--defined-only", *words).stdout.split()
            self.assertIn("sonde_plan_add", [name.split("@")[0] for name in names])
            self.assertEqual([name for name in names if not name.lower().startswith(("sonde_", "libsonde"))], [])

    def test_uninstall_leaves_no_file(self):
        self.assertTrue((self.prefix / "share/man/man1/sonde-trace.1").exists())
        self.assertIn("order", self.command(self.prefix / "bin/sonde", "funcs", "-x", SHOP).stdout)
        self.make("uninstall")
        self.assertEqual([name for _, _, names in os.walk(self.root) for name in names], [])
