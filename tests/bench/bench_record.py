"""Live sessions: what starting and ending costs, what each hit costs, and many probes."""

import contextlib
import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from benchmark import Timing, combine, format_seconds
from harness import BUILD, ROOT, SONDE, TRACEFS, fixture
from harness.tracefs import has_uprobes, remove_group, write_tracefs

MEASURE = BUILD / "bench/measure"
LOOP_HITS = 100_000
# About 200 functions.
KERNEL_GLOB = "tcp_[a-r]*"


@contextlib.contextmanager
def workload(bench):
    """Gives a private copy of the workload, and a private group."""
    bench.need("perf")
    if not has_uprobes():
        raise unittest.SkipTest("needs root and uprobes")
    group = f"bench_{os.urandom(5).hex()}"
    try:
        yield shutil.copy(fixture("workload.c", flags=("-O2", "-pthread")), bench.dir), group
    finally:
        remove_group(group)


def bench_one_hit(bench):
    with workload(bench) as (program, group):
        bench.run([SONDE, "add", "-x", program, f"{group}:mine=hit n"])
        command = ["--", program, "loop", 1]
        event_id = (TRACEFS / "events" / group / "mine/id").read_text().strip()
        contenders = {
            "floor": [fixture("open_event.c"), event_id],
            "an added probe": [SONDE, "record", "-e", f"{group}:mine", *command],
            "a spec": [SONDE, "record", "-x", program, "hit n", *command],
        }
        # A grace period varies much, so the runs are many and take turns.
        rounds = [[bench.time(words, runs=1) for words in contenders.values()] for _ in range(21)]
        timings = dict(zip(contenders, map(combine, zip(*rounds))))
        theirs = bench.time(["perf", "record", "-e", f"{group}:mine", *command], runs=3)
    floor = timings.pop("floor")
    for what, ours in timings.items():
        bench.speed(f"record one hit of {what}", ours, theirs, target=8)
        extra = ours.wall - floor.wall
        bench.row("  beyond opening and closing the event", format_seconds(extra),
                  f"{format_seconds(floor.wall)} in all", target="< 20 ms", met=extra < 0.02)


def bench_slowdown(bench):
    with workload(bench) as (program, group):
        bench.run([SONDE, "add", "-x", program, f"{group}:mine=hit n"])
        tools = {"perf stat": ["perf", "stat"], "record": [SONDE, "record"],
                 "trace": [SONDE, "trace", "-o", "hits"]}
        seconds, complete = {name: [] for name in tools}, dict.fromkeys(tools, 0)
        for _ in range(7):
            for name, tool in tools.items():
                done = bench.run([*tool, "-e", f"{group}:mine", "--", MEASURE, "inner", program,
                                  "loop", LOOP_HITS])
                seconds[name].append(float((bench.dir / "inner").read_text().split()[1]))
                complete[name] += f"{LOOP_HITS} hits" in done.stderr.replace(",", "")
    counted = statistics.median(seconds.pop("perf stat"))
    for name, runs in seconds.items():
        extra = statistics.median(runs) / counted - 1
        bench.row(f"a tight loop under {name}", format_seconds(statistics.median(runs)),
                  f"{format_seconds(counted)} (perf stat)", f"{extra:+.1%}", "< +5%", extra < 0.05)
        bench.share("  runs that lost nothing", complete[name], len(runs), target=1)


def bench_entry_with_endbr(bench):
    """A function that starts with endbr64 and a push, where each tool chooses the instruction."""
    def loop_time(tool):
        def once():
            bench.run([*tool, "--", MEASURE, "inner", program, LOOP_HITS])
            _, wall, cpu, peak = (bench.dir / "inner").read_text().split()
            return Timing(Path(tool[0]).name, float(wall), float(cpu), int(peak))

        return combine([once() for _ in range(3)])

    with workload(bench) as (_, group):
        program = shutil.copy(fixture("call_chain.c", flags=["-O1", "-fno-omit-frame-pointer",
                                                             "-fcf-protection"]), bench.dir)
        bench.run(["perf", "probe", "-x", program, f"{group}:mine=outer"])
        bench.speed("a loop under record, beside only counting perf's probe",
                    loop_time([SONDE, "record", "-x", program, "outer"]),
                    loop_time(["perf", "stat", "-e", f"{group}:mine"]), target=1)


def bench_least_slowdown(bench):
    """What no reader of a perf ring can get below."""
    with workload(bench) as (_, group):
        program = shutil.copy(fixture("sample_cost.c", flags=["-O2"]), bench.dir)
        bench.run([SONDE, "add", "-x", program, f"{group}:mine=hit n"])
        event_id = (TRACEFS / "events" / group / "mine/id").read_text().strip()
        (counted, _), *ways = (line.split(" ", 1)
                               for line in bench.run([program, event_id]).stdout.splitlines())
    for nanoseconds, way in ways:
        bench.row(f"the kernel's cost of a hit with {way}", f"{nanoseconds} ns",
                  f"{counted} ns (only counted)", f"{int(nanoseconds) / int(counted) - 1:+.1%}")


def bench_many_threads(bench):
    def attach(tool, threads):
        with subprocess.Popen([program, "threads", str(threads), "1"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, text=True) as target:
            target.stdout.readline()
            return bench.time([tool, "record", "-e", f"{group}:mine", "-p", target.pid, "--", "true"],
                              runs=3)

    with workload(bench) as (program, group):
        bench.run([SONDE, "add", "-x", program, f"{group}:mine=hit n"])
        few, many = attach(SONDE, 200), attach(SONDE, 2000)
        bench.speed("attach to 2,000 threads and leave", many, attach("perf", 2000), target=2)
    few.wall *= 10
    few.tool = "ten times 200"
    bench.speed("  beside a tenth of them", many, few, target=1)


def bench_latency(bench):
    with workload(bench) as (program, _), subprocess.Popen(
            [SONDE, "trace", "-q", "--json", "-x", program, "hit", "--", program,
             *["loop", "1", "wait"] * 30],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as trace:
        delays = []
        for line in trace.stdout:
            if '"hit"' in line:
                delays.append(time.monotonic() - json.loads(line)["time_ns"] / 1e9)
                time.sleep(bench.random.random() / 20)
                print(file=trace.stdin, flush=True)
    bench.row("from a hit to its line, at worst", format_seconds(max(delays)), target="< 100 ms",
              met=max(delays) < 0.1)


def seconds_for(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def unlink_floor(count):
    """sonde keeps a file for each probe in /run, which is slow where that is not a tmpfs."""
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        paths = [Path(folder, str(number)) for number in range(count)]
        for path in paths:
            path.write_bytes(bytes(700))
        return seconds_for(lambda: [path.unlink() for path in paths])


def kernel_floors(definitions, group):
    """The seconds that tracefs alone takes to add these and find their IDs, to list and to delete."""
    def add():
        for start in range(0, len(definitions), 25):
            write_tracefs("uprobe_events", "".join(definitions[start:start + 25]))
        for number in range(len(definitions)):
            os.stat(f"{TRACEFS}/events/{group}/p{number}/id")

    return [seconds_for(add),
            seconds_for(lambda: [(TRACEFS / f"uprobe_{name}").read_bytes()
                                 for name in ("events", "profile")]),
            seconds_for(lambda: write_tracefs("uprobe_events", f"-:{group}/"))]


def bench_many_probes(bench):
    with workload(bench) as (program, group):
        for count in (1000, 10000):
            (bench.dir / "specs").write_text("".join(f"{group}:p{number}=hit n\n"
                                                     for number in range(count)))
            timings = [bench.time([SONDE, *words], runs=1) for words in (
                ["add", "-x", program, "--specs", "specs"], ["list", f"{group}:*"],
                ["del", f"{group}:*"])]
            bench.run([SONDE, "add", "-x", program, "--specs", "specs"])
            peers = [None, *(bench.time(["perf", "probe", flag, f"{group}:*"], runs=1)
                             for flag in ("-l", "-d"))]
            lines = bench.run([SONDE, "add", "-n", "-x", program, "--specs", "specs"]).stdout
            floors = kernel_floors(lines.splitlines(keepends=True), group)
            for command, ours, theirs, floor in zip(("add", "list", "del"), timings, peers, floors):
                bench.speed(f"{command} {count} uprobes", ours, theirs, target=2)
                bench.floor("tracefs alone", floor, ours)
            bench.floor("unlinking as many files in /run", unlink_floor(count), timings[-1])


def in_guest(*commands, setup="true"):
    """Times each shell command once, in one boot."""
    script = [setup, *(f"{MEASURE} /dev/stdout sh -c {shlex.quote(f'exec >&2; {command}')} "
                       "2>/tmp/log | cat" for command in commands)]
    done = subprocess.run([ROOT / "tests/guest/boot", "; ".join(script)], cwd=ROOT, check=True,
                          stdout=subprocess.PIPE, text=True)
    reports = [line.split() for line in done.stdout.splitlines()]
    if any(report[0] != "0" for report in reports):
        raise RuntimeError(f"a command failed in the guest:\n{done.stdout}")
    return [Timing(Path(command.split()[0]).name, float(wall), float(cpu), int(peak))
            for command, (_, wall, cpu, peak) in zip(commands, reports)]


def bench_beside_trace_cmd(bench):
    """In the guest, since trace-cmd resets all of ftrace. Each prints its own recording."""
    bench.need("trace-cmd")
    works = {"a few hits": "true",
             "200,000 hits": "dd if=/dev/zero of=/dev/null bs=1 count=50000"}
    tools = {"record": (f"{SONDE} record -m 16M -e 'raw_syscalls:*' -o /tmp/ours --",
                        "trace-cmd record -b 16384 -e raw_syscalls -o /tmp/theirs -F"),
             "print": (f"{SONDE} script -i /tmp/ours >/dev/null #",
                       "trace-cmd report -i /tmp/theirs >/dev/null #")}
    timings = iter(in_guest(*(f"{tool} {work}" for work in works.values()
                              for pair in tools.values() for tool in pair),
                            setup=f"({SONDE} --version; trace-cmd list -t) >/dev/null"))
    for work in works:
        for job in tools:
            bench.speed(f"{job} {work} of tracepoints (guest)", next(timings), next(timings), target=2)


def bench_kernel_functions(bench):
    """Both start with an empty cache; sonde's warm time follows."""
    bench.need("perf")
    glob = shlex.quote(KERNEL_GLOB)
    ours = f"{SONDE} record -a --no-inlines -o /tmp/ours {glob} -- true"
    theirs = (f"perf probe -q --no-inlines --max-probes 1000 {glob} && "
              "perf record -q -a -o /tmp/theirs -e 'probe:*' true && perf probe -q -d '*'")
    lines = BUILD / "bench/functions"
    by_hand = (f"cd {TRACEFS} && cat {lines} >>kprobe_events && echo 1 >events/probe/enable && "
               "echo 0 >events/probe/enable && echo -:probe/ >>kprobe_events")
    cold, warm, peer, _, floor = in_guest(
        ours, ours, theirs, f"{SONDE} add -n --no-inlines {glob} >{lines}", by_hand,
        setup="cat /usr/lib/debug/boot/vmlinux-* >/dev/null")
    count = len(lines.read_text().splitlines())
    for state, timing in (("cold", cold), ("warm", warm)):
        bench.speed(f"{count} kernel functions, spec to gone, {state} (guest)", timing, peer,
                    target=3)
        bench.floor("defining, enabling and deleting them in tracefs alone", floor.wall, timing)
