"""Exploring kernels and libraries, with an empty cache and a warm one, beside `perf probe`."""

import collections
import glob
from pathlib import Path

from benchmark import MB
from harness import ALL_SERIES, SONDE, vmlinux
from harness.case import parse_json_lines

PEER_RUNS = 3
PROGRAMS = {
    "libc": "/usr/lib/*-linux-gnu/libc.so.6",
    "python3.11d": "/usr/bin/python3.11d",
    "libstdc++": "/usr/lib/*-linux-gnu/debug/libstdc++.so.6",
}


def objects(bench, *words, **options):
    return parse_json_lines(bench.run([SONDE, *words, "--json"], **options).stdout)


def pick_functions(bench, target, count):
    """Functions with one copy and a name of their own, so that both tools do the same job."""
    functions = objects(bench, "funcs", *target)
    uses = collections.Counter(function["name"] for function in functions)
    usable = {function["name"]: function for function in functions
              if function["probeable"] and (function["copies"], function["inlined"]) == (1, 0)
              and uses[function["name"]] == 1 and function["name"].isidentifier()
              and str(function["file"]).endswith((".c", ".cc"))}
    return [usable[name] for name in bench.pick(usable, count)]


def pick_line(bench, target, function):
    lines = [line for line in objects(bench, "lines", *target, function["name"])
             if line["probeable"]]
    line = bench.random.choice(lines)
    return f"{'/'.join(Path(line['file']).parts[-2:])}:{line['line']}"


def compare(bench, work, ours, theirs, targets, status=0):
    """Both are lists of commands. targets are the ratios to reach when cold and when warm."""
    # perf fails where it lacks a source file or a kernel feature, but only once the work is done.
    peer = bench.time_each(theirs, status=None)
    cold = bench.time_each(ours, before=bench.empty_cache, status=status)
    bench.time_each(ours, status=status)
    warm = bench.time_each(ours, status=status)
    bench.speed(f"{work}, cold", cold, peer, targets[0])
    bench.speed(f"{work}, warm", warm, peer, targets[1])
    return cold, warm, peer


def explore_kernel(bench, series):
    target = ["-k", vmlinux(series)]
    functions = pick_functions(bench, target, 100)
    names = [function["name"] for function in functions]
    lines = [pick_line(bench, target, function) for function in functions[:9]]
    planned = [line for line in lines
               if bench.run([SONDE, "add", "-n", *target, line], status=None).returncode == 0]
    bench.share(f"{series} lines marked probeable that add takes", len(planned), len(lines), target=1)
    timings = [
        compare(bench, f"{series} {work}", [[SONDE, *ours, *target, point] for point in points],
                [["perf", "probe", *target, theirs, point] for point in points], (5, 50), status)
        for work, ours, theirs, points, status in [
            ("add -n", ["add", "-n"], "-D", [f"{name} $params" for name in names[:9]], 0),
            ("vars", ["vars"], "-V", names[:9], 0),
            ("lines", ["lines"], "-L", names[:9], 0),
            ("FILE:LINE", ["add", "-n"], "-D", planned, 0),
            ("no such name", ["add", "-n"], "-D", [f"{name}_xq" for name in names[:9]], 1),
        ]]
    cold, warm, peer = zip(*timings)
    least = min(peer, key=lambda timing: timing.peak)
    bench.memory(f"{series} cold", max(cold, key=lambda timing: timing.peak), least)
    bench.memory(f"{series} warm", max(warm, key=lambda timing: timing.peak), least, 100 * MB)

    def ask_first():
        bench.empty_cache()
        bench.run([SONDE, "vars", *target, names[-1]])

    bench.speed(f"{series} vars of a second function, which builds the index",
                bench.time_each([[SONDE, "vars", *target, name] for name in names[:9]],
                                before=ask_first), peer[1], 2)

    # perf takes a second for each function, so it is timed on a tenth of them.
    peer = bench.time(["perf", "probe", *target, *(f"-D{name}" for name in names[:10])], runs=1,
                      status=None)
    peer.wall *= 10
    bench.speed(f"{series} 100 functions, warm (peer: 10 x 10)",
                bench.time([SONDE, "add", "-n", *target, *names]), peer, 100)
    bench.speed(f"{series} funcs, warm", bench.time([SONDE, "funcs", *target]),
                bench.time(["perf", "probe", *target, "-F"], runs=PEER_RUNS), 10)
    bench.size(f"{series} all that is cached",
               sum(entry["size"] for entry in objects(bench, "cache", "list")), 40 * MB)


def bench_kernels(bench):
    bench.need("perf")
    for series in ALL_SERIES:
        bench.empty_cache()
        explore_kernel(bench, series)


def bench_programs(bench):
    bench.need("perf")
    for name, pattern in PROGRAMS.items():
        path = next(iter(glob.glob(pattern)), pattern)
        bench.need(path)
        target = ["-x", path]
        names = [function["name"] for function in pick_functions(bench, target, 9)]
        for work, ours, theirs in [("add -n", ["add", "-n"], "-D"), ("vars", ["vars"], "-V")]:
            compare(bench, f"{name} {work}", [[SONDE, *ours, *target, point] for point in names],
                    [["perf", "probe", *target, theirs, point] for point in names], (1, 5))


def large_programs(bench):
    """Of 10,000 and 100,000 methods. One unit is compiled, and copied under other names."""
    methods = "".join(f"T f{number}(T a) {{ return v + a; }}\n" for number in range(10))
    classes = "".join(f"template <class T> struct C{number} {{ T v;\n{methods}}};\n"
                      f"template struct C{number}<long>;\n" for number in range(250))
    (bench.dir / "unit.cc").write_text(f"namespace app::part_00 {{\n{classes}}}\n")
    (bench.dir / "main.cc").write_text("int main() {}\n")
    # perf 6.1 cannot find these methods in the debuginfo of GCC 16.
    bench.run(["g++-12", "-g", "-c", "unit.cc", "main.cc"])
    unit = (bench.dir / "unit.o").read_bytes()
    units = [bench.dir / f"unit{number}.o" for number in range(40)]
    for number, path in enumerate(units):
        path.write_bytes(unit.replace(b"part_00", b"part_%02d" % number))
    for name, count in ("small", 4), ("large", 40):
        bench.run(["g++-12", "-fuse-ld=lld", "-o", name, "main.o", *units[:count]])
    return bench.dir / "small", bench.dir / "large"


def bench_large_cpp(bench):
    bench.need("perf", "gdb", "g++-12", "ld.lld")
    programs = large_programs(bench)
    name, symbol = "app::part_03::C123<long>::f7", "_ZN3app7part_034C123IlE2f7El"
    # perf finds the method only by its symbol.
    perf = bench.time(["perf", "probe", "--no-demangle", "-x", programs[1], "-D", f"e={symbol} a"],
                      runs=PEER_RUNS)
    gdb = bench.time(["gdb", "-batch", "-nx", "-ex", f"info scope {name}", programs[1]], runs=1)
    for work, words, peer in [("add -n by name", ["add", "-n", f"{name} a"], gdb),
                              ("add -n by symbol", ["add", "-n", f"{symbol} a"], perf),
                              ("funcs", ["funcs"], None)]:
        for state, before in ("cold", bench.empty_cache), ("warm", None):
            small, large = (bench.time([SONDE, *words, "-x", program], before=before)
                            for program in programs)
            title = f"100,000 C++ functions, {work}, {state}"
            if peer:
                bench.speed(title, large, peer, 1 if before else 5)
            growth = max(large.cpu / small.cpu, large.peak / small.peak)
            bench.row(f"{title}: time or memory over 10,000's", f"{growth:.1f}x",
                      target="<= 12x", met=growth <= 12)
