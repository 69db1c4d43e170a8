/* perf's names for the events that every kernel has. */
#ifndef RECORD_EVENT_NAMES_H
#define RECORD_EVENT_NAMES_H

#include <linux/perf_event.h>

#include "base/arena.h"

/* For an event that was recorded without its name: "cycles:u". NULL if memory ran out. */
const char *name_of_attr(const struct perf_event_attr *attr, struct arena *arena);

#endif
