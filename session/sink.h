/* Where a session's records go: through the event core to a consumer, or into a perf.data file. */
#ifndef SESSION_SINK_H
#define SESSION_SINK_H

#include <sonde/session.h>

#include "dwarf/binary.h"
#include "record/live/attach.h"
#include "record/live/sieve.h"
#include "record/perfdata/writer.h"

/* Set options and leave the rest zero. */
struct sink {
	const struct sonde_session_options *options;
	struct stage *stage;
	struct core *core;
	struct search_paths search;
	struct machine machine;
	struct sonde_selection selection;
	struct perfdata_writer *writer;
	struct VEC_OF(struct event_description) descriptions;
	/* It wants no more: the limit on hits is reached, or the consumer has stopped. */
	bool is_satisfied;
	bool has_gap; /* in what was written up to the limit */
};

/* Before anything is installed: finds what is wrong with the options. */
struct sonde_error *sink_open(struct sink *sink);

/* Before the events are opened: sets the part of the filter that the kernel can apply to each. */
struct sonde_error *sink_push_down_filter(struct sink *sink, struct live_event_vec *events,
					  struct arena *arena);

/* After they are opened. */
struct sonde_error *sink_describe(struct sink *sink, const struct live_event_vec *events);

struct sonde_error *sink_take(struct sink *sink, const void *records, size_t size, bool ends_round);

/* There are no more records: delivers the hits that were held back to be put in order. */
struct sonde_error *sink_flush(struct sink *sink);

/* summary has its missed count already. */
struct sonde_error *sink_finish(struct sink *sink, const struct run_counts *counts,
				struct sonde_summary *summary);

void sink_close(struct sink *sink);

#endif
