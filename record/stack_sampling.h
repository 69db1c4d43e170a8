/* What an event must sample for the core to give its stacks, and how that is read back. */
#ifndef RECORD_STACK_SAMPLING_H
#define RECORD_STACK_SAMPLING_H

#include <linux/perf_event.h>

#include "dwarf/unwind.h"

struct sample;

/*
 * The kernel's walk of the frame pointers, and what shows the caller of a function that has not
 * yet made its frame: the top of the user stack, or the link register.
 */
void sample_frame_pointers(struct perf_event_attr *attr);

/* The user's registers and dump_size bytes of stack, to unwind by call frame information. */
void sample_for_unwinding(struct perf_event_attr *attr, uint32_t dump_size);

/* These are false if the sample does not have what they give. */
bool sampled_link_register(const struct sample *sample, const struct arch *arch, uint64_t *value);
bool sampled_snapshot(const struct sample *sample, const struct arch *arch,
		      struct thread_snapshot *snapshot);

#endif
