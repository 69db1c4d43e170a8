"""sonde vars: what it lists, and how it explains."""

from harness import TestCase, fixture, line_of, vmlinux


class Vars(TestCase):
    def setUp(self):
        self.places = fixture("values_places.c")
        self.types = fixture("values_types.c", "values_other.c")

    def listed(self, program, *words):
        return {item["name"]: item for item in self.sonde("vars", "--json", "-x", program, *words).json}

    def test_types_are_spelt_as_in_c(self):
        listed = self.listed(self.types, "--members", "compounds box rows p")
        self.assertEqual({name: item["type"] for name, item in listed.items()}, {
            "box": "struct box *", "box->grid": "int[2][3]", "box->half": "short int",
            "box->low": "unsigned char", "box->high": "unsigned char",
            "box->callback": "int (*)(const char *, ...)", "box->names": "const char *const *",
            "box->tail": "long int[]", "rows": "int (*)[3]", "p": "struct bits *",
            "p->a": "unsigned int : 3", "p->neg": "int : 5", "p->wide": "long unsigned int : 40",
            "p->on": "bool : 1"})

    def test_a_table_with_reasons_and_other_lines(self):
        first, last = line_of(self.places, "step 0"), line_of(self.places, "step 2")
        self.assertEqual(self.sonde("vars", "-x", self.places, "steps").stdout,
                         f"steps at {self.places.source}:{first - 4} (steps+0)\n"
                         "  n     int  readable\n"
                         f"  step  int  optimized out; readable at lines {first}-{last}\n")

    def test_range(self):
        unoptimized = fixture("values_places.c", flags=["-O0"])
        inner = line_of(unoptimized, "inner")
        listed = self.listed(unoptimized, "--range", f"values_places.c:{inner}")
        self.assertEqual(list(listed), ["x", "v"])
        self.assertEqual(listed["v"]["lines"], f"{inner - 1}-{inner}")

    def test_every_line(self):
        first = line_of(self.places, "step 0")
        listed = self.sonde("vars", "--json", "-x", self.places, "steps:* step").json
        self.assertEqual([item["site"]["line"] for item in listed if item["available"]],
                         [first, first + 1, first + 2])

    def test_externs_and_filter(self):
        listed = self.listed(self.types, "--externs", "--filter", "!n", "statics")
        self.assertEqual({name: (item["kind"], item["available"]) for name, item in listed.items()}, {
            "calls": ("local", True), "counter": ("global", True), "twin": ("global", True),
            "defined_elsewhere": ("global", True), "per_thread": ("global", False)})

    def test_result_and_caller(self):
        self.assertEqual(self.listed(self.places, "two_of%return")["$retval"]["type"], "struct two")
        point = f"values_places.c:{line_of(self.places, 'forgotten')}"
        self.assertTrue(self.listed(self.places, point)["gone"]["depends_on_caller"])

    def test_suggestions(self):
        for spec, hint in [("compounds hiden", "'hidden'"), ("compounds box->grit", "'grid'"),
                           ("statics countr", "'counter'"), ("compounds (struct bitz *)p", "'bits'")]:
            self.assertIn(f"did you mean {hint}",
                          self.sonde("vars", "-x", self.types, spec, status=1).stderr)

    def test_without_debuginfo_or_a_point(self):
        bare = fixture("values_places.c", flags=["-O2", "-g0"])
        self.assertIn("debuginfo", self.sonde("vars", "-x", bare, "steps", status=1).stderr)
        self.sonde("vars", "-x", self.places, status=2)

    def test_kernel(self):
        listed = self.sonde("vars", "--json", "-k", vmlinux("6.12"),
                            "vfs_read file count jiffies current->tgid").json
        self.assertEqual([(item["type"], item["available"]) for item in listed],
                         [("struct file *", True), ("size_t", True), ("u64", True), ("pid_t", True)])
