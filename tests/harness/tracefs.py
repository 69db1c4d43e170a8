"""The tests' own access to tracefs, which does not rely on the program under test."""

import functools
import os
import re
import subprocess

from .paths import TRACEFS


@functools.cache
def has_uprobes():
    if os.geteuid() == 0 and not os.path.ismount(TRACEFS):
        subprocess.run(["mount", "-t", "tracefs", "tracefs", TRACEFS], capture_output=True)
    return os.access(TRACEFS / "uprobe_events", os.W_OK)


def write_tracefs(name, text):
    # Never O_TRUNC, which would remove everybody's probes.
    descriptor = os.open(TRACEFS / name, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, text.encode())
    finally:
        os.close(descriptor)


def definitions(containing):
    """The lines of tracefs that hold this text."""
    # A listing of several pages can skip a line while somebody else deletes a probe.
    before, now = None, (TRACEFS / "dynamic_events").read_text()
    while now != before:
        before, now = now, (TRACEFS / "dynamic_events").read_text()
    return [line for line in now.splitlines() if str(containing) in line]


def remove_group(group):
    """Removes the dynamic events of every group whose name starts with group."""
    if not os.access(TRACEFS / "dynamic_events", os.W_OK):
        return
    listing = "\n".join(definitions(group))
    for event in set(re.findall(rf"^\w+:({group}\w*/\S+)", listing, re.MULTILINE)):
        write_tracefs("dynamic_events", f"-:{event}\n")
