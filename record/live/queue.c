#include "record/live/queue.h"

enum { MAX_QUEUED_BYTES = 64 << 20 };

struct sonde_error *queue_push(struct batch_queue *queue, const struct text *records,
			       bool ends_round)
{
	TRY(text_check(records));
	struct batch *batch = malloc(sizeof(*batch) + records->length);
	TRY_ALLOC(batch);
	*batch = (struct batch){ .ends_round = ends_round, .size = records->length };
	if (records->length)
		memcpy(batch->records, records->bytes, records->length);

	pthread_mutex_lock(&queue->mutex);
	*(queue->first ? &queue->last->next : &queue->first) = batch;
	queue->last = batch;
	queue->bytes += sizeof(*batch) + batch->size;
	pthread_mutex_unlock(&queue->mutex);
	pthread_cond_signal(&queue->changed);
	return nullptr;
}

bool queue_is_full(struct batch_queue *queue)
{
	pthread_mutex_lock(&queue->mutex);
	bool is_full = queue->bytes >= MAX_QUEUED_BYTES;
	pthread_mutex_unlock(&queue->mutex);
	return is_full;
}

void queue_end(struct batch_queue *queue)
{
	pthread_mutex_lock(&queue->mutex);
	queue->is_ended = true;
	pthread_mutex_unlock(&queue->mutex);
	pthread_cond_signal(&queue->changed);
}

struct batch *queue_pop(struct batch_queue *queue)
{
	pthread_mutex_lock(&queue->mutex);
	while (!queue->first && !queue->is_ended)
		pthread_cond_wait(&queue->changed, &queue->mutex);
	struct batch *batch = queue->first;
	if (batch) {
		queue->first = batch->next;
		queue->bytes -= sizeof(*batch) + batch->size;
	}
	pthread_mutex_unlock(&queue->mutex);
	return batch;
}
