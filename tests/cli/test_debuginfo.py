"""Finding debuginfo wherever it is kept, and refusing that of another build."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from harness import CLANG, FIXTURES, SONDE, TestCase, fixture, line_of, needs_root, needs_tool
from harness.fixtures import BANK
from harness.live import LiveTestCase

WITH_BUILD_ID = ["-O2", "-Wl,--build-id"]
DEPOSIT_LINE = line_of("index/teller.c", "deposit")


class DebuginfoTestCase(TestCase):
    def setUp(self):
        self.env = {"SONDE_CACHE_DIR": self.dir / "cache"}

    def build_id(self, path):
        return re.search(r"Build ID: (\w+)", self.command("readelf", "-n", path).stdout)[1]

    def split_off(self, debug_path, *flags, link=False):
        """Makes ./bank, without debuginfo."""
        debug_path = self.dir / debug_path
        debug_path.parent.mkdir(parents=True, exist_ok=True)
        program = fixture(*BANK, flags=[*WITH_BUILD_ID, *flags])
        self.command("objcopy", "--only-keep-debug", program, debug_path)
        self.command("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug_path}"] * link),
                     program, "bank")
        return debug_path

    def by_build_id(self, folder, program=None):
        build_id = self.build_id(program or fixture(*BANK, flags=WITH_BUILD_ID))
        return f"{folder}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"

    def assert_found(self, *options, program="./bank"):
        """Inlined copies, lines and types all come from DWARF."""
        found = self.sonde("vars", "--json", "-x", program, *options, f"teller.c:{DEPOSIT_LINE}",
                           env=self.env).json
        self.assertEqual({variable["name"]: variable["type"] for variable in found}["account"],
                         "struct account *")
        functions = self.sonde("funcs", "--json", "-x", program, *options, "credit", env=self.env)
        self.assertEqual([function["inlined"] for function in functions.json], [3])

    def assert_missing(self, *options, program="./bank"):
        return self.sonde("lines", "-x", program, *options, f"teller.c:{DEPOSIT_LINE}", status=1,
                          env=self.env).stderr


class Separate(DebuginfoTestCase):
    def test_by_build_id_in_a_debug_folder(self):
        self.split_off(self.by_build_id("symbols"))
        self.assert_missing()
        self.assert_found("--debug-dir", "symbols")

    def test_under_symfs(self):
        self.split_off(self.by_build_id("root/usr/lib/debug"))
        (self.dir / "root/opt").mkdir()
        shutil.move(self.dir / "bank", self.dir / "root/opt")
        self.assert_found("--symfs", self.dir / "root", program="/opt/bank")
        self.assertIn(f" {self.dir}/root/opt/bank:0x",
                      self.sonde("add", "-n", "--symfs", "root", "-x", "/opt/bank", "main").stdout)

    def test_by_debug_link(self):
        for flags in [], ["-Wl,--build-id=none"]:
            for place in "bank.dbg", ".debug/bank.dbg", f"mirror{self.dir}/bank.dbg":
                with self.subTest(flags=flags, place=place):
                    debug = self.split_off(place, *flags, link=True)
                    self.assert_found("--debug-dir", "mirror")
                    debug.unlink()
                    self.assertIn(f"{self.dir}/.debug/bank.dbg", self.assert_missing())

    def test_another_build_is_refused(self):
        for flags in [], ["-Wl,--build-id=none"]:
            with self.subTest(flags=flags):
                debug = self.split_off("bank.dbg", *flags, link=True)
                shutil.copy(fixture(*BANK, flags=[*WITH_BUILD_ID, "-DFEE=1", *flags]), debug)
                self.assertIn(f"{debug} (refused: it belongs to another build)",
                              self.assert_missing())

    def test_debuginfo_that_comes_later_is_seen(self):
        debug = self.split_off("bank.dbg", link=True)
        debug.rename(self.dir / "away")
        self.sonde("cache", "warm", "-x", "./bank", env=self.env)
        self.assertIn("build it with -g", self.assert_missing())
        (self.dir / "away").rename(debug)
        self.assert_found()

    @needs_tool("dpkg")
    def test_the_package_is_named(self):
        message = self.assert_missing(program="/usr/bin/tac")
        self.assertIn("coreutils-dbgsym", message)
        self.assertIn(self.by_build_id("/usr/lib/debug", "/usr/bin/tac"), message)

    @needs_tool("xz")
    def test_mini_debuginfo(self):
        self.command("objcopy", "--strip-debug", self.split_off("full"), "mini")
        self.command("xz", "mini")
        self.command("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "bank")
        ours, original = (self.sonde("add", "-n", "--no-inlines", "-x", path, "deposit").stdout
                          for path in ("./bank", fixture(*BANK)))
        self.assertEqual(ours.rpartition(":")[2], original.rpartition(":")[2])


class Forms(DebuginfoTestCase):
    def test_compressed_sections_are_inflated_once(self):
        for method in "zlib", "zlib-gnu", "zstd":
            with self.subTest(method=method):
                self.env = {"SONDE_CACHE_DIR": self.dir / method}
                self.command("objcopy", f"--compress-debug-sections={method}", fixture(*BANK), "bank")
                self.assert_found()
                entry, = (self.dir / method).glob("*.sections.*")
                written = entry.stat().st_ino, entry.stat().st_mtime_ns
                self.assert_found()
                self.assertEqual((entry.stat().st_ino, entry.stat().st_mtime_ns), written)

    @needs_tool("dwz")
    def test_dwz_alternate(self):
        for name in "bank", "twin":
            shutil.copy(fixture(*BANK), self.dir / name)
        self.command("dwz", "-m", "common", "-M", "/usr/lib/debug/.dwz/bank/common", "bank", "twin")
        (self.dir / "symbols/.dwz/bank").mkdir(parents=True)
        (self.dir / "common").rename(self.dir / "symbols/.dwz/bank/common")
        self.assertIn("dwz moved to another file", self.assert_missing())
        self.assert_found("--debug-dir", "symbols")
        shutil.copy(fixture(*BANK), self.dir / "symbols/.dwz/bank/common")
        self.assertIn("another build", self.assert_missing("--debug-dir", "symbols"))

    @needs_tool("dwz")
    def test_a_supplementary_file_is_refused(self):
        for name in "bank", "twin":
            shutil.copy(fixture(*BANK), self.dir / name)
        self.command("dwz", "-5", "-m", "common", "bank", "twin")
        self.assertIn("run dwz without -5", self.assert_missing())

    @needs_tool("strace")
    def test_more_specs_open_no_more_files(self):
        debug = self.split_off("bank.dbg", link=True)

        def opens(*specs):
            calls = self.command("strace", "-fze", "trace=openat", SONDE, "add", "-n", "-x",
                                 "./bank", *specs, env=self.env).stderr
            return calls.count(f'"{debug}"'), calls.count('/bank"')

        self.assertEqual(opens("deposit amount", "audit amount", f"teller.c:{DEPOSIT_LINE}"),
                         (1, opens("deposit")[1]))

    def test_split_dwarf(self):
        for cc, version in ("gcc", 4), ("gcc", 5), (CLANG, 5):
            with self.subTest(cc=cc, version=version):
                self.command(cc, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "-c",
                             *(FIXTURES / source for source in BANK))
                self.command(cc, "-o", "bank", "bank.o", "teller.o")
                (self.dir / "teller.dwo").rename(self.dir / "away")
                self.assertIn("teller.dwo is missing",
                              self.sonde("funcs", "-x", "./bank", env=self.env).stderr)
                (self.dir / "away").rename(self.dir / "teller.dwo")
                self.assert_found()

    def test_split_dwarf_that_is_compressed_with_zstd(self):
        self.command(CLANG, "-g", "-O2", "-gsplit-dwarf", "-gz=zstd", "-o", "bank",
                     *(FIXTURES / source for source in BANK))
        if warning := self.sonde("funcs", "-x", "./bank", env=self.env).stderr:
            self.assertIn("bank.dwo is compressed in a way that this libdw cannot read", warning)
        else:
            self.assert_found()

    def test_files_that_are_not_whole_programs(self):
        data = Path(fixture(*BANK)).read_bytes()
        os.mkfifo(self.dir / "pipe")
        (self.dir / "cut").write_bytes(data[:len(data) // 2])
        (self.dir / "packed").write_bytes(b"\xfd7zXZ\0" + data)
        for name, message in [("pipe", "not a regular file"), ("cut", "truncated"),
                              ("packed", "cannot unpack")]:
            with self.subTest(name=name):
                self.assertIn(message, self.sonde("funcs", "-k", name, status=1).stderr)


@needs_root
@needs_tool("debuginfod")
class Debuginfod(DebuginfoTestCase, LiveTestCase):
    """The server cannot be told to listen only on loopback, so it gets a network that has no more."""

    URL = "http://127.0.0.1:8002"

    def sonde(self, *args, **options):
        return self.command(*self.in_network, SONDE, *args, **options)

    def serve(self, build_id):
        """Only the server sees the sources where they were compiled."""
        network = self.start("unshare", "-n", "sh", "-c", "ip link set lo up; echo; exec sleep 300")
        network.stdout.readline()
        self.in_network = ["nsenter", "-n", "-t", str(network.pid)]
        server = self.start(*self.in_network, "unshare", "-m", "sh", "-c",
                            "mount --bind kept src && exec debuginfod -d :memory: -F served",
                            stderr=subprocess.DEVNULL)
        self.env.update(DEBUGINFOD_URLS=self.URL, DEBUGINFOD_CACHE_PATH=self.dir / "downloads",
                        no_proxy="127.0.0.1")
        for attempt in range(300):
            # The client remembers a miss, so each attempt has a cache of its own.
            if self.command(*self.in_network, "debuginfod-find", "debuginfo", build_id, status=None,
                            env={**self.env, "DEBUGINFOD_CACHE_PATH": f"try{attempt}"}).status == 0:
                return server
            time.sleep(0.1)
        self.fail("debuginfod does not serve the file")

    def test_debuginfo_and_source_then_a_stopped_server(self):
        shutil.copytree(FIXTURES / "index", self.dir / "src")
        (self.dir / "served").mkdir()
        self.command("gcc", "-g", *WITH_BUILD_ID, "-o", "served/bank", "src/bank.c", "src/teller.c")
        self.command("objcopy", "--strip-all", "served/bank", "bank")
        (self.dir / "src").rename(self.dir / "kept")
        (self.dir / "src").mkdir()
        server = self.serve(self.build_id("bank"))

        self.assert_found()
        lines = self.sonde("lines", "--json", "-x", "./bank", "deposit", env=self.env).json
        self.assertIn("/* deposit */", {line["line"]: line["text"] for line in lines}[DEPOSIT_LINE])

        server.kill()
        server.wait()
        self.assert_found()
        shutil.rmtree(self.dir / "downloads")
        self.assertIn(f"debuginfod ({self.URL}: Connection refused)", self.assert_missing())
