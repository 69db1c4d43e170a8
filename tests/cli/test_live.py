"""trace and record: scopes, limits, loss and exit statuses."""

import collections
import errno
import os
import re
import signal
import stat
import time
import unittest
from pathlib import Path

from harness import SONDE, needs_tool, needs_uprobes
from harness.fixtures import faulty_system
from harness.live import LiveTestCase
from harness.tracefs import definitions

FAULTY = faulty_system()
OLD_KERNEL = {"LD_PRELOAD": FAULTY, "OLD_KERNEL": "1"}


class WorkloadCase(LiveTestCase):
    def trace_steps(self, *steps, flags=(), **options):
        return self.trace("-x", self.program, "hit n", *flags, "--", self.program, *steps, **options)

    def attach(self, *scope):
        return self.start_sonde("trace", "--json", "-x", self.program, "hit n", *scope)

    def tearDown(self):
        self.assertEqual(definitions(self.dir), [])


@needs_uprobes
class Scopes(WorkloadCase):
    def test_command_through_exec(self):
        result = self.trace_steps("loop", 2, "exec", "loop", 1)
        self.assertEqual([(hit["event"], hit["comm"], hit["args"]["n"]) for hit in result.hits],
                         [("probe_workload:hit", "workload", n) for n in (0, 1, 0)])
        self.assertRegex(result.stderr, r"3 hits.* 0 lost, 0 missed\n$")

    def test_other_processes_are_left_out(self):
        trace = self.start_waiting(SONDE, "trace", "--json", "-o", "out", "-x", self.program, "hit",
                                   "--", self.program, "wait", "loop", 2)
        self.command(self.program, "loop", 50)
        self.assertIn("2 hits", self.finish(trace)[1])

    def test_children_that_outlive_each_other(self):
        for env in ({}, OLD_KERNEL):
            result = self.trace_steps("forks", 6, 20, env=env)
            self.assertEqual(sorted(collections.Counter(hit["pid"] for hit in result.hits).values()),
                             [20, 40, 60, 80, 100, 120])

    def test_no_inherit(self):
        result = self.trace_steps("forks", 2, 5, "loop", 3, flags=["--no-inherit"])
        self.assert_counts(result.summary, 3)

    def test_process_with_2000_threads(self):
        target = self.start_waiting(self.program, "threads", 2000, 2)
        trace = self.attach("-p", target.pid)
        self.assertEqual(self.calls_of(target), 4000)
        hits, summary = self.hits_of(trace)
        self.assert_counts(summary, 4000)
        self.assertEqual(len({hit["tid"] for hit in hits}), 2000)
        self.assertEqual({(hit["pid"], hit["comm"]) for hit in hits}, {(target.pid, "workload")})

    def test_threads_that_start_while_attaching(self):
        target = self.start_waiting(self.program, "churn", 1, 3)
        trace = self.attach("-p", target.pid)
        calls = self.calls_of(target)
        hits, summary = self.hits_of(trace)
        self.assert_counts(summary, calls)
        self.assertEqual(set(collections.Counter(hit["tid"] for hit in hits).values()), {3})

    def test_loss_in_threads_that_start_while_attaching_is_exact(self):
        target = self.start_waiting(self.program, "churn", 2, 3)
        trace = self.attach("-p", target.pid, "-m", 1, "--filter", "n > 0")
        trace.send_signal(signal.SIGSTOP)
        calls = self.calls_of(target)
        trace.send_signal(signal.SIGCONT)
        hits, summary = self.hits_of(trace)
        self.assertGreater(summary["lost"], 0)
        self.assert_counts(summary, len(hits), filtered=calls // 3, lost=calls // 3 * 2 - len(hits))

    def test_threads_that_start_between_an_event_and_its_counter(self):
        """On one CPU the kernel swaps a thread's events with those of the one that it starts."""
        for delay in (300, 600, 2000, 3000):
            target = self.start_waiting("taskset", "-c", 0, self.program, "brood", 1, 3)
            trace = self.start(SONDE, "trace", "--json", "-x", self.program, "hit n", "-p", target.pid,
                               "--filter", "n > 0", env={"LD_PRELOAD": FAULTY, "DAWDLE": str(delay)})
            self.expect(trace, trace.stderr, "Ctrl-C")
            self.assertEqual(self.calls_of(target), 3)
            self.assert_counts(self.hits_of(trace)[1], 2, filtered=1)

    def test_sleeping_threads_take_no_more_descriptors_while_others_start(self):
        target = self.start_waiting(self.program, "churn", 2, 1)
        tasks = f"/proc/{target.pid}/task"
        self.wait_until(lambda: len(os.listdir(tasks)) >= 2000, "2,000 threads")
        # The probe and the tracker on each CPU, and a quarter to spare.
        limit = 2000 * 2 * os.cpu_count() * 5 // 4
        trace = self.start("prlimit", f"--nofile={limit}", SONDE, "trace", "--json", "-x",
                           self.program, "hit", "-p", target.pid)
        self.expect(trace, trace.stderr, "Ctrl-C")
        calls = self.calls_of(target)
        self.assert_counts(self.hits_of(trace)[1], calls)

    def test_children_of_a_process(self):
        target = self.start_waiting(self.program, "wait", "forks", 4, 10)
        trace = self.attach("-p", target.pid)
        calls = self.calls_of(target)
        self.assert_counts(self.hits_of(trace)[1], calls)

    def test_thread(self):
        target = self.start_waiting(self.program, "threads", 3, 5)
        tid = max(set(map(int, os.listdir(f"/proc/{target.pid}/task"))) - {target.pid})
        trace = self.attach("-t", tid)
        self.finish(target)
        self.assertEqual([(hit["pid"], hit["tid"]) for hit in self.hits_of(trace)[0]],
                         [(target.pid, tid)] * 5)

    def test_command_beside_a_scope_only_sets_the_duration(self):
        target = self.start_waiting(self.program, "wait")
        self.assert_counts(self.trace_steps("loop", 5, flags=["-p", target.pid]).summary, 0)

    def test_scope_that_empties_ends_the_command(self):
        target = self.start_waiting(self.program, "wait", "loop", 2)
        trace = self.start_waiting(SONDE, "trace", "-x", self.program, "hit", "-p", target.pid, "--",
                                   "sh", "-c", "echo ready; exec sleep 1000")
        self.finish(target)
        self.assertIn("2 hits", self.finish(trace)[1])

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
    def test_name_and_maps_come_from_any_cpu(self):
        other, chosen = sorted(os.sched_getaffinity(0))[:2]
        shell = self.start_waiting("taskset", "-c", other, "sh", "-c",
                                   f"echo ready; read line; exec {self.program} wait loop 1")
        trace = self.attach("-g", "-p", shell.pid, "-C", chosen)
        print(file=shell.stdin, flush=True)
        self.expect(shell, shell.stdout, "ready")
        os.sched_setaffinity(shell.pid, {chosen})
        self.finish(shell)
        self.assertEqual([(hit["comm"], hit["stack"][0]["function"])
                          for hit in self.hits_of(trace)[0]], [("workload", "hit")])

    def test_wrong_scopes(self):
        for flags, status, message in ((["-p", 4194304 + 1], 1, "4194305"),
                                       (["-p", "x"], 2, "not a list"),
                                       (["-C", 100000], 1, "no CPU 100000"),
                                       (["-G", self.group], 1, "cgroup"),
                                       (["-p", os.getpid(), "-G", "x"], 2, "exclude"),
                                       (["--duration", "soon"], 2, "--duration"),
                                       (["--mmap-pages", "0"], 2, "size"),
                                       (["--call-graph", "lbr"], 2, "lbr"),
                                       (["--filter", "n >"], 2, "n >")):
            with self.subTest(flags):
                result = self.trace_steps(flags=flags, status=status)
                self.assertIn(message, result.stderr)
                self.assertEqual(result.stdout, "")


@needs_uprobes
class Endings(WorkloadCase):
    def test_status_is_the_commands(self):
        self.assert_counts(self.trace_steps("loop", 1, "exit", 7, status=7).summary, 1)
        self.trace("-x", self.program, "hit", "--", "sh", "-c", "kill -USR1 $$",
                   status=128 + signal.SIGUSR1)
        self.assertIn("cannot run ./absent",
                      self.trace("-x", self.program, "hit", "--", "./absent", status=1).stderr)

    def test_command_inherits_no_limits_signals_or_files(self):
        script = "ulimit -n; grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
        low = ["prlimit", "--nofile=24:"]
        self.assertEqual(self.command(*low, SONDE, "trace", "-x", self.program, "hit", "other",
                                      "main", "--", "sh", "-c", script).stdout,
                         self.command(*low, "sh", "-c", script).stdout)

    def test_hit_is_printed_while_the_target_runs(self):
        target = self.start_waiting(self.program, "wait", "loop", 1, "wait")
        trace = self.attach("-p", target.pid)
        print(file=target.stdin, flush=True)
        self.assertIn('"args":{"n":0}', trace.stdout.readline())
        self.finish(target)
        self.finish(trace)

    def test_signals(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            target = self.start_waiting(self.program, "wait", "loop", 3, "wait")
            trace = self.attach("-p", target.pid)
            print(file=target.stdin, flush=True)
            self.expect(target, target.stdout, "ready")
            trace.send_signal(number)
            self.assert_counts(self.hits_of(trace)[1], 3)
            self.assertEqual(definitions(self.dir), [])
            self.assertEqual(self.calls_of(target), 3)

    def test_max_hits_ends_an_endless_command(self):
        result = self.trace_steps("loop", 10**15, flags=["--max-hits", 4])
        self.assertEqual([hit["args"]["n"] for hit in result.hits], [0, 1, 2, 3])
        self.assert_counts(result.summary, 4)

    def test_duration(self):
        start = time.monotonic()
        self.trace("-x", self.program, "hit", "--duration", "300ms", "--", "sleep", 1000)
        self.assertGreater(time.monotonic() - start, 0.3)


@needs_uprobes
class Counting(WorkloadCase):
    def test_tight_loop_loses_nothing(self):
        result = self.sonde("trace", "-o", "/dev/null", "-x", self.program, "hit n", "--",
                            self.program, "loop", 100000)
        self.assertRegex(result.stderr, r"^100,?000 hits.* 0 lost")

    def test_filtered_hits_are_counted(self):
        for expression in ("n >= 990", 'n >= 990 && comm == "workload"', "n >= 990 || cpu < 0"):
            result = self.trace_steps("loop", 1000, "forks", 2, 5, flags=["--filter", expression])
            self.assert_counts(result.summary, 10, filtered=1005)

    def test_loss_at_the_very_end_is_counted(self):
        for env in ({}, OLD_KERNEL):
            trace = self.start(SONDE, "trace", "--json", "-m", 1, "--filter", "n >= 100", "-x",
                               self.program, "hit n", "--", self.program, "wait", "loop", 1000,
                               "wait", env=env)
            self.expect(trace, trace.stdout, "ready")
            trace.send_signal(signal.SIGSTOP)
            self.wait_until(lambda: os.waitid(os.P_PID, trace.pid, os.WSTOPPED | os.WNOHANG),
                            "sonde stops")
            print(file=trace.stdin, flush=True)
            self.expect(trace, trace.stdout, "ready")
            trace.send_signal(signal.SIGCONT)
            stdout, stderr = self.finish(trace)
            hits, filtered, lost = map(int, re.search(
                r'"hits":(\d+),"filtered":(\d+),"lost":(\d+)', stdout).groups())
            self.assertGreater(lost, 500)
            self.assertEqual((hits + lost, filtered), (900, 100))
            self.assertIn("larger -m", stderr)

    def test_ring_shrinks_to_the_limit_on_locked_memory(self):
        result = self.command("setpriv", "--bounding-set=-ipc_lock", "prlimit", "--memlock=4194304",
                              SONDE, "trace", "-m", "1G", "-x", self.program, "hit", "--",
                              self.program, "loop", 3)
        self.assertRegex(result.stderr, "(?s)ulimit -l.*3 hits")

    def test_refusal_to_open_has_a_remedy(self):
        for number, remedy in ((errno.EACCES, "perf_event_paranoid"), (errno.EPERM, "CAP_PERFMON"),
                               (errno.ENOSYS, "CONFIG_PERF_EVENTS")):
            result = self.trace_steps(env={"LD_PRELOAD": FAULTY, "DENY": number}, status=1)
            self.assertIn(remedy, result.stderr)


@needs_uprobes
class Events(WorkloadCase):
    def test_tracepoints_and_software_events(self):
        result = self.trace("-e", "sched:sched_process_ex[e]c,page-faults", "-e",
                            "sched:sched_process_exec", self.program, "exec")
        self.assertEqual([hit["args"]["filename"] for hit in result.hits
                          if hit["event"] == "sched:sched_process_exec"], [self.program] * 2)
        self.assertIn("page-faults", {hit["event"] for hit in result.hits})

    def test_software_event_in_one_mode(self):
        hits = self.trace("-g", "-e", "page-faults:u,page-faults:k", "--", self.program).hits
        self.assertEqual({(hit["event"], hit["stack"][0]["kernel"]) for hit in hits},
                         {("page-faults:u", False), ("page-faults:k", True)})

    def test_every_nth_hit(self):
        cpu = min(os.sched_getaffinity(0))
        result = self.trace("-c", 10, "-x", self.program, "hit n", "--", "taskset", "-c", cpu,
                            self.program, "loop", 30)
        self.assertEqual([hit["args"]["n"] for hit in result.hits], [9, 19, 29])

    def test_wrong_events(self):
        for event, status, message in (("sched:sched_swich", 1, "sched_switch"),
                                       ("cs/aux-output/", 2, "aux-output"),
                                       ("cs/max-stack=4", 2, "not a list"), ("cs,", 2, "not a list")):
            self.assertIn(message, self.trace("-e", event, "true", status=status).stderr)

    def test_stack_of_a_process_that_was_already_running(self):
        target = self.start_waiting(self.program, "wait", "loop", 1)
        trace = self.attach("-p", target.pid, "--call-graph", "dwarf")
        self.finish(target)
        functions = [frame["function"] for frame in self.hits_of(trace)[0][0]["stack"]]
        self.assertEqual(functions[:3], ["hit", "loop", "main"])

    def test_process_whose_maps_cannot_be_read_holds_up_no_other(self):
        stuck, sound = (self.start_waiting(self.program, "wait", "loop", 1) for _ in range(2))
        trace = self.start(SONDE, "trace", "--json", "-g", "-x", self.program, "hit", "-p",
                           f"{stuck.pid},{sound.pid}",
                           env={"LD_PRELOAD": str(FAULTY), "STUCK": str(stuck.pid)})
        self.expect(trace, trace.stderr, f"maps of process {stuck.pid} could not be read")
        self.expect(trace, trace.stderr, "Ctrl-C")
        children = Path(f"/proc/{trace.pid}/task/{trace.pid}/children").read_text().split()
        self.assertEqual([Path(f"/proc/{pid}/comm").read_text() for pid in children],
                         ["sonde-cleaner\n"])
        for target in (stuck, sound):
            self.finish(target)
        self.assertEqual([(hit["comm"], hit["stack"][0]["function"])
                          for hit in self.hits_of(trace)[0]],
                         [("workload", None), ("workload", "hit")])


@needs_uprobes
class Recording(WorkloadCase):
    def record(self, *flags, calls=3, **options):
        return self.sonde("record", *flags, "-x", self.program, "hit n", "--", self.program, "loop",
                          calls, **options)

    def numbers(self, *flags):
        return [hit["args"]["n"] for hit in self.sonde("script", "--json", *flags).json[:-1]]

    def test_private_file_and_old_one(self):
        self.record(calls=1)
        self.assertIn("3 hits", self.record("-z").stderr)
        self.assertEqual(stat.S_IMODE((self.dir / "perf.data").stat().st_mode), 0o600)
        self.assertEqual(self.numbers(), [0, 1, 2])
        self.assertEqual(self.numbers("-i", "perf.data.old"), [0])

    def test_pipe_keeps_the_commands_output_apart(self):
        result = self.command("sh", "-c", '"$0" record -q -o - -x "$1" "hit n" -- "$1" loop 2 | '
                              '"$0" script --json -i -', SONDE, self.program)
        self.assertEqual([hit["args"] for hit in result.json[:-1]], [{"n": 0}, {"n": 1}])
        self.assertIn("2 calls", result.stderr)

    def test_max_hits(self):
        self.record("--max-hits", 5, calls=10**15)
        self.assertEqual(len(self.numbers()), 5)

    def test_perfs_flags_and_closing_lines(self):
        self.define("foreign")
        self.addCleanup(self.sonde, "del", "--if-exists", f"{self.group}:foreign")
        result = self.sonde("record", "-R", "-m", "64", "-c", 1, "-o", "out", "-e",
                            f"{self.group}:foreign/max-stack=2/", self.program, "loop", 3)
        self.assertRegex(result.stderr,
                         r"^\[ perf record: Woken up \d+ times to write data \]\n"
                         r"\[ perf record: Captured and wrote [\d.]+ MB out \(3 samples\) \]\n$")
        hits = self.sonde("script", "--json", "-i", "out").json[:-1]
        self.assertEqual([hit["stack"][0]["function"] for hit in hits], ["hit"] * 3)
        self.sonde("del", f"{self.group}:foreign")
        for flag in ("-s", "-b", "--switch-output", "--filter"):
            self.assertIn(flag, self.sonde("record", flag, "-e", "cs", "true", status=2).stderr)

    @needs_tool("perf")
    def test_perf_reads_it(self):
        for flags in ([], ["-z"], ["-g"]):
            self.record(*flags)
            self.assertEqual(re.findall(r"probe_workload:hit:.* n=(\d+)",
                                        self.command("perf", "script", "-i", "perf.data").stdout),
                             ["0", "1", "2"])
        report = self.command("perf", "report", "-i", "perf.data", "--stdio", "-s", "comm,sym")
        self.assertRegex(report.stdout, r"100.00% +workload +\[\.\] hit\b")
