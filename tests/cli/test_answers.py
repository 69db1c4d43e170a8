"""Whole calls, filters and the manual's worked examples."""

from harness import TestCase, fixture, needs_uprobes
from harness.fixtures import workload
from harness.manual import SHOP, check_examples

LEAPS = fixture("leaps.c", flags=["-O0"])
WORKLOAD = workload()
NO_RETURN = {"unavailable": "the call did not return"}


@needs_uprobes
class Manual(TestCase):
    def test_the_examples_print_what_the_manual_shows(self):
        self.assertEqual(check_examples(self, "doc/answers.md", in_kernel=False), 7)


@needs_uprobes
class Calls(TestCase):
    def test_longjmp_leaves_calls_unfinished_and_pairs_the_rest(self):
        result = self.trace("-x", LEAPS, "dive%call depth $retval", "guard%call leap $retval",
                            "--", LEAPS)
        self.assertEqual([list(hit["args"].values()) for hit in result.hits],
                         [[0, NO_RETURN], [1, NO_RETURN], [2, NO_RETURN], [1, -1],
                          [0, 0], [1, 1], [2, 2], [0, 2]])
        self.assertEqual(["duration_ns" in hit for hit in result.hits], [False] * 3 + [True] * 5)
        self.assertEqual(result.summary["unfinished"], 3)

    def test_a_signal_on_its_own_stack_and_an_exit(self):
        hits = self.trace("-x", LEAPS, "work%call n $retval", "--", LEAPS).hits
        self.assertEqual([list(hit["args"].values()) for hit in hits],
                         [[2, 20], [1, 10], [3, NO_RETURN]])
        self.assertGreater(hits[1]["duration_ns"], hits[0]["duration_ns"])

    def test_threads_keep_their_own_calls(self):
        result = self.trace("-x", WORKLOAD, "hit%call n $retval", "--",
                            WORKLOAD, "threads", 8, 500, stdin="\n")
        self.assertEqual(len(result.hits), 4000)
        self.assertEqual({hit["args"]["$retval"] - hit["args"]["n"] for hit in result.hits}, {1})

    def test_no_call_is_paired_across_a_loss(self):
        result = self.trace("-x", WORKLOAD, "hit%call n $retval", "-m", "1", "--",
                            WORKLOAD, "threads", 4, 10000, stdin="\n")
        whole = [hit["args"] for hit in result.hits if "duration_ns" in hit]
        self.assertEqual({args["$retval"] - args["n"] for args in whole}, {1})
        self.assertEqual(len(result.hits) + len(whole) + result.summary["lost"], 80000)


@needs_uprobes
class Filters(TestCase):
    SPEC = "order name count speed"
    CASES = {
        "count > 58": [59, 60],
        "count > 58 || count == 4 && name == rice": [4, 59, 60],
        "count & 32 && !(count > 33)": [32, 33],
        "count > 4294967297": [],
        "count < 2 && count > -1": [1, 1],
        "speed > STANDARD": [4, 1],
        'name ~ "[rt]*" && comm == shop': [2, 4],
    }

    def test_trace_script_and_report_agree(self):
        self.sonde("record", "-x", SHOP, self.SPEC, "--", SHOP)
        for text, counts in self.CASES.items():
            with self.subTest(text):
                live = self.trace("-x", SHOP, self.SPEC, "--filter", text, "--", SHOP)
                *hits, summary = self.sonde("script", "--json", "--filter", text).json
                self.assertEqual([hit["args"]["count"] for hit in live.hits], counts)
                self.assertEqual([hit["args"]["count"] for hit in hits], counts)
                self.assertEqual((summary["hits"], summary["filtered"]),
                                 (len(counts), 63 - len(counts)))
                self.assertEqual(live.summary, summary)
                self.assertEqual(self.sonde("report", "--json", "--filter", text).json[-1], summary)

    def test_the_kernel_drops_what_it_can_before_it_takes_room(self):
        result = self.trace("-x", WORKLOAD, "hit n", "--filter", "n >= 19990", "-m", "1", "--",
                            WORKLOAD, "loop", 20000)
        self.assertEqual([result.summary[key] for key in ("hits", "filtered", "lost")],
                         [10, 19990, 0])

    def test_a_slip_is_refused_before_the_command_runs(self):
        for text, status, message in [("cuont > 1", 1, "name, count, speed, comm"),
                                      ("speed == EXPRES", 1, "not a value that speed can have"),
                                      ("name > 58", 1, "name is text, and not a number"),
                                      ("count >", 2, "expected a number")]:
            result = self.sonde("trace", "-x", SHOP, self.SPEC, "--filter", text, "--",
                                "touch", "ran", status=status)
            self.assertIn(message, result.stderr)
            self.assertFalse((self.dir / "ran").exists())

    def test_a_refused_trace_keeps_the_last_output(self):
        words = ["trace", "-o", "hits", "-x", SHOP, self.SPEC, "--filter"]
        (self.dir / "hits").write_text("the last trace\n" * 100)
        self.sonde(*words, "cuont > 1", "--", SHOP, status=1)
        self.assertEqual((self.dir / "hits").read_text(), "the last trace\n" * 100)
        self.sonde(*words, "count == 60", "--", SHOP)
        self.assertRegex((self.dir / "hits").read_text(), r"^.* count=60 speed=STANDARD\n$")
