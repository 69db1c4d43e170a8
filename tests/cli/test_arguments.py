"""The fields that arguments become, the kernel's limits, and what is refused."""

from harness import TestCase, fixture, needs_uprobes
from harness.values import args_by_event


def fields_in(line):
    return [word.partition("=")[::2] for word in line.split()[2:]]


class Fields(TestCase):
    def definitions(self, spec, source="values/types.c"):
        return self.sonde("add", "-n", "-x", fixture(source), spec).stdout.splitlines()

    def test_numbers_in_registers_need_no_helpers(self):
        [line] = self.definitions("signed_integers $params last=d:x16")
        self.assertEqual(line.split()[2:],
                         ["a=%di:s8", "b=%si:s16", "c=%dx:s32", "d=%cx:s64", "last=%cx:x16"])

    def test_helpers_come_after_the_values(self):
        [line] = self.definitions("whole r r->id r->path")
        fields = fields_in(line)
        self.assertEqual(fields[:3], [("r", "%di:x64"), ("id", "+0(%di):s32"),
                                      ("path", "+0(+8(%di)):string")])
        self.assertEqual([name for name, _ in fields[3:] if "__" not in name], [])

    def test_a_name_is_given_only_to_a_field_that_holds_the_value_everywhere(self):
        lines = self.definitions("note id extra", "values/optimized.c")
        self.assertEqual([[name for name, _ in fields_in(line)] for line in lines],
                         [["id", "extra__0", "__site"]] * 2)
        [line] = self.definitions("bitfields p->a p->negative")
        self.assertEqual([field for field in fields_in(line) if "__" not in field[0]],
                         [("a", "+0(%di):b3@0/32")])

    def test_names_are_valid_and_unique(self):
        [line] = self.definitions("by_value common_pid=p.x __site=t.low s.a (char)t.low t.low")
        names = [name for name, _ in fields_in(line)]
        self.assertEqual(len(set(names)), len(names))
        self.assertFalse({"common_pid", "__site"} & set(names))

    @needs_uprobes
    def test_a_glob_is_one_event_within_the_limits(self):
        program = fixture("values/types.c")
        found = args_by_event(self.trace("-x", program, "[a-z]* $vars", "--", program))
        self.assertEqual(found["many"], [dict(zip("abcdefgh", range(1, 9)))])
        self.assertEqual(found["texts"][0]["constant"], "constant")
        self.assertEqual(found["by_value"][0]["s"], {"a": 55, "b": 66, "c": 77})


class Refusals(TestCase):
    def test_the_cause_the_place_and_the_next_step(self):
        program = fixture("values/types.c")
        chain = "*" * 14 + "(long " + "*" * 14 + ")r"
        crowd = " ".join(f"big->numbers[{i}]" for i in range(127))
        for spec, marked, cause, step in (
            ("arrays b->grid[3]", "[3]", "'int[3][4]' has no element 3", "cast it"),
            ("arrays b->grid[0][4]", "[4]", "'int[4]' has no element 4", "cast it"),
            ("arrays rows[5][-1]", "[-1]", "has no element -1", "cast it"),
            ("whole r->nmae", "nmae", "no member 'nmae'", "did you mean 'name'?"),
            ("whole r->id->x", "x", "'int' has no members", "cast it"),
            ("whole *r->id", "*", "'int' is not a pointer", ""),
            ("texts *untyped", "*", "does not point to data", "*(int *)POINTER"),
            ("whole r->id:string", "string", "'int' is not text", ""),
            ("whole r->key:u8[4]", "u8[4]", "is too small", ""),
            ("bitfields &p->a", "&", "a bitfield has no address", ""),
            ("floats (long)f->twice", "(long)", "cannot be converted", ":x64"),
            ("half d", "d", "in a vector register", ""),
            ("half%return $retval", "$retval", "in a vector register", ""),
            ("whole%return $retval", "$retval", "returns nothing", ""),
            ("whole r r:x", "r:x", "two arguments are called 'r'", "NAME=r"),
            ("whole %rdi", "%rdi", "no register 'rdi'", "did you mean 'di'?"),
            ("globals @counter", "@counter", "for the kernel only", "without the @"),
            (f"whole {chain}", chain, "63 characters", "nearer"),
            (f"whole {crowd}", None, "no room", "several specs"),
        ):
            with self.subTest(spec[:40]):
                result = self.sonde("add", "-n", "-x", program, spec, status=None)
                message, text, carets, *hint = result.stderr.splitlines()
                self.assertNotEqual(result.status, 0)
                self.assertIn(cause, message)
                self.assertIn(step, "".join(hint))
                if marked:
                    self.assertEqual(text[carets.index("^"):len(carets)], marked)
