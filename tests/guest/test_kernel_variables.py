"""Per-CPU variables, globals across modules, and what BTF must not be trusted with."""

import collections
import os
import unittest
from pathlib import Path

from harness import SERIES, TestCase, without_debug_symbols
from machine_state import loaded

CPU_NUMBER = "cpu_number" if SERIES == "6.1" else "pcpu_hot.cpu_number"
WRITE_ON_EACH_CPU = ["sh", "-c", "for mask in 1 2; do "
                     "busybox taskset $mask busybox dd if=/dev/zero of=/dev/null bs=4321 count=1; done"]


def kernel_functions():
    symbols = map(str.split, Path("/proc/kallsyms").read_text().splitlines())
    return [fields[2] for fields in symbols if len(fields) == 3 and fields[1] in "tT"]


class Globals(TestCase):
    def check_per_cpu(self):
        hits = self.trace(f"vfs_write count {CPU_NUMBER} current->pid jiffies",
                          "--filter", "count == 4321", "--", *WRITE_ON_EACH_CPU).hits
        self.assertEqual([hit["args"][CPU_NUMBER] for hit in hits], [0, 1])
        self.assertEqual([hit["args"]["current->pid"] for hit in hits], [hit["pid"] for hit in hits])
        self.assertLess(hits[0]["args"]["jiffies"], hits[1]["args"]["jiffies"])

    @unittest.skipUnless(os.uname().machine == "x86_64", "only x86 has fixed per-CPU offsets")
    def test_per_cpu_variables(self):
        self.check_per_cpu()
        with without_debug_symbols():
            self.check_per_cpu()

    def test_a_module_sees_the_kernel(self):
        with loaded("dummy", "numdummies=0"):
            hits = self.trace("dummy_dev_init pid_max numdummies ((struct net_device *)$arg1)->name",
                              "--", "busybox", "ip", "link", "add", "seven", "type", "dummy").hits
        self.assertEqual([list(hit["args"].values()) for hit in hits],
                         [[int(Path("/proc/sys/kernel/pid_max").read_text()), 0, "seven"]])


class Btf(TestCase):
    def test_no_prototype_for_clones_and_namesakes(self):
        names = collections.Counter(kernel_functions())
        clones = sorted(name for name in names if name.endswith((".isra.0", ".constprop.0")))
        with without_debug_symbols():
            for name in (*clones[:2], "type_show"):
                with self.subTest(name):
                    listed = self.sonde("vars", "--json", name, status=None)
                    self.assertEqual([item for item in listed.json if item["available"]], [])
                    self.assertRegex(listed.stdout + listed.stderr,
                                     "a clone|several functions|no prototype")
        self.assertGreater(names["type_show"], 1)
