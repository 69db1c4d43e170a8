"""Runs the console examples of a page of the manual, and compares what they print."""

import os
import re

from .fixtures import fixture
from .paths import ROOT, SONDE

SHOP = fixture(ROOT / "doc/examples/shop.c", flags=["-O0"])

# What differs from run to run, or from machine to machine.
VARYING = [
    (r"\d+ \[\d+\] \d+\.\d+", "TASK"),
    (r"^shop \d+$", "TASK"),
    (r"[\d.]+(ns|us|ms|s)\b", "DURATION"),
    (r"[\d,.]+/s", "RATE"),
    (r"0x[0-9a-f]{12,}", "ADDRESS"),
    (r"/\S*/shop\.c", "SOURCE"),
    (r"[ \t]+", " "),
]


def examples(page):
    """Yields each block's commands, and the output that the page shows for them."""
    for block in re.findall(r"^```console\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M):
        lines = block.splitlines()
        yield ([line[2:] for line in lines if line.startswith(("# ", "$ "))],
               [line for line in lines if not line.startswith(("# ", "$ "))])


def check_examples(case, page, in_kernel, more_varying=()):
    """Checks the page's examples on the kernel, or those on shop. Returns how many there were."""
    def steady(lines):
        for pattern, name in [*more_varying, *VARYING]:
            lines = [re.sub(pattern, name, line) for line in lines]
        return [line.strip() for line in lines]

    if not (case.dir / "shop").exists():
        (case.dir / "shop").symlink_to(SHOP)
    path = f"{os.path.dirname(SONDE)}:{os.environ['PATH']}"
    chosen = [example for example in examples(page) if ("./shop" in example[0][0]) != in_kernel]
    for commands, expected in chosen:
        with case.subTest(commands[-1]):
            result = case.command("sh", "-c", "\n".join(commands), status=None, env={"PATH": path})
            case.assertEqual(steady(result.stdout.splitlines()), steady(expected), result.stderr)
    return len(chosen)
