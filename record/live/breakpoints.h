/*
 * Keeping uprobes planted in the tasks that inherit an event.
 *
 * The kernel plants a task's uprobe only in that task's process. But to switch quickly between two
 * tasks that inherited the same events, it swaps their events. When one of them then exits, it is
 * the other's breakpoints that are taken out, and the other's hits are neither seen nor counted.
 * The test is Scopes.test_children_that_outlive_each_other.
 *
 * From Linux 6.12 an inherited event that samples its own count forbids the swap. Before that, the
 * only cure is a pin: a system-wide event, never enabled, that has the probe planted everywhere.
 */
#ifndef RECORD_LIVE_BREAKPOINTS_H
#define RECORD_LIVE_BREAKPOINTS_H

#include <linux/perf_event.h>

#include "base/error.h"

bool kernel_can_forbid_swaps(void);
void attr_forbid_swaps(struct perf_event_attr *attr);

/* The descriptor of a pin for the uprobe that attr records; or -1, with errno. */
int pin_breakpoints(const struct perf_event_attr *attr);

#endif
