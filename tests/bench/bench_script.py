"""sonde script beside perf script, on the same recordings. HITS sets their length."""

import json
import os
import re
import struct
import sys

from benchmark import MB
from harness import SONDE, fixture
from harness.tracefs import remove_group

HITS = int(os.environ.get("HITS") or 2_000_000)
PROGRAM = fixture("call_chain.c", flags=["-O1", "-fno-omit-frame-pointer"])
VALUES = fixture("many_values.c", flags=["-O1"])
DATA_SECTION = 40
FINISHED_ROUND, FINISHED_INIT = 68, 82
CLOSING_SIZE = 32
PIPES = "import os, sys\nfor _ in range(int(sys.argv[1])): list(map(os.close, os.pipe()))"


def record(bench, hits, *options):
    bench.run([SONDE, "record", "-x", PROGRAM, "inner n word", *options, "--", PROGRAM, hits])


def compare(bench, work, target, layouts=("text", "json")):
    theirs = bench.time(["perf", "script", "-i", "perf.data"], runs=1)
    for layout in layouts:
        ours = bench.time([SONDE, "script", *(["--json"] if layout == "json" else [])], runs=3)
        bench.speed(f"script, {work}, {layout}", ours, theirs, target=target)
    bench.memory(f"script, {work}", ours, theirs, limit=64 * MB)


def remove_rounds(path):
    """Turns them into records that mean nothing. Gives the file's start, and its data."""
    content = bytearray(path.read_bytes())
    start, size = struct.unpack_from("<QQ", content, DATA_SECTION)
    at, header = start, struct.Struct("<IHH")
    while at < start + size:
        kind, _, length = header.unpack_from(content, at)
        if kind == FINISHED_ROUND:
            header.pack_into(content, at, FINISHED_INIT, 0, length)
        at += length
    path.write_bytes(content)
    return content[:start], content[start:start + size]


def bench_own_recording(bench):
    bench.need("perf")
    record(bench, HITS)
    compare(bench, f"{HITS:,} typed hits", 10)
    start, data = remove_rounds(bench.dir / "perf.data")
    compare(bench, "the same without rounds", 10, layouts=["text"])

    # Ten copies cover the same time, so all of them have to be merged.
    struct.pack_into("<Q", start, DATA_SECTION + 8, 0)
    with open(bench.dir / "perf.data", "wb") as longer:
        longer.writelines([start, *[data] * 10])
    bench.memory(f"script, {10 * HITS:,} hits without rounds", bench.time([SONDE, "script"], runs=1),
                 limit=64 * MB)
    summary = json.loads(bench.run([SONDE, "script", "--json", "--filter", "n < 0"]).stdout)
    bench.count("hits read from it", summary["filtered"], least=10 * HITS, most=10 * HITS)


def bench_perfs_recording(bench):
    bench.need("perf")
    group = f"bench_{os.urandom(5).hex()}"
    try:
        bench.run(["perf", "probe", "-x", PROGRAM, f"{group}:inner=inner n word:string"])
        bench.run(["perf", "record", "-N", "--no-bpf-event", "-m", "2048", "-e", f"{group}:inner",
                   "-o", "perf.data", PROGRAM, HITS])
    finally:
        remove_group(group)
    compare(bench, f"{HITS:,} hits of perf's probe", 10)


def bench_nine_values(bench):
    bench.need("perf")
    for work, spec in (("in registers", "take n order word a=n b=order c=n:x d=n:u32 e=n:s16 f=n:u8"),
                       ("mostly members", "take n order word order->id order->count order->price "
                                          "order->name order->paid order->speed")):
        bench.run([SONDE, "record", "-x", VALUES, spec, "--", VALUES, HITS])
        compare(bench, f"{HITS:,} hits of 9 values, {work}", 10)


def bench_tracepoints(bench):
    bench.need("perf")
    for events, command in (
            ("raw_syscalls:*", ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={HITS // 4}"]),
            ("sched:sched_switch,sched:sched_waking", ["perf", "bench", "sched", "pipe", "-l", HITS // 4]),
            ("kmem:kmalloc,kmem:kfree", [sys.executable, "-c", PIPES, HITS // 4])):
        done = bench.run([SONDE, "record", "-m", "64M", "-e", events, "--", *command])
        samples = int(re.search(r"(\d+) samples", done.stderr)[1])
        compare(bench, f"{samples:,} hits of {events}", 10)


def bench_long_recording(bench):
    """Copies of one recording follow each other, all with the same times."""
    record(bench, HITS // 10)
    short = bench.time([SONDE, "script"], runs=3)
    content = bytearray((bench.dir / "perf.data").read_bytes())
    start, size = struct.unpack_from("<QQ", content, DATA_SECTION)
    struct.pack_into("<Q", content, DATA_SECTION + 8, 0)
    copies = 2000 * MB // size + 1
    with open(bench.dir / "perf.data", "wb") as longer:
        longer.writelines([content[:start], *[content[start:start + size - CLOSING_SIZE]] * copies])
    long = bench.time([SONDE, "script"], runs=1)
    short.wall *= copies
    short.tool = "at the rate of a short one"
    bench.speed("script, 2 GB", long, short, target=0.5)
    bench.memory("script, 2 GB", long, limit=64 * MB)
    summary = json.loads(bench.run([SONDE, "script", "--json", "--filter", "n < 0"]).stdout)
    hits = copies * (HITS // 10)
    bench.count("hits read from it", summary["filtered"], least=hits, most=hits)


def bench_stacks(bench):
    bench.need("perf")
    record(bench, HITS // 10, "-g")
    compare(bench, f"{HITS // 10:,} stacks", 5)
    record(bench, HITS // 100, "--call-graph", "dwarf")
    compare(bench, f"{HITS // 100:,} stacks to unwind", 5, layouts=["text"])
