"""Stacks through a real kernel, live and from recordings, and the order of a step's lines."""

import re
from pathlib import Path

from harness import TestCase, fixture, line_of, needs_tool, without_debug_symbols
from harness.live import LiveTestCase

PROGRAM = fixture("call_chain.c", flags=["-O1", "-fno-omit-frame-pointer"])
UNOPTIMIZED = fixture("call_chain.c", flags=["-O0"])
BPF_FILTER = fixture("bpf_filter.c")


def names(hit):
    return [frame["function"] for frame in hit["stack"] if not frame["inlined"]]


class KernelStacks(TestCase):
    def assert_read_stack(self, hit):
        self.assertEqual(names(hit)[:2], ["vfs_read", "ksys_read"])
        self.assertIn("do_syscall_64", names(hit))
        user = [frame for frame in hit["stack"] if not frame["kernel"]]
        self.assertRegex(user[0]["function"], "read")

    def test_kernel_and_user_frames(self):
        self.sonde("record", "-g", "vfs_read", "--", PROGRAM, 0, "wait")
        hit = self.sonde("script", "--json").json[-2]
        self.assert_read_stack(hit)
        self.assertTrue(hit["stack"][0]["file"].endswith("fs/read_write.c"))
        # A site has the line of the function's name, and its first instruction that of the brace.
        self.assertEqual(hit["stack"][0]["line"], hit["site"]["line"] + 1)
        self.assertTrue(any(frame["inlined"] for frame in hit["stack"] if frame["kernel"]))
        with without_debug_symbols():
            self.assert_read_stack(self.sonde("script", "--json").json[-2])

    @needs_tool("perf")
    def test_perf_names_the_same_kernel_frames(self):
        self.sonde("record", "-g", "vfs_read", "--", PROGRAM, 0, "wait")
        ours, theirs = (re.findall(r"^\tffff\w+ (?!entry_)\S+ ", result.stdout, re.M) for result in (
            self.sonde("script", "--no-inline", "-F", "ip,sym,symoff,dso"),
            self.command("perf", "script", "-i", "perf.data", "--no-inline")))
        self.assertGreater(len(ours), 3)
        self.assertEqual(ours, theirs)

    def test_module_frames(self):
        self.command("modprobe", "dummy", "numdummies=0")
        self.addCleanup(self.command, "modprobe", "-r", "dummy")
        hit = self.trace("-g", "dummy:dummy_setup", "--", "busybox", "ip", "link", "add", "stacks0",
                         "type", "dummy").hits[0]
        frame = hit["stack"][0]
        self.assertEqual((frame["function"], frame["binary"], frame["line"]),
                         ("dummy_setup", "[dummy]", hit["site"]["line"] + 1))

    def test_entry_probe_has_each_caller_once(self):
        hits = self.trace("-g", "-x", PROGRAM, "descend", "inner", "--", PROGRAM, 1, "descend").hits
        self.assertEqual([names(hit)[:names(hit).index("main")] for hit in hits],
                         [["inner", "outer"], *(["descend"] * depth for depth in (1, 2, 3))])

    def test_lines_at_one_address_come_in_order(self):
        hits = self.trace("-x", UNOPTIMIZED, "outer:*", "--", UNOPTIMIZED).hits
        lines = [hit["site"]["line"] for hit in hits]
        self.assertEqual(lines[1], line_of(UNOPTIMIZED, "in outer"))
        self.assertEqual(lines, sorted(lines))


class BpfPrograms(LiveTestCase):
    def test_program_that_was_loaded_before(self):
        target = self.start_waiting(BPF_FILTER, "ready")
        symbol = re.search(r"bpf_prog_\w+_lottery", Path("/proc/kallsyms").read_text())[0]
        record = self.start_sonde("record", "-g", "-p", target.pid, "bpf_user_rnd_u32")
        self.finish(target)
        self.finish(record)
        self.assertIn(symbol, names(self.sonde("script", "--json").json[0]))

    def test_program_that_is_loaded_and_unloaded_meanwhile(self):
        self.sonde("record", "-g", "bpf_user_rnd_u32", "--", BPF_FILTER)
        self.assertRegex(" ".join(names(self.sonde("script", "--json").json[0])), r"_lottery\b")
        self.assertRegex(self.sonde("script", "-G", "--show-bpf-events").stdout,
                         r"(?s)KSYMBOL [^\n]*_lottery.*BPF_EVENT type 1, flags 0, id (\d+)\n"
                         r".*bpf_user_rnd_u32.*BPF_EVENT type 2, flags 0, id \1\n")
