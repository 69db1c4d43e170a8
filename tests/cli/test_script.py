"""sonde script on what perf and sonde record, and perf on what sonde records."""

import os
import re
import shutil
import unittest
from pathlib import Path

from harness import FIXTURES, ROOT, SONDE, TestCase, fixture, needs_root, needs_tool, needs_uprobes

PROGRAM = fixture("call_chain.c", flags=["-O1", "-fno-omit-frame-pointer"])
PUBLIC = Path(os.environ.get("SONDE_PERF_DATA") or ROOT.parent / "shared/perf-data")
PERF_RECORD = ("record", "-q", "--no-buildid-cache", "--no-bpf-event")


class ScriptCase(TestCase):
    def script(self, *options, **keywords):
        return self.sonde("script", *options, **keywords)

    def perf(self, command, *options):
        """With a home of its own for its cache. It takes a pipe on stdin for a recording."""
        source = ["-i", "perf.data"] if command in ("script", "report") else []
        return self.command("perf", command, *source, *options, env={"HOME": self.dir})

    def hits(self, *options):
        return [item for item in self.script("--json", *options).json if item["type"] == "hit"]

    def values(self, *options):
        return [hit["args"]["n"] for hit in self.hits(*options)]

    def record(self, *options, spec="inner n word", arguments=(3,)):
        return self.sonde("record", "-x", PROGRAM, spec, *options, "--", PROGRAM, *arguments)

    def shell(self, line):
        return self.command("bash", "-o", "pipefail", "-c", line,
                            env={"SONDE": SONDE, "PROGRAM": PROGRAM})


@needs_uprobes
@needs_tool("perf")
class WhatPerfRecords(ScriptCase):
    def perf_record(self, *options, probe="inner n word:string", command=(PROGRAM, 3, "child")):
        self.perf("probe", "-x", PROGRAM, "-a", f"{self.group}:first={probe}",
                  "-a", f"{self.group}:outer_returns=outer%return $retval")
        self.perf(*PERF_RECORD, "-o", "perf.data", *options,
                  "-e", f"{self.group}:*", *command)

    def assert_prints_as_perf(self, *options):
        expected = self.perf("script", *options).stdout
        self.assertGreater(expected.count("\n"), 1)
        self.assertEqual(self.script(*options).stdout, expected)

    def test_probes_print_byte_for_byte(self):
        self.perf_record()
        for options in ("", "--ns", "--show-task-events --show-mmap-events", "--comms child",
                        "-F comm,pid,tid,time", "-F tid,ip,sym,symoff,dso", "-F -comm,+period",
                        "-F trace:event,trace", "-F +ip,+sym,+srcline"):
            with self.subTest(options):
                self.assert_prints_as_perf(*options.split())

    def test_stacks_print_byte_for_byte(self):
        self.perf_record("-g")
        for options in ("--no-inline", "--no-inline --max-stack 2", "--no-inline -F ip,sym"):
            with self.subTest(options):
                self.assert_prints_as_perf(*options.split())

    def test_tracepoints_and_software_events_print_byte_for_byte(self):
        self.perf(*PERF_RECORD, "-o", "perf.data",
                  "-e", "sched:sched_process_e*,sched:sched_switch,raw_syscalls:*,signal:*,kmem:kmalloc",
                   PROGRAM, 1, "child")
        self.assert_prints_as_perf()
        execs = [hit for hit in self.hits() if hit["event"] == "sched:sched_process_exec"]
        self.assertEqual([hit["args"]["filename"] for hit in execs], [PROGRAM])
        self.perf(*PERF_RECORD, "-o", "perf.data",
                  "-e", "page-faults:u", "-c", 1, "-d", PROGRAM)
        self.assert_prints_as_perf("-F", "comm,tid,time,period,event,ip,dso")

    def test_values_that_perf_gets_wrong_are_right(self):
        self.perf_record(probe="inner small=n:s8 letters=+0(%si):u8[2]", command=(PROGRAM, 0, "hi"))
        self.assertRegex(self.script().stdout, r"small=-1 letters=\{104,105\}\n")

    def test_compressed_and_piped(self):
        self.perf_record("-z", command=(PROGRAM, 20000))
        self.assertEqual([hit["args"]["n"] for hit in self.hits() if "n" in hit["args"]],
                         list(range(20000)))
        for options in ("", "-z"):
            piped = self.shell(f'perf {" ".join(PERF_RECORD)} -e {self.group}:first {options} -o - '
                               '"$PROGRAM" 3 | "$SONDE" script -i -')
            self.assertEqual(re.findall(r":first: \(\w+\) n=(\d)", piped.stdout), ["0", "1", "2"])

    def test_loss_is_counted_exactly(self):
        # perf's first event also counts the task records that it drops.
        self.perf_record("-m", 1, "-e", "dummy", command=(
            "sh", "-c", 'kill -STOP $PPID; "$0" 1000; kill -CONT $PPID; "$0" 1000', PROGRAM))
        summary = self.script("--json").json[-1]
        self.assertGreater(summary["lost"], 1000)
        self.assertEqual(summary["hits"] + summary["lost"], 2 * 2000)


@needs_uprobes
class WhatSondeRecords(ScriptCase):
    def test_text_and_json(self):
        self.record(spec="inner%call n word $retval", arguments=(2,))
        self.assertRegex(self.script().stdout.splitlines()[1],
                         r'^ call_chain \d+ \[\d{3}\] \d+\.\d{6} inner n=1 word="hello" \$retval=1 '
                         r"[\d.]+[nmu]s$")
        hit = self.hits()[1]
        self.assertEqual(hit["args"], {"n": 1, "word": "hello", "$retval": 1})
        self.assertEqual((hit["comm"], hit["site"]["function"]), ("call_chain", "inner"))
        self.assertGreater(hit["duration_ns"], 0)

    def test_selections_count_each_call_once(self):
        self.record(spec="inner%call n", arguments=(4, "child"))
        hits = self.hits()
        seconds = ["%d.%09d" % divmod(hit["time_ns"], 10**9) for hit in hits]
        for options, expected in (
                (["--pid", hits[4]["pid"]], [-1]), (["--tid", hits[0]["tid"]], [0, 1, 2, 3]),
                (["--comm", "nobody,child"], [-1]), (["--cpu", "4000-4010"], []),
                (["--time", f"{seconds[1]},{seconds[2]}"], [1, 2]),
                (["--time", f",{seconds[0]} {seconds[4]},"], [0, -1]),
                (["--filter", "n > 1"], [2, 3])):
            with self.subTest(options):
                *shown, summary = self.script("--json", *options).json
                self.assertEqual([hit["args"]["n"] for hit in shown], expected)
                self.assertEqual(summary["hits"] + summary["filtered"], 5)

    def test_steps_show_the_source_and_what_changed_in_each_call(self):
        program = fixture("call_chain.c", flags=["-O0"])
        self.sonde("record", "-x", program, "descend:* depth", "--", program, 0, "descend")
        lines = self.script().stdout.splitlines()
        self.assertEqual([depth for line in lines for depth in re.findall(r" depth=(\d+)", line)],
                         ["2", "1", "0"])
        self.assertEqual(sum("return below + 1;" in line for line in lines), 3)

    def test_traced_text_stays_text(self):
        name = 'a\033[2J\n"\\'
        self.record(arguments=(0, name))
        for options in ([], ["-F", "comm,trace"], ["--show-task-events"], ["-D"], ["--header"]):
            self.assertNotIn("\033", self.script(*options).stdout)
        self.assertEqual(len(self.script().stdout.splitlines()), 1)
        self.assertEqual([(hit["comm"], hit["args"]["word"]) for hit in self.hits()], [(name, name)])

    def test_full_disk_leaves_a_recording(self):
        result = self.shell('ulimit -f 256; "$SONDE" record -x "$PROGRAM" "inner n" -- "$PROGRAM" '
                            "20000; echo $?")
        self.assertEqual(result.stdout, "1\n")
        values = self.values()
        self.assertGreater(len(values), 1000)
        self.assertEqual(values, sorted(set(values)))

    @needs_tool("perf")
    def test_perf_reads_it(self):
        for options in ("-o perf.data", "-z -o perf.data", "-o - >perf.data", "-z -o - >perf.data"):
            with self.subTest(options):
                self.shell(f'"$SONDE" record -g -x "$PROGRAM" "inner n" {options} -- "$PROGRAM" 2000')
                self.assertEqual(self.values(), list(range(2000)))
                printed = self.perf("script", "--no-inline").stdout
                self.assertEqual(len(re.findall(r"^call_chain .*:inner: ", printed, re.M)), 2000)
                self.assertEqual(len(re.findall(r"^\t.* main\b", printed, re.M)), 2000)
                report = self.perf("report", "--stdio", "--no-children", "-s", "sym")
                self.assertRegex(report.stdout, r"100\.00%\s+\[\.\] inner")


class StoredRecordings(ScriptCase):
    # Made from recorded.c. Never replace it: it stands for the recordings that users have made.
    VERSION_1 = FIXTURES / "recording-v1.data"

    def script(self, *options, **keywords):
        return super().script("-f", *options, **keywords)

    def test_version_1_opens(self):
        hits = self.hits("-i", self.VERSION_1)
        square = {"sides": -4, "flags": 6, "colour": "GREEN", "area": 2.5, "corners": [1, -1],
                  "label": "square"}
        null = {"unavailable": "NULL pointer"}
        self.assertEqual([(hit["event"], hit["site"]["line"], hit["args"]) for hit in hits], [
            ("probe_recorded:measure_L4", 19, {"sides": -4, "shape->colour": "GREEN"}),
            ("probe_recorded:measure", 15,
             {"*shape": square, "name": "first", "exact": True, "$retval": -4}),
            ("probe_recorded:measure_L4", 19, {"sides": -2, "shape->colour": null}),
            ("probe_recorded:measure", 15,
             {"*shape": null, "name": "second", "exact": True, "$retval": -2})])

    def test_file_form_comes_through_a_pipe(self):
        self.assertEqual(self.script("-i", "-", stdin=self.VERSION_1.read_bytes()).stdout,
                         self.script("-i", self.VERSION_1).stdout)

    def test_pipe_is_read_only_if_it_holds_a_recording(self):
        (self.dir / "perf.data").write_text("an older file")
        self.assertEqual(self.sonde("script", stdin=self.VERSION_1.read_bytes()).stdout,
                         self.sonde("script", "-i", self.VERSION_1).stdout)
        (self.dir / "perf.data").write_bytes(self.VERSION_1.read_bytes())
        loop = self.shell(f"echo kept | {{ {SONDE} script --max-hits 1 | wc -l; cat; }}")
        self.assertEqual(loop.stdout.split(), ["1", "kept"])

    def test_header_and_dump(self):
        self.assertIn("# recorded by : sonde 0.1.0\n# arch : x86_64\n",
                      self.script("--header-only", "-i", self.VERSION_1).stdout)
        dump = self.script("-D", "-i", self.VERSION_1).stdout
        self.assertEqual(dump.count("PERF_RECORD_SAMPLE"), 6)
        self.assertIn("PERF_RECORD_COMM exec: recorded:", dump)

    def test_bad_files_are_named_with_the_cause(self):
        good = self.VERSION_1.read_bytes()
        for content, cause in ((b"", "it is empty"), (b"x" * 200, "not a perf.data file"),
                               (good[:50], "ends before"), (good[:500], "ends before"),
                               (b"2ELIFREP" + good[8:], "big-endian"),
                               (good.replace(b'"version":1', b'"version":9'), "a later sonde")):
            with self.subTest(cause):
                (self.dir / "perf.data").write_bytes(content)
                self.assertRegex(self.script(status=1).stderr, f"perf.data: .*{cause}")

    def test_wrong_usage_is_refused_by_name(self):
        for options, named in ((["--itrace"], "--itrace"), (["-F", "brstack"], "brstack"),
                               (["--time", "10%"], "10%"), (["--pid", "x"], "'x'")):
            result = self.script("-i", self.VERSION_1, *options, status=2)
            self.assertIn(named, result.stderr)

    @needs_root
    def test_file_of_another_user_takes_force(self):
        os.chown(shutil.copy(self.VERSION_1, self.dir / "perf.data"), 12345, -1)
        self.assertIn("-f", self.sonde("script", status=1).stderr)
        self.assertEqual(len(self.hits()), 4)

    @unittest.skipUnless(PUBLIC.is_dir(), "needs quipper's files in $SONDE_PERF_DATA")
    def test_public_files_have_the_samples_that_perf_counts(self):
        counts = re.findall(r"\| (perf\.data\S+) \| (\d+) \|", (PUBLIC / "README.md").read_text())
        self.assertTrue(counts)
        for name, count in counts:
            with self.subTest(name):
                times = [hit["time_ns"] for hit in self.hits("-i", PUBLIC / name)]
                self.assertEqual(len(times), int(count))
                self.assertEqual(times, sorted(times))
