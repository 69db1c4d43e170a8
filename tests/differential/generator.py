"""Writes a C program from a seed.

Each statement has a line of its own. A second form of the program prints before each statement the
line's number and every variable that has a value there. With -fwrapv neither has undefined behaviour.
"""

import dataclasses
import random

PRELUDE = """\
#include <stdbool.h>
#include <stdio.h>
#define AT(...) printf("%d", __LINE__); __VA_ARGS__; printf("\\n");
#define SHOW(x) printf(" %s=%s%llu", #x, (x) < 0 ? "-" : "", \\
	(x) < 0 ? -(unsigned long long)(x) : (unsigned long long)(x))
enum level { LOW = -1, MIDDLE, HIGH };
struct pair { int x; short y; };
struct wide { long lo; unsigned long hi; };
struct bits { unsigned a : 3; int b : 7; long c; signed char d; };
volatile long sink;
__attribute__((noinline)) void keep(const void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }
__attribute__((noinline)) long mix(long v) { __asm__ volatile("" : "+r"(v)); return v * 31 + 7; }
"""

SCALARS = ["signed char", "unsigned char", "short", "unsigned short", "int", "int", "unsigned",
           "long", "long", "unsigned long", "bool", "enum level"]
# The suffixes that reach the numbers in each.
COMPOUNDS = {"struct pair": [".x", ".y"], "struct wide": [".lo", ".hi"],
             "struct bits": [".a", ".b", ".c", ".d"]}
ARRAY = "int[3]"
LINKAGES = ["__attribute__((noinline))", "static __attribute__((noinline))",
            "static inline __attribute__((always_inline))"]


def parts_of(kind):
    return ["[0]", "[1]", "[2]"] if kind == ARRAY else COMPOUNDS.get(kind, [""])


@dataclasses.dataclass
class Function:
    name: str
    parameters: list


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = PRELUDE.splitlines()
        self.shown = {}
        self.indent = 1
        self.functions = []
        self.blocks = []
        self.names_used = 0

    def visible(self):
        return {name: kind for block in self.blocks for name, kind in block.items()}

    def numbers(self, without=None):
        return [name + part for name, kind in self.visible().items() if name != without
                for part in parts_of(kind)]

    def emit(self, text, traced=True, without=None):
        shown = ", ".join(f"SHOW({number})" for number in self.numbers(without))
        self.lines.append("\t" * self.indent + text)
        if traced:
            self.shown[len(self.lines)] = f"AT({shown})"

    def expression(self, depth=2, without=None):
        pick, numbers = self.random.choice, self.numbers(without)
        if depth == 0 or self.random.random() < 0.25:
            if numbers and self.random.random() < 0.8:
                return pick(numbers)
            return str(pick([0, 1, -3, 77, 200, 40000, -70000, 0x123456789]))
        left, right = (self.expression(depth - 1, without) for _ in range(2))
        return pick([f"({left} + {right})", f"({left} - {right})", f"({left} * {right})",
                     f"({left} ^ {right})", f"({left} & {right})", f"({left} >> {pick([1, 5])})",
                     f"({left} / {pick([3, 8])})", f"({left} % 10)", f"({left} < {right})",
                     f"({left} > {right} ? {left} : {right})", f"(~(long){left})", f"mix({left})"])

    def value(self, kind, without=None):
        if kind == "enum level":
            return f"(enum level)((unsigned long){self.expression(1, without)} % 3 - 1)"
        if kind in SCALARS:
            return self.expression(2, without)
        items = ", ".join(self.expression(1, without) for _ in parts_of(kind))
        return f"{{ {items} }}" if kind == ARRAY else f"({kind}){{ {items} }}"

    def fresh_name(self):
        self.names_used += 1
        return f"v{self.names_used}"

    def declare(self):
        kind = self.random.choice(SCALARS + [*COMPOUNDS, ARRAY])
        outer = [name for name in self.visible() if name not in self.blocks[-1] and name[0] == "v"]
        hides = outer and self.random.random() < 0.25
        name = self.random.choice(outer) if hides else self.fresh_name()
        declarator = f"int {name}[3]" if kind == ARRAY else f"{kind} {name}"
        self.emit(f"{declarator} = {self.value(kind, name)};", without=name)
        self.blocks[-1][name] = kind

    def assign(self):
        name, kind = self.random.choice([item for item in self.visible().items()
                                         if item[0][0] == "v"])
        value = self.value(kind if kind in SCALARS else "long")
        self.emit(f"{name}{self.random.choice(parts_of(kind))} = {value};")

    def call(self, function):
        return f"{function.name}({', '.join(self.value(kind) for kind in function.parameters)})"

    def nested(self, head, names):
        self.emit(head, traced=False)
        self.blocks.append(names)
        self.blocks.append({})
        self.indent += 1
        self.statements(self.random.randint(2, 4))
        self.indent -= 1
        del self.blocks[-2:]
        self.emit("}", traced=False)

    def statements(self, count):
        for _ in range(count):
            choice = self.random.random()
            if choice < 0.35:
                self.declare()
            elif choice < 0.55:
                self.assign()
            elif choice < 0.68 or len(self.blocks) > 3:
                self.emit(f"sink = {self.expression()};")
            elif choice < 0.72:
                self.emit(f"keep(&{self.random.choice(list(self.visible()))});")
            elif choice < 0.82 and self.functions and len(self.blocks) == 1:
                self.emit(f"sink = {self.call(self.random.choice(self.functions))};")
            elif choice < 0.92:
                self.nested(f"if ({self.expression(1)} & 1) {{", {})
            else:
                index = f"i{len(self.blocks)}"
                self.nested(f"for (int {index} = 0; {index} < (sink & 1) + 2; {index}++) {{",
                            {index: "int"})

    def function(self):
        kinds = self.random.choices(SCALARS + list(COMPOUNDS), k=self.random.randint(1, 8))
        parameters = {self.fresh_name(): kind for kind in kinds}
        function = Function(f"fn{len(self.functions)}", kinds)
        listed = ", ".join(f"{kind} {name}" for name, kind in parameters.items())
        self.lines += [f"{self.random.choice(LINKAGES)} long {function.name}({listed})", "{"]
        self.blocks = [parameters]
        self.statements(self.random.randint(4, 9))
        self.emit(f"return {self.expression()};")
        self.lines.append("}")
        self.functions.append(function)

    def main(self):
        self.lines += ["int main(int argc, char **argv)", "{"]
        self.blocks = [{"argc": "int"}]
        for function in self.functions * 2:
            self.emit(f"sink = {self.call(function)};", traced=False)
        self.lines += ["\treturn 0;", "}"]


def generate(seed, functions=5):
    """Returns the program, the form of it that prints, and the lines that are statements."""
    writer = Writer(seed)
    for _ in range(functions):
        writer.function()
    writer.main()
    printing = [writer.shown.get(number, "") + line for number, line in enumerate(writer.lines, 1)]
    return "\n".join(writer.lines) + "\n", "\n".join(printing) + "\n", set(writer.shown)
