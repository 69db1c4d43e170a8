"""Reports, pairing and filters on long recordings, and a latency histogram beside bpftrace."""

import json
import os

from benchmark import MB, Timing
from harness import BUILD, ROOT, SONDE
from harness.fixtures import workload

HITS = int(os.environ.get("HITS") or 2_000_000)
PROGRAM = workload()


def record(bench, spec, calls):
    bench.run([SONDE, "record", "-x", PROGRAM, spec, "--", PROGRAM, "loop", calls])


def bench_report(bench):
    bench.need("perf")
    record(bench, "hit n", HITS)
    for field, keys in (("n", f"{HITS:,} keys"), ("comm", "one key")):
        theirs = bench.time(["perf", "report", "--stdio", "-i", "perf.data", "-s", field], runs=1)
        ours = bench.time([SONDE, "report", "--by", field], runs=3)
        # perf needs no table of hits for comm, so that row is held only to the general goal.
        bench.speed(f"report --by, {HITS:,} hits, {keys}", ours, theirs, 30 if field == "n" else 2)
        bench.memory(f"report --by, {keys}", ours, theirs, limit=None if field == "n" else 64 * MB)

    plain = bench.time([SONDE, "script"], runs=3)
    plain.tool = "plain script"
    bench.speed("script --filter, all hits matching",
                bench.time([SONDE, "script", "--filter", 'n >= 0 && comm ~ "w*"'], runs=3), plain, 0.5)
    record(bench, "hit%call n $retval", HITS // 2)
    bench.speed("script, as many records paired into calls",
                bench.time([SONDE, "script"], runs=3), plain, 0.5)


def bench_latency_in_guest(bench):
    bench.need("bpftrace")
    work = "dd if=/dev/zero of=/dev/null count=2000"
    program = ("kprobe:vfs_read /pid == cpid/ { @s[tid] = nsecs } kretprobe:vfs_read /@s[tid]/ "
               "{ @ns = hist(nsecs - @s[tid]); delete(@s[tid]) }")
    commands = {"sonde": f"{SONDE} trace vfs_read%call --hist duration --json -- {work}",
                "bpftrace": f"bpftrace -e '{program}' -c '/usr/bin/{work}'"}
    # Each runs twice: the first run also reads its files from the host, and fills sonde's cache.
    script = "".join(f"{BUILD}/bench/measure /tmp/took {command} >/tmp/{tool} 2>/dev/null; "
                     "cat /tmp/took; " for tool, command in commands.items() for _ in range(2))
    script += f"{BUILD}/bench/measure /tmp/took cat /proc/kallsyms >/dev/null; "
    lines = bench.run(["env", "-C", ROOT, "tests/guest/boot",
                       f"{script} tail -1 /tmp/sonde; grep -c '^\\[' /tmp/bpftrace; cat /tmp/took"]
                      ).stdout.splitlines()
    runs = [line.split() for line in lines[:4]]
    if any(run[0] != "0" for run in runs) or json.loads(lines[4])["hits"] < 2000 or lines[5] == "0":
        raise RuntimeError(f"a tool made no histogram: {lines}")
    timings = [Timing(tool, float(run[1]), float(run[2]), int(run[3]))
               for tool, run in zip(("sonde", "sonde", "bpftrace", "bpftrace"), runs)]
    bench.speed("latency histogram of vfs_read in the guest, first run", timings[0], timings[2], 2)
    bench.floor("kallsyms alone, for modules' namesakes", float(lines[6].split()[1]), timings[0])
    bench.speed("the same, second run", timings[1], timings[3], 2)
