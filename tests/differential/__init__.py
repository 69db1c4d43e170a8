"""Compares the values that sonde records with gdb's, and with those that a program prints itself."""

from .compare import Tally, compare_program, compare_with_gdb, record, watch_with_gdb
from .generator import generate

__all__ = ["Tally", "compare_program", "compare_with_gdb", "generate", "record", "watch_with_gdb"]
