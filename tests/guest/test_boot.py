"""The guest is the machine that the other tests expect."""

import os

from harness import SERIES, TRACEFS, TestCase, fixture, vmlinux, without_debug_symbols

PROGRAM = fixture("plain_add.c")


class Guest(TestCase):
    def test_runs_the_chosen_kernel_with_kprobes(self):
        self.assertTrue(os.uname().release.startswith(f"{SERIES}."))
        self.assertTrue((TRACEFS / "kprobe_events").exists())

    def test_runs_fixtures_built_on_the_host(self):
        self.assertEqual(self.command(PROGRAM).stdout, "66\n")

    def test_debug_symbols_can_be_hidden(self):
        with without_debug_symbols():
            self.assertFalse(os.path.exists(vmlinux(SERIES)))
        self.assertTrue(os.path.exists(vmlinux(SERIES)))
