"""What a new user types by mistake, and the rarer ways to name a place."""

import os
import shutil
import subprocess

from harness import SONDE, TestCase, needs_uprobes
from harness.manual import SHOP


@needs_uprobes
class Slips(TestCase):
    def setUp(self):
        shutil.copy(SHOP, self.dir / "shop")

    def refusal(self, *words, status=1):
        return self.sonde(*words, status=status).stderr

    def test_forgotten_quotes(self):
        self.assertIn("write 'order name'", self.refusal("add", "-n", "-x", "./shop", "order", "name"))
        self.assertNotIn("one word", self.refusal("add", "-n", "-x", "./shop", "order", "other"))

    def test_misspelt_commands_and_options(self):
        for words, meant in ((["trac"], "'trace'"), (["delete"], "'del'"), (["add", "--jsno"], "'--json'"),
                             (["add", "-json"], "'--json'"), (["script", "--inputs=a"], "'--input'"),
                             (["add", "--sa", "x", "--s"], "'--save'"), (["probe", "--lsit"], "'--list'")):
            self.assertIn(f"did you mean {meant}", self.refusal(*words, status=2))
        self.assertIn("options go after the command", self.refusal("-x", "./shop", "funcs", status=2))

    def test_forgotten_dashes(self):
        self.assertIn("after --", self.refusal("trace", "-x", "./shop", "order", "./shop"))

    def test_forgotten_program(self):
        self.assertIn("add -x ./shop", self.refusal("trace", "order name", "--", "./shop"))

    def test_program_without_its_option(self):
        for words in (["funcs", "./shop"], ["lines", "./shop", "order"], ["vars", "./shop", "order"]):
            self.assertIn("with -x ./shop", self.refusal(*words, status=2))

    def test_target_that_no_spec_follows(self):
        self.assertIn("nothing is asked of libc",
                      self.refusal("add", "-n", "-x", "./shop", "order", "-x", "libc", status=2))

    def test_dashes_without_a_command(self):
        self.assertIn("no command follows", self.refusal("trace", "-x", "./shop", "nothing", "--", status=2))

    def test_optional_number_as_a_word_of_its_own(self):
        self.assertIn("item->stock", self.sonde("vars", "-x", "./shop", "--members", 2, "reserve:6").stdout)

    def test_folder_that_is_not_there(self):
        self.assertEqual(self.sonde("funcs", "-x", "./shop", "--debug-dir", "nope", "order").stderr,
                         "warning: --debug-dir nope: No such file or directory\n")

    def test_closed_streams_do_not_become_the_recording(self):
        self.command("sh", "-c", '"$0" record -x ./shop order -- ./shop <&- >&- 2>&-', SONDE)
        self.assertEqual(self.sonde("script", "--json").json[-1]["hits"], 63)

    def test_duration_of_what_is_no_call(self):
        self.assertIn("only a FUNC%call", self.refusal("trace", "-x", "./shop", "order", "--filter",
                                                       "duration > 1ms", "--", "./shop"))

    def test_specs_in_other_syntaxes(self):
        for spec, status, hint in (("order:3-7", 2, "FUNC:*"), ("order name,count", 2, "spaces part"),
                                   ("order %return", 2, "without a space"), ("order:return", 2, "FUNC%return"),
                                   ("order%return retval", 1, "is $retval"),
                                   ("order%return $ret", 2, "$retval")):
            self.assertIn(hint, self.refusal("add", "-n", "-x", "./shop", spec, status=status))

    def test_second_histogram(self):
        self.assertIn("only once", self.refusal("report", "--hist", "a", "--hist", "b", status=2))

    def test_pipe_that_nobody_reads(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer) as pipe:
            result = subprocess.run([SONDE, "record", "-o", "-", "-x", "./shop", "order", "--", "./shop"],
                                    cwd=self.dir, stdout=pipe, stderr=subprocess.PIPE, text=True)
        self.assertEqual(result.returncode, 1)
        self.assertIn("'-i -'", result.stderr)

    def test_counting_by_stack_takes_stacks(self):
        result = self.sonde("trace", "-x", "./shop", "find", "--format", "folded", "--", "./shop")
        self.assertRegex(result.stdout, r"^shop;.*main;order;reserve;find 63\n$")

    def test_misspelt_command_leaves_the_last_recording(self):
        record = ["record", "-x", "./shop", "order", "--"]
        self.sonde(*record, "./shpo", status=1)
        self.assertEqual(list(self.dir.glob("perf.data*")), [])
        self.sonde(*record, "./shop")
        self.sonde(*record, "./shpo", status=1)
        self.assertEqual(self.sonde("script", "--json").json[-1]["hits"], 63)

    def test_tracefs_that_a_sandbox_hides(self):
        self.sonde("list", "none")
        result = self.command("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel; "$0" list',
                              SONDE, status=1)
        self.assertRegex(result.stderr, "tracefs .* is hidden.*\nhint: ")

    def test_kernel_without_tracefs(self):
        result = self.command("unshare", "-m", "sh", "-c",
                              'umount -l /sys; mount -t tmpfs none /sys; "$0" list', SONDE, status=1)
        self.assertRegex(result.stderr, "no tracefs\nhint: .*CONFIG_UPROBE_EVENTS")

    def test_addresses_and_offsets(self):
        symbols = self.command("nm", "shop").stdout.split()
        address = symbols[symbols.index("order") - 2]
        for point in (f"0x{address}", "order+0"):
            result = self.trace("-x", "./shop", f"{point} name count", "--", "./shop")
            self.assertEqual((len(result.hits), result.hits[1]["args"]),
                             (63, {"name": "rice", "count": 4}))
