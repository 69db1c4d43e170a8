"""For tests of the values in hits, on the host and in the guest."""

import collections
import re


class Anything:
    """Equals any string that the pattern matches."""

    def __init__(self, pattern):
        self.pattern = pattern

    def __eq__(self, other):
        return isinstance(other, str) and bool(re.match(self.pattern, other))

    def __repr__(self):
        return f"Anything({self.pattern!r})"


def unavailable(reason):
    return {"unavailable": reason}


def args_by_event(result):
    """The args of each hit of a trace, under the event's name without its group."""
    found = collections.defaultdict(list)
    for hit in result.hits:
        found[hit["event"].partition(":")[2]].append(hit["args"])
    return found


def rows(hits):
    return [tuple(args.values()) for args in hits]


def check_faults(test, program):
    """Probes values/faults.c. What a failed read leaves in a field depends on the kernel."""
    null, unreadable = unavailable("NULL pointer"), unavailable("unreadable memory")
    found = args_by_event(test.trace(
        "-x", program, "visit n->value n->next->value n->name n->next->name", "say first second",
        "edge *last last[1] last:s32[2]", "--", program))
    test.assertEqual(rows(found["visit"]), [
        (1, 7, None, "good"),
        (2, unreadable, unreadable, unreadable),
        (1, 7, None, "good"),
        (unreadable,) * 4,
        (null,) * 4,
        (3, null, "x", null),
        (0, 0, "y", "")])
    test.assertEqual(rows(found["say"]),
                     [("one", "two"), (unreadable, "after"), ("", None), (None, unreadable)])
    test.assertEqual(rows(found["edge"]),
                     [(0, unreadable, [0, unreadable]), (5, unreadable, [5, unreadable])])
