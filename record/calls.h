/* Pairs the entries and returns of %call probes. */
#ifndef RECORD_CALLS_H
#define RECORD_CALLS_H

#include "record/stage.h"

/* Set deliver and context, and leave the rest zero. */
struct calls {
	struct sonde_error *(*deliver)(void *context, const struct hit *hit);
	void *context;
	struct call_stack *stacks;
	struct call_stack *latest;
	size_t held_bytes;
};

/* Delivers a call when it has ended or cannot end any more, and any other hit at once. */
struct sonde_error *calls_take(struct calls *calls, const struct hit *hit);

/* These deliver open calls as unfinished. */
struct sonde_error *calls_end_thread(struct calls *calls, int32_t tid);
struct sonde_error *calls_end_all(struct calls *calls);

void calls_free(struct calls *calls);

#endif
