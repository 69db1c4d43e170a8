"""sonde probe prints what perf probe prints, on the same stream."""

import re
import shutil

from harness import TestCase, fixture, needs_tool, needs_uprobes
from harness.manual import SHOP

OVERLOADS = fixture("programs/shop.cpp", flags=["-O0"])
INLINING = fixture("inlined_first.c", flags=["-O2"])
FOOTER = "\nYou can now use it in all perf tools, such as:\n\n\tperf record -e {} -aR sleep 1\n\n"


class Exploring(TestCase):
    def both(self, *words):
        return (self.sonde("probe", "-x", SHOP, *words).stdout,
                self.command("perf", "probe", "-x", SHOP, *words, env={"HOME": self.dir}).stdout)

    @needs_tool("perf")
    def test_listings_are_perfs(self):
        for words in (["-L", "order:2+2"], ["-L", "shop.c:23-29"], ["-F", "o*"], ["-V", "order:5"],
                      ["-F", "r* & !reg*"], ["-V", "reserve:7", "--filter", "!left"],
                      ["-L", "order:2+2", "-L", "reserve"], ["-D", "order: count"],
                      ["-D", "order:3 speed n=count name"]):
            with self.subTest(words):
                self.assertEqual(*self.both(*words))

    def test_names_with_and_without_demangling(self):
        self.assertIn("shop::Cart::add\n", self.sonde("probe", "-x", OVERLOADS, "-F").stdout)
        mangled = self.sonde("probe", "-x", OVERLOADS, "--no-demangle", "-F", "*Cart*add*").stdout
        self.assertRegex(mangled, r"^_ZN4shop4Cart3add")

    def test_a_pattern_in_a_file_makes_an_event_for_each_function(self):
        defined = self.sonde("probe", "-x", SHOP, "-D", "shop.c;return*").stdout
        self.assertEqual(set(re.findall(r"^p:\w+/(\w+)", defined, re.M)),
                         {"find", "reserve", "order", "main"})

    def test_ranges(self):
        self.assertRegex(self.sonde("probe", "-x", SHOP, "-V", "order:3", "--range").stdout,
                         r"\t\t\[VAL\]\tenum speed\tspeed\t@<order\+\[\d+-\d+\]>\n")

    def test_failures_keep_perfs_lines(self):
        for words, lines in [
            (["nope"], "Probe point 'nope' not found.\n  Error: Failed to add events.\n"),
            (["order", "nope"], "Failed to find the location of the 'nope' variable"),
            (["order:3", "r=result:u32"], "Failed to find the location of the 'result' variable"),
            (["-V", "nope"], "Failed to find the address of nope\n  Error: Failed to show vars.\n"),
            (["-L", "nope"], "Specified source line is not found.\n  Error: Failed to show lines.\n"),
            (["order:x"], "Semantic error :"),
            (["-a"], " Error: switch `a' requires a value\n"),
            (["-qv", "-F"], " Error: -v and -q are exclusive.\n"),
            (["-l", "-F"], " Error: switch `F' cannot be used with switch `l'\n"),
        ]:
            with self.subTest(words):
                result = self.sonde("probe", "-x", SHOP, *words, status=None)
                self.assertNotEqual(result.status, 0)
                self.assertTrue(result.stderr.startswith(lines), result.stderr)
                self.assertNotIn("hint:", result.stderr)


@needs_uprobes
class Events(TestCase):
    def setUp(self):
        # The program's name gives the group, which is so private to this test.
        self.program = shutil.copy(SHOP, self.dir / self.group)
        self.events = f"probe_{self.group}"
        self.addCleanup(self.sonde, "del", "--if-exists", f"{self.events}:*")

    def test_add_list_force_and_delete(self):
        event = f"{self.events}:order_L3"
        added = self.sonde("probe", self.program, "order:3", "name:string", "count")
        self.assertEqual((added.stdout, added.stderr), ("", (
            f"Added new event:\n  {event} (on order:3 in {self.program} with name:string count)\n"
            + FOOTER.format(event))))
        again = self.sonde("probe", "-x", self.program, "order:3", status=1).stderr
        self.assertTrue(again.startswith('Error: event "order_L3" already exists.\n'), again)
        self.assertEqual(self.sonde("probe", "-qf", "-x", self.program, "order:3").stderr, "")
        self.assertRegex(self.sonde("probe", "-l", event).stdout,
                         rf"^  {event} \(on order:3@.*shop.c in {self.program} with name_string count\)\n$")
        self.sonde("probe", "-n", "-d", event)
        self.assertEqual(self.sonde("probe", "-d", f"{self.events}:* & !{event}").stderr,
                         f"Removed event: {event}_1\n")
        self.assertEqual(self.sonde("probe", "-d", event).stderr, f"Removed event: {event}\n")
        self.assertIn("does not hit any event", self.sonde("probe", "-d", event, status=1).stderr)

    def test_list_names_the_function_that_was_probed(self):
        program = self.install(INLINING, self.group)
        self.sonde("probe", "-x", program, "-a", "inner", "-a", "outer")
        self.assertEqual(re.findall(r":(\w+) \(on (\S+)@", self.sonde("probe", "-l", f"{self.events}:*").stdout),
                         [("inner", "inner:2"), ("outer", "outer")])

    def test_cache_is_said_to_store_nothing(self):
        added = self.sonde("probe", "--cache", "-x", self.program, "order").stderr
        self.assertRegex(added, "(?s)no cache of probes.*add --save.*Added new event")
        self.assertIn("no cache of probes", self.sonde("probe", "--cache", "-d", "order").stderr)
        self.assertIn(":order ", self.sonde("probe", "-l", f"{self.events}:*").stdout)

    @needs_tool("perf")
    def test_perf_and_sonde_read_the_same_values(self):
        self.sonde("probe", "-x", self.program, "-a", "order name=name:string count", "-a",
                   "mine=order%return $retval:s32")
        recorded = self.sonde("record", "-e", f"{self.events}:*", self.program).stderr
        self.assertRegex(recorded, r"\[ perf record: Captured and wrote .* \(126 samples\) \]\n$")
        for script in (self.sonde("script"), self.command("perf", "script", "-i", "perf.data")):
            self.assertEqual(re.findall(r"(\w+): \(.*?\) (name=\S+ count=\d+|arg1=\S+)",
                                        script.stdout)[2:4],
                             [("order", 'name="rice" count=4'), ("mine__return", "arg1=-22")])
