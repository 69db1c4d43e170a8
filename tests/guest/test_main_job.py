"""The main job, as the README types it, on a kernel with KASLR."""

import os
import re

from harness import SERIES, TRACEFS, TestCase, fixture, vmlinux

PROGRAM = fixture("plain_add.c")


class MainJob(TestCase):
    def test_the_kernel_has_moved(self):
        with open("/proc/kallsyms") as symbols:
            text = next(line for line in symbols if line.endswith(" _text\n"))
        self.assertNotIn(text.split()[0], ("ffffffff81000000", "ffff800080000000"))
        self.assertTrue(os.path.exists(vmlinux(SERIES)))

    def test_trace(self):
        result = self.sonde("trace", "vfs_read count name=file->f_path.dentry->d_name.name",
                            "--", "cat", "/etc/hostname")
        with open("/etc/hostname") as file:
            self.assertIn(file.read(), result.stdout)
        # cat reads the file, and then its end.
        self.assertEqual(re.findall(r'cat .* vfs_read .*count=(\d+) name="hostname"', result.stdout),
                         ["131072"] * 2)
        self.assertIn('count=832 name="libc.so.6"', result.stdout)
        self.assertRegex(result.stderr, r"0 lost")
        self.assertEqual((TRACEFS / "kprobe_events").read_text(), "")

    def test_add_list_record_script_del(self):
        # The README's line is 6.12's; where vfs_read lies elsewhere, one from its middle stands in.
        lines = [item["line"] for item in self.sonde("lines", "--json", "vfs_read").json]
        line = 565 if 565 in lines else lines[5]
        spec = f"mine=fs/read_write.c:{line} count"
        self.addCleanup(self.sonde, "del", "--if-exists", "mine", cwd="/")
        self.sonde("add", spec)

        [probe] = self.sonde("list", "--json").json
        self.assertEqual((probe["event"], probe["spec"], probe["stale"]), ("probe:mine", spec, False))
        for site in probe["sites"]:
            self.assertEqual((site["function"], site["file"], site["line"]),
                             ("vfs_read", "fs/read_write.c", line))
            self.assertRegex(site["definition"], r"^p:probe/mine _s?text\+\d+ ")

        self.sonde("record", "-e", "probe:mine", "--", "ls")
        self.assertRegex(self.sonde("script").stdout, r"ls .* mine.* count=832\b")
        self.sonde("del", "mine")
        self.assertEqual(self.sonde("list", "--json").json, [])

    def test_trace_a_program(self):
        result = self.trace("-x", PROGRAM, "add%call a b $retval", "--", PROGRAM)
        self.assertEqual(result.stdout, "66\n")
        self.assertEqual([hit["args"] for hit in result.hits],
                         [{"a": i, "b": 10 * i, "$retval": 11 * i} for i in (1, 2, 3)])
