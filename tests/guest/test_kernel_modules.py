"""Modules: loaded or not, with debuginfo or without."""

import re
import subprocess

from harness import TestCase, without_debug_symbols
from machine_state import covered, hidden_addresses, loaded

MAKE_DEVICE = ["busybox", "ip", "link", "add", "seven", "type", "dummy"]


class Modules(TestCase):
    def test_probed_before_it_loads(self):
        self.addCleanup(subprocess.run, ["rmmod", "dummy"])
        result = self.trace("dummy:dummy_init_module numdummies", "dummy:dummy_dev_init dev->name",
                            "--", "modprobe", "dummy", "numdummies=2")
        self.assertEqual([hit["args"] for hit in result.hits],
                         [{"numdummies": 2}, {"dev->name": "dummy0"}, {"dev->name": "dummy1"}])
        self.assertIn("not loaded", result.stderr)

    def test_a_loaded_one_needs_no_name(self):
        with loaded("dummy", "numdummies=3"):
            hits = self.trace("dummy_dev_init%call dev->name numdummies init_task.pid $retval",
                              "--", *MAKE_DEVICE).hits
            listed = self.sonde("funcs", "--json", "dummy_xmit|dummy_setup").json
            freed = self.sonde("add", "dummy_init_module", status=1).stderr
        self.assertEqual([hit["args"] for hit in hits],
                         [{"dev->name": "seven", "numdummies": 3, "init_task.pid": 0, "$retval": 0}])
        self.assertEqual([item["name"] for item in listed], ["dummy_setup", "dummy_xmit"])
        self.assertIn("init text, which was freed", freed)

    def test_one_name_in_two_modules(self):
        with loaded("nls_ascii"), loaded("nls_utf8"):
            self.sonde("add", f"{self.group}:both=char2uni boundlen",
                       f"{self.group}:one=nls-utf8:char2uni boundlen",
                       f"{self.group}:line=nls_ascii.c:140")
            probes = self.sonde("list", "--json", f"{self.group}:*").json
        self.assertEqual(
            {probe["event"].split(":")[1]:
             sorted((re.match(r"\S+ (\w+)", site["definition"])[1].replace("_stext", "_text"), site["file"]) for site in probe["sites"])
             for probe in probes},
            {"both": [("_text", "fs/nls/nls_base.c"), ("nls_ascii", "fs/nls/nls_ascii.c"),
                      ("nls_utf8", "fs/nls/nls_utf8.c")],
             "one": [("nls_utf8", "fs/nls/nls_utf8.c")],
             "line": [("nls_ascii", "fs/nls/nls_ascii.c")]})

    def test_a_static_with_the_name_of_a_global_is_pointed_out(self):
        # Only modules that take long to load really have one.
        with loaded("dummy"), loaded("nls_ascii"), covered(
                "/proc/kallsyms", "1 t vfs_read\t[dummy]\n2 t char2uni\t[nls_ascii]\n"):
            warnings = self.sonde("add", "-n", "vfs_read", "a=vmlinux:vfs_read", "vfs_write").stderr
        self.assertRegex(warnings, r"^warning: .* dummy:vfs_read names that one.*\n$")

    def test_says_which_module_is_not_loaded(self):
        self.assertIn("module nf_conntrack, which is not loaded",
                      self.sonde("add", "nf_ct_delete", status=1).stderr)

    def test_btf_of_one_that_is_not_loaded(self):
        self.addCleanup(subprocess.run, ["rmmod", "dummy"])
        with without_debug_symbols():
            hits = self.trace("-m", "dummy", "dummy_dev_init dev->name",
                              "--", "modprobe", "dummy", "numdummies=1").hits
        self.assertEqual([hit["args"] for hit in hits], [{"dev->name": "dummy0"}])

    def test_one_without_any_file_and_with_hidden_addresses(self):
        with loaded("dummy", "numdummies=3"), without_debug_symbols(), hidden_addresses(), \
                covered("/usr/lib/modules"):
            hits = self.trace("dummy_dev_init%call dev->name n=@numdummies:s32 $retval",
                              "--", *MAKE_DEVICE).hits
        self.assertEqual([hit["args"] for hit in hits], [{"dev->name": "seven", "n": 3, "$retval": 0}])
