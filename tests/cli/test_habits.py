"""Help, man pages, completion, the pager, spec files and error messages."""

import re
import shlex
import time

from harness import ROOT, SONDE, TestCase, needs_tool
from harness.manual import SHOP


def commands(case):
    return re.findall(r"^  (\w+) ", case.sonde("--help").stdout.split("Commands:")[1], re.M)


class Help(TestCase):
    def test_each_command_leads_with_examples(self):
        self.assertLessEqual({"trace", "add", "list", "del", "funcs", "lines", "vars", "record",
                              "script", "report", "probe", "doctor", "cache"}, set(commands(self)))
        for command in commands(self):
            self.assertRegex(self.sonde(command, "--help").stdout,
                             rf"^sonde {command}: .*\n\nExamples:\n(  #.*\n)*  .*sonde {command}")

    @needs_tool("mandoc")
    def test_man_pages_have_the_options_that_the_parser_takes(self):
        for command in commands(self):
            page = self.sonde("help", "--man", command).stdout
            self.command("mandoc", "-Tlint", "-Werror", stdin=page)
            options = re.findall(r"\\-\\-[\w\\-]+?(?= \\f|\\f)", page.split(".SH OPTIONS")[1])
            names = {option.replace("\\", "") for option in options}
            completed = self.sonde("complete", f"sonde {command} --").stdout.split()
            self.assertEqual(names, set(completed) if command != "help" else {"--man", "--help"})
            for name in names - {"--help"}:
                result = self.sonde(command, f"{name}=0", "--help", status=None)
                self.assertNotIn("has no option", result.stderr)
        self.command("mandoc", "-Tlint", "-Werror", ROOT / "doc/man/sonde-spec.7")

    def test_the_manual_names_only_real_options(self):
        helps = {command: self.sonde(command, "--help").stdout for command in commands(self)}
        checked = 0
        for page in [ROOT / "README.md", *ROOT.glob("doc/*.md")]:
            for command, rest in re.findall(r"sonde (\w+) ([^`|\n]*)", page.read_text()):
                for option in re.findall(r"(?<!\S)--[a-z-]+", rest.split(" -- ")[0]):
                    self.assertIn(option, helps.get(command, option), f"{page.name}: {command}")
                    checked += 1
        self.assertGreater(checked, 30)

    def test_version(self):
        version = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1]
        self.assertEqual(self.sonde("--version").stdout, f"sonde {version}\n")
        self.assertIn(f"sonde ({version})", (ROOT / "packaging/debian/changelog").read_text())

    def test_an_error_has_a_caret_and_a_next_step(self):
        self.assertEqual(self.sonde("add", "-n", "-x", SHOP, "reserve:7 item->stok", status=1).stderr
                         .splitlines()[1:],
                         ["  reserve:7 item->stok", "                  ^~~~",
                          "hint: did you mean 'stock'?"])
        self.assertNotIn("\x1b", self.sonde("add", "-n", "f \x1b[2J", status=2).stderr)


class SpecFiles(TestCase):
    def test_files_as_people_save_them(self):
        expected = self.sonde("add", "-n", "-x", SHOP, "order count", "find%return").stdout
        for content in ("order count\nfind%return\n",
                        "\ufeff# Orders\r\n\r\n  order count\t# how many\r\nfind%return",
                        "order count\rfind%return \r"):
            (self.dir / "specs").write_bytes(content.encode())
            self.assertEqual(self.sonde("add", "-n", "-x", SHOP, "--specs", "specs").stdout, expected)
        (self.dir / "specs").write_bytes("order count\n".encode("utf-16"))
        self.assertIn("UTF-16", self.sonde("add", "-n", "--specs", "specs", status=2).stderr)


@needs_tool("tmux")
class Terminal(TestCase):
    def tmux(self, *words):
        return self.command("tmux", "-S", self.dir / "socket", "-f", "/dev/null", *words).stdout

    def start(self, shell, setup):
        (self.dir / "shop").symlink_to(SHOP)
        (self.dir / "sonde").symlink_to(SONDE)
        self.tmux("new-session", "-d", "-x", "150", "-y", "20", shell)
        self.addCleanup(self.tmux, "kill-server")
        self.tmux("send-keys", f"PATH=$PWD:$PATH; {setup}; echo READY$?", "Enter")
        self.expect("READY0")

    def expect(self, text):
        deadline = time.monotonic() + 30
        while text not in (screen := self.tmux("capture-pane", "-p")):
            self.assertLess(time.monotonic(), deadline, screen)
            time.sleep(0.05)

    def check_completion(self):
        for keys, result in [("sonde tra", "sonde trace"), ("-x ./shop 'rese", "-x ./shop 'reserve"),
                             (":7 cou", "'reserve:7 count"), (" item->st", "count item->stock")]:
            self.tmux("send-keys", "-l", "--", keys + "\t")
            self.expect(result)

    def test_bash_completes_functions_variables_and_members(self):
        self.start("bash --norc", f". {shlex.quote(str(ROOT))}/packaging/completion/sonde.bash")
        self.check_completion()

    @needs_tool("zsh")
    def test_zsh_completes_functions_variables_and_members(self):
        self.start("zsh -f", f"fpath+=({shlex.quote(str(ROOT))}/packaging/completion); "
                             "autoload compinit; compinit -u -D")
        self.check_completion()

    def test_a_listing_goes_through_the_pager(self):
        self.start("bash --norc", "export PAGER='sed s/^/PAGED/'")
        self.tmux("send-keys", "sonde lines -x ./shop order | head -1; sonde funcs -x ./shop find",
                  "Enter")
        self.expect("\nPAGED")
        self.assertEqual(self.tmux("capture-pane", "-p").count("\nPAGED"), 1)
