"""Every value that sonde records, beside gdb's at the same hit."""

import collections
import json
import os
import shutil

from benchmark import SEED
from differential import Tally, compare_program, compare_with_gdb, record, watch_with_gdb
from harness import SONDE

BUILDS = [("gcc", ["-O2"]), ("clang", ["-O2"]), ("gcc", ["-O2", "-gdwarf-4"]), ("gcc", ["-O0"]),
          ("gcc", ["-O3"]), ("clang", ["-O0"]), ("gcc", ["-Os"]), ("clang", ["-O1", "-gdwarf-4"]),
          ("gcc-12", ["-O2"])]
PROGRAMS = int(os.environ.get("PROGRAMS") or 2 * len(BUILDS))
PYTHON = "/usr/bin/python3.11d"
PYTHON_LINES = int(os.environ.get("PYTHON_LINES") or 200)
SCRIPT = "import re; print(sorted({n * n: str(n) for n in range(9)}), re.sub('a+', 'b', 'caat'))"
NOT_SET = "not set yet"
MOST_CALLS = 4
MOST_HITS = 40
# Addresses must be the same in every run. The first uprobe to fire maps a page, which moves later
# mappings, so every run has one on main.
ENVIRONMENT = ["env", "-i", "LC_ALL=C", "PYTHONHASHSEED=0", "PYTHONMALLOC=malloc",
                  "MALLOC_MMAP_MAX_=0"]


def report(bench, what, tally):
    bench.count(f"{what}: values that differ from gdb's", len(tally.wrong_values), most=0)
    bench.share(f"{what}: gdb's values that sonde gives", tally.also_read,
                tally.printed_by_gdb - tally.missed[NOT_SET], target=0.95)
    if tally.missed[NOT_SET]:
        bench.share(f"{what}: the same, with the stale bytes that gdb prints before a declaration",
                    tally.also_read, tally.printed_by_gdb)
    print(*tally.wrong_values, *tally.wrong_counts, sep="\n")


def bench_generated_programs(bench):
    bench.need("gdb", "gcc", "gcc-12", "clang-22")
    tally = Tally()
    for number in range(PROGRAMS):
        compare_program(tally, SEED * 1000 + number, *BUILDS[number % len(BUILDS)], bench.dir)
    bench.count("generated: values compared", tally.compared, least=5000)
    report(bench, "generated", tally)
    bench.count("generated: values right in sonde and wrong in gdb", tally.gdb_wrong)
    bench.count("generated: values wrong in both, as the debuginfo has them", len(tally.misled))
    bench.count("generated: values wrong where gdb has none", len(tally.unconfirmed))
    bench.count(f"generated: of {tally.lines} lines, counts unlike the program's and gdb's",
                len(tally.wrong_counts), most=0)
    bench.count("generated: counts wrong in both", len(tally.counts_like_gdb))
    bench.count("generated: counts wrong where sonde warns", len(tally.counts_warned_of))
    print(*tally.counts_like_gdb, sep="\n")


def rarely_called(bench, python, arguments):
    """Random functions that the script runs, and few times."""
    listed = bench.run([SONDE, "funcs", "--json", "-x", python]).stdout.splitlines()
    names = collections.Counter(item["name"] for item in map(json.loads, listed)
                                if item["copies"] == 1 and not item["inlined"] and item["file"])
    request = bench.dir / "commands"
    picked = bench.pick((name for name, count in names.items() if count == 1), 2 * PYTHON_LINES)
    request.write_text("".join(f"break {name}\nenable count {MOST_CALLS + 1} $bpnum\n"
                               "commands\nsilent\necho called " + name + "\\n\ncontinue\nend\n"
                               for name in picked) + "run\n")
    output = bench.run(["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-x", request,
                        "-ex", "quit", "--args", python, *arguments]).stdout
    calls = collections.Counter(line.split()[1] for line in output.splitlines()
                                if line.startswith("called "))
    return sorted(name for name, count in calls.items() if count <= MOST_CALLS)


def bench_python(bench):
    bench.need("gdb", PYTHON)
    python = shutil.copy(PYTHON, bench.dir)
    arguments = ["-S", "-B", "-c", SCRIPT]
    points = [f"{name}:*" for name in rarely_called(bench, python, arguments)]
    command = ["setarch", "-R", *ENVIRONMENT, python, *arguments]
    first, second = (record(python, ["main", *points], command, bench.dir) for _ in range(2))
    lines = set(bench.pick((key for key, hits in first.items()
                            if len(hits) < MOST_HITS and hits[0] and not key.startswith("main:")),
                           PYTHON_LINES))
    seen, counts = watch_with_gdb(python, points, bench.dir, ENVIRONMENT, arguments, lines,
                                  under=[SONDE, "trace", "-x", python, "main", "--"])
    tally = Tally()
    for key in sorted(lines):
        if len(first[key]) != counts[key]:
            tally.wrong_counts.append(f"{key}: sonde {len(first[key])}, gdb {counts[key]}")
        for hit, again, theirs in zip(first[key], second[key], seen[key]):
            # Times, process IDs and stack canaries change from run to run.
            changing = {path for path in hit if hit[path] != again.get(path)}
            compare_with_gdb(tally, key, hit, {
                when: {path: forms for path, forms in values.items() if path not in changing}
                for when, values in theirs.items()})
    bench.count("python3.11d: lines compared", len(lines), least=200)
    bench.count("python3.11d: values compared", tally.compared)
    report(bench, "python3.11d", tally)
    bench.count("python3.11d: hit counts unlike gdb's", len(tally.wrong_counts))
