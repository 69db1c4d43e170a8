"""-x reaches the file that really runs, however it is named, linked or hidden."""

import os

from harness import TestCase, fixture, needs_root, needs_tool, needs_uprobes
from harness.live import LiveTestCase

ADDED = [{"a": 1, "b": 10}, {"a": 2, "b": 20}, {"a": 3, "b": 30}]


def relay_library(step):
    return fixture("programs/relay.c", name="librelay.so.1",
                   flags=["-O2", "-shared", "-fPIC", f"-DSTEP={step}", "-Wl,-soname,librelay.so.1"])


def relay_user(*flags):
    return fixture("programs/relay_user.c", flags=["-O2", relay_library(1), *flags])


class FileTest(TestCase):
    def probed_path(self, *args, **options):
        line = self.sonde("add", "-n", *args, **options).stdout.splitlines()[0]
        return line.split()[1].rpartition(":")[0]


@needs_uprobes
class Layouts(FileTest):
    def check(self, program, name=None, **options):
        result = self.trace_unharmed(["-x", name or program, "add a b"], [program], **options)
        self.assertEqual(result.args_in("add"), ADDED)

    def test_linkers(self):
        builds = [[f"-fuse-ld={linker}", kind] for linker in ("bfd", "gold", "lld")
                  for kind in ("-pie", "-no-pie", "-static")]
        builds += [["-static-pie"], ["-no-pie", "-Wl,--section-start=.text=0x900000"]]
        for flags in builds:
            with self.subTest(flags=flags):
                self.check(fixture("plain_add.c", flags=["-O1", *flags]))

    def test_code_in_a_segment_of_its_own(self):
        self.check(fixture("plain_add.c", flags=[
            "-O1", "-no-pie", '-Dnoinline=noinline, section(".far")',
            "-Wl,--section-start=.far=0x2000000"]))

    def test_odd_paths(self):
        self.check(self.install(fixture("plain_add.c"), "a b/c+d@e:f#g"))
        self.check(self.install(fixture("plain_add.c"), "a+b@c:d"))

    def test_command_on_path(self):
        self.install(fixture("plain_add.c"), "bin/adder")
        self.check("adder", env={"PATH": f"{self.dir}/bin:{os.environ['PATH']}"})

    def test_launched_command_before_one_on_path(self):
        self.check(self.install(fixture("plain_add.c"), "bin/ls"), name="ls")

    def test_debug_file_leads_to_its_program(self):
        program = self.install(fixture("plain_add.c", flags=["-O2", "-Wl,--build-id"]), "adder")
        self.command("objcopy", "--only-keep-debug", program, "adder.dbg")
        self.command("strip", program)
        self.check(program, name="./adder.dbg")
        self.assertEqual(self.probed_path("-x", "./adder.dbg", "add"), str(program))
        program.unlink()
        self.assertIn("holds only debuginfo",
                      self.sonde("add", "-n", "-x", "./adder.dbg", "add", status=1).stderr)

    @needs_tool("xz")
    def test_minidebuginfo(self):
        program = self.install(fixture("plain_add.c", flags=["-O2", "-Wl,--build-id"]), "adder")
        self.command("objcopy", "--only-keep-debug", program, "symbols")
        self.command("objcopy", "--strip-all", "--keep-symbol=add", "symbols")
        self.command("xz", "symbols")
        self.command("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=symbols.xz", program)
        result = self.trace_unharmed(["-x", program, "add%call a=$arg1:s32 $retval:s32"], [program])
        self.assertEqual(result.args_in("add"), [{"a": a, "$retval": 11 * a} for a in (1, 2, 3)])


@needs_uprobes
class Libraries(FileTest):
    def setUp(self):
        for step, folder in enumerate(("lib", "other", "preloaded"), 1):
            self.install(relay_library(step), f"{folder}/librelay.so.1")

    def check(self, link, step, env, name="relay"):
        program = self.install(relay_user(f"-Wl,{link},-rpath,$ORIGIN/lib"), "user")
        result = self.trace_unharmed(["-x", name, "relay%return $retval"], [program], env=env)
        self.assertEqual(result.values_in("relay", "$retval"), [step, step + 2, step + 4])

    def test_search_order_of_the_dynamic_linker(self):
        other = {"LD_LIBRARY_PATH": self.dir / "other"}
        self.check("--enable-new-dtags", 1, {})
        self.check("--enable-new-dtags", 2, other, name="librelay")
        self.check("--disable-new-dtags", 1, other, name="librelay.so.1")

    def test_imported_function(self):
        self.check("--enable-new-dtags", 1, {}, name="./user")
        self.check("--enable-new-dtags", 3, {"LD_PRELOAD": self.dir / "preloaded/librelay.so.1"},
                   name="./user")

    def test_script_means_its_interpreter_s_libraries(self):
        program = self.install(relay_user("-Wl,-rpath,$ORIGIN/other"), "user")
        script = self.dir / "script"
        script.write_text(f"#!{program}\n")
        script.chmod(0o755)
        result = self.trace_unharmed(["-x", "relay", "relay%return $retval"], [script])
        self.assertEqual(result.values_in("relay", "$retval"), [2, 4, 6])


@needs_uprobes
class Processes(FileTest, LiveTestCase):
    def attach(self, process, *args):
        """Traces the rest of the process's run, and gives the arguments of the hits."""
        # The command runs once the probes are on, and lasts as long as the process.
        release = (f"echo >/proc/{process.pid}/fd/0; "
                   f"while grep -q '^State:.[^Z]' /proc/{process.pid}/status; do sleep 0.02; done")
        result = self.trace("-p", process.pid, *args, "--", "sh", "-c", release)
        self.assertEqual(process.wait(), 0)
        return [hit["args"] for hit in result.hits]

    def test_deleted_program_and_replaced_library(self):
        library = self.install(relay_library(2), "librelay.so.1")
        program = self.install(relay_user("-Wl,-rpath,$ORIGIN"), "user")
        process = self.start_waiting(program, "ready")
        program.unlink()
        library.unlink()
        self.install(relay_library(3), "librelay.so.1")
        self.assertEqual(self.attach(process, "-x", program, "twice value",
                                     "-x", library, "relay%return $retval"),
                         [{"value": 0}, {"$retval": 2}, {"value": 1}, {"$retval": 4},
                          {"value": 2}, {"$retval": 6}])

    @needs_root
    @needs_tool("unshare")
    def test_mount_namespace(self):
        self.install(relay_library(1), "lib/librelay.so.1")
        self.install(relay_library(3), "hidden/librelay.so.1.0")
        (self.dir / "hidden/librelay.so.1").symlink_to(self.dir / "lib/librelay.so.1.0")
        program = self.install(relay_user("-Wl,-rpath,$ORIGIN/lib"), "user")
        process = self.start_waiting(
            "unshare", "--mount", "sh", "-c",
            f"mount --bind {self.dir}/hidden {self.dir}/lib && exec {program} ready")
        inside = f"/proc/{process.pid}/root{self.dir}/lib/librelay.so.1.0"
        self.assertEqual(self.probed_path("--target-ns", process.pid, "-x",
                                          self.dir / "lib/librelay.so.1", "relay"), inside)
        self.assertEqual(self.probed_path("-p", process.pid, "relay"), inside)
        self.assertEqual(self.probed_path("-p", process.pid, "twice"), str(program))
        self.assertEqual(self.attach(process, "-x", "relay", "relay%return $retval"),
                         [{"$retval": 3}, {"$retval": 5}, {"$retval": 7}])

    def test_replaced_file_is_stale(self):
        program = self.install(fixture("plain_add.c"), "adder")
        self.sonde("add", "-x", program, f"{self.group}:sum=add")
        listed, = self.sonde("list", "--json", f"{self.group}:*").json
        self.assertEqual((listed["stale"], listed["sites"][0]["function"]), (False, "add"))
        program.unlink()
        self.install(fixture("plain_add.c", flags=["-O0"]), "adder")
        self.assertTrue(self.sonde("list", "--json", f"{self.group}:*").json[0]["stale"])


class Names(FileTest):
    def test_short_names_of_installed_libraries(self):
        libc = self.system_library("libc.so.6")
        for name in ("libc", "c", "libc.so.6"):
            self.assertEqual(self.probed_path("-x", name, "malloc"), str(libc))
        self.assertIn("probe_libc/malloc", self.sonde("add", "-n", "-x", "libc", "malloc").stdout)

    def test_two_libraries_with_one_name(self):
        for version in (1, 2):
            self.install(fixture("programs/relay.c", flags=["-shared", f"-DSTEP={version}"]),
                         f"librelay.so.{version}")
        message = self.sonde("add", "-n", "-x", "relay", "relay", status=2,
                             env={"LD_LIBRARY_PATH": self.dir}).stderr
        self.assertIn("librelay.so.1", message)
        self.assertIn("librelay.so.2", message)

    def test_what_is_no_program(self):
        (self.dir / "script").write_text("#!/usr/bin/env python3\n")
        for name, words in [("./script", "-x python3"), ("no-such-thing", "no file, command or library"),
                            ("./missing", "No such file"), ("/tmp/", "not a regular file"),
                            (fixture("plain_add.c", flags=["-c"]), "not a program")]:
            self.assertIn(words, self.sonde("add", "-n", "-x", name, "add", status=1).stderr)
