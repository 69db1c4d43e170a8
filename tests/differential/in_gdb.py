"""Runs inside gdb: stops at each site that $WATCH lists, and writes what gdb sees there as JSON."""

import collections
import json
import os

import gdb

MAX_ELEMENTS = 8
MAX_TEXT = 64


def leaves(path, value):
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT:
        for field in kind.fields():
            yield from leaves(f"{path}.{field.name}" if field.name else path, value[field])
    elif kind.code == gdb.TYPE_CODE_ARRAY:
        if kind.target().sizeof > 1:
            for index in range(min(kind.range()[1] + 1, MAX_ELEMENTS)):
                yield from leaves(f"{path}[{index}]", value[index])
    elif kind.code != gdb.TYPE_CODE_UNION:
        try:
            yield path, scalar(kind, value)
        except gdb.error:
            pass


def scalar(kind, value):
    """Every form that sonde may rightly give it in."""
    if value.is_optimized_out or "synthetic pointer" in value.format_string(max_elements=1):
        raise gdb.error("no value")
    if kind.code == gdb.TYPE_CODE_FLT:
        return [float(value)]
    if kind.code == gdb.TYPE_CODE_ENUM:
        return [int(value), str(value)]
    if kind.code != gdb.TYPE_CODE_PTR:
        return [int(value)]
    if int(value) and kind.target().strip_typedefs().sizeof == 1 and "char" in str(kind.target()):
        return [int(value), value.string(errors="replace")[:MAX_TEXT]]
    return [int(value)]


def symbols_at(address, function, line):
    """gdb goes by the address alone, which may lie in a function that was inlined into this one.
    It also lets a variable hide another before its declaration, as C does not."""
    symbols, block = {}, gdb.block_for_pc(address)
    while block and not block.is_static:
        for symbol in block:
            is_enumerator = symbol.is_constant and symbol.name.isupper()
            if (symbol.is_variable or symbol.is_argument or symbol.is_constant) and \
                    not is_enumerator and (symbol.name not in symbols or
                                           symbols[symbol.name].line >= line):
                symbols[symbol.name] = symbol
        if block.function and block.function.name == function:
            return symbols
        if block.function:
            symbols = {}
        block = block.superblock
    return {}


def values_at(address, *place):
    values = {}
    for name, symbol in symbols_at(address, *place).items():
        try:
            values.update(leaves(name, symbol.value(gdb.newest_frame())))
        except gdb.error:
            pass
    return {path: forms for path, forms in values.items() if not path.startswith("__")}


def look(address, *place):
    """Of the statements that share an address gdb knows only the last. The locations that hold
    for the first are those of the byte before, which it reads if told that it is there."""
    seen = {"here": values_at(address, *place)}
    gdb.execute(f"set $pc = {address - 1}")
    seen["before"] = values_at(address - 1, *place)
    gdb.execute(f"set $pc = {address}")
    return seen


class Line(gdb.Breakpoint):
    count = 0

    def stop(self):
        self.count += 1
        return False


def main():
    with open(os.environ["WATCH"]) as file:
        request = json.load(file)
    gdb.execute("starti", to_string=True)
    hits, places = collections.defaultdict(list), collections.defaultdict(list)
    start = int(gdb.parse_and_eval("(long)&main")) - request["main"]
    for site in request["sites"]:
        places[start + int(site["address"], 16)].append((site["function"], site["line"]))
    for address in places:
        gdb.Breakpoint(f"*{address}", internal=True)
    lines = {f"{site['function']}:{site['line']}":
             f"{os.path.basename(site['file'])}:{site['line']}" for site in request["sites"]}
    counters = {key: Line(place, internal=True) for key, place in lines.items()}
    gdb.execute("set breakpoint always-inserted on")
    while gdb.execute("continue", to_string=True) is not None and gdb.selected_inferior().pid:
        address = gdb.newest_frame().pc()
        for function, line in places[address]:
            hits[f"{function}:{line}"].append(look(address, function, line))
    with open(os.environ["WATCH"], "w") as file:
        json.dump({"hits": hits, "counts": {key: line.count for key, line in counters.items()}}, file)


main()
