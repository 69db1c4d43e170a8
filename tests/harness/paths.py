"""Where things are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
FIXTURES = ROOT / "tests/fixtures"
SONDE = os.path.abspath(os.environ.get("SONDE") or BUILD / "sonde")
TRACEFS = Path("/sys/kernel/tracing")
