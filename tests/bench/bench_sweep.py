"""Every question, on small and large files, cold and warm, through the program and the library.

The peer is the quicker of perf and gdb, of those that give the same answer. Nothing may be slower.
"""

import glob

from bench_explore import PROGRAMS, pick_functions
from harness import BUILD, SONDE, kernel_root, vmlinux
from harness.fixtures import workload

LIBRARY = BUILD / "bench/through_library"
# sonde's words, through_library's, perf probe's option, and gdb's command. perf -F
# lists bare symbols, with no files, lines or inlined functions.
QUESTIONS = [
    ("add -n", "add", "-D", "break {}"),
    ("vars", "vars", "-V", "info scope {}"),
    ("lines", "lines", "-L", "list {}"),
    ("funcs", "funcs", None, "info functions"),
    ("probe -F", None, "-F", None),
]


def targets():
    yield "a small program", ["-x", workload()]
    for name, pattern in PROGRAMS.items():
        yield name, ["-x", next(iter(glob.glob(pattern)), pattern)]
    yield "xfs.ko", ["-m", next(kernel_root("6.12").glob("debug/**/xfs.ko"))]
    yield "vmlinux", ["-k", vmlinux("6.12")]


def quicker_peer(bench, target, option, gdb_command, points):
    timings = []
    # gdb takes seconds to open a kernel, and over a minute to list its functions.
    if target[0] == "-k":
        option, gdb_command = option or "-F", None
    # perf fails where it lacks a source file, but only once the work is done.
    if option:
        timings.append(bench.time_each([["perf", "probe", *target, option, *point]
                                        for point in points], status=None))
    if gdb_command:
        timings.append(bench.time(["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off",
                                   "-ex", gdb_command.format(*points[0]), target[1]],
                                  runs=1, status=None))
    return min(timings, key=lambda timing: timing.wall)


def bench_questions(bench):
    bench.need("perf", "gdb")
    for name, target in targets():
        bench.need(target[1])
        names = [function["name"] for function in pick_functions(bench, target, 5)]
        for command, call, option, gdb_command in QUESTIONS:
            points = [[name] if "{}" in (gdb_command or "") else [] for name in names]
            peer = quicker_peer(bench, target, option, gdb_command, points)
            ways = {command: [SONDE, *command.split()],
                    **({f"{command} by the library": [LIBRARY, call]} if call else {})}
            for way, words in ways.items():
                commands = [[*words, *target, *point] for point in points]
                cold = bench.time_each(commands, before=bench.empty_cache)
                bench.time_each(commands)
                for state, timing in ("cold", cold), ("warm", bench.time_each(commands)):
                    bench.speed(f"{name}, {way}, {state}", timing, peer, 1)
                    if way == "funcs" and target[0] != "-k":
                        symbols = bench.time(["perf", "probe", *target, "-F"], runs=3)
                        bench.speed(f"  {state}, beside bare symbols", timing, symbols)
