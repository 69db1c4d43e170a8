"""Random functions, lines and offsets: the kernel must agree with each of sonde's verdicts.

They are planned here, and all put to the kernel in one boot. SIZE=N in the environment sets how
many of each kind; SERIES picks a kernel.
"""

import collections
import concurrent.futures
import dataclasses
import json
import os
import re
import shutil
import sys
from pathlib import Path

from harness import ALL_SERIES, ROOT, SONDE, fixture, vmlinux

SIZE = int(os.environ.get("SIZE") or 2000)
SERIES = os.environ.get("SERIES", "").split() or ALL_SERIES


@dataclasses.dataclass
class Planned:
    spec: str
    places: list
    refusal: str  # the first line of the error; "" if there are places


class Kernel:
    def __init__(self, bench, series):
        self.bench, self.series, self.image = bench, series, vmlinux(series)
        self.symbols = collections.defaultdict(list)
        self.sizes = {}
        for line in bench.run(["nm", "--print-size", "--defined-only", self.image]).stdout.splitlines():
            address, *size, kind, name = line.split()
            self.symbols[name].append(int(address, 16))
            if size and kind in "tT" and not name.startswith("__pfx_"):
                self.sizes[name] = int(size[0], 16)

    def sonde(self, command, *args, status=0):
        return self.bench.run([SONDE, command, "--json", "-k", self.image, *args], status=status)

    def place(self, address):
        return f"_text+{address - self.symbols['_text'][0]}"

    def plan(self, spec):
        done = self.sonde("add", "-n", spec, status=None)
        sites = [site for line in done.stdout.splitlines() for site in json.loads(line)["sites"]]
        return Planned(spec, [site["definition"].split()[1] for site in sites],
                       "" if sites else (done.stderr.splitlines() or ["a crash"])[0])

    def lines_of(self, function):
        done = self.sonde("lines", f"{function[0]}@{function[1]}", status=None)
        return [f"{line['file']}:{line['line']}" for line in map(json.loads, done.stdout.splitlines())]

    def ask(self, places):
        shutil.copy(Path(__file__).with_name("kernel_verdicts.py"), self.bench.dir)
        (self.bench.dir / "places").write_text(json.dumps(sorted(places)))
        self.bench.run([ROOT / "tests/guest/boot", "-k", self.series, "-t", "1800",
                        "python3 kernel_verdicts.py <places >answers"])
        return json.loads((self.bench.dir / "answers").read_text())


def random_specs(bench, kernel, each):
    listed = map(json.loads, kernel.sonde("funcs").stdout.splitlines())
    functions = {(item["name"], item["file"]) for item in listed if item["file"]}
    lines = [bench.random.choice(found) for found in each(kernel.lines_of, bench.pick(functions, SIZE * 11 // 10))
             if found]
    unique = [name for name, size in kernel.sizes.items() if size and len(kernel.symbols[name]) == 1]
    return {
        "functions": [name for name, _ in bench.pick(functions, SIZE)],
        "lines": lines[:SIZE],
        "offsets": [f"{name}+{bench.random.randrange(kernel.sizes[name])}" for name in bench.pick(unique, SIZE)],
    }


def refused_places(kernel, planned):
    """Where a refused spec would have gone, as far as symbols tell."""
    name, _, offset = planned.spec.partition("+")
    return [kernel.place(address + int(offset or 0)) for address in kernel.symbols.get(name, [])
            if planned.refusal and name in kernel.sizes]


def fault_of(kernel, planned, answers):
    verdicts = answers["verdicts"]
    for place in planned.places:
        if verdicts[place]:
            return f"the kernel refuses {place} with {verdicts[place]}"
    if planned.refusal and not re.match(r"error: (cannot probe|the compiler left no entry)", planned.refusal):
        return "no reason is given"
    places = refused_places(kernel, planned)
    # Booting rewrites some instructions, so the kernel may see a boundary where the file has none.
    if "boundary" not in planned.refusal and any(verdicts[place] is None for place in places):
        return "the kernel accepts it"
    if len(places) != 1 or ";" in planned.refusal:
        return None
    name = planned.spec.partition("+")[0]
    if "notrace" in planned.refusal and name in answers["traceable"]:
        return "ftrace lists it"
    if planned.refusal.endswith(": on the kprobe blacklist") and name not in answers["blacklist"]:
        return "the blacklist lacks it"
    return None


def hold_against_kernel(bench, series):
    kernel = Kernel(bench, series)
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        plans = {kind: list(pool.map(kernel.plan, specs))
                 for kind, specs in random_specs(bench, kernel, pool.map).items()}
    answers = kernel.ask({place for kind in plans.values() for planned in kind
                          for place in planned.places + refused_places(kernel, planned)})
    for kind, all_planned in plans.items():
        faults = [(planned, fault) for planned in all_planned if (fault := fault_of(kernel, planned, answers))]
        for planned, fault in faults:
            print(f"{series}: {planned.spec}: {fault}; {planned.refusal}", file=sys.stderr)
        refused = sum(bool(planned.refusal) for planned in all_planned)
        sites = sum(len(planned.places) for planned in all_planned)
        bench.share(f"{series}: random {kind} that install ({sites} sites) or are rightly refused ({refused})",
                    len(all_planned) - len(faults), len(all_planned), target=1)


def bench_every_copy_of_kmalloc(bench):
    """Planned here and installed from the plan, as reading debuginfo is slow in the guest."""
    shutil.copy(SONDE, bench.dir)
    shutil.copy(fixture("kernel_work.c"), bench.dir)
    for series in SERIES:
        [probe] = map(json.loads, bench.run([SONDE, "add", "-n", "--json", "-k", vmlinux(series),
                                             "kmalloc size"]).stdout.splitlines())
        bench.run([SONDE, "add", "--save", "plan", "-k", vmlinux(series), "kmalloc size"])
        bench.run([ROOT / "tests/guest/boot", "-k", series, "-t", "1800",
                   "./sonde trace --plan plan --json -o hits -- ./kernel_work allocate"])
        hits = map(json.loads, (bench.dir / "hits").read_text().splitlines())
        bench.count(f"{series}: hits of the one kmalloc of 1234 bytes, among {len(probe['sites'])} sites",
                    sum(hit.get("args") == {"size": 1234} for hit in hits), least=1, most=1)


def bench_random_places(bench):
    for series in SERIES:
        hold_against_kernel(bench, series)
