"""Input past a limit is refused by that limit, before it has used much memory or time."""

from harness import SONDE, TestCase
from harness.manual import SHOP


class Limits(TestCase):
    def refusal(self, *words, stdin="", status=1):
        return self.command("prlimit", f"--as={1 << 30}", "--cpu=5", SONDE, *words, stdin=stdin,
                            status=status).stderr.splitlines()[0]

    def test_specs(self):
        for spec, reason in (("order " + "*" * 9000 + "name", "more than 64 deep"),
                             ("order " + "+0(" * 100 + "%di" + ")" * 100, "more than 64 deep"),
                             ("o" * 20000, "longer than 16384"),
                             ("order " + " ".join(f"a{n}=count" for n in range(129)), "too many")):
            self.assertIn(reason, self.refusal("add", "-n", "-x", SHOP, spec, status=2))

    def test_files_of_specs(self):
        for text, reason in (("order\n" * 3_000_000, "larger than 16 MB"), ("o" * 100_000, "a line longer")):
            self.assertIn(reason, self.refusal("add", "-n", "-x", SHOP, "--specs", "-", stdin=text))

    def test_filters_on_names(self):
        self.assertIn("more than 64 deep", self.refusal("funcs", "-x", SHOP, "!" * 9000 + "a", status=2))

    def test_plans(self):
        self.assertIn("larger than the limit", self.refusal("add", "-n", "--plan", "/dev/zero"))
        for text, reason in (("[" * 100_000, "too deep"), ("[" + "{}," * 5_000_000 + "0]", "objects and arrays")):
            self.assertIn(reason, self.refusal("add", "-n", "--plan", "-", stdin=text))

    def test_packed_modules(self):
        for packer in ("zstd", "xz -0"):
            self.command("sh", "-c", f"head -c 100M /dev/zero | {packer} >bomb.ko")
            self.assertIn("4096 times its size", self.refusal("funcs", "-m", "./bomb.ko"))
        self.command("sh", "-c", 'xz <"$0" | head -c 1000 >cut.ko', SHOP)
        self.assertIn("damaged", self.refusal("funcs", "-m", "./cut.ko"))
