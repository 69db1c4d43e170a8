"""Stacks: their frames and lines, and the files that they are taken from."""

import itertools
import os
import shutil

from harness import SONDE, fixture, line_of, needs_tool, needs_uprobes
from harness.live import LiveTestCase

FRAMES = ["-O1", "-fno-omit-frame-pointer"]
WITH_FRAMES = fixture("call_chain.c", flags=FRAMES)
WITHOUT_FRAMES = fixture("call_chain.c", flags=["-O2", "-fomit-frame-pointer"])
CLOCK_READER = fixture("clock_reader.c", flags=["-O1"])


def names(hit):
    return [frame["function"] for frame in hit["stack"]]


@needs_uprobes
class Stacks(LiveTestCase):
    def hits(self, *options):
        return self.sonde("script", "--json", *options).json[:-1]

    def assert_known_chain(self, hit):
        self.assertEqual(
            [(frame["function"], frame["line"], frame["inlined"]) for frame in hit["stack"][1:4]],
            [(name, line_of(WITH_FRAMES, f"in {name}"), name == "middle")
             for name in ("middle", "outer", "main")])
        self.assertEqual(hit["stack"][0]["function"], "inner")
        self.assertTrue(hit["stack"][0]["file"].endswith("call_chain.c"))

    def test_entry_probe_has_its_caller(self):
        for build in ({"flags": FRAMES}, {"flags": FRAMES, "cc": "clang"}, {"flags": ["-O0"]},
                      {"flags": [*FRAMES, "-fcf-protection"]}):
            with self.subTest(**build):
                program = fixture("call_chain.c", **build)
                self.assert_known_chain(self.trace("-g", "-x", program, "inner", "--", program).hits[0])

    def test_recursion_has_each_frame_once(self):
        hits = self.trace("-g", "-x", WITH_FRAMES, "descend", "--", WITH_FRAMES, 0, "descend").hits
        self.assertEqual([names(hit)[:names(hit).index("main")] for hit in hits],
                         [["descend"] * depth for depth in (1, 2, 3)])

    def test_a_session_probes_the_push_after_endbr(self):
        """The kernel emulates that. A lasting probe stays where perf puts it."""
        program = fixture("call_chain.c", flags=[*FRAMES, "-fcf-protection", "-fno-shrink-wrap"])
        self.sonde("add", "-x", program, f"{self.group}:lasting=descend")
        for words, offset in (["-x", program, "descend"], 4), (["-e", f"{self.group}:lasting"], 0):
            self.sonde("record", "-g", *words, "--", program, 0, "descend")
            self.assertEqual([names(hit)[:names(hit).index("main")] for hit in self.hits()],
                             [["descend"] * depth for depth in (1, 2, 3)])
            self.assertIn(f"descend+{offset:#x}", self.sonde("script", "-F", "ip,sym,symoff").stdout)

    def test_dwarf_unwinds_without_frame_pointers(self):
        self.sonde("record", "--call-graph", "dwarf", "-x", WITHOUT_FRAMES, "inner", "--",
                   WITHOUT_FRAMES, 2, "child")
        hits = self.hits()
        self.assert_known_chain(hits[1])
        self.assertEqual([names(hit)[-1] for hit in hits], ["_start"] * 3)
        self.assertEqual(names(self.hits("--max-stack", 2, "--no-inline")[0]), ["inner", "outer"])

    def test_dwarf_unwinds_through_a_signal(self):
        hit = self.trace("--call-graph", "dwarf", "-x", WITHOUT_FRAMES, "inner", "--",
                         WITHOUT_FRAMES, 0, "signal").hits[0]
        self.assertEqual([name for name in names(hit) if name in ("on_signal", "main", "_start")],
                         ["on_signal", "main", "_start"])

    @needs_tool("perf")
    def test_dwarf_unwinds_what_perf_recorded(self):
        self.command("perf", "probe", "-x", WITHOUT_FRAMES, f"{self.group}:inner=inner",
                     env={"HOME": self.dir})
        self.command("perf", "record", "-N", "--no-bpf-event", "--call-graph", "dwarf", "-e",
                     f"{self.group}:inner", "-o", "perf.data", WITHOUT_FRAMES)
        self.assert_known_chain(self.hits()[0])

    @needs_tool("perf")
    def test_perf_unwinds_what_sonde_recorded(self):
        def assert_perf_unwinds():
            self.assertRegex(self.command("perf", "script", "-i", "perf.data").stdout,
                             r"(?s) hit\+.* main\+.* _start\+")

        record = ["record", "--call-graph", "dwarf", "-x", self.program, "hit"]
        self.sonde(*record, "--", self.program, "loop", 1)
        assert_perf_unwinds()
        target = self.start_waiting(self.program, "wait", "loop", 1)
        recorder = self.start_sonde(*record, "-p", target.pid)
        self.finish(target)
        self.finish(recorder)
        assert_perf_unwinds()

    def test_vdso_has_symbols_and_callers_on_its_own_kernel_only(self):
        def vdso_stack():
            return next(names(hit) for hit in self.hits()
                        if hit["stack"][0]["binary"] == "[vdso]")

        self.sonde("record", "--call-graph", "dwarf", "-e", "page-faults", "--", CLOCK_READER)
        self.assertRegex(" ".join(vdso_stack()), "^(__vdso_)?time read_clock main ")
        kernel = self.sonde("script", "--show-mmap-events").stdout.split("<")[1].split(">")[0]
        recording = self.dir / "perf.data"
        recording.write_bytes(recording.read_bytes().replace(bytes.fromhex(kernel), bytes(19) + b"1"))
        self.assertEqual(vdso_stack(), [None])

    def test_library_is_the_one_loaded_at_the_time(self):
        libraries = [fixture("relay.c", flags=[*FRAMES, "-shared", "-fPIC"], name=name)
                     for name in ("first.so", "second.so")]
        self.sonde("record", "-g", "-x", WITH_FRAMES, "inner", "--", WITH_FRAMES, 0, *libraries)
        self.assertEqual([(hit["stack"][1]["function"], hit["stack"][1]["binary"])
                          for hit in self.hits()], [("relay", path) for path in libraries])

    def functions_in(self, program):
        result = self.sonde("script", "--json", env={"HOME": self.dir})
        self.assertEqual(result.json[0]["args"], {"n": 0})
        return {frame["function"] for frame in result.json[0]["stack"]
                if frame["binary"] == str(program)}, "build ID" in result.stderr

    def test_rebuilt_program_gives_no_symbols(self):
        def overwrite(rebuilt, program):
            shutil.copy2(rebuilt, program)

        def link_anew(rebuilt, program):
            program.unlink()
            shutil.copy(rebuilt, program)
            # As a copy of the recording would be.
            os.utime(self.dir / "perf.data")

        for build_id, rebuild in itertools.product(("sha1", "none"), (overwrite, link_anew)):
            with self.subTest(build_id=build_id, rebuild=rebuild.__name__):
                first, rebuilt = (fixture("call_chain.c", flags=[*flags, f"-Wl,--build-id={build_id}"])
                                  for flags in (FRAMES, ["-O2"]))
                program = shutil.copy(first, self.dir / "program")
                self.sonde("record", "-g", "-x", program, "inner n", "--", program)
                self.assertIn("inner", self.functions_in(program)[0])
                rebuild(rebuilt, program)
                self.assertEqual(self.functions_in(program), ({None}, True))

    def test_recording_that_is_truncated_while_it_is_read(self):
        self.sonde("record", "--call-graph", "dwarf", "-x", WITHOUT_FRAMES, "inner", "--",
                   WITHOUT_FRAMES, 4000)
        script = self.start(SONDE, "script", "-i", "perf.data")
        script.stdout.readline()
        os.truncate(self.dir / "perf.data", 0)
        self.assertIn("was truncated", self.finish(script, status=1)[1])
