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


def remove_group(group):
    """Removes the dynamic events of every group whose name starts with group."""
    path = TRACEFS / "dynamic_events"
    if not os.access(path, os.W_OK):
        return
    for event in set(re.findall(rf"^\w+:({group}\w*/\S+)", path.read_text(), re.MULTILINE)):
        # Never O_TRUNC, which would remove everybody's probes.
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, f"-:{event}\n".encode())
        finally:
            os.close(descriptor)
