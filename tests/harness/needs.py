"""Decorators that skip a test or a class where the machine lacks something."""

import os
import shutil
import unittest

from .tracefs import has_uprobes

needs_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


def needs_uprobes(test):
    return unittest.skipUnless(has_uprobes(), "needs root and uprobes")(test)


def needs_tool(name):
    return unittest.skipUnless(shutil.which(name), f"needs {name}")
