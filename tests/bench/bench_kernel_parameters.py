"""How many parameters can be read at random entries of the kernel, by sonde and by perf probe."""

import collections
import json
import os
import re
import shlex
import subprocess

from harness import ALL_SERIES, BUILD, ROOT, SONDE, vmlinux

ENTRIES = int(os.environ.get("ENTRIES") or 2000)
# Of one function, so that the few with thousands of copies do not make up the sample.
MOST_ENTRIES = 12
MOST_COPIES = 2000
INSTALLED = 50
BATCH = 100
INSTALL = """
mount -t tracefs none /sys/kernel/tracing 2>/dev/null
for point in {points}; do
    {sonde} add -n "sample:entry=$point \\$params" 2>/dev/null | while read -r line; do
        printf '%s\\n' "$line" >>/sys/kernel/tracing/kprobe_events && echo taken || echo "refused $line"
    done
    echo -:sample/entry 2>/dev/null >>/sys/kernel/tracing/kprobe_events
done
true
"""


def sonde_entries(bench, image, points):
    """Each point's parameters, by the symbol and offset of its sites."""
    entries = collections.defaultdict(lambda: collections.defaultdict(list))
    for point in points:
        listed = bench.run([SONDE, "vars", "--json", "-k", image, point], status=None).stdout
        for item in map(json.loads, listed.splitlines()):
            if item["kind"] == "parameter" and item["site"]["symbol"]:
                entries[point][item["site"]["symbol"], item["site"]["offset"]].append(item)
    return entries


def perf_entries(bench, image, points):
    """The same for the names that perf accepts. It stops at the first point that it cannot find."""
    entries = collections.defaultdict(lambda: collections.defaultdict(set))
    while points:
        listed = bench.run(["perf", "probe", "-k", image, "--max-probes", 2 * MOST_COPIES,
                            *(word for point in points for word in ("-V", point))], status=None)
        done = 0
        for line in listed.stdout.splitlines():
            if line.startswith("Available variables at "):
                point, done = points[done], done + 1
            elif site := re.fullmatch(r"\t@<(.+)\+(\d+)>", line):
                names = entries[point][site[1], int(site[2])]
            elif line.startswith("\t\t"):
                names.add(line.split()[-1])
        points = points[done + 1:]
    return entries


def perf_names_at(site, ours, theirs):
    """perf names a clone as its function, and may put an entry a few bytes from sonde's."""
    def within(sites):
        return sorted(key for key in sites if key[0].split(".")[0] == site[0].split(".")[0])

    if site in theirs:
        return theirs[site]
    if len(within(ours)) == len(within(theirs)):
        return theirs[within(theirs)[within(ours).index(site)]]
    return None


def sample(bench, image):
    """Yields a point, the parameters at one of its entries, and those of them that perf accepts."""
    listed = map(json.loads, bench.run([SONDE, "funcs", "--json", "-k", image]).stdout.splitlines())
    points = {f"{item['name']}@{item['file']}" for item in listed
              if item["file"] and item["copies"] + item["inlined"] <= MOST_COPIES}
    points = bench.pick(points, len(points))
    for start in range(0, len(points), BATCH):
        ours = sonde_entries(bench, image, points[start:start + BATCH])
        theirs = perf_entries(bench, image, list(ours))
        for point, sites in ours.items():
            for site in bench.pick(sites, MOST_ENTRIES):
                # An entry that perf does not find says nothing of its parameters.
                if (names := perf_names_at(site, sites, theirs[point])) is not None:
                    yield point, sites[site], names


def install(series, points):
    """Plans each point in the guest and writes the definitions. Returns the kernel's answers."""
    script = BUILD / "bench" / f"install-{series}.sh"
    script.write_text(INSTALL.format(sonde=SONDE, points=shlex.join(points)))
    return subprocess.check_output([ROOT / "tests/guest/boot", "-k", series, f"sh {script}"],
                                   cwd=ROOT, text=True).splitlines()


def bench_parameters_at_entries(bench):
    bench.need("perf")
    for series in ALL_SERIES:
        counts, points = collections.Counter(), []
        for _, (point, parameters, accepted) in zip(range(ENTRIES), sample(bench, vmlinux(series))):
            points.append(point)
            for parameter in parameters:
                # What only some callers record is not counted as read.
                is_read = parameter["available"] and not parameter.get("depends_on_caller")
                counts.update(all=1, located=not parameter.get("discarded"), sonde=is_read,
                              perf=parameter["name"] in accepted and not parameter.get("discarded"))
        bench.share(f"Linux {series}: parameters read at {len(points)} entries", counts["sonde"],
                    counts["all"], counts["perf"])
        theirs = counts["located"] - counts["perf"]
        bench.count(f"Linux {series}: missed, of {counts['located']} with a location",
                    counts["located"] - counts["sonde"], f"{theirs} (perf)", most=theirs // 2)
        repeats = collections.Counter(points)
        answers = install(series, bench.pick((point for point in repeats
                                              if repeats[point] < MOST_ENTRIES), INSTALLED))
        refused = [line for line in answers if line.startswith("refused")]
        bench.share(f"Linux {series}: definitions that the kernel accepts", answers.count("taken"),
                    answers.count("taken") + len(refused), target=1)
        print(*refused, sep="\n", end="")
