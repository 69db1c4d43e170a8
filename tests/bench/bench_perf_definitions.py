"""`sonde probe -D` beside `perf probe -D`, for random kernel specs.

Each difference must be of a kind that the image or the kernel itself bears out. The kinds are those
of doc/coming-from-perf.md. SPECS=N in the environment sets the number of specs, and EXAMPLES=N
prints so many specs of each kind.
"""

import collections
import concurrent.futures
import dataclasses
import os
import re
import sys
from pathlib import Path

from bench_refusals import Kernel
from harness import SONDE
from image_facts import Image
from perf_definitions import perfs_answers

SPECS = int(os.environ.get("SPECS") or 1000)
EXAMPLES = int(os.environ.get("EXAMPLES") or 0)
UNKNOWN = "differences of no known kind"
# What perf records where it finds no location.
PLACEHOLDER = "\\deade12d"
REGISTERS = "ax dx cx bx si di bp sp r8 r9 r10 r11 r12 r13 r14 r15".split()

Field = collections.namedtuple("Field", "name fetch type")
# A value is base + offset; or if it is in_memory, that is its address.
Location = collections.namedtuple("Location", "base offset in_memory")


@dataclasses.dataclass
class Site:
    event: str
    addresses: list  # one for each symbol of its name
    field: Field  # the specs have one argument at most
    helper_fetches: list

    @property
    def function(self):
        return re.sub(r"(_L\d+|__return)$", "", self.event.partition("/")[2])


def parse_site(kernel, definition):
    head, place, *words = definition.split()
    symbol, _, offset = place.partition("+")
    own, helpers = None, []
    for word in words:
        name, _, value = word.rpartition("=")
        fetch, _, kind = value.partition(":")
        if "__" in name:
            helpers.append(fetch)
        else:
            own = Field(name or "arg1", fetch, kind)
    return Site(re.sub(r"^r\d+", "r", head),
                [start + int(offset or 0) for start in kernel.symbols[symbol]], own, helpers)


def parse_location(expression, frame):
    """None for what is more than a register, a constant, or one of them plus an offset."""
    expression = expression.removesuffix(", DW_OP_piece 0x8")
    if expression.endswith(", DW_OP_deref"):
        pointer = parse_location(expression.removesuffix(", DW_OP_deref"), frame)
        return pointer and Location(f"{pointer.offset:+}({pointer.base})", 0, True)
    first = expression.removesuffix(", DW_OP_stack_value")
    in_memory = first == expression
    if found := re.fullmatch(r"DW_OP_reg(\d+) R\w+", first):
        return Location(f"%{REGISTERS[int(found[1])]}", 0, False)
    if found := re.fullmatch(r"DW_OP_breg(\d+) \w+([-+]\d+)", first):
        return Location(f"%{REGISTERS[int(found[1])]}", int(found[2]), in_memory)
    if found := re.fullmatch(r"DW_OP_fbreg ([-+]\d+)", first):
        return Location(f"%{frame[0]}", frame[1] + int(found[1]), in_memory)
    if found := re.fullmatch(r"DW_OP_(?:lit|const\w+ |addr )([-+]?\w+)", first):
        return Location(None, int(found[1], 0), in_memory)
    return None


class Comparison:
    """One spec. Its methods that end in _kind name a difference's kind, or return None."""

    def __init__(self, spec, theirs, ours):
        self.spec = spec
        self.point, _, argument = spec.partition(" ")
        self.variable, self.access, self.member = re.fullmatch(
            r"(?:v=)?([$\w]*)(->|\.|)(.*)", argument).groups()
        self.ours = {site.addresses[0]: site for site in ours}
        self.repeats = collections.Counter(site.addresses[0] for site in ours) - collections.Counter(
            self.ours.keys())
        self.theirs = {next((address for address in site.addresses if address in self.ours),
                            site.addresses[0]): site for site in theirs if site.addresses}
        self.misnamed = [site for site in theirs if len(site.addresses) != 1]
        self.functions = {site.function for site in theirs + ours}

    def differs(self):
        def essence(sites):
            return {address: (site.event, site.field) for address, site in sites.items()}

        return essence(self.ours) != essence(self.theirs) or self.misnamed or self.repeats

    def learn(self, image, text):
        self.image, self.text = image, text
        entries = [entry for name in self.functions for entry in image.functions[name]]
        self.declared = [entry for entry in entries if "decl_line" in entry.attributes]
        self.copies = [entry for entry in entries if entry.entry]
        name, _, line = self.point.partition(":")
        self.names_file, self.is_entry = "." in name, line in ("", "0")
        self.lines = {(Path(name).name, int(line))} if self.names_file else {
            (entry.place[0], entry.place[1] + int(line or 0)) for entry in self.declared}
        typed = self.declared if self.variable == "$retval" else [
            variable for entry in entries for variable in entry.variables(self.variable)]
        self.part = next(filter(None, (image.types.part(entry.type_name, self.member)
                                       for entry in typed if entry.type_name)), None)

    def is_marked(self, address):
        """Whether the debuginfo says that the function or the statement begins here."""
        marks = {(row.file, row.line) for row in self.image.rows[address] if row.is_statement}
        if marks & self.lines:
            return True
        if "return_thunk" in self.image.code[address].text and self.lines & {
                (row.file, row.line) for row in self.image.rows[address]}:
            return True
        heads = {entry.place for entry in self.declared}
        if not marks & heads and not any(copy.entry == address for copy in self.copies):
            return False
        # The lines between a function's name and its first statement stand for its entry.
        return self.is_entry or bool(heads & self.lines) or any(
            line < min((later for marked, later in marks if marked == file and later > head), default=0)
            for file, line in self.lines for head_file, head in heads
            if head_file == file and head < line)

    def copies_around(self, address):
        symbol = self.image.function_start(address)
        return [copy for copy in self.copies
                if any(self.image.symbol_at(start)[0] == symbol
                       for start in [copy.entry, *(start for start, _ in copy.ranges)])]

    def move_kind(self, theirs, ours, refused):
        way = self.image.way(theirs, ours) or self.image.way(ours, theirs)
        if not way:
            return None
        if refused:
            return "perf: a site that the kernel refuses, for which sonde takes the nearest"
        if way[0] == ours and self.image.jumps[theirs]:
            return "perf: a site where other paths join"
        if any(self.image.jumps[address] for address in [*way[1:], max(ours, theirs)]):
            return None
        return "equivalent: another instruction of one straight run"

    def their_site_kind(self, address, verdicts):
        start, symbol = self.image.symbol_at(address)
        if verdicts[address]:
            return "perf: a site that the kernel refuses"
        if self.is_entry and address == start and ".part." in symbol and self.ours:
            return "perf: a second hit in a .part"
        if not self.names_file and not self.copies_around(address):
            return "perf: a site in another function"
        field = self.theirs[address].field
        if (not self.ours and field and field.fetch == PLACEHOLDER and
                not any(self.expressions_at(address))):
            return "perf: a placeholder for the value"
        firsts = [*self.ours, *(other for other in self.theirs if verdicts.get(other))]
        if self.is_entry or not self.image.is_reached(address, firsts):
            return None
        if not self.image.is_reached(address, [self.image.function_start(address)], firsts):
            return "perf: a second hit on one line"
        return "perf: a site where other paths join" if self.image.jumps[address] else None

    def our_site_kind(self, address):
        places = [address] + [mark for mark in range(address - 32, address + 32)
                              if self.image.way(mark, address) or self.image.way(address, mark)]
        places += self.image.code[address].successors
        if not any(self.is_marked(place) and self.holds_at(address, place)
                   for place in places if place in self.image.code):
            return None
        return "perf: misses a copy" if self.theirs else "perf: refuses the spec"

    def holds_at(self, address, mark):
        """Whether our field is the variable of the mark, and no instruction between changes it."""
        field = self.ours[address].field
        if not field or field.name != "v":
            return True
        between = self.image.way(mark, address) or self.image.way(address, mark) or []
        registers = re.findall(r"%(\w+)", field.fetch)
        return self.is_borne_out(field, address) or (self.is_borne_out(field, mark) and not any(
            re.search(rf"%[re]?{register}[dwb]?$", self.image.code[step].text)
            for register in registers for step in between))

    def expressions_at(self, address):
        """Those of the instruction, and those that hold only for some statements at its address."""
        lasting, passing = set(), set()
        for scope in self.copies_around(address) + [each for each in self.declared if not each.entry]:
            for variable in scope.variables(self.variable):
                for start, end, expression in variable.locations():
                    if start <= address <= end:
                        (lasting if address < end else passing).add(expression)
        return lasting, passing

    def fetch_of(self, expression, address, lead=0):
        """The one fetch, if any, that gives the argument, or a bitfield after lead bits."""
        location = parse_location(expression, self.image.frame_at(address))
        if not location or not self.part:
            return None
        base, offset, in_memory = location
        member = (self.part.first_bit - lead) // 8
        if self.access == "->" and in_memory:
            return f"{member:+}({self.read(base, offset)})"
        if self.access == "->" or in_memory:
            return self.read(base, offset + member)
        if not base:
            return f"\\{offset % 2 ** 64}"
        return None if offset or member else base

    def read(self, base, offset):
        if base:
            return f"{offset:+}({base})"
        return f"@_text+{offset - self.text}" if offset >= self.text else f"@{offset:#x}"

    def is_borne_out(self, field, address):
        lead = re.match(r"b\d+@(\d+)", field.type)
        fetch = re.sub(r"^\\(-\d+)", lambda found: f"\\{int(found[1]) % 2 ** 64}", field.fetch)
        return any(self.fetch_of(expression, address, int(lead[1]) if lead else 0) == fetch
                   for expression in set.union(*self.expressions_at(address)))

    def lacks_one_fetch(self, address):
        expressions = set.union(*self.expressions_at(address))
        return not expressions or not all(self.fetch_of(each, address) for each in expressions)

    def field_kind(self, address):
        site = self.ours[address]
        theirs, ours = self.theirs[address].field, site.field
        lasting, passing = self.expressions_at(address)
        if theirs and self.part and self.part.size not in (1, 2, 4, 8):
            if not ours or ours.fetch == theirs.fetch:
                return "perf: one word of an array or struct"
        if not theirs or (ours and not self.is_borne_out(ours, address)):
            return None
        if site.event != self.theirs[address].event and theirs.fetch != PLACEHOLDER:
            return self.event_kind(address)
        if ours and (ours.name, ours.type) != (theirs.name, theirs.type):
            return None
        if theirs.fetch == PLACEHOLDER:
            return "perf: a placeholder for the value"
        if theirs.fetch.startswith(f"@{self.variable}+") and self.variable not in self.image.data:
            return "perf: a variable's name for its symbol"
        if not self.is_borne_out(theirs, address):
            if any(", DW_OP_" in expression for expression in lasting):
                return "perf: only the first step of an expression"
            return "perf: the caller's name or variable" if ours and not lasting else None
        if ours:
            return "perf: the location for a later statement" if passing else None
        if any(self.lacks_one_fetch(other) or other in self.repeats for other in self.ours
               if self.ours[other].event == site.event):
            if theirs.fetch in site.helper_fetches or self.lacks_one_fetch(address):
                return "equivalent: a helper field, as another site has no one fetch"
        return None

    def event_kind(self, address):
        """The line must be the named function's rather than that of perf's."""
        def start_of(site):
            return max((entry.place[1] for entry in self.declared for file, line in self.lines
                        if entry.name == site.function and entry.place[0] == file and
                        entry.place[1] <= line), default=0)

        if self.names_file and start_of(self.ours[address]) >= max(start_of(self.theirs[address]), 1):
            return "perf: the caller's name or variable"
        return None

    def differences(self, verdicts):
        """Yields each one's address and kind."""
        only_ours = self.ours.keys() - self.theirs.keys()
        moved = set()
        for site in self.misnamed:
            yield (site.addresses or [self.text])[0], "perf: a symbol that is absent or not unique"
        for address in self.theirs.keys() - self.ours.keys():
            moves = [(ours, kind) for ours in only_ours if self.holds_at(ours, address) and
                     (kind := self.move_kind(address, ours, verdicts[address]))]
            if moves:
                moved.add(moves[0][0])
                yield address, moves[0][1]
            elif self.theirs[address] not in self.misnamed:
                yield address, self.their_site_kind(address, verdicts)
        for address, repeats in self.repeats.items():
            marks = sum(row.is_statement and (row.file, row.line) in self.lines
                        for row in self.image.rows[address])
            yield address, "perf: misses a copy" if marks > repeats else None
        for address in only_ours - moved:
            yield address, self.our_site_kind(address)
        for address in self.ours.keys() & self.theirs.keys():
            if self.ours[address].event != self.theirs[address].event:
                yield address, self.event_kind(address)
            if self.ours[address].field != self.theirs[address].field:
                yield address, self.field_kind(address)


def compare_all(bench, kernel):
    answers = perfs_answers(bench, kernel.image, SPECS)

    def compare(spec):
        done = bench.run([SONDE, "probe", "-k", kernel.image, "-D", spec], status=None)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{spec}: exit status {done.returncode}")
        return Comparison(spec, [parse_site(kernel, line) for line in answers[spec]],
                          [parse_site(kernel, line) for line in done.stdout.splitlines()])

    kernel.sonde("funcs", "vfs_read")
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(compare, answers))


def gather_evidence(bench, kernel, differing):
    image = Image(bench, kernel.image, {name for each in differing for name in each.functions},
                  {address for each in differing for address in [*each.ours, *each.theirs]})
    for each in differing:
        each.learn(image, kernel.symbols["_text"][0])


def ask_kernel(kernel, differing):
    addresses = {address for each in differing for address in each.theirs.keys() - each.ours.keys()}
    verdicts = kernel.ask(map(kernel.place, addresses))["verdicts"]
    return {address: verdicts[kernel.place(address)] for address in addresses}


def bench_beside_perf(bench):
    bench.need("perf", "bpftool", "llvm-dwarfdump", "llvm-objdump")
    kernel = Kernel(bench, "6.12")
    comparisons = compare_all(bench, kernel)
    differing = [each for each in comparisons if each.differs()]
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        verdicts = pool.submit(ask_kernel, kernel, differing)
        gather_evidence(bench, kernel, differing)

    kinds = collections.defaultdict(lambda: collections.defaultdict(list))
    for each in differing:
        for address, kind in each.differences(verdicts.result()):
            kinds[kind or UNKNOWN][each.spec].append(kernel.place(address))
    same = [each for each in comparisons if not each.differs()]
    bench.count(f"-D of {len(comparisons)} specs: as perf's", sum(bool(each.ours) for each in same))
    bench.count("-D: refused by both", sum(not each.ours for each in same))
    for kind, specs in sorted(kinds.items()):
        for spec in list(specs)[:None if kind == UNKNOWN else EXAMPLES]:
            print(f"{kind}: {spec}: {' '.join(specs[spec][:3])}", file=sys.stderr)
        if kind != UNKNOWN:
            bench.row(f"-D, {kind}", f"specs: {len(specs)}, sites: {sum(map(len, specs.values()))}")
    bench.count(f"-D: {UNKNOWN}", sum(map(len, kinds[UNKNOWN].values())), least=0, most=0)
