"""For tests that ask which calls or statements each of many specs hits."""

import collections

from .case import TestCase


class SiteCase(TestCase):
    def values(self, program, specs, name="v", command=None):
        """Traces all specs at once. Gives each one's values of name, or None for each hit."""
        named = [f"e{number}={spec}" for number, spec in enumerate(specs)]
        found = collections.defaultdict(list)
        for hit in self.trace("-x", program, *named, "--", command or program).hits:
            found[int(hit["event"].split(":e")[1])].append(hit["args"].get(name))
        return {spec: found[number] for number, spec in enumerate(specs)}

    def assert_values(self, program, expected, name="v"):
        self.assertEqual(self.values(program, list(expected), name), expected)
