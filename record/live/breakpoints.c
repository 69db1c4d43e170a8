#include "record/live/breakpoints.h"

#include <sched.h>

#include "record/live/attr.h"
#include "record/live/open.h"

void attr_forbid_swaps(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_READ;
}

bool kernel_can_forbid_swaps(void)
{
	struct perf_event_attr attr = attr_of_dummy();

	attr.inherit = true;
	attr_forbid_swaps(&attr);
	AUTO_CLOSE int fd = perf_open(&attr, (struct perf_place){ .cpu = -1 }, -1, false);
	return fd >= 0;
}

int pin_breakpoints(const struct perf_event_attr *attr)
{
	struct perf_event_attr pin = {
		.type = attr->type, .size = sizeof(pin), .config = attr->config, .disabled = true
	};

	return perf_open(&pin, (struct perf_place){ .tid = -1, .cpu = sched_getcpu() }, -1, false);
}
