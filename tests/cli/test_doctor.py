"""sonde doctor on this machine, with privilege and without."""

import os
import shutil

from harness import SONDE, TRACEFS, TestCase, needs_root, needs_tool, needs_uprobes, vmlinux

CHECKS = ["privilege", "tracefs", "kprobes", "uprobes", "lockdown", "btf", "debuginfo", "leftovers"]


class Doctor(TestCase):
    def test_whatever_is_amiss_has_a_remedy(self):
        checks = self.sonde("doctor", "--json").json
        self.assertEqual([check["check"] for check in checks], CHECKS)
        for check in checks:
            if check["status"] in ("warning", "failed"):
                self.assertTrue(check["remedy"], check)

    @needs_uprobes
    def test_agrees_with_tracefs(self):
        lines = self.sonde("doctor").stdout
        self.assertRegex(lines, r"(?m)^ok +uprobes ")
        status = "ok" if (TRACEFS / "kprobe_events").exists() else "failed"
        self.assertRegex(lines, rf"(?m)^{status} +kprobes ")

    @needs_root
    @needs_tool("setpriv")
    def test_without_privilege(self):
        os.chmod(self.dir, 0o755)
        copy = shutil.copy(SONDE, self.dir)
        checks = self.command("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", copy,
                              "doctor", "--json").json
        self.assertEqual(checks[0]["status"], "failed")
        self.assertIn("sudo", checks[0]["remedy"])
        self.assertEqual(checks[-1]["status"], "unknown")

    def test_the_image_of_another_kernel(self):
        checks = self.sonde("doctor", "--json", "-k", vmlinux("6.1")).json
        self.assertIn("another kernel, Linux 6.1.", checks[CHECKS.index("debuginfo")]["finding"])
