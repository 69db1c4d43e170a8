"""Refusals agree with the kernel's own, however little the machine lets sonde see."""

import re

from harness import TRACEFS, TestCase, fixture, without_debug_symbols
from harness.tracefs import write_tracefs
from machine_state import covered, hidden_addresses

WORK = fixture("kernel_work.c")
REASONS = {
    "perf_trace_buf_alloc": "blacklist",
    "ring_buffer_free": "notrace",
    "start_kernel": "init text",
    "exc_page_fault": "noinstr",
}
README_OF_5_4 = """kprobe_events - Create/append/remove/show
place (kretprobe): [<module>:]<symbol>[+<offset>]
place (uprobe): <path>:<offset>[(ref_ctr_offset)]
$retval, $comm, $arg<N>, +|-[u]<offset>(<fetcharg>), \\imm-value
<type>\\[<array-size>\\]
"""


def kernel_accepts(place):
    try:
        write_tracefs("kprobe_events", f"p:refusals/try {place}\n-:refusals/try\n")
        return True
    except OSError:
        return False


class Refusals(TestCase):
    def check_reasons(self):
        for name, reason in REASONS.items():
            self.assertIn(reason, self.sonde("add", name, status=1).stderr.splitlines()[0])

    def check_tracing(self):
        hits = self.trace("tcp_sendmsg%call size $retval", "--", WORK, "transfer").hits
        self.assertEqual([hit["args"] for hit in hits],
                         [{"size": size, "$retval": size} for size in (100, 200, 300)])

    def test_the_kernel_refuses_them_too(self):
        self.assertEqual([name for name in [*REASONS, "vfs_read"] if kernel_accepts(name)], ["vfs_read"])

    def test_from_vmlinux_without_debugfs_or_addresses(self):
        with hidden_addresses(), covered("/sys/kernel/debug"):
            self.check_reasons()
            self.check_tracing()

    def test_from_kallsyms_without_debugfs_or_addresses(self):
        with without_debug_symbols(), hidden_addresses(), covered("/sys/kernel/debug"):
            self.check_reasons()
            self.check_tracing()
            self.assertIn("duplicate name", self.sonde("add", "s_show", status=1).stderr)
            # ftrace lists only one of the three names of this function.
            hits = self.trace("__x64_sys_getppid", "__ia32_sys_getppid", "*_sys_getppid", "--", "busybox", "sh", "-c", ":").hits
            self.assertEqual(len(hits), 3)

    def test_from_kallsyms_duplicates_stay_apart(self):
        with without_debug_symbols():
            [probe] = self.sonde("add", "--json", f"{self.group}:twins=s_show").json
        with open("/proc/kallsyms") as symbols:
            twins = sum(line.endswith(" s_show\n") for line in symbols)
        self.assertGreater(len(probe["sites"]), 1)
        self.assertEqual(len(probe["sites"]) + len(probe["skipped"]), twins)

    def test_a_glob_installs_the_rest(self):
        result = self.sonde("add", "--json", f"{self.group}:some=atomic_notifier_c*")
        [probe] = result.json
        self.assertLessEqual({"atomic_notifier_chain_register", "atomic_notifier_chain_unregister"},
                             {site["function"] for site in probe["sites"]})
        self.assertIn({"atomic_notifier_call_chain": "on the kprobe blacklist"},
                      [{site["function"]: site["reason"]} for site in probe["skipped"]])
        self.assertRegex(result.stderr, r"\d+ .*blacklist")

    def test_an_address_is_one_of_the_running_kernel(self):
        with open("/proc/kallsyms") as symbols:
            address = next(line.split()[0] for line in symbols if line.endswith(" vfs_read\n"))
        by_address, by_name = self.sonde("add", "-n", f"0x{address}", "vfs_read+0").stdout.splitlines()
        self.assertEqual(by_address.split()[1], by_name.split()[1])

    def test_lockdown(self):
        with covered("/sys/kernel/security", {"lockdown": "none integrity [confidentiality]\n"}):
            self.assertIn("lockdown", self.sonde("add", "vfs_read", status=1).stderr)
            checks = {item["check"]: item["status"] for item in self.sonde("doctor", "--json").json}
        self.assertEqual(checks, {"privilege": "ok", "tracefs": "ok", "kprobes": "ok", "uprobes": "ok",
                                  "lockdown": "failed", "btf": "ok", "debuginfo": "ok",
                                  "leftovers": "ok"})


class OlderKernels(TestCase):
    def test_the_features_of_5_4_suffice(self):
        with covered(TRACEFS / "README", README_OF_5_4):
            [probe] = self.sonde("add", "-n", "--json", "vfs_read%call file->f_inode->i_size buf").json
            hits = self.trace("do_sys_openat2%call filename how->mode $retval", "--", WORK, "look-up").hits
        for site in probe["sites"]:
            self.assertNotRegex(site["definition"], r"symstr|:char|%pd|%return")
        self.assertIn({"filename": "/tmp/no such file", "how->mode": 0, "$retval": -2},
                      [hit["args"] for hit in hits])

    def test_without_appending_or_returns_at_an_offset(self):
        with covered(TRACEFS / "README", "kprobe_events - Add/remove/show\n"):
            lines = self.sonde("add", "-n", "vfs_read%return", "s_show").stdout.splitlines()
        self.assertRegex(lines[0], r"^r4096:probe/vfs_read__return vfs_read(\+0)?$")
        names = [re.match(r"p:(\S+)", line)[1] for line in lines[1:]]
        self.assertGreater(len(names), 1)
        self.assertEqual(len(set(names)), len(names))
