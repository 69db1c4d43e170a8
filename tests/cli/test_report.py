"""Reports: their figures, their formats, and that traced text stays text in each."""

import csv
import html.parser
import io
import json
import os
import pty
import termios

from harness import SONDE, TestCase, fixture, needs_uprobes
from harness.fixtures import workload
from harness.manual import SHOP

ECHO = fixture("hostile_text.c")
WORKLOAD = workload()
HOSTILE = ["=1+1", " @x", '-2,"q"', "<script>alert(1)</script>", "a\nb\x1b[2J", "&amp;", "é" * 200]


def of_type(objects, kind):
    return [item for item in objects if item["type"] == kind]


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@needs_uprobes
class Figures(TestCase):
    def test_counts_by_probe_site_and_value(self):
        self.sonde("record", "-x", SHOP, "order name speed", "reserve:*", "--", SHOP)
        objects = self.sonde("report", "--json", "--by", "name,speed", "--source").json
        self.assertEqual({row["event"]: row["hits"] for row in of_type(objects, "probe")},
                         {"probe_shop:order": 63, "probe_shop:reserve": 561})
        sites = {row["line"]: row["hits"] for row in of_type(objects, "site")}
        self.assertEqual([sites[line] for line in (25, 26, 27, 29, 32)], [63, 1, 62, 1, 61])
        self.assertEqual([(row["by"], row["hits"]) for row in of_type(objects, "group")][:2],
                         [({"name": "salt", "speed": "STANDARD"}, 60),
                          ({"name": "tea", "speed": "STANDARD"}, 1)])
        self.assertIn((29, 1, "        return -EINVAL;"),
                      [(row["line"], row["hits"], row["text"]) for row in of_type(objects, "line")])

    def test_source_tells_lines_that_did_not_run_from_those_not_probed(self):
        self.sonde("record", "-x", SHOP, "shop.c:25", "shop.c:29 count", "shop.c:32", "--", SHOP)
        rows = of_type(self.sonde("report", "--json", "--source", "--filter", "line != 29").json, "line")
        self.assertEqual({row["line"]: row["hits"] for row in rows if row["hits"] is not None},
                         {25: 63, 29: 0, 32: 61})

    def test_statistics_of_many_values(self):
        self.sonde("record", "-x", WORKLOAD, "hit n", "--", WORKLOAD, "loop", 20000)
        objects = self.sonde("report", "--json", "--hist", "n", "--by", "n").json
        (figures,) = of_type(objects, "histogram")
        self.assertEqual([figures[key] for key in ("count", "min", "mean", "max")],
                         [20000, 0, 9999.5, 19999])
        self.assertAlmostEqual(figures["p50"], 9999, delta=80)
        self.assertAlmostEqual(figures["p99"], 19799, delta=160)
        for bar in of_type(objects, "bar"):
            self.assertEqual(bar["hits"], min(bar["to"], 19999) - bar["from"] + 1)
        self.assertEqual([row["by"]["n"] for row in of_type(objects, "group")], list(range(20000)))
        self.assertIn("and 19,980 more", self.sonde("report", "-s", "n", "--stdio").stdout)

    def test_durations_are_those_of_the_hits(self):
        self.sonde("record", "-x", SHOP, "order%call name $retval", "--", SHOP)
        hits = self.sonde("script", "--json").json[:-1]
        durations = [hit["duration_ns"] for hit in hits]
        (figures,) = of_type(self.sonde("report", "--json", "--hist", "duration").json, "histogram")
        self.assertEqual((figures["min"], figures["max"]), (min(durations), max(durations)))

        trace = json.loads(self.sonde("report", "--format", "perfetto").stdout)
        slices = [event for event in trace["traceEvents"] if event["ph"] == "X"]
        self.assertEqual([round(event["dur"] * 1000) for event in slices], durations)
        self.assertEqual([event["args"] for event in slices], [hit["args"] for hit in hits])
        self.assertEqual(trace["metadata"]["lost"], 0)

    def test_a_live_summary_is_shown_at_intervals(self):
        objects = self.sonde("trace", "-x", SHOP, "order", "--json", "--interval", "100ms", "--",
                             "sh", "-c", f"{SHOP}; sleep 1; {SHOP}").json
        counts = [summary["hits"] for summary in of_type(objects, "summary")]
        self.assertIn(63, counts)
        self.assertEqual((counts[-1], counts), (126, sorted(counts)))

    def test_wrong_requests_name_the_cause(self):
        self.sonde("record", "-x", SHOP, "order name", "--", SHOP)
        self.assertIn("use one of: name, comm", self.sonde("report", "--by", "nmae", status=1).stderr)
        self.assertIn("only a FUNC%call", self.sonde("report", "--hist", "duration", status=1).stderr)
        self.assertIn("only a FUNC%call", self.sonde("trace", "-x", SHOP, "order", "--hist", "duration",
                                                     "--", "touch", "ran", status=1).stderr)
        self.assertFalse((self.dir / "ran").exists())
        self.sonde("report", "--format", "folded", "--by", "name", status=2)
        self.assertIn("--children", self.sonde("report", "--children", status=2).stderr)


@needs_uprobes
class TracedText(TestCase):
    def setUp(self):
        self.sonde("record", "-x", ECHO, "see%call text n", "--", ECHO, *HOSTILE)

    def test_a_spreadsheet_sees_no_formula(self):
        result = self.sonde("report", "--format", "csv")
        rows = list(csv.DictReader(io.StringIO(result.stdout)))
        self.assertEqual([row["text"] for row in rows],
                         ["'=1+1", "' @x", "'-2,\"q\"", HOSTILE[3], "a\\nb\\x1b[2J", *HOSTILE[5:]])
        self.assertEqual([row["n"] for row in rows[:2]], ["-1", "-2"])
        self.assertIn("0 lost, 0 missed", result.stderr)

    def test_the_page_has_it_as_text(self):
        page = Page(self.sonde("report", "--format", "html").stdout)
        self.assertNotIn("script", page.tags)
        self.assertLessEqual({"svg", "table"}, page.tags)
        for text in ('"<script>alert(1)</script>"', '"&amp;"', "duration of probe_hostile_text:see",
                     "__attribute__((noinline)) void see(const char *text, int n)"):
            self.assertIn(text, page.texts)

    def test_json_keeps_it_whole(self):
        groups = of_type(self.sonde("report", "--json", "--by", "text").json, "group")
        self.assertEqual([row["by"]["text"] for row in groups], HOSTILE)

    def test_it_fits_a_terminal_and_cannot_drive_it(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        termios.tcsetwinsize(terminal, (24, 70))
        for options in ("--by text", "--tree", "--hist n"):
            self.command("sh", "-c", f"{SONDE} report {options} >{os.ttyname(terminal)}",
                         env={"NO_COLOR": "1", "PAGER": ""})
        os.write(terminal, b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += os.read(screen, 65536)
        self.assertNotIn(b"\x1b", shown)
        self.assertEqual(max(map(len, shown.decode().splitlines())), 70)
