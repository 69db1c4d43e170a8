"""The cache changes how long an answer takes, and never the answer."""

import concurrent.futures
import glob
import os
import pty
import random
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import SONDE, TestCase, fixture, needs_root, vmlinux
from harness.fixtures import BANK

LIBC = glob.glob("/usr/lib/*-linux-gnu/libc.so.6")[0]
NOBODY = 65534


class CacheTestCase(TestCase):
    def setUp(self):
        self.cache = self.dir / "cache"
        self.env = {"SONDE_CACHE_DIR": self.cache}

    def ask(self, program=LIBC, prefix=()):
        """A question that needs the index."""
        point = "_int_malloc" if program == LIBC else "credit"
        result = self.command(*prefix, SONDE, "vars", "--json", "-x", program, point, env=self.env)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def run_cache(self, *words, **options):
        return self.sonde("cache", *words, env=self.env, **options)

    def entries(self):
        return self.run_cache("list", "--json").json

    def entry(self, kind="index"):
        path, = self.cache.glob(f"*.{kind}.sonde")
        return path


class Trust(CacheTestCase):
    def test_a_warm_run_writes_nothing(self):
        expected = self.ask()
        before = {path: path.stat().st_ino for path in self.cache.iterdir()}
        self.assertEqual(self.ask(), expected)
        self.assertEqual({path: path.stat().st_ino for path in self.cache.iterdir()}, before)

    def test_the_same_bytes_on_one_thread_and_on_several(self):
        self.ask()
        expected = self.entry().read_bytes()
        shutil.rmtree(self.cache)
        self.ask(prefix=["taskset", "-c", min(os.sched_getaffinity(0))])
        self.assertEqual(self.entry().read_bytes(), expected)

    def test_damage_is_repaired(self):
        expected = self.ask()
        entry = self.entry()
        sound = entry.read_bytes()

        def flipped(offset):
            return sound[:offset] + bytes([sound[offset] ^ 1]) + sound[offset + 1:]

        times = entry.stat()
        for name, damaged in [
            ("empty", b""), ("truncated", sound[:-4096]), ("longer", sound + b"\0"),
            ("zeros", bytes(len(sound))), ("header", flipped(3)), ("footer", flipped(len(sound) - 9)),
            ("a name", flipped(sound.index(b"\0_int_malloc\0") + 1)),
            ("another entry", self.entry("symbols").read_bytes()),
        ]:
            with self.subTest(name):
                entry.write_bytes(damaged)
                os.utime(entry, ns=(times.st_atime_ns, times.st_mtime_ns))
                self.assertEqual([item["kind"] for item in self.entries() if item["damaged"]],
                                 ["index"])
                self.assertEqual(self.ask(), expected)
                self.assertEqual(entry.read_bytes(), sound)

    def test_damage_anywhere_never_changes_an_answer(self):
        words = ["add", "-n", "-x", LIBC, "malloc bytes", "_int_free av->top", "tcache_get"]
        expected = self.sonde(*words, env=self.env).stdout
        picks = random.Random(1)
        for path in sorted(self.cache.iterdir()):
            data = bytearray(path.read_bytes())
            for offset in range(4096, len(data) - 65536, 2048):
                data[offset + picks.randrange(2048)] ^= 0xff
            path.write_bytes(data)
            self.assertEqual(self.sonde(*words, env=self.env).stdout, expected, path.name)

    def test_a_binary_that_is_rebuilt_in_place(self):
        for build_id in "none", "0x12345678":
            with self.subTest(build_id=build_id):
                for name in "first_name", "other_name":
                    flags = ["-O2", f"-Wl,--build-id={build_id}", f"-Ddeposit={name}"]
                    (self.dir / "bank").write_bytes(Path(fixture(*BANK, flags=flags)).read_bytes())
                    if build_id == "none":
                        os.utime(self.dir / "bank", (1, 1))
                    self.sonde("vars", "-x", "./bank", name, env=self.env)

    def test_twenty_writers_at_once(self):
        with concurrent.futures.ThreadPoolExecutor(20) as pool:
            answers = set(pool.map(lambda _: self.ask(), range(20)))
        self.assertEqual(answers, {self.ask()})
        self.assertEqual(sorted((item["kind"], item["damaged"]) for item in self.entries()),
                         [("index", False), ("sections", False), ("symbols", False)])
        self.assertEqual(len(list(self.cache.iterdir())), 3)

    def test_a_folder_that_cannot_be_used_costs_only_time(self):
        program = fixture(*BANK)
        expected = self.ask(program)
        (self.dir / "file").touch()
        (self.dir / "open").mkdir()
        (self.dir / "open").chmod(0o1777)
        (self.dir / "private").mkdir(0o700)
        (self.dir / "link").symlink_to("private")
        for folder in "file/cache", "open", "link", "link/":
            with self.subTest(folder):
                self.env = {"SONDE_CACHE_DIR": folder}
                self.assertEqual(self.ask(program), expected)
                self.assertIn("SONDE_CACHE_DIR", self.run_cache("warm", "-x", program, status=1).stderr)
        self.assertEqual([*(self.dir / "open").iterdir(), *(self.dir / "private").iterdir()], [])

    def test_a_file_size_limit_costs_only_time(self):
        self.assertEqual(self.ask(prefix=["prlimit", "--fsize=4096"]), self.ask())

    @needs_root
    def test_a_full_or_read_only_folder_costs_only_time(self):
        expected = self.ask()
        for options in "size=64k", "ro":
            with self.subTest(options):
                script = (f'mount -t tmpfs -o mode=700,{options} none cache && "$@" && '
                          'test -z "$(ls cache)"')
                self.assertEqual(self.ask(prefix=["unshare", "-m", "sh", "-c", script, "sh"]),
                                 expected)

    def assert_replaced(self, program):
        distrusted = self.entry().lstat().st_ino
        os.link(self.entry(), self.dir / "pinned", follow_symlinks=False)
        self.ask(program)
        self.assertNotEqual(self.entry().lstat().st_ino, distrusted)
        (self.dir / "pinned").unlink()

    def test_a_link_or_a_writable_entry_is_not_used(self):
        program = fixture(*BANK)
        self.ask(program)
        self.entry().chmod(0o666)
        self.assert_replaced(program)
        entry = self.entry()
        entry.rename(self.dir / "target")
        entry.symlink_to(self.dir / "target")
        self.assert_replaced(program)

    @needs_root
    def test_root_does_not_use_what_another_user_owns(self):
        program = fixture(*BANK)
        self.ask(program)
        os.chown(self.entry(), NOBODY, NOBODY)
        self.assert_replaced(program)
        os.chown(self.cache, NOBODY, NOBODY)
        self.assertIn("another user can write", self.run_cache("list", status=1).stderr)


class Progress(CacheTestCase):
    def on_terminal(self, *words, stall=False):
        """What a command shows on a terminal. To stall is to pause it while it is indexing."""
        terminal, stderr = pty.openpty()
        with open(terminal, "rb", 0) as screen, subprocess.Popen(
                [SONDE, *words], env={**os.environ, **self.env}, stdout=subprocess.DEVNULL,
                stderr=stderr) as process:
            while stall and process.poll() is None:
                process.send_signal(signal.SIGSTOP)
                time.sleep(0.2)
                process.send_signal(signal.SIGCONT)
                time.sleep(0.01)
                stall = not select.select([screen], [], [], 0)[0]
            self.assertEqual(process.wait(), 0)
            os.write(stderr, b"$")
            shown = b""
            while not shown.endswith(b"$"):
                shown += screen.read(4096)
            os.close(stderr)
            return shown.decode()

    def test_only_slow_indexing_shows_progress(self):
        self.assertEqual(self.on_terminal("cache", "warm", "-x", fixture(*BANK)), "$")
        shown = self.on_terminal("cache", "warm", "-k", vmlinux("6.12"), stall=True)
        self.assertRegex(shown, r"^(indexing vmlinux\S* \d+%\r\x1b\[K)+\$$")


class Command(CacheTestCase):
    def test_warm_list_and_prune(self):
        self.assertEqual(self.run_cache().stdout, "0 entries, 0.0 kB\n")
        warmed, = self.run_cache("warm", "--json", "-x", fixture(*BANK)).json
        self.assertEqual(warmed["functions"], 5)
        self.assertEqual(sorted(item["kind"] for item in self.entries()), ["functions", "index"])
        self.entry("functions").unlink()
        listed, = self.entries()
        self.assertEqual(
            (listed["binary"], listed["build_id"], listed["kind"], listed["size"], listed["file"]),
            (fixture(*BANK), warmed["build_id"], "index", self.entry().stat().st_size,
             str(self.entry())))
        self.assertIn(fixture(*BANK), self.run_cache("list").stdout)
        self.assertEqual(self.run_cache("prune", "--json").json, [{"removed": 0, "size": 0}])
        (self.cache / "notes.txt").touch()
        self.assertEqual(self.run_cache("prune", "--all", "--json").json,
                         [{"removed": 1, "size": listed["size"]}])
        self.assertEqual(os.listdir(self.cache), ["notes.txt"])

    def index_copies(self, count):
        for number in range(count):
            shutil.copy(fixture(*BANK), self.dir / f"bank{number}")
            os.utime(self.dir / f"bank{number}", (number, number))
            self.ask(f"./bank{number}")
            for item in self.entries():
                if item["binary"].endswith(f"bank{number}"):
                    os.utime(item["file"], (number, number))

    def binaries(self):
        return [Path(item["binary"]).name for item in self.entries()]

    def test_prune_takes_the_useless_and_then_the_oldest(self):
        self.index_copies(5)
        newest, second, *_ = self.entries()
        Path(newest["file"]).write_bytes(b"damaged")
        (self.dir / "bank3").unlink()
        abandoned = Path(second["file"] + ".0badc0de.tmp")
        abandoned.touch()
        os.utime(abandoned, (0, 0))
        self.run_cache("prune", "--max-size", 2 * second["size"])
        self.assertEqual(self.binaries(), ["bank2", "bank1"])
        self.assertFalse(abandoned.exists())

    def test_the_cache_keeps_within_its_size(self):
        self.index_copies(1)
        self.env["SONDE_CACHE_SIZE"] = 3 * self.entry().stat().st_size
        self.index_copies(5)
        self.assertEqual(self.binaries(), ["bank4", "bank3", "bank2"])

    def test_the_default_folder(self):
        for env, folder in [({"XDG_CACHE_HOME": self.dir / "xdg"}, "xdg/sonde"),
                            ({"XDG_CACHE_HOME": None}, "home/.cache/sonde")]:
            self.env = {"SONDE_CACHE_DIR": None, "HOME": self.dir / "home", **env}
            self.ask(fixture(*BANK))
            self.assertEqual(len(os.listdir(self.dir / folder)), 1)
            self.assertEqual((self.dir / folder).stat().st_mode & 0o777, 0o700)

    def test_wrong_usage(self):
        for words in (["burn"], ["list", "--all"], ["prune", "-x", "ls"], ["warm", "ls"],
                      ["prune", "--max-size", "-1"], ["prune", "--max-size", "5X"]):
            with self.subTest(words):
                self.run_cache(*words, status=2)
