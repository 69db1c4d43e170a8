"""Live sessions with kprobes, and the scopes and faults that need a machine of one's own."""

import collections
import os
import re
import signal
from pathlib import Path

from harness import SONDE, fixture
from harness.live import LiveTestCase
from harness.tracefs import definitions, write_tracefs

SLEEPERS = fixture("sleepers.c")


class GuestCase(LiveTestCase):
    def tearDown(self):
        self.assertEqual(definitions("sonde_"), [])

    def on_cpu(self, cpu, *steps):
        return ["taskset", "-c", cpu, self.program, *steps]


class Scopes(GuestCase):
    def test_every_task_but_sonde(self):
        target = self.start_waiting(self.program, "wait")
        for before in ([], ["unshare", "--pid", "--fork", "--mount-proc"]):
            self.command(*before, SONDE, "trace", "--json", "-o", "out", "-a", "-e",
                         "raw_syscalls:sys_enter", "--", "sleep", 0.1)
            text = (self.dir / "out").read_text()
            self.assertIn('"comm":"sleep"', text)
            self.assertNotIn('"comm":"sonde"', text)
        trace = self.start_sonde("trace", "--json", "ksys_write fd", "--filter", 'comm == "workload"')
        self.finish(target)
        trace.send_signal(signal.SIGINT)
        self.assertEqual([(hit["pid"], hit["args"]) for hit in self.hits_of(trace)[0]],
                         [(target.pid, {"fd": 1})])

    def test_cpu_and_cgroup(self):
        cgroup = Path("/sys/fs/cgroup") / self.group
        (cgroup.parent / "cgroup.subtree_control").write_text("+pids")
        cgroup.mkdir()
        self.addCleanup(cgroup.rmdir)
        script = f'taskset -c 0 "$0" loop 1; taskset -c 1 "$0" loop 2; ' \
                 f'echo $$ >{cgroup}/cgroup.procs; taskset -c 0 "$0" loop 4'
        for scope, count in ((["-C", 1], 2), (["-G", self.group], 4)):
            result = self.trace("-x", self.program, "hit", *scope, "--", "sh", "-c", script,
                                self.program)
            self.assert_counts(result.summary, count)

    def test_children_that_outlive_each_other(self):
        result = self.trace("-x", self.program, "hit", "--", self.program, "forks", 5, 10)
        self.assert_counts(result.summary, 150)


class Misses(GuestCase):
    def test_sleepers_lose_no_return_and_a_small_probe_says_what_it_missed(self):
        write_tracefs("kprobe_events", f"r10:{self.group}/small pipe_read")
        result = self.trace("pipe_read%return", "-e", f"{self.group}:small", "--", SLEEPERS, 200)
        counts = collections.Counter(hit["event"] for hit in result.hits)
        self.assertEqual(counts["probe:pipe_read__return"], 200)
        self.assertEqual(counts[f"{self.group}:small"], 10)
        self.assertGreaterEqual(result.summary["missed"], 190)
        self.assertRegex(result.stderr, rf"{self.group}:small: the kernel skipped 19\d hits")
        [listed] = self.sonde("list", "--json", "small").json
        self.assertEqual((listed["sites"][0]["function"], listed["sites"][0]["file"]),
                         ("pipe_read", "fs/pipe.c"))


class OtherTools(GuestCase):
    def test_trace_cmd_reads_our_events(self):
        self.sonde("add", "--kernel", f"{self.group}:write=ksys_write fd count", "-x", self.program,
                   f"{self.group}:hit=hit n")
        self.command("trace-cmd", "record", "-q", "-b", 64, "-e", self.group, "-F", self.program, "loop", 3)
        report = self.command("trace-cmd", "report").stdout
        self.assertEqual(re.findall(r"workload-\d+ .* (\w+): +\(\w+\) (.*)", report),
                         [("hit", "n=0"), ("hit", "n=1"), ("hit", "n=2"), ("write", "fd=1 count=8")])


class Faults(GuestCase):
    def test_cpu_goes_offline_and_comes_back(self):
        switch = Path("/sys/devices/system/cpu/cpu1/online")
        self.addCleanup(switch.write_text, "1")
        script = f'taskset -c 1 "$0" loop 1 || true; echo 0 >{switch}; "$0" loop 2; ' \
                 f'echo 1 >{switch}; sleep 0.3; taskset -c 1 "$0" loop 4'
        for scope, state, count in ((["-a"], "1", 7), ([], "0", 6)):
            switch.write_text(state)
            result = self.trace("-x", self.program, "hit", *scope, "--", "sh", "-c", script,
                                self.program)
            self.assert_counts(result.summary, count)

    def test_module_is_unloaded(self):
        self.command("modprobe", "dummy", "numdummies=0")
        script = "rmmod dummy; modprobe dummy numdummies=2; rmmod dummy"
        result = self.trace("-m", "dummy", "dummy_setup", "--", "sh", "-c", script)
        self.assert_counts(result.summary, 2)

    def test_killed_with_kprobes(self):
        trace = self.start_waiting(SONDE, "trace", "-o", os.devnull, "vfs_read%call count", "--",
                                   self.program, "wait")
        self.assertEqual(len(definitions("sonde_")), 2)
        os.killpg(trace.pid, signal.SIGKILL)
        self.wait_until(lambda: not definitions("sonde_"), "the probes are gone")

    def test_del_of_everything_leaves_other_tools(self):
        write_tracefs("kprobe_events", f"p:{self.group}/theirs vfs_write")
        self.sonde("add", "vfs_read%call count")
        self.assertIn("removed probe:vfs_read\n", self.sonde("del", "*").stdout)
        self.assertEqual([line.split()[0] for line in definitions("vfs_")],
                         [f"p:{self.group}/theirs"])
