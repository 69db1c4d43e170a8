"""Every question, on small and large files, cold and warm, through the program and the library.

The peer is the quicker of perf and gdb, of those that can answer. Nothing may be slower than it.
"""

import glob

from bench_explore import PROGRAMS, pick_functions
from harness import BUILD, SONDE, fixture, kernel_root, vmlinux

LIBRARY = BUILD / "bench/through_library"
# sonde's command, perf probe's option, and gdb's command.
QUESTIONS = [("add", "-D", "break {}"), ("vars", "-V", "info scope {}"),
             ("lines", "-L", "list {}"), ("funcs", "-F", "info functions")]


def targets():
    yield "a small program", ["-x", fixture("workload.c", flags=("-O2", "-pthread"))]
    for name, pattern in PROGRAMS.items():
        yield name, ["-x", next(iter(glob.glob(pattern)), pattern)]
    yield "xfs.ko", ["-m", next(kernel_root("6.12").glob("debug/**/xfs.ko"))]
    yield "vmlinux", ["-k", vmlinux("6.12")]


def quicker_peer(bench, target, option, gdb_command, names):
    perf = [["perf", "probe", *target, option, *([] if option == "-F" else [name])]
            for name in names]
    gdb = ["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-ex",
           gdb_command.format(names[0]), target[1]]
    # perf fails where it lacks a source file, but only once the work is done.
    timings = [bench.time_each(perf, status=None)]
    # A kernel takes gdb seconds.
    if target[0] != "-k":
        timings.append(bench.time(gdb, runs=1, status=None))
    return min(timings, key=lambda timing: timing.wall)


def bench_questions(bench):
    bench.need("perf", "gdb")
    for name, target in targets():
        bench.need(target[1])
        names = [function["name"] for function in pick_functions(bench, target, 5)]
        for command, option, gdb_command in QUESTIONS:
            peer = quicker_peer(bench, target, option, gdb_command, names)
            points = [[] if command == "funcs" else [name] for name in names]
            ways = {"program": [SONDE, command, *(["-n"] if command == "add" else [])],
                    "library": [LIBRARY, command]}
            if command == "funcs":
                ways["symbols only, as perf"] = [SONDE, "probe", option]
            for way, words in ways.items():
                commands = [[*words, *target, *point] for point in points]
                cold = bench.time_each(commands, before=bench.empty_cache)
                bench.time_each(commands)
                for state, timing in ("cold", cold), ("warm", bench.time_each(commands)):
                    bench.speed(f"{name}, {command}, {way}, {state}", timing, peer, 1)
