"""Compiles the programs in tests/fixtures on demand."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

from .kernels import SERIES
from .paths import BUILD, FIXTURES

GUEST_CC = "aarch64-linux-gnu-gcc" if os.environ.get("SONDE_GUEST_ARCH") == "arm64" else "gcc"
CLANG = "clang-22"
# The sources of a program of two units.
BANK = ("index/bank.c", "index/teller.c")
# Each entry is keyword arguments for fixture().
COMPILER_MATRIX = [
    {"cc": cc, "flags": [level, f"-gdwarf-{version}"]}
    for cc in ("gcc", "clang") for level in ("-O0", "-O2") for version in (4, 5)
]


class Fixture(str):
    """The path of a compiled fixture. Its .source is the path of its first source file."""

    source: Path


def c_command(compiler, flags, sources, output):
    # Flags come last, so that they can name libraries and override -g.
    return [compiler, "-g", "-o", output, *sources, *flags]


def go_command(compiler, flags, sources, output):
    return [compiler, "build", "-o", output, *flags, *sources]


def default_compiler(source, cc):
    if source.suffix in (".cc", ".cpp"):
        return {None: "g++", "gcc": "g++", "gcc-12": "g++-12", "clang": "clang++-22"}.get(cc, cc)
    return {"clang": CLANG}.get(cc, cc) or {".rs": "rustc", ".go": "go"}.get(source.suffix, GUEST_CC)


def fixture(source, *more_sources, cc=None, flags=("-O2",), name=None):
    """Returns the compiled program, whose file is called name, or else after source.

    cc is any compiler with gcc's command line, a cross compiler too; without it the test is
    skipped.
    """
    sources = [FIXTURES / path for path in (source, *more_sources)]
    compiler = default_compiler(sources[0], cc)
    if sources[0].suffix in (".rs", ".go") and flags == ("-O2",):
        flags = ()
    command = go_command if sources[0].suffix == ".go" else c_command
    name = name or sources[0].stem

    digest = hashlib.sha256(repr([str(word) for word in
                                  command(compiler, flags, sources, name)]).encode())
    for path in sources + sorted(sources[0].parent.glob("*.h*")):
        digest.update(path.read_bytes())
    output = BUILD / "fixtures" / digest.hexdigest()[:16] / name
    if not is_compiled(compiler, output.parent):
        compile_once(command(compiler, flags, sources, output), output.parent)

    program = Fixture(output)
    program.source = sources[0]
    return program


def compiler_stamp(compiler):
    path = shutil.which(compiler)
    return f"{os.path.realpath(path)} {os.stat(path).st_mtime_ns}" if path else None


def is_compiled(compiler, folder):
    """A guest takes what its host has made, as it may not see the same compiler."""
    done = folder / ".done"
    return done.exists() and bool(SERIES or done.read_text() == compiler_stamp(compiler))


def compile_once(words, folder):
    if not shutil.which(words[0]):
        raise unittest.SkipTest(f"needs {words[0]}")
    if SERIES:
        raise RuntimeError("a guest test must call fixture() at module level")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_compiled(words[0], folder):
            return
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{shlex.join(map(os.fspath, words))}\n{done.stderr}")
        (folder / ".done").write_text(compiler_stamp(words[0]))


def workload():
    return fixture("workload.c", flags=("-O2", "-pthread"))


def faulty_system():
    """The library to preload."""
    return fixture("faulty_system.c", flags=("-O2", "-shared", "-fPIC"))


def line_of(program, marker):
    """The number of the one line with /* marker */ in a fixture, or in a source named likewise."""
    source = FIXTURES / getattr(program, "source", program)
    numbers = [number for number, line in enumerate(source.read_text().splitlines(), 1)
               if f"/* {marker} */" in line]
    if len(numbers) != 1:
        raise LookupError(f"{source} has {len(numbers)} lines marked /* {marker} */")
    return numbers[0]
