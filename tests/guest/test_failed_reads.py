"""Values whose fetch can fail or overflow. The two kernels report neither, each in its own way."""

import os
import re
import subprocess
from pathlib import Path

from harness import SERIES, TestCase, fixture
from harness.tracefs import write_tracefs
from harness.paths import TRACEFS
from harness.values import check_faults, rows, unavailable

SYSCALLS = fixture("values/syscalls.c")
FAULTS = fixture("values/faults.c")

NODE = ("vfs_write count value=*(long *)buf next=*((long **)buf)[1] first=((char **)buf)[2] "
        "second=((char **)buf)[3]")
NULL = unavailable("NULL pointer")
# The kernels store the same for a word of zeros in user memory as for one that they cannot read.
ABSENT = unavailable("user memory not paged in or not mapped, or only zeros")


def marked(hits):
    """The values after count, of the fixture's own writes."""
    return [row[1:] for row in rows(hit["args"] for hit in hits) if row[0] == 4321]


class Values(TestCase):
    def test_in_a_uprobe(self):
        check_faults(self, FAULTS)

    def test_strings_that_overflow_a_uprobe_are_marked(self):
        hits = self.trace("-x", FAULTS, "say first second", "--", FAULTS, "long").hits
        self.assertEqual(rows(hit["args"] for hit in hits), [("x" * 3000, CutText()), ("before", CutText())])

    def test_in_a_kprobe(self):
        self.assertEqual(marked(self.trace(NODE, "--", SYSCALLS, "faults", "long").hits), [
            (1, 7, "one", "two"),
            (2, ABSENT, ABSENT, ABSENT),
            (1, 7, "one", "two"),
            (ABSENT,) * 4,
            (NULL,) * 4,
            (3, NULL, None, None),
            (0, ABSENT, "", ""),
            (4, 7, "one", "at the end"),
            # Two strings of this length would make a record that the kernel drops.
            (1, 0x7878787878787878, "x" * 4000, {"truncated": "x" * 256}),
            (2, 0x7878787878787878, CutText(), CutText())])

    def test_zeros_in_kernel_memory_are_not_faults(self):
        hits = self.trace("vfs_write count file->f_pos *pos file->private_data buf[0] "
                          "wild=((struct file *)\\0xffffc8ff00000000)->f_pos", "--", SYSCALLS, "long").hits
        self.assertEqual(marked(hits), [(0, 0, "0x0", first, unavailable("unreadable memory"))
                                        for first in (1, 2)])

    def test_results_and_paths(self):
        late = " exit(filename)" if SERIES != "6.1" else ""
        result = self.sonde("trace", f"do_sys_openat2%call filename $retval{late}",
                            "do_filp_open%call pathname->name $retval", "--", SYSCALLS, "cold")
        path = ' exit(filename)="/no/such/file"' if late else ""
        self.assertIn(f"filename=<{ABSENT['unavailable']}> $retval=-2 (ENOENT){path}", result.stdout)
        self.assertIn('pathname->name="/no/such/file" $retval=0xfffffffffffffffe (ENOENT)',
                      result.stdout)

    def test_the_current_task_and_globals(self):
        per_cpu = " current->tgid current->group_leader->pid" if os.uname().machine == "x86_64" else ""
        before = jiffies()
        hits = [hit for hit in self.trace(
            f"vfs_write count jiffies current->comm file:%pD current->pid{per_cpu}",
            "--", SYSCALLS, "cpus").hits if hit["args"]["count"] == 4321]
        self.assertEqual([hit["cpu"] for hit in hits], list(range(os.cpu_count())))
        times = [before, *(hit["args"]["jiffies"] for hit in hits), jiffies()]
        self.assertEqual(times, sorted(set(times)))
        for hit, (_, comm, name, pid, *others) in zip(hits, marked(hits)):
            self.assertEqual((comm, name), ("syscalls", "null"))
            self.assertEqual({pid, *others}, {hit["pid"]})


class LongRecords(TestCase):
    """The kernel drops a record of over 8192 bytes before anything has counted it."""

    def calls(self, *words):
        result = self.trace(*words, "--", SYSCALLS, "no-zeros")
        self.assertEqual("too long for one record" in result.stderr, result.summary["lost"] > 0)
        self.assertNotIn("twin", (TRACEFS / "kprobe_events").read_text())
        return [hit["args"]["val"] for hit in result.hits], result.summary["filtered"], result.summary["lost"]

    def test_witnesses(self):
        self.assertEqual(self.calls("do_futex val *uaddr *uaddr2"), ([1, 3], 0, 1))

    def test_perfs_strings(self):
        event = f"{self.group}:futex"
        self.sonde("probe", f"{event}=do_futex val uaddr:string uaddr2:string")
        self.assertEqual(self.calls("-e", event, "--filter", "val > 1"), ([3], 1, 1))
        self.sonde("record", "-e", event, "--", SYSCALLS, "no-zeros")
        summary = self.sonde("script", "--json").json[-1]
        self.assertEqual((summary["hits"], summary["lost"]), (2, 1))

    def test_another_tools_probe_with_two_sites_at_one_address(self):
        for first, second in ("15", "51"):
            write_tracefs("kprobe_events", f"p:{self.group}/futex do_futex val=$arg3:u32 "
                                           f"a=+0($arg{first}):string b=+0($arg{second}):string")
        self.assertEqual(self.calls("-e", f"{self.group}:futex"), ([1, 1, 3, 3], 0, 2))

    def test_a_hit_under_way_at_the_start_or_the_end_is_not_lost(self):
        write_tracefs("kprobe_events", f"p:{self.group}/write vfs_write count=$arg3:u32 "
                                       "a=+0($arg1):string b=+0($arg4):string")
        with subprocess.Popen(["dd", "if=/dev/zero", "of=/dev/null", "bs=1"]) as flood:
            try:
                summaries = [self.trace("-a", "-e", f"{self.group}:write", "--filter", "count == 4321",
                                        "--", "true").summary for _ in range(2)]
            finally:
                flood.kill()
        self.assertEqual([(summary["filtered"] > 0, summary["lost"]) for summary in summaries],
                         [(True, 0)] * 2)


class CutText:
    def __eq__(self, other):
        return set(other) == {"truncated"} and set(other["truncated"]) == {"x"}


def jiffies():
    return int(re.search(r"^jiffies: (\d+)", Path("/proc/timer_list").read_text(), re.M)[1])
