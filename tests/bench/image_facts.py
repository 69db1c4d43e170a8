"""What binutils, LLVM and bpftool say of an x86-64 kernel image: evidence that owes nothing to sonde."""

import bisect
import collections
import dataclasses
import json
import math
import re
import shlex
import struct

Row = collections.namedtuple("Row", "file line is_statement")
Instruction = collections.namedtuple("Instruction", "text following successors patched_successors")
Part = collections.namedtuple("Part", "first_bit size")
NEARBY = 4
RANGE = re.compile(r"\[0x(\w+), 0x(\w+)\)(?:: (.*))?")


@dataclasses.dataclass(eq=False)
class Entry:
    """One of .debug_info. An attribute's value is its text, with a line for each item of a list."""

    tag: str
    parent: "Entry"
    attributes: dict = dataclasses.field(default_factory=dict)
    children: list = dataclasses.field(default_factory=list)

    @property
    def name(self):
        named = self.attributes.get("name") or self.attributes.get("abstract_origin", "")
        return named.partition('"')[2].rstrip('"')

    @property
    def place(self):
        """The file's base name, and the line."""
        return (self.attributes.get("decl_file", "").strip('"').rpartition("/")[2],
                int(self.attributes["decl_line"]))

    @property
    def type_name(self):
        return self.attributes.get("type", "").partition('"')[2].rstrip('"')

    @property
    def ranges(self):
        if "high_pc" in self.attributes:
            return [(int(self.attributes["low_pc"], 16), int(self.attributes["high_pc"], 16))]
        return [(int(start, 16), int(end, 16))
                for start, end, _ in RANGE.findall(self.attributes.get("ranges", ""))]

    @property
    def entry(self):
        if "entry_pc" in self.attributes:
            return int(self.attributes["entry_pc"], 16)
        return self.ranges[0][0] if self.ranges else None

    def variables(self, name):
        for child in self.children:
            if child.tag == "lexical_block":
                yield from child.variables(name)
            elif child.tag in ("variable", "formal_parameter") and child.name == name:
                yield child

    def locations(self):
        """(start, end, expression) for each item of the location list."""
        text = self.attributes.get("location", "")
        if "const_value" in self.attributes:
            text = f"DW_OP_consts {self.attributes['const_value']}, DW_OP_stack_value"
        if text.startswith("DW_OP"):
            return [(0, 1 << 64, text)]
        return [(int(start, 16), int(end, 16), expression)
                for start, end, expression in RANGE.findall(text)]


def parse_entries(dump):
    """Yields the outermost entries of llvm-dwarfdump's text."""
    for tree in re.split(r"^(?=0x\w+: DW_TAG)", dump, flags=re.M)[1:]:
        path = []
        for indent, tag, body in re.findall(r"^0x\w+: ( *)DW_TAG_(\w+)\n((?:.+\n)*)", tree, re.M):
            del path[len(indent) // 2:]
            attributes = re.findall(r"DW_AT_(\w+)\t\((.*(?:\n +\[.*)*)\)", body)
            path.append(Entry(tag, path[-1] if path else None, dict(attributes)))
            if path[-1].parent:
                path[-1].parent.children.append(path[-1])
        yield path[0]


class Types:
    """From BTF. A type is spelled as llvm-dwarfdump does, without `struct`."""

    ALIASES = ("TYPEDEF", "CONST", "VOLATILE", "RESTRICT", "TYPE_TAG")

    def __init__(self, dump):
        self.by_id = {kind["id"]: kind for kind in json.loads(dump)["types"]}
        self.by_name = collections.defaultdict(list)
        for kind in self.by_id.values():
            if "size" in kind or kind["kind"] == "TYPEDEF":
                self.by_name[kind["name"]].append(kind)

    def underlying(self, kind, through=()):
        while kind.get("kind") in (*self.ALIASES, *through):
            kind = self.by_id.get(kind["type_id"], {})
        return kind

    def size(self, kind):
        kind = self.underlying(kind)
        if kind.get("kind") == "ARRAY":
            return kind["nr_elems"] * self.size(self.by_id[kind["type_id"]])
        return kind.get("size", 8)

    def members(self, kind, start=0):
        for member in self.underlying(kind, through=["PTR"]).get("members", []):
            inner, bit = self.by_id[member["type_id"]], start + member["bits_offset"]
            yield member["name"], Part(bit, self.size(inner))
            if member["name"] == "(anon)":
                yield from self.members(inner, bit)

    def part(self, spelling, member):
        """The member of the type or of what it points to; or with no member, all of the type."""
        name, suffix = re.match(r"(?:const |volatile )*([\w ]*\w|)(.*)", spelling).groups()
        if member:
            return next((part for kind in self.by_name[name]
                         for found, part in self.members(kind) if found == member), None)
        if "*" in suffix or not self.by_name[name]:
            return Part(0, 8)
        return Part(0, self.size(self.by_name[name][0]) *
                    math.prod(map(int, re.findall(r"\d+", suffix))))


class Image:
    """Knows the copies of these functions, and the code of the symbols around these addresses."""

    def __init__(self, bench, path, functions, addresses):
        self.bench, self.path = bench, path
        listed = [fields for fields in map(str.split, self.tool("nm").splitlines()) if len(fields) == 3]
        self.symbols = sorted((int(start, 16), name) for start, kind, name in listed if kind in "tTW")
        self.data = {name: int(start, 16) for start, kind, name in listed if kind not in "tTW"}
        self.functions = collections.defaultdict(list)
        names = [f"--name={name}" for name in functions]
        for entry in parse_entries(self.tool("llvm-dwarfdump", "--show-children", *names)):
            if entry.tag in ("subprogram", "inlined_subroutine"):
                self.functions[entry.name].append(entry)
        self.code = self.disassemble({self.symbol_at(address)[1] for address in addresses})
        self.jumps = collections.Counter(target for instruction in self.code.values()
                                         for target in instruction.successors
                                         if target != instruction.following)
        self.rows = self.read_rows()
        self.types = Types(self.tool("bpftool", "--json", "btf", "dump", "file"))
        self.frames = sorted((int(address, 16), register, int(offset))
                             for address, register, offset in
                             re.findall(r"^(f\w{15}) r(\w+)\+(\d+)", self.tool("readelf", "-wF"), re.M))

    def tool(self, *words):
        return self.bench.run([*words, self.path]).stdout

    def symbol_at(self, address):
        return self.symbols[bisect.bisect(self.symbols, (address + 1,)) - 1]

    def frame_at(self, address):
        """The register and offset that give the frame's base."""
        start, register, offset = self.frames[bisect.bisect(self.frames, (address + 1,)) - 1]
        # readelf prints no row for a function that leaves the stack alone.
        return (register, offset) if start >= self.symbol_at(address)[0] else ("sp", 8)

    def function_start(self, address):
        """Of the function that the address is in, or in whose cold piece."""
        start, name = self.symbol_at(address)
        if not name.endswith(".cold"):
            return start
        return next((self.symbol_at(source)[0] for source, instruction in self.code.items()
                     if self.symbol_at(source)[1] + ".cold" == name and
                     any(self.symbol_at(target)[0] == start for target in instruction.successors)), start)

    def is_reached(self, address, sources, barriers=()):
        """Whether a path from one of the sources to the address avoids all the barriers."""
        pending, seen = list(sources), set(barriers)
        while pending:
            if (here := pending.pop()) == address:
                return True
            if here not in seen and here in self.code:
                seen.add(here)
                pending += self.code[here].successors + self.code[here].patched_successors
        return False

    def way(self, first, last):
        """The few instructions that must run from first until last; None if there is no such way."""
        passed = []
        while first != last:
            if first not in self.code or len(self.code[first].successors) != 1 or len(passed) == NEARBY:
                return None
            passed.append(first)
            first = self.code[first].successors[0]
        return passed

    def jump_labels(self):
        """Where each may jump once the kernel has rewritten it."""
        start, stop = (self.data[f"__{end}___jump_table"] for end in ("start", "stop"))
        dump = self.tool("objdump", "-s", f"--start-address={start:#x}", f"--stop-address={stop:#x}")
        table = bytes.fromhex("".join(re.findall(r"^ f\w{15} (.{35})", dump, re.M)))
        return {entry + code: [entry + 4 + target] for entry, (code, target, _) in
                zip(range(start, stop, 16), struct.iter_unpack("<iiq", table))}

    def disassemble(self, names):
        names = {name.removesuffix(".cold") + piece for name in names for piece in ("", ".cold")}
        names &= {name for _, name in self.symbols}
        listing = self.tool("llvm-objdump", "-d", "--no-show-raw-insn",
                            *(f"--disassemble-symbols={name}" for name in names))
        lines = [(int(address, 16), " ".join(text.split()))
                 for address, text in re.findall(r"^(\w{16}):(.*)", listing, re.M)]
        code, labels = {}, self.jump_labels()
        for (address, text), (following, _) in zip(lines, lines[1:] + [(0, "")]):
            successors = [int(target, 16) for target in re.findall(r"^j\w+ 0x(\w+)", text)]
            if not text.startswith(("jmp", "ret", "int3")):
                successors.append(following)
            code[address] = Instruction(text, following, successors, labels.get(address, []))
        return code

    def read_rows(self):
        wanted = self.bench.dir / "addresses"
        wanted.write_text("".join(f"{address:#x}\n" for address in self.code))
        listing = self.bench.run(["sh", "-c", f"readelf -W -wL {shlex.quote(self.path)} | "
                                              f"grep -Ff {wanted.name}"]).stdout
        rows = collections.defaultdict(list)
        for file, line, address, *rest in map(str.split, listing.splitlines()):
            if line != "-":
                rows[int(address, 16)].append(Row(file, int(line), "x" in rest))
        return rows
