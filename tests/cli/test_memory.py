"""Whichever allocation fails, a command is right or fails cleanly, and leaves nothing behind."""

import re
import shutil

from harness import BUILD, FIXTURES, TestCase, fixture, needs_uprobes
from harness.live import LiveTestCase
from harness.tracefs import definitions

STARVED = BUILD / "tools/starved_sonde"
PROGRAM = fixture("recorded.c")
RECORDING = FIXTURES / "recording-v1.data"
SPEC = "measure%call *shape name $retval"
COUNTS = re.compile(r"scarce memory: (\d+) sites, (-?\d+) blocks\n")
OUT_OF_MEMORY = "out of memory|Cannot allocate memory|cannot start a thread"
# After an allocation of their own has failed, these may leak a block, or end the process.
FRAGILE_LIBRARIES = re.compile(r"/(libdw|libjson-c|libtraceevent)\.so")


def ended_abruptly(result):
    return "libdw: Cannot allocate" in result.stderr or not COUNTS.search(result.stderr)


class MemoryCase(TestCase):
    KEEP_FAILING = 0
    SITE_DEPTH = 3

    def run_starved(self, args, site):
        return self.command(STARVED, *args, status=None,
                            env={"FAIL_SITE": site, "KEEP_FAILING": self.KEEP_FAILING, "SITE_DEPTH": self.SITE_DEPTH,
                                 "SONDE_CACHE_DIR": self.dir / "cache"})

    def fail_each_site(self, *args, answer=lambda result: result.stdout, reset=lambda _: None):
        """reset() follows each run, with whether that succeeded."""
        for _ in ("cold", "warm"):
            truth = self.run_starved(args, 0)
            self.assertEqual(truth.status, 0, truth.stderr)
            reset(True)
        self.assertTrue(answer(truth))
        sites, blocks = map(int, COUNTS.search(truth.stderr).groups())
        failures = 0
        for site in range(1, sites + 1):
            with self.subTest(site=site):
                result = self.run_starved(args, site)
                reset(result.status == 0)
                failures += result.status != 0
                is_fragile = FRAGILE_LIBRARIES.search(result.stderr)
                if result.status == 0:
                    self.assertEqual(answer(result), answer(truth), result.stderr)
                else:
                    self.assertEqual(result.status, 1, result.stderr)
                    self.assertRegex(result.stderr, OUT_OF_MEMORY)
                if not (is_fragile and ended_abruptly(result)):
                    self.assertLessEqual(int(COUNTS.search(result.stderr)[2]),
                                         blocks + bool(is_fragile), result.stderr)
        self.assertGreater(failures, sites / 2)


class Offline(MemoryCase):
    def empty_cache(self, _succeeded):
        shutil.rmtree(self.dir / "cache", ignore_errors=True)

    def test_add_cold(self):
        self.fail_each_site("add", "-n", "-x", PROGRAM, SPEC, reset=self.empty_cache)

    def test_add_warm(self):
        self.fail_each_site("add", "-n", "-x", PROGRAM, "recorded.c:19 $vars")

    def test_unwind_tables(self):
        self.fail_each_site("add", "-n", "-x", PROGRAM, "measure:* $vars")

    def test_vars_cold(self):
        self.fail_each_site("vars", "-x", PROGRAM, "measure", reset=self.empty_cache)

    def test_vars_warm(self):
        self.fail_each_site("vars", "--json", "-x", PROGRAM, "measure:*")

    def test_script(self):
        self.fail_each_site("script", "-i", RECORDING)

    def test_report(self):
        self.fail_each_site("report", "-i", RECORDING)


class Plans(MemoryCase):
    # json-c allocates through helpers of its own, which would make all its sites look alike.
    SITE_DEPTH = 5

    def test_load_and_save(self):
        self.sonde("add", "--save", "plan", "-x", PROGRAM, SPEC)
        self.fail_each_site("add", "--save", "-", "--plan", "plan")


@needs_uprobes
class Live(MemoryCase, LiveTestCase):
    def run_starved(self, args, site):
        result = super().run_starved(args, site)
        # As after kill -9, the probes of a sonde that a library has ended are the cleaner's.
        if ended_abruptly(result):
            self.wait_until(lambda: not definitions(str(self.dir)), "the cleaner has run")
        return result

    def test_add(self):
        program = self.install(PROGRAM, "recorded")

        def remove(succeeded):
            left = definitions(program)
            if left:
                self.sonde("del", f"{self.group}:*")
            self.assertEqual(bool(left), succeeded)

        self.fail_each_site("add", "--json", "-x", program, f"{self.group}:a=measure name",
                            f"{self.group}:b=main", reset=remove)

    def test_trace(self):
        program = self.install(PROGRAM, "recorded")
        self.fail_each_site("trace", "-x", program, "measure name", "--", program,
                            answer=lambda result: re.findall("measure .*", result.stdout),
                            reset=lambda _: self.assertEqual(definitions(program), []))


class LiveWithNoneLeft(Live):
    """Undoing must itself need no memory."""

    KEEP_FAILING = 1
