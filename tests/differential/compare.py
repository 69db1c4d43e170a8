"""Runs a program under sonde and under gdb, and sets the hits of each line side by side."""

import collections
import dataclasses
import json
import os
import subprocess
from pathlib import Path

from harness import SONDE
from harness.fixtures import default_compiler

from .generator import generate

IN_GDB = Path(__file__).with_name("in_gdb.py")
ENUMERATORS = {"LOW": -1, "MIDDLE": 0, "HIGH": 1}
VECTOR = "vector register"


@dataclasses.dataclass
class Unavailable:
    reason: str


@dataclasses.dataclass
class Tally:
    compared: int = 0
    printed_by_gdb: int = 0
    also_read: int = 0
    # sonde agrees with the program, and gdb does not.
    gdb_wrong: int = 0
    # sonde agrees with gdb, but the debuginfo misleads both: the program says otherwise.
    misled: list = dataclasses.field(default_factory=list)
    # The program says otherwise, and gdb has no value to tell whether the debuginfo is at fault.
    unconfirmed: list = dataclasses.field(default_factory=list)
    lines: int = 0
    # Counts that differ from the program's: as sonde said they might, as gdb's do, and the others.
    counts_warned_of: list = dataclasses.field(default_factory=list)
    counts_like_gdb: list = dataclasses.field(default_factory=list)
    wrong_values: list = dataclasses.field(default_factory=list)
    wrong_counts: list = dataclasses.field(default_factory=list)
    missed: collections.Counter = dataclasses.field(default_factory=collections.Counter)

    @property
    def share(self):
        return self.also_read / self.printed_by_gdb


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True,
                          errors="replace", **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, words))}\n{done.stderr[-4000:]}")
    return done.stdout


def leaves(path, value):
    if isinstance(value, dict) and "unavailable" in value:
        yield path, Unavailable(value["unavailable"])
    elif isinstance(value, dict) and "truncated" in value:
        yield from leaves(path, value["truncated"])
    elif isinstance(value, dict):
        for name, member in value.items():
            yield from leaves(f"{path}.{name}", member)
    elif isinstance(value, list):
        for index, element in enumerate(value):
            yield from leaves(f"{path}[{index}]", element)
    else:
        yield path, value


def record(program, points, command, folder):
    """Returns sonde's hits by FUNCTION:LINE, each as its values by path."""
    output = folder / "hits.json"
    run(SONDE, "trace", "--json", "-o", output, "-x", program,
        *(f"{point} $vars" for point in points), "--", *command)
    hits = collections.defaultdict(list)
    for item in map(json.loads, output.read_text().splitlines()):
        if item["type"] == "summary" and item["lost"]:
            raise RuntimeError(f"{item['lost']} hits were lost")
        if item["type"] == "hit":
            hits[f"{item['site']['function']}:{item['site']['line']}"].append(
                dict(leaf for name, value in item["args"].items() for leaf in leaves(name, value)))
    return hits


def watch_with_gdb(program, points, folder, wrapper=("env",), arguments=(), keep=None, under=()):
    """Returns what gdb sees at sonde's sites, and how often its own breakpoints on those lines hit.

    keep is a set of FUNCTION:LINE.
    """
    listed = run(SONDE, "vars", "--json", "-x", program, *points).splitlines()
    sites = {json.dumps(json.loads(line)["site"]) for line in listed}
    sites = [site for site in map(json.loads, sorted(sites)) if "skipped" not in site and
             (keep is None or f"{site['function']}:{site['line']}" in keep)]
    main = next(line for line in run("nm", program).splitlines() if line.endswith(" main"))
    request = folder / "watch.json"
    request.write_text(json.dumps({"sites": sites, "main": int(main.split()[0], 16)}))
    run(*under, "gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off",
        "-ex", f"set exec-wrapper {' '.join(wrapper)}", "-ex", f"python exec(open('{IN_GDB}').read())",
        "--args", program, *arguments, env={**os.environ, "WATCH": str(request)},
        stdin=subprocess.DEVNULL)
    seen = json.loads(request.read_text())
    return seen["hits"], seen["counts"]


def agrees(value, forms):
    if isinstance(value, str) and value.startswith("0x") and len(forms) == 1:
        return int(value, 16) == forms[0]
    if isinstance(value, str) and len(forms) == 2 and isinstance(forms[1], str):
        return value.startswith(forms[1]) or forms[1].startswith(value) or value == hex(forms[0])
    return (0 if value is None else ENUMERATORS.get(value, value)) == forms[0]


def why_missing(hit, path):
    """A struct that is unavailable has no members."""
    for name, value in hit.items():
        if isinstance(value, Unavailable) and (path + ".").startswith((name + ".", name + "[")):
            return value.reason
    return "not listed"


def compare_with_gdb(tally, place, hit, seen, truths=None):
    """truths are the program's own values at each run of the line that this hit may be."""
    here, before = seen["here"], seen["before"]
    for path in here.keys() if truths is None else truths[0].keys():
        value = hit.get(path, Unavailable(""))
        if isinstance(value, Unavailable):
            if path in here and VECTOR not in why_missing(hit, path):
                tally.printed_by_gdb += 1
                tally.missed[why_missing(hit, path)] += 1
            continue
        tally.compared += 1
        tally.printed_by_gdb += path in here
        tally.also_read += path in here
        if any(agrees(value, [truth[path]]) for truth in truths or []):
            tally.gdb_wrong += path in here and not agrees(value, here[path])
            continue
        report = (f"{place} {path}: sonde {value}, gdb {here.get(path)} after {before.get(path)}, "
                  f"program {[truth[path] for truth in truths or []][:4]}")
        gdb_is_right = path in here and len(truths or []) == 1 and here[path][0] == truths[0][path]
        gdb_forms = [forms[path] for forms in (here, before) if path in forms]
        if not gdb_forms:
            tally.unconfirmed.append(report)
        elif gdb_is_right or not any(agrees(value, forms) for forms in gdb_forms):
            tally.wrong_values.append(report)
        elif truths:
            tally.misled.append(report)


def truth_of(source, folder):
    run("gcc", "-w", "-fwrapv", "-o", folder / "truth", "-xc", "-", input=source)
    truths = collections.defaultdict(list)
    for line, *pairs in map(str.split, run(folder / "truth").splitlines()):
        truths[int(line)].append({path: int(value) for path, value in
                                  (pair.split("=") for pair in pairs)})
    return truths


def compare_program(tally, seed, compiler, flags, folder):
    """Generates a program, and compares every variable at every line of it."""
    source, program = folder / f"seed{seed}.c", folder / f"seed{seed}"
    plain, printing, statements = generate(seed)
    source.write_text(plain)
    truths = truth_of(printing, folder)
    run(default_compiler(source, compiler), "-g", "-w", "-fwrapv", *flags, "-o", program, source)
    # As under gdb, so that a location that holds part of an address gives both the same.
    hits = record(program, ["fn*:*"], ["setarch", "-R", program], folder)
    seen, gdb_counts = watch_with_gdb(program, ["fn*:*"], folder)
    plan = map(json.loads, run(SONDE, "add", "-n", "--json", "-x", program, "fn*:*").splitlines())
    warned = {site["line"] for probe in plan for site in probe["sites"] if site.get("caveat")}
    for key, count in gdb_counts.items():
        place, line = f"seed {seed}, {compiler} {' '.join(flags)}, {key}", int(key.split(":")[1])
        runs, ours = truths[line], hits[key]
        if line not in statements:
            continue
        tally.lines += 1
        if len(ours) != len(runs):
            (tally.counts_warned_of if line in warned else
             tally.counts_like_gdb if len(ours) == count else tally.wrong_counts).append(
                f"{place}: sonde {len(ours)}, gdb {count}, program {len(runs)}")
        for number, (hit, theirs) in enumerate(zip(ours, seen.get(key, []))):
            if runs:
                compare_with_gdb(tally, place, hit, theirs,
                                 [runs[number]] if len(runs) == len(ours) else runs)
