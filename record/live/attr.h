/* What each kind of event asks of perf_event_open(). */
#ifndef RECORD_LIVE_ATTR_H
#define RECORD_LIVE_ATTR_H

#include <linux/perf_event.h>

#include "base/error.h"

enum call_graph { CALL_GRAPH_NONE, CALL_GRAPH_FRAME_POINTERS, CALL_GRAPH_DWARF };

/* A zeroed one takes every hit, without a stack. */
struct sampling {
	enum call_graph call_graph;
	uint32_t stack_dump_size;
	uint32_t max_stack;
	uint64_t period;
	uint64_t frequency;
};

/* "fp", "dwarf", "dwarf,SIZE" or "no". */
struct sonde_error *sampling_set_call_graph(struct sampling *sampling, const char *mode);

/* What perf writes between the slashes of EVENT/max-stack=4,period=10/. It cuts up terms. */
struct sonde_error *sampling_set_terms(struct sampling *sampling, char *terms);

struct perf_event_attr attr_of_tracepoint(uint64_t id, const struct sampling *sampling);

/* False unless name is perf's for a software event, perhaps with :u or :k. */
bool attr_of_software_event(const char *name, const struct sampling *sampling,
			    struct perf_event_attr *attr);

/* No samples, but the records of tasks and, if asked, of their maps. */
struct perf_event_attr attr_of_tracker(bool with_maps);

/* Enabled: the records of code that the kernel makes, such as BPF programs. */
struct perf_event_attr attr_of_code_tracker(void);
/* Enabled and inherited: a record each time that a thread with it starts or stops running. */
struct perf_event_attr attr_of_marker(void);
/* Does nothing itself, but can own a ring that the events above write to. */
struct perf_event_attr attr_of_dummy(void);

/* Takes out the newest feature that an older kernel may lack. False if there is none left. */
bool attr_step_back(struct perf_event_attr *attr);

#endif
