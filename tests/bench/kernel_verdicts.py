"""Runs in the guest: asks the kernel about each place in the JSON list on stdin.

Prints a JSON object that gives each place's errno, or null, and the kernel's own lists.
"""

import errno
import json
import os
import sys
from pathlib import Path

TRACEFS = Path("/sys/kernel/tracing")


def verdict(events, number, place):
    # Nothing is removed: that would take a grace period for each, and the guest is thrown away.
    try:
        os.write(events, f"p:verdicts/e{number} {place}\n".encode())
    except OSError as error:
        return errno.errorcode[error.errno]
    return None


def main():
    events = os.open(TRACEFS / "kprobe_events", os.O_WRONLY | os.O_APPEND)
    json.dump({
        "verdicts": {place: verdict(events, number, place) for number, place in enumerate(json.load(sys.stdin))},
        "blacklist": Path("/sys/kernel/debug/kprobes/blacklist").read_text().split(),
        "traceable": (TRACEFS / "available_filter_functions").read_text().split(),
    }, sys.stdout)


if __name__ == "__main__":
    main()
