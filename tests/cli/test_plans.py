"""Saved plans, and the names that planning gives."""

import json
import shutil

from harness import FIXTURES, TestCase, fixture, needs_uprobes
from harness.manual import SHOP

SPEC = "order%call name count speed $retval"
LONG_NAME = "a_name_that_goes_on_" * 5
LONG = fixture("hostile_text.c", flags=["-O2", f"-Dsee={LONG_NAME}"], name="long-name.v2")


class Names(TestCase):
    def events(self, program, *specs):
        return [probe["event"] for probe in self.sonde("add", "-n", "--json", "-x", program,
                                                       *specs).json]

    def test_default_names_are_perfs(self):
        self.assertEqual(
            self.events(SHOP, "order", "order%return", "order:3", "shop.c:25", "g:e=find", "f*d"),
            [*(f"probe_shop:{name}" for name in ("order", "order__return", "order_L3", "reserve")),
             "g:e", "probe_shop:find"])

    def test_a_dry_run_names_duplicates_as_add_would(self):
        self.assertEqual(self.events(SHOP, "-f", "order", "order", "order_1=find"),
                         [f"probe_shop:order{suffix}" for suffix in ("", "_1", "_1_1")])
        self.assertIn("both called probe_shop:order",
                      self.sonde("add", "-n", "-x", SHOP, "order", "order").stderr)

    def test_long_names_are_shortened_and_stay_apart(self):
        entry, leave = self.events(LONG, LONG_NAME, f"{LONG_NAME}%return")
        self.assertRegex(entry, r"^probe_long\w*:a_name_that_goes_on_\w{34}_[0-9a-f]{8}$")
        self.assertRegex(leave, r":a_name_that_goes_on_\w{26}_[0-9a-f]{8}__return$")


class Plans(TestCase):
    def setUp(self):
        self.program = shutil.copy(SHOP, self.dir / "shop")
        self.planned = self.sonde("add", "-n", "--save", "plan", "-x", self.program, SPEC).stdout
        self.path = self.dir / "plan"

    @needs_uprobes
    def test_typed_values_without_debuginfo(self):
        self.command("strip", self.program)
        self.sonde("add", "-n", "-x", self.program, SPEC, status=1)
        result = self.trace("--plan", "-", "--plan", "plan", "--", self.program,
                            stdin=self.path.read_text())
        self.assertEqual([hit["args"] for hit in result.hits[2:4]],
                         [{"name": "rice", "count": 4, "speed": "EXPRESS", "$retval": -22}] * 2)
        self.assertEqual(sum("duration_ns" in hit for hit in result.hits), 126)

    @needs_uprobes
    def test_another_build_is_refused(self):
        shutil.copy(LONG, self.program)
        result = self.sonde("trace", "--plan", "plan", "--", "touch", "ran", status=1)
        self.assertIn("build", result.stderr)
        self.assertFalse((self.dir / "ran").exists())

    def test_saving_to_standard_output(self):
        self.assertEqual(self.sonde("add", "--save", "-", "-x", self.program, SPEC).stdout,
                         self.path.read_text())

    def test_a_plan_saved_on_windows_reads_the_same(self):
        self.path.write_bytes(b"\xef\xbb\xbf" + self.path.read_bytes().replace(b"\n", b"\r\n"))
        self.assertEqual(self.sonde("add", "-n", "--plan", "plan").stdout, self.planned)

    def test_damage_is_named(self):
        text = self.path.read_text()
        forged = json.loads(text)
        forged["probes"][0]["events"][0]["definitions"][0]["fetches"][0]["fetch"] += "\n-:probe/x"
        for content, message in [(text[:200], "ends too early"), ("{}", "not a plan"),
                                 (text.replace('"version": 1', '"version": 2', 1), "version 2"),
                                 (json.dumps(forged), "fetch")]:
            self.path.write_text(content)
            self.assertIn(message, self.sonde("add", "-n", "--plan", "plan", status=1).stderr)

    def test_bootconfig(self):
        flags = ["add", "-n", "--bootconfig", "--plan", FIXTURES / "plan-v1.json"]
        self.assertRegex(self.sonde(*flags).stdout,
                         r"^ftrace.event.kprobes.vfs_read.probes = '_text\+\d+ count=%dx:u64 .*'\n"
                         r"ftrace.event.kprobes.vfs_read__return.probes = '_text\+\d+%return .*'\n$")
        self.assertIn("both called", self.sonde(*flags, *flags[-2:], status=1).stderr)
        self.assertIn("only kernel probes", self.sonde(*flags[:-1], "plan", status=2).stderr)

    def test_version_1_still_opens(self):
        (probe,) = self.sonde("add", "-n", "--json", "--plan", FIXTURES / "plan-v1.json").json
        self.assertEqual((probe["event"], probe["spec"]),
                         ("probe:vfs_read", "vfs_read%call count file->f_path.dentry->d_iname $retval"))
        self.assertEqual([site["definition"][0] for site in probe["sites"]], ["p", "r"])
        self.assertIn(" count=%dx:u64 ", probe["sites"][0]["definition"])
