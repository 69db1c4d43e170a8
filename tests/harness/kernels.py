"""The guest kernels: their files on the host, and which one is running."""

import contextlib
import functools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from .paths import ROOT

ALL_SERIES = ("6.1", "6.12")
# The series of the running guest; None on the host.
SERIES = os.environ.get("SONDE_GUEST_SERIES")


@functools.cache
def kernel_root(series):
    """The folder with the unpacked packages, image/ and debug/. The first use downloads them."""
    fetch = [ROOT / "tests/guest/fetch-kernel", series]
    return Path(subprocess.check_output(fetch, text=True).strip())


def vmlinux(series):
    """The path of the kernel's image with debug information."""
    if series == SERIES:
        return f"/usr/lib/debug/boot/vmlinux-{os.uname().release}"
    return str(next((kernel_root(series) / "debug/usr/lib/debug/boot").glob("vmlinux-*")))


def only_series(series):
    """Limits a guest test or class to one kernel."""
    return unittest.skipUnless(series == SERIES, f"only for Linux {series}")


@contextlib.contextmanager
def without_debug_symbols():
    """Leaves the guest with only BTF, and with an empty cache that knows nothing better."""
    assert SERIES, "debug symbols are hidden only in the guest"
    cache = os.environ["SONDE_CACHE_DIR"]
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as empty_cache:
        subprocess.run(["mount", "--bind", empty, "/usr/lib/debug"], check=True)
        os.environ["SONDE_CACHE_DIR"] = empty_cache
        try:
            yield
        finally:
            os.environ["SONDE_CACHE_DIR"] = cache
            subprocess.run(["umount", "--lazy", "/usr/lib/debug"], check=True)
