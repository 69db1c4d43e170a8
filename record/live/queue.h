/* Batches of records on their way from the thread that drains the rings to the one that uses them.
 */
#ifndef RECORD_LIVE_QUEUE_H
#define RECORD_LIVE_QUEUE_H

#include <pthread.h>

#include "base/text.h"

struct batch {
	struct batch *next;
	/* Every ring has been read once more, and long enough after the round before. */
	bool ends_round;
	size_t size;
	uint64_t records[];
};

struct batch_queue {
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	struct batch *first, *last;
	size_t bytes;
	bool is_ended;
};
#define BATCH_QUEUE_EMPTY \
	{ .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER }

/* Copies records. It never waits: the bound is kept by asking queue_is_full() first. */
struct sonde_error *queue_push(struct batch_queue *queue, const struct text *records,
			       bool ends_round);
bool queue_is_full(struct batch_queue *queue);
void queue_end(struct batch_queue *queue);

/* Waits for a batch, which the caller frees; NULL once the queue is ended and empty. */
struct batch *queue_pop(struct batch_queue *queue);

#endif
