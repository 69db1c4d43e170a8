"""Debian's own libc, libstdc++, python and bash, in private copies; IFUNC and SDT markers."""

import platform
import re
import shutil
import unittest

from harness import TestCase, fixture, needs_tool, needs_uprobes


@needs_uprobes
class Libc(TestCase):
    def run_with(self, program, *args):
        self.install(self.system_library("libc.so.6"), "libc.so.6")
        return self.trace_unharmed(args, [program], env={"LD_LIBRARY_PATH": self.dir})

    def test_ifunc_counts_calls(self):
        result = self.run_with(fixture("programs/ifunc.c"), "-x", "libc", "strlen s=$arg1:string")
        self.assertEqual(result.values_in("strlen", "s").count("a marked string"), 100)

    def test_imported_ifunc_returns(self):
        program = fixture("programs/ifunc.c")
        result = self.run_with(program, "-x", program, "strlen%call s=$arg1:string $retval:u64")
        self.assertEqual(result.args_in("strlen").count({"s": "a marked string", "$retval": 15}), 100)

    def test_alias_with_its_parameter(self):
        result = self.run_with(fixture("programs/library_calls.c"), "-x", "libc",
                               "malloc%call bytes $retval")
        address = re.search(r"block at (\w+)", result.stderr)[1]
        self.assertEqual(result.args_in("malloc").count({"bytes": 12345, "$retval": address}), 1)

    @unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")
    def test_symbol_versions(self):
        program = fixture("programs/library_calls.c")
        for name, sizes in [("memcpy@GLIBC_2.2.5", [771]), ("memcpy", [771, 772])]:
            with self.subTest(name=name):
                result = self.run_with(program, "-x", "libc", f"{name} size=$arg3:u64",
                                       "--filter", "size == 771 || size == 772")
                self.assertEqual([hit["args"]["size"] for hit in result.hits], sizes)

    @unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")
    def test_function_in_the_vdso_is_refused(self):
        self.assertIn("vDSO", self.sonde("add", "-n", "-x", "libc", "time", status=1).stderr)


@needs_uprobes
class Ifunc(TestCase):
    def test_own_resolvers(self):
        for flags in (["-O2"], ["-O0"], ["-O2", "-static", "-fno-pie"]):
            with self.subTest(flags=flags):
                program = fixture("programs/ifunc.c", flags=flags)
                result = self.trace_unharmed(["-x", program, "scale%call n $retval", "cloned n",
                                              "pick_scale"], [program])
                self.assertEqual(result.args_in("scale"), [{"n": n, "$retval": 3 * n} for n in range(3)])
                self.assertEqual(result.values_in("cloned", "n"), [0, 1, 2])
                self.assertEqual(len(result.hits), 7)


class IfuncOnArm64(TestCase):
    def test_implementations_in_glibc(self):
        program = fixture("programs/ifunc.c", cc="aarch64-linux-gnu-gcc", flags=["-O2", "-static"])
        symbols = self.command("aarch64-linux-gnu-nm", program).stdout
        names = re.findall(r" (__strlen_(?:asimd|generic|mte))$", symbols, re.M)
        self.assertGreater(len(names), 1)

        def places(*specs):
            lines = self.sonde("add", "-n", "-x", program, *specs).stdout.splitlines()
            return sorted(line.split()[1] for line in lines)

        self.assertEqual(places("strlen"), places(*names))


@needs_uprobes
class Markers(TestCase):
    def test_operands_sites_and_semaphores(self):
        for build in ({"flags": ["-O2"]}, {"flags": ["-O0"]}, {"cc": "clang"},
                      {"flags": ["-O2", "-fno-pie", "-no-pie", "-g0", "-fuse-ld=gold"]}):
            with self.subTest(**build):
                program = fixture("programs/markers.c", **build)
                result = self.trace_unharmed(
                    ["-x", program, "%shop:sizes", "sdt_shop:places", "%guarded",
                     "%shop:order name=$arg1:string count=$arg2"], [program])
                self.assertEqual([(hit["event"], hit["args"]) for hit in result.hits], [
                    ("sdt_shop:sizes", {"arg1": -1, "arg2": 65535, "arg3": -70000, "arg4": 2**64 - 1}),
                    ("sdt_shop:places", {"arg1": 5, "arg2": 31, "arg3": -7}),
                    ("sdt_shop:order", {"name": "apples", "count": 3}),
                    ("sdt_shop:order", {"name": "single", "count": 1}),
                    ("sdt_shop:guarded", {"arg1": 42})])

    def test_semaphore_that_the_kernel_may_miss(self):
        program = fixture("programs/markers.c", flags=["-O2", "-fuse-ld=lld"])
        self.assertIn("page twice", self.sonde("add", "-n", "-x", program, "%guarded").stderr)
        self.assertEqual([hit["args"] for hit in self.trace_unharmed(
            ["-x", program, "%guarded"], [program]).hits], [{"arg1": 42}])

    def test_operand_that_adds_two_registers(self):
        program = fixture("programs/markers.c")
        hit, = self.trace_unharmed(["-x", program, "%shop:indexed"], [program]).hits
        self.assertIn("unavailable", hit["args"]["arg1"])
        self.assertEqual(hit["args"]["arg2"], 1)

    def test_listing_and_mistakes(self):
        program = fixture("programs/markers.c")
        self.assertIn("shop:order", self.sonde("funcs", "-x", program).stdout)
        for spec, words in [("%shop:oder", "shop:order"), ("%shop:order $arg3", "no argument 3")]:
            self.assertIn(words, self.sonde("add", "-n", "-x", program, spec, status=1).stderr)

    @needs_tool("/usr/bin/python3.11")
    def test_python(self):
        python = self.install("/usr/bin/python3.11", "python3.11")
        (self.dir / "job.py").write_text("def work():\n    print('hi')\nwork()\nwork()\n")
        # Python 3.11 passes function__entry only while the semaphore of line is set too.
        result = self.trace_unharmed(
            ["-x", python, "%python:function__entry file=$arg1:string name=$arg2:string line=$arg3",
             "%python:line name=$arg2:string line=$arg3", "--filter", 'name == "work"'], [python, "-S", "job.py"])
        self.assertEqual([hit["args"] for hit in result.hits],
                         [{"file": f"{self.dir}/job.py", "name": "work", "line": 1},
                          {"name": "work", "line": 2}] * 2)


@needs_uprobes
class StrippedSoftware(TestCase):
    def test_bash(self):
        bash = self.install(shutil.which("bash"), "bash")
        result = self.trace_unharmed(
            ["-x", "bash", "cd_builtin%call word=+0(+0(+8($arg1))):string $retval:s32"],
            [bash, "-c", "cd /; cd /nowhere 2>/dev/null; pwd; exit 3"])
        self.assertEqual(result.args_in("cd_builtin"),
                         [{"word": "/", "$retval": 0}, {"word": "/nowhere", "$retval": 1}])

    def test_libstdcxx(self):
        self.install(self.system_library("libstdc++.so.6"), "libstdc++.so.6")
        # From C++20 on, a program has its own copies of std::string's functions.
        program = fixture("programs/shop.cpp", flags=["-O2", "-std=c++17"])
        result = self.trace_unharmed(
            ["-x", program, "basic_string::_M_create length=+0($arg2):u64",
             "-x", "stdc++", "operator new%call size=$arg1:u64"],
            [program], env={"LD_LIBRARY_PATH": self.dir})
        self.assertEqual([hit["args"] for hit in result.hits], [{"length": 35}, {"size": 36}])
