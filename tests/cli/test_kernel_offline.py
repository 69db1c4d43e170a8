"""Planning for kernels that are not running, from their files alone."""

import functools
import re
import shutil
import struct
import subprocess

from harness import ALL_SERIES, FIXTURES, TestCase, fixture, kernel_root, needs_root, needs_tool, vmlinux

ARM64_FLAGS = ["-O2", "-fpatchable-function-entry=2", "-fno-pie", "-nostdlib", "-T",
               FIXTURES / "mini_kernel.lds",
               "-Wl,-shared,-Bsymbolic,-z,notext,--no-apply-dynamic-relocs,--build-id"]


def installed(series, name):
    return next((kernel_root(series) / "image/usr/lib/modules").glob(f"*/kernel/**/{name}.ko*"))


def debug_dir(series):
    return kernel_root(series) / "debug/usr/lib/debug"


@functools.cache
def symbols_of(path):
    listing = subprocess.check_output(["nm", "--no-sort", path], text=True)
    return {name: int(address, 16) for address, name in re.findall(r"^(\w+) \w (\S+)$", listing, re.MULTILINE)}


class Planning(TestCase):
    def definitions(self, *args):
        return [line.split(" ", 1)[1] for line in self.sonde("add", "-n", *args).stdout.splitlines()]

    def refusal(self, *args):
        return self.sonde("add", "-n", *args, status=1).stderr.splitlines()[0]

    def places_in_table(self, path, table, entry_size):
        """The places that some entries from the middle of a table of 32-bit distances refer to."""
        start = symbols_of(path)[table] + 1000 * entry_size
        dump = self.command("objdump", "-s", f"--start-address={start}",
                            f"--stop-address={start + 20 * entry_size}", path).stdout
        data = bytes.fromhex("".join(re.findall(r"^ \w{16} (.{35})", dump, re.MULTILINE)))
        return [hex(start + offset + struct.unpack_from("<i", data, offset)[0])
                for offset in range(0, len(data), entry_size)]


class RealKernels(Planning):
    def test_a_site_is_an_offset_from_text(self):
        for series in ALL_SERIES:
            symbols = symbols_of(vmlinux(series))
            offset = symbols["vfs_read"] - symbols["_text"]
            result = self.sonde("add", "-n", "-k", vmlinux(series), "vfs_read%return")
            self.assertEqual(result.stdout, f"r4096:probe/vfs_read__return _text+{offset}\n")
            self.assertIn("not checked: lockdown", result.stderr)

    def test_what_is_no_function_leads_to_what_was_meant(self):
        for spec, hint in (("sys_openat", "probe __do_sys_openat"), ("pipe2", "probe __do_sys_pipe2"),
                           ("sched:sched_switch", "goes after -e"), ("kprobe:vfs_read", "bpftrace"),
                           ("read_write.c", "needs a line")):
            self.assertIn(hint, self.sonde("add", "-n", "-k", vmlinux("6.12"), spec, status=1).stderr)

    def test_a_part_that_another_function_shares_is_no_entry(self):
        # kprobes_open ends in an inlined part of this one.
        symbols = symbols_of(vmlinux("6.12"))
        self.assertEqual(self.definitions("-k", vmlinux("6.12"), "kprobe_blacklist_open"),
                         [f"_text+{symbols['kprobe_blacklist_open'] - symbols['_text']}"])

    def test_each_refusal_has_its_reason(self):
        for series in ALL_SERIES:
            for spec, reason in {
                "perf_trace_buf_alloc": "on the kprobe blacklist",
                "nmi_handle.part.0": "a piece of a function that is on the kprobe blacklist",
                "ftrace_location_range": "notrace",
                "start_kernel": "init text",
                "irqentry_enter": "noinstr",
                "asm_exc_page_fault": "entry code",
                "vfs_read+1": "not an instruction boundary",
                "spin_lock%return": "an inlined copy has no return",
            }.items():
                with self.subTest(series=series, spec=spec):
                    self.assertIn(reason, self.refusal("-k", vmlinux(series), spec))

    def test_no_return_probe_on_a_cold_piece(self):
        self.assertIn("cold piece", self.refusal("-k", vmlinux("6.1"), "do_exit.cold%return"))

    def test_patched_instructions_are_refused(self):
        kernel = vmlinux("6.12")
        for table, entry_size, reason in (("__start___jump_table", 16, "a jump label"),
                                          ("__start_static_call_sites", 8, "a static call"),
                                          ("__start___bug_table", 12, "BUG or WARN")):
            refusals = [self.refusal("-k", kernel, place)
                        for place in self.places_in_table(kernel, table, entry_size)]
            self.assertTrue(any(reason in refusal for refusal in refusals), refusals)
            for refusal in refusals:
                self.assertRegex(refusal, f"{reason}|notrace|init text|blacklist")

    def test_a_large_glob_gets_fewer_return_slots(self):
        def slots(pattern):
            lines = self.sonde("add", "-n", "-k", vmlinux("6.12"), f"{pattern}%return").stdout
            return {int(count) for count in re.findall(r"^r(\d+):", lines, re.MULTILINE)}

        self.assertEqual(slots("vfs_rea[d]"), {4096})
        self.assertEqual(slots("vfs_*"), {512})
        self.assertLess(max(slots("[t]*")), 512)

    @needs_root
    def test_another_kernel_cannot_be_probed(self):
        result = self.sonde("add", "-k", vmlinux("6.12"), f"{self.group}:wrong=vfs_read", status=1)
        self.assertIn("another build of the kernel", result.stderr)

    def test_a_program_is_not_a_kernel(self):
        self.assertIn("is not a kernel image", self.sonde("add", "-n", "-k", "/bin/sh", "f", status=2).stderr)

    def test_no_inlines_keeps_only_the_symbol(self):
        path = vmlinux("6.12")
        offset = symbols_of(path)["vfs_statfs"] - symbols_of(path)["_text"]
        self.assertGreater(len(self.definitions("-k", path, "vfs_statfs")), 1)
        self.assertEqual(self.definitions("-k", path, "--no-inlines", "vfs_statfs"), [f"_text+{offset}"])
        self.assertIn("only inlined copies", self.refusal("-k", path, "--no-inlines", "list_add"))


class Modules(Planning):
    SPEC = "dummy_dev_init dev numdummies"
    DEFINITION = "dummy:dummy_dev_init+0 dev=%di:x64 numdummies=@numdummies:s32"

    def test_by_name(self):
        for series in ALL_SERIES:
            for words in (["-m", "dummy", self.SPEC], [f"dummy:{self.SPEC}"]):
                self.assertEqual(self.definitions("-k", vmlinux(series), *words), [self.DEFINITION])

    def test_by_file_with_a_separate_debug_file(self):
        for series in ALL_SERIES:
            self.assertEqual(self.definitions("--debug-dir", debug_dir(series), "-m",
                                              installed(series, "dummy"), self.SPEC), [self.DEFINITION])

    @needs_tool("zstd")
    def test_compressed_with_zstd_and_renamed(self):
        shutil.copy(installed("6.1", "dummy"), self.dir / "other-name.ko")
        self.command("zstd", "--rm", "other-name.ko")
        self.assertEqual(self.definitions("--debug-dir", debug_dir("6.1"), "-m", "other-name.ko.zst",
                                          self.SPEC), [self.DEFINITION])

    def test_a_function_in_the_init_section(self):
        [place] = self.definitions("-k", vmlinux("6.12"), "dummy:dummy_init_module")
        self.assertRegex(place, r"^dummy:(dummy_)?init_module\+0$")

    def test_twins_are_placed_by_a_unique_neighbour(self):
        path = next(debug_dir("6.12").glob("lib/modules/*/kernel/fs/btrfs/btrfs.ko"))
        listing = self.command("nm", "--defined-only", path).stdout
        symbols = [(name, int(address, 16)) for address, _, name in map(str.split, listing.splitlines())]
        places = [re.match(r"btrfs:([\w.]+)\+(\d+)", place)
                  for place in self.definitions("-m", path, "--no-inlines", "fill_inode_item")]
        self.assertGreater(len(places), 1)
        self.assertCountEqual([address + int(place[2]) for place in places
                               for name, address in symbols if name == place[1]],
                              [address for name, address in symbols if name == "fill_inode_item"])

    def test_a_misspelt_module(self):
        self.assertIn("'dummy'", self.sonde("add", "-n", "-k", vmlinux("6.1"), "dumy:f", status=1).stderr)

    def test_a_module_of_another_release(self):
        self.assertIn("is for Linux 6.1.", self.refusal("-k", vmlinux("6.12"), "-m", installed("6.1", "dummy"), "f"))


class Arm64(Planning):
    def setUp(self):
        self.kernel = fixture("mini_kernel.c", cc="aarch64-linux-gnu-gcc", flags=ARM64_FLAGS)

    def test_registers_stack_and_globals(self):
        symbols = symbols_of(self.kernel)
        read_file, nine, jiffies = (symbols[name] - symbols["_stext"] for name in ("read_file", "nine", "jiffies"))
        # An entry is probed after the two instructions that ftrace patches.
        self.assertEqual(
            self.definitions("-k", self.kernel, "read_file count jiffies", "nine h on_stack"),
            [f"_stext+{read_file + 8} count=%x2:u64 jiffies=@_stext+{jiffies}:s64",
             f"_stext+{nine + 8} h=%x7:s64 on_stack=+0(%sp):s64"])

    def test_the_baseline_is_said_to_be_assumed(self):
        self.assertIn("those of Linux 5.4 are assumed", self.sonde("add", "-n", "-k", self.kernel, "nine").stderr)

    def test_refusals(self):
        for spec, reason in {
            "untraced": "notrace", "listed": "blacklist", "fragile": "noinstr", "early": "init text",
            "odd_instructions+2": "not an instruction boundary",
            "odd_instructions+4": "ftrace's call site",
            "odd_instructions+8": "jump label",
            "odd_instructions+12": "may fault",
            "odd_instructions+16": "system register",
            "odd_instructions+20": "an exclusive load or store",
            "odd_instructions+24": "after an exclusive",
            "odd_instructions+36": "BUG or WARN",
        }.items():
            with self.subTest(spec):
                self.assertIn(reason, self.refusal("-k", self.kernel, spec))
        self.assertEqual(len(self.definitions("-k", self.kernel, "odd_instructions+32")), 1)

    def test_a_program(self):
        program = fixture("plain_add.c", cc="aarch64-linux-gnu-gcc")
        [definition] = self.definitions("-x", program, "add a b")
        self.assertRegex(definition, r" a=%x0:s32 b=%x1:s32$")
