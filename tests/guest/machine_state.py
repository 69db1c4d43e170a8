"""Changes to the guest that last for one test."""

import contextlib
import subprocess
import tempfile
from pathlib import Path


@contextlib.contextmanager
def covered(path, files=None):
    """Lays a folder with these files over a folder, or this text over a file."""
    with tempfile.TemporaryDirectory() as folder:
        cover = Path(folder)
        if isinstance(files, str):
            cover, files = cover / "file", {"file": files}
        for name, text in (files or {}).items():
            (Path(folder) / name).write_text(text)
        subprocess.run(["mount", "--bind", cover, path], check=True)
        try:
            yield
        finally:
            subprocess.run(["umount", "--lazy", path], check=True)


@contextlib.contextmanager
def hidden_addresses():
    setting = Path("/proc/sys/kernel/kptr_restrict")
    before = setting.read_text()
    setting.write_text("2")
    try:
        yield
    finally:
        setting.write_text(before)


@contextlib.contextmanager
def loaded(module, *parameters):
    subprocess.run(["modprobe", module, *parameters], check=True)
    try:
        yield
    finally:
        subprocess.run(["rmmod", module], check=True)
