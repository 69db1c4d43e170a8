"""What is left when sonde is killed, crowded or starved."""

import concurrent.futures
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from harness import SONDE, fixture, needs_uprobes
from harness.fixtures import faulty_system
from harness.live import LiveTestCase
from harness.tracefs import definitions, write_tracefs

FAULTY = faulty_system()
FLOOD_HITS = int(os.environ.get("SONDE_FLOOD_HITS", 100_000))


def children_of(pid):
    return [int(child) for child in
            subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()]


def cleaner_of(pid):
    return next(child for child in children_of(pid)
                if Path(f"/proc/{child}/comm").read_text() == "sonde-cleaner\n")


class FaultsCase(LiveTestCase):
    def start_trace(self, *before):
        return self.start_waiting(*before, SONDE, "trace", "-o", os.devnull, "-x", self.program,
                                  "hit n", "--", self.program, "wait", "loop", 2)

    def wait_until_clean(self):
        self.wait_until(lambda: not definitions(self.dir), "the probes are gone")


@needs_uprobes
class Killed(FaultsCase):
    def kill_at_each_step(self, *args, **env):
        """Runs sonde again and again, killed one step later each time, until it gets through."""
        for step in itertools.count(1):
            # This returns only when nothing holds sonde's output: so no command is left waiting.
            result = self.sonde(*args, env={"LD_PRELOAD": FAULTY, "KILL_AT": step, **env},
                                status=None)
            if result.status == 0:
                self.assertGreater(step, 8)
                return
            self.assertEqual(result.status, -signal.SIGKILL, result.stderr)
            yield step

    def specs(self):
        return {probe["event"]: probe["spec"]
                for probe in self.sonde("list", "--json", f"{self.group}:*").json}

    def test_trace_and_record(self):
        for command in ("trace", "record"):
            for _ in self.kill_at_each_step(command, "-x", self.program, "hit n", "--",
                                            self.program, "loop", 1):
                self.wait_until_clean()

    def test_add(self):
        specs = [f"{self.group}:{name}=hit n" for name in "abc"]
        for _ in self.kill_at_each_step("add", "-x", self.program, *specs):
            # All three are there also just before the cleaner takes them back.
            self.wait_until(lambda: len(definitions(self.dir)) in (0, 3), "it is all or nothing")
            self.assertIn(list(self.specs().values()), ([], specs))
            self.sonde("del", "--if-exists", f"{self.group}:*")

    def test_add_is_taken_back_by_the_cleaner_alone(self):
        specs = [f"{self.group}:p{number}=hit" for number in range(20)]
        self.sonde("add", "-x", self.program, *specs, status=-signal.SIGKILL,
                   env={"LD_PRELOAD": FAULTY, "KILL_AT": 30})
        self.wait_until_clean()

    def test_replace(self):
        old, new = ([f"{self.group}:{name}={function}" for name in "ab"]
                    for function in ("hit", "other n"))
        self.sonde("add", "-x", self.program, *old)
        for _ in self.kill_at_each_step("add", "--replace", "-x", self.program, *new):
            self.assertIn(sorted(self.specs().values(), key=str), (old, new))
            self.sonde("add", "--replace", "-x", self.program, *old)

    def test_no_part_of_a_cache_entry_is_left(self):
        cache = self.dir / "cache"
        for _ in self.kill_at_each_step("cache", "warm", "-x", SONDE, SONDE_CACHE_DIR=cache):
            self.assertEqual([path for path in cache.iterdir() if path.suffix != ".sonde"], [])
            shutil.rmtree(cache)

    def test_whole_process_group(self):
        os.killpg(self.start_trace().pid, signal.SIGKILL)
        self.wait_until_clean()

    def test_command_runs_on(self):
        trace = self.start_trace()
        trace.kill()
        self.wait_until_clean()
        self.assertEqual(self.finish(trace, -signal.SIGKILL)[0], "2 calls\n")

    def test_recording_can_be_read(self):
        record = self.start_waiting(SONDE, "record", "-x", self.program, "hit n", "--", self.program,
                                    "loop", 3, "wait")
        self.wait_until(lambda: len(self.sonde("script", "--json").json) == 4, "it is written")
        record.kill()
        self.wait_until_clean()
        result = self.sonde("script", "--json")
        self.assertIn("cut short", result.stderr)
        *hits, summary = result.json
        self.assertEqual([hit["args"] for hit in hits], [{"n": n} for n in range(3)])
        self.assertTrue(summary["cut"])


@needs_uprobes
class Orphans(FaultsCase):
    def test_next_run_removes_them(self):
        trace = self.start_trace()
        self.assertEqual(len(definitions(self.dir)), 1)
        os.kill(cleaner_of(trace.pid), signal.SIGKILL)
        trace.kill()
        trace.wait()
        self.sonde("list", self.group)
        self.assertEqual(definitions(self.dir), [])

    def test_owner_is_told_by_its_lock_and_not_by_its_pid(self):
        namespace = ["unshare", "--pid", "--fork", "--mount-proc"]
        survivor, doomed = self.start_trace(*namespace), self.start_trace(*namespace)
        first, second = definitions(self.dir)
        self.assertTrue(first.startswith("p:sonde_1_") and second.startswith("p:sonde_1_"))
        # The cleaner dies with the first process of its namespace.
        os.kill(children_of(doomed.pid)[0], signal.SIGKILL)
        doomed.wait()
        self.command(*namespace, SONDE, "list", self.group)
        self.assertEqual(definitions(self.dir), [first])
        self.assertIn("2 hits", self.finish(survivor)[1])

    def test_probe_that_is_not_yet_open_is_no_orphan(self):
        trace = self.start_trace()
        [line] = definitions(self.dir)
        head, place = line.split()[:2]
        unopened = head.split("/")[0] + "/unopened"
        write_tracefs("uprobe_events", f"{unopened} {place}")
        self.command("unshare", "--pid", "--fork", "--mount-proc", SONDE, "list", self.group)
        self.assertEqual(len(definitions(self.dir)), 2)
        trace.kill()
        self.wait_until_clean()


@needs_uprobes
class Crowded(FaultsCase):
    def test_twenty_at_once(self):
        foreign = self.define("foreign")
        program, env = self.program, {"SONDE_CACHE_DIR": self.dir / "cache"}

        def work(number):
            spec = f"{self.group}:same={('hit', 'other')[number % 2]} n"
            [added] = self.sonde("add", "-f", "--json", "-x", program, spec, env=env).json
            traced = self.sonde("trace", "--json", "-o", f"out{number}", "-x", program, "hit n",
                                "--", program, "loop", number, env=env)
            self.assertEqual(traced.stdout, f"{number} calls\n")
            summary = json.loads((self.dir / f"out{number}").read_text().splitlines()[-1])
            self.assert_counts(summary, number)
            [listed] = self.sonde("list", "--json", added["event"], env=env).json
            self.assertEqual((listed["spec"], listed["sites"]), (spec, added["sites"]))
            self.sonde("del", added["event"])

        with concurrent.futures.ThreadPoolExecutor(20) as pool:
            list(pool.map(work, range(20)))
        self.assertEqual(definitions(self.dir), [foreign])


@needs_uprobes
class Starved(FaultsCase):
    def tearDown(self):
        self.assertEqual(definitions(self.dir), [])

    def test_full_disk(self):
        script = """mkdir disk; mount -t tmpfs -o size=64k none disk
                    "$0" record -o disk/data -x "$1" 'hit n' -- "$1" loop 1000000000000
                    echo $? >status; "$0" script --json -i disk/data"""
        result = self.command("unshare", "--mount", "sh", "-c", script, SONDE, self.program)
        self.assertEqual((self.dir / "status").read_text(), "1\n")
        self.assertIn("No space left", result.stderr)
        *hits, summary = result.json
        self.assertGreater(len(hits), 300)
        self.assertEqual(len({hit["args"]["n"] for hit in hits}), len(hits))
        self.assertTrue(summary["cut"])

    def test_full_output(self):
        result = self.sonde("trace", "-o", "/dev/full", "-x", self.program, "hit", "--",
                            self.program, "loop", 10**15, status=1)
        self.assertIn("No space left", result.stderr)

    def test_closed_pipe(self):
        for command in (["trace"], ["record", "-o", "-"]):
            sonde = self.start(SONDE, *command, "-x", self.program, "hit n", "--", self.program,
                               "loop", 10**15, text=False)
            self.assertEqual(len(sonde.stdout.read(50000)), 50000)
            sonde.stdout.close()
            self.assertEqual(sonde.wait(60), 0, sonde.stderr.read())

    def test_low_limit_on_open_files(self):
        target = self.start_waiting(self.program, "threads", 50, 1)
        args = [SONDE, "trace", "-x", self.program, "hit", "-p", target.pid, "--", "true"]
        self.command("prlimit", "--nofile=24:", *args)
        self.assertIn("ulimit -Hn", self.command("prlimit", "--nofile=40", *args, status=1).stderr)
        for limit in range(4, 20):
            self.command("prlimit", f"--nofile={limit}", *args, status=1)
            self.assertEqual(definitions(self.dir), [])

    def test_flood_into_one_page_behind_a_stalled_reader(self):
        target = self.start_waiting(self.program, "threads", 1, FLOOD_HITS // 2, "loop",
                                    FLOOD_HITS // 2)
        trace = self.start_sonde("trace", "--json", "-m", 1, "-x", self.program, "hit n", "-p",
                                 target.pid)
        self.assertEqual(target.communicate("\n")[0], f"{FLOOD_HITS} calls\n")
        shown, last_time, last_n = 0, 0, {}
        for hit in map(json.loads, trace.stdout):
            if hit["type"] == "hit":
                self.assertGreaterEqual(hit["time_ns"], last_time)
                self.assertGreater(hit["args"]["n"], last_n.get(hit["tid"], -1))
                shown, last_time, last_n[hit["tid"]] = shown + 1, hit["time_ns"], hit["args"]["n"]
        self.assert_counts(hit, shown, lost=FLOOD_HITS - shown)
        self.assertEqual(trace.wait(), 0)

    def test_ten_million_hits_behind_a_stalled_reader(self):
        count = 10_000_000
        target = self.start_waiting(self.program, "wait", "seeks", count)
        trace = self.start_sonde("trace", "--json", "-m", 1, "-e", "syscalls:sys_enter_lseek", "-p",
                                 target.pid)
        self.finish(target)
        hits, summary = self.finish(trace)[0].rstrip().rsplit("\n", 1)
        times = [int(time) for time in re.findall(r'"time_ns":(\d+)', hits)]
        offsets = [int(offset) for offset in re.findall(r'"offset":(\d+)', hits)]
        self.assertTrue(times == sorted(times) and offsets == sorted(set(offsets)))
        self.assertEqual(len(offsets), len(times))
        self.assertLess(len(times), count)
        self.assert_counts(json.loads(summary), len(times), lost=count - len(times))

    def test_stalled_reader_loses_nothing_until_the_queue_is_full(self):
        target = self.start_waiting(self.program, "wait", "loop", 60000)
        trace = self.start_sonde("trace", "--json", "-m", "2M", "-x", self.program, "hit n", "-p",
                                 target.pid)
        self.finish(target)
        self.assert_counts(self.hits_of(trace)[1], 60000)

    def test_target_execs_and_then_is_killed(self):
        target = self.start_waiting(self.program, "wait", "loop", 2, "exec", "loop", 3, "wait")
        trace = self.start_sonde("trace", "--json", "-x", self.program, "hit n", "-p", target.pid)
        print(file=target.stdin, flush=True)
        self.expect(target, target.stdout, "ready")
        target.kill()
        hits, summary = self.hits_of(trace)
        self.assertEqual([hit["args"]["n"] for hit in hits], [0, 1, 0, 1, 2])
        self.assert_counts(summary, 5)

    def test_file_truncated_while_it_is_read(self):
        explained = 0
        for step in itertools.count(1):
            # Large enough to be indexed on several threads.
            program = self.install(SONDE, "large")
            result = self.sonde("add", "-x", program, f"{self.group}:a=sonde_plan_add spec", status=None,
                                env={"LD_PRELOAD": FAULTY, "KILL_AT": step, "TRUNCATE": program,
                                     "SONDE_CACHE_DIR": self.dir / f"cache{step}"})
            if result.status == 0:
                break
            self.assertEqual(result.status, 1, result.stderr)
            self.assertIn(str(program), result.stderr)
            self.assertEqual(definitions(self.dir), [])
            explained += "was truncated" in result.stderr
        self.sonde("del", f"{self.group}:a")
        self.assertGreater(explained, 0)

    def test_target_rebuilt(self):
        trace = self.start_trace()
        os.rename(shutil.copy("/bin/true", self.dir / "new"), self.program)
        self.assertRegex(self.finish(trace)[1], "(?s)only the old file.*2 hits")

    def test_target_overwritten_in_place_is_not_harmed(self):
        rebuilt = fixture("workload.c", flags=("-O0", "-pthread"))
        result = self.trace("-x", self.program, "main:*", "--", "sh", "-c",
                            '"$0" loop 1; cp "$1" "$0"; "$0" loop 2', self.program, rebuilt, status=1)
        self.assertEqual(result.stdout, "1 calls\n2 calls\n")
        self.assertIn("being overwritten", result.stderr)
        self.assertEqual(len({hit["pid"] for hit in result.hits}), 1)
