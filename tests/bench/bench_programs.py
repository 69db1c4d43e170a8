"""Probes all over a real interpreter must leave what it does unchanged."""

import json
import shutil

from harness import SONDE
from harness.case import parse_json_lines

PYTHON = "/usr/bin/python3.11d"
FUNCTIONS = 200
SCRIPT = r"""
import collections, itertools, operator, re

def primes():
    found = []
    for n in itertools.count(2):
        if all(n % p for p in found):
            found.append(n)
            yield n

class Point(collections.namedtuple("Point", "x y")):
    def __add__(self, other):
        return Point(*map(operator.add, self, other))

print(list(itertools.islice(primes(), 20)), sum((Point(i, -i) for i in range(9)), Point(0, 0)))
print(re.sub(r"(\w+) (\w+)", r"\2 \1", "hello world".title()), f"{3 ** 200:_}", 1 / 7, 2j ** 0.5)
print(collections.Counter("abracadabra").most_common(), sorted({*range(9)} ^ {3, 20}))
print(eval(compile("[x * x for x in range(5) if x % 2]", "text", "eval")), "é".encode("utf-16"))
try:
    {}["missing"]
except KeyError as error:
    print(repr(error), bytearray(b"abc").upper())
raise SystemExit(3)
"""


def bench_every_line_of_python(bench):
    bench.need(PYTHON)
    python = shutil.copy(PYTHON, bench.dir)
    job = [python, "-S", "-c", SCRIPT]
    alone = bench.run(job, status=3)

    listed = parse_json_lines(bench.run([SONDE, "funcs", "--json", "-x", python]).stdout)
    names = bench.pick({item["name"] for item in listed
                        if item["probeable"] and item.get("copies") and item.get("line")}, FUNCTIONS)
    specs = []
    for name in names:
        specs.append(f"{name}:* $vars")
        # A function that never returns has only its entry.
        returns = bench.run([SONDE, "add", "-n", "-x", python, f"{name}%call"], status=None)
        specs.append(f"{name}%call $params" if returns.returncode == 0 else f"{name} $params")
    (bench.dir / "specs").write_text("\n".join(specs))

    traced = bench.run([SONDE, "trace", "--json", "-o", "hits", "-x", python, "--specs", "specs",
                        "--", *job], status=None)
    with open(bench.dir / "hits") as lines:
        *hits, summary = map(json.loads, lines)
    work = f"python3.11d, every line and call of {len(names)} functions"
    unchanged = (traced.stdout, traced.returncode) == (alone.stdout, alone.returncode)
    bench.row(f"{work}: output and status", "same" if unchanged else "changed", target="same",
              met=unchanged)
    bench.count(f"{work}: functions that ran", len({hit["site"]["function"] for hit in hits}), least=1)
    bench.count(f"{work}: hits", summary["hits"], least=1)
    bench.count(f"{work}: lost", summary["lost"], least=0, most=0)
