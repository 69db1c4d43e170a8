"""What benchmarks are written with. Each bench_*.py has functions called bench_*(bench):

    def bench_listing(bench):
        bench.need("perf")
        ours = bench.time([SONDE, "funcs", "-x", program])
        theirs = bench.time(["perf", "probe", "-F", "-x", program], runs=3)
        bench.speed("funcs", ours, theirs, target=10)
        bench.memory("funcs", ours, theirs, limit=100 * MB)
        bench.share("lines that can be probed", 1990, 2000, target=0.99)
"""

import dataclasses
import os
import random
import shlex
import shutil
import statistics
import subprocess
import unittest
from pathlib import Path

from harness import BUILD

MB = 1_000_000
SEED = int(os.environ.get("SEED") or 1)


@dataclasses.dataclass
class Timing:
    """Medians of the runs, but the largest peak of memory."""

    tool: str
    wall: float
    cpu: float
    peak: int


@dataclasses.dataclass
class Row:
    work: str
    sonde: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool = None  # None where there is no target

    def cells(self):
        verdict = {None: "", True: "yes", False: "NO"}[self.met]
        return [self.work, self.sonde, self.peer, self.ratio, self.target, verdict]


def format_seconds(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def format_bytes(size):
    return f"{size / MB:.1f} MB"


def format_table(rows):
    """As Markdown, so that it can go into the manual as it is."""
    lines = [["Work", "sonde", "Peer", "Ratio", "Target", "Met"], *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |"
                     for line in lines)


def combine(timings):
    return Timing(timings[0].tool, statistics.median(timing.wall for timing in timings),
                  statistics.median(timing.cpu for timing in timings),
                  max(timing.peak for timing in timings))


class Bench:
    """Commands run in .dir, with $HOME and sonde's .cache inside it. .random is seeded."""

    def __init__(self, name, folder):
        self.dir = Path(folder)
        self.cache = self.dir / "cache"
        self.random = random.Random(f"{SEED} {name}")
        self.rows = []

    def need(self, *tools):
        """Skips the rest of the benchmark unless these commands or files are there."""
        for tool in tools:
            if not shutil.which(tool) and not os.path.exists(tool):
                raise unittest.SkipTest(f"needs {tool}")

    def pick(self, items, count):
        items = sorted(items)
        return self.random.sample(items, min(count, len(items)))

    def empty_cache(self):
        shutil.rmtree(self.cache, ignore_errors=True)

    def run(self, words, status=0, env=None, stdout=subprocess.PIPE):
        """Runs a command without timing it. status is what it must exit with; None for any."""
        environment = {**os.environ, "HOME": str(self.dir), "SONDE_CACHE_DIR": str(self.cache),
                       **(env or {})}
        done = subprocess.run([str(word) for word in words], cwd=self.dir, env=environment,
                              stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE,
                              text=True, errors="backslashreplace")
        self._check(words, done.returncode, status, done.stderr)
        return done

    def time(self, words, runs=5, before=None, **options):
        """Times a command, with the options of time_each()."""
        return self.time_each([words] * runs, before, **options)

    def time_each(self, commands, before=None, status=0, env=None):
        """Times each command once, calling before() ahead of it. Its output is thrown away."""
        timings = []
        report = self.dir / "measured"
        for words in commands:
            if before:
                before()
            done = self.run([BUILD / "bench/measure", report, *words], env=env,
                            stdout=subprocess.DEVNULL)
            exited, wall, cpu, peak = report.read_text().split()
            self._check(words, int(exited), status, done.stderr)
            timings.append(Timing(Path(words[0]).name, float(wall), float(cpu), int(peak)))
        return combine(timings)

    @staticmethod
    def _check(words, exited, status, stderr):
        if status is not None and exited != status:
            raise RuntimeError(f"{shlex.join(map(str, words))[:500]}\n"
                               f"exited with {exited}, not {status}:\n{stderr[-2000:]}")

    def row(self, work, sonde, peer="", ratio="", target="", met=None):
        """Adds a row of any kind."""
        self.rows.append(Row(work, str(sonde), str(peer), ratio, target, met))

    def speed(self, work, ours, theirs=None, target=None, measure="wall"):
        """sonde must be target times as fast as the peer, by "wall" or "cpu" time."""
        seconds = getattr(ours, measure)
        if not theirs:
            return self.row(work, format_seconds(seconds))
        ratio = getattr(theirs, measure) / seconds
        return self.row(work, format_seconds(seconds),
                        f"{format_seconds(getattr(theirs, measure))} ({theirs.tool})",
                        f"{ratio:.1f}x", f"{target:g}x" if target else "",
                        ratio >= target if target else None)

    def floor(self, work, seconds, ours):
        """The part of the time above that is the kernel's, and that no tool can save."""
        self.row(f"  {work}", format_seconds(seconds), ratio=f"{seconds / ours.wall:.0%} of it")

    def memory(self, work, ours, theirs=None, limit=None):
        """sonde's peak must be under limit, or without one, no more than the peer's."""
        self.row(f"{work}: memory", format_bytes(ours.peak),
                 f"{format_bytes(theirs.peak)} ({theirs.tool})" if theirs else "",
                 f"{theirs.peak / ours.peak:.1f}x" if theirs else "",
                 f"< {limit / MB:g} MB" if limit else "1x",
                 ours.peak < limit if limit else ours.peak <= theirs.peak)

    def size(self, work, size, limit):
        self.row(work, format_bytes(size), target=f"< {limit / MB:g} MB", met=size < limit)

    def count(self, work, count, peer="", least=None, most=None):
        target = f"= {least}" if least == most else f">= {least}" if most is None else f"<= {most}"
        if least is None and most is None:
            return self.row(work, count, peer)
        met = (least is None or count >= least) and (most is None or count <= most)
        return self.row(work, count, peer, target=target, met=met)

    def share(self, work, part, whole, peer_part=None, peer="perf", target=None):
        """part of whole must be at least target, a fraction."""
        def text(number):
            return f"{number / whole:.1%} ({number}/{whole})"

        self.row(work, text(part), "" if peer_part is None else f"{text(peer_part)} ({peer})",
                 f"{part / peer_part:.1f}x" if peer_part else "",
                 "" if target is None else f">= {target:.1%}",
                 None if target is None else part >= target * whole)
