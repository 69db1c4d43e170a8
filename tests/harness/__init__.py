"""What the command-line and guest tests are written with."""

from .case import Result, TestCase
from .fixtures import CLANG, COMPILER_MATRIX, fixture, line_of
from .kernels import ALL_SERIES, SERIES, kernel_root, only_series, vmlinux, without_debug_symbols
from .needs import needs_root, needs_tool, needs_uprobes
from .paths import BUILD, FIXTURES, ROOT, SONDE, TRACEFS

__all__ = [
    "ALL_SERIES", "BUILD", "CLANG", "COMPILER_MATRIX", "FIXTURES", "ROOT", "Result", "SERIES",
    "SONDE", "TRACEFS", "TestCase", "fixture", "kernel_root", "line_of", "needs_root", "needs_tool",
    "needs_uprobes", "only_series", "vmlinux", "without_debug_symbols",
]
