/*
 * Records arrive as long stretches that are each in order, one from each visit to a ring. They are
 * kept in chunks, and a heap merges runs: the stretches within a chunk whose time does not fall.
 *
 * A chunk waits in the heap as one entry, under its earliest time, and is split into runs only when
 * that time comes. Until then its bytes are not needed. So once memory is full, as it gets in a
 * file without rounds, new chunks are left in the file, or put in a temporary one if they came from
 * a pipe. Only chunks that overlap in time are ever needed together: about one for each ring.
 *
 * The chunks of a mapped file stay where they are.
 *
 * A record without a time takes that of the record before it.
 */
#include "record/order.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "record/mapped_file.h"

enum {
	CHUNK_SIZE = 64 << 10, /* holds the longest record */
	WAITING_MEMORY = 16 << 20,
	MOST_MEMORY = 1 << 30,
};

struct chunk {
	uint8_t *bytes; /* NULL while they are only in a file */
	struct file_position stored;
	uint64_t time_before;
	uint32_t size;
	uint32_t run_count;
	bool is_in_order;
};

struct run {
	uint64_t time;	   /* of its next record */
	uint64_t sequence; /* of its first byte, among all that were added */
	struct chunk *chunk;
	uint32_t next;
	uint32_t end; /* 0 for a chunk that has not been split */
};

struct order {
	struct event_table *events;
	record_handler *deliver;
	void *context;
	struct VEC_OF(struct run) heap;
	uint64_t sequence;
	uint64_t last_time;
	uint64_t latest_time;
	uint64_t latest_of_last_round;
	size_t memory;
	/* Buffers of CHUNK_SIZE, linked by their first word: malloc would keep returning them to
	 * the system and faulting them in again. */
	void *spare;
	FILE *overflow;
	uint64_t overflow_size;
	size_t chunks_in_overflow;
};

static bool comes_before(const struct run *a, const struct run *b)
{
	return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

static struct sonde_error *heap_push(struct order *order, struct run run)
{
	TRY(VEC_PUSH(&order->heap, run));
	struct run *runs = order->heap.items;
	size_t hole = order->heap.count - 1;

	for (; hole && comes_before(&run, &runs[(hole - 1) / 2]); hole = (hole - 1) / 2)
		runs[hole] = runs[(hole - 1) / 2];
	runs[hole] = run;
	return nullptr;
}

/* 0 if the entry has no child. */
static size_t earlier_child(const struct order *order, size_t parent)
{
	const struct run *runs = order->heap.items;
	size_t child = 2 * parent + 1;

	if (child >= order->heap.count)
		return 0;
	return child +
	       (child + 1 < order->heap.count && comes_before(&runs[child + 1], &runs[child]));
}

static void heap_replace_first(struct order *order, struct run run)
{
	struct run *runs = order->heap.items;
	size_t hole = 0;

	for (size_t child; (child = earlier_child(order, hole)) && comes_before(&runs[child], &run);
	     hole = child)
		runs[hole] = runs[child];
	runs[hole] = run;
}

static void heap_drop_first(struct order *order)
{
	order->heap.count--;
	heap_replace_first(order, order->heap.items[order->heap.count]);
}

static bool takes_full_buffer(const struct chunk *chunk)
{
	return chunk->size > CHUNK_SIZE / 2;
}

static struct sonde_error *give_memory(struct order *order, struct chunk *chunk)
{
	if (takes_full_buffer(chunk) && order->spare) {
		chunk->bytes = order->spare;
		order->spare = *(void **)order->spare;
	} else {
		TRY_ALLOC(chunk->bytes =
				  malloc(takes_full_buffer(chunk) ? CHUNK_SIZE : chunk->size));
	}
	order->memory += chunk->size;
	return nullptr;
}

static void chunk_release(struct order *order, struct chunk *chunk)
{
	if (--chunk->run_count)
		return;
	if (chunk->stored.mapped)
		mapped_file_use(chunk->stored.mapped, TAKE(chunk->bytes), chunk->size);
	if (chunk->bytes)
		order->memory -= chunk->size;
	if (chunk->bytes && takes_full_buffer(chunk)) {
		*(void **)(void *)chunk->bytes = order->spare;
		order->spare = chunk->bytes;
	} else {
		free(chunk->bytes);
	}
	free(chunk);
}

static struct sonde_error *write_to_overflow(struct order *order, struct chunk *chunk,
					     const uint8_t *records)
{
	if (!order->overflow && !(order->overflow = tmpfile()))
		return sonde_error_from_errno(errno,
					      "cannot make a temporary file to sort records in");
	int fd = fileno(order->overflow);

	if (!order->chunks_in_overflow++) {
		lseek(fd, 0, SEEK_SET);
		order->overflow_size = 0;
	}
	chunk->stored = (struct file_position){ .fd = fd, .offset = order->overflow_size };
	order->overflow_size += chunk->size;
	return file_write_all(fd, records, chunk->size, "the temporary file that sorts records");
}

static struct sonde_error *keep_bytes(struct order *order, struct chunk *chunk,
				      const uint8_t *records, const struct file_position *stored)
{
	if (stored && stored->mapped) {
		chunk->bytes = (uint8_t *)records;
		chunk->stored = *stored;
		return nullptr;
	}
	if (order->memory < WAITING_MEMORY) {
		TRY(give_memory(order, chunk));
		memcpy(chunk->bytes, records, chunk->size);
		return nullptr;
	}
	if (!stored)
		return write_to_overflow(order, chunk, records);
	chunk->stored = *stored;
	return nullptr;
}

static uint64_t time_after(struct order *order, const uint8_t *record, uint64_t time_before)
{
	uint64_t time = record_time(order->events, record);

	return time && time != UINT64_MAX ? time : time_before;
}

/* Sizes the chunk to as many records as fit, and returns their earliest time. */
static uint64_t measure_chunk(struct order *order, struct chunk *chunk, const uint8_t *records,
			      size_t size)
{
	uint64_t earliest = UINT64_MAX, latest = 0, time = order->last_time;
	size_t used = 0, room = MIN(size, CHUNK_SIZE);
	bool is_in_order = true;

	chunk->time_before = time;
	for (size_t length; (length = whole_record_size(records + used, room - used));
	     used += length) {
		time = time_after(order, records + used, time);
		is_in_order &= time >= latest;
		earliest = MIN(earliest, time);
		latest = MAX(latest, time);
	}
	chunk->size = (uint32_t)used;
	chunk->is_in_order = is_in_order;
	order->last_time = time;
	order->latest_time = MAX(order->latest_time, latest);
	return earliest;
}

struct sonde_error *order_add(struct order *order, const uint8_t *records, size_t size,
			      const struct file_position *stored)
{
	for (size_t done = 0; done < size;) {
		AUTO_FREE struct chunk *chunk = calloc(1, sizeof(*chunk));
		struct file_position position = stored ? *stored : (struct file_position){};

		TRY_ALLOC(chunk);
		TRY(VEC_RESERVE(&order->heap, 1));
		uint64_t earliest = measure_chunk(order, chunk, records + done, size - done);
		if (!chunk->size)
			return sonde_error_new(SONDE_ERROR_CORRUPT,
					       "a record has an impossible size");
		position.offset += done;
		TRY(keep_bytes(order, chunk, records + done, stored ? &position : nullptr));

		struct run whole = { .time = earliest,
				     .sequence = order->sequence,
				     .chunk = chunk };
		done += chunk->size;
		order->sequence += chunk->size;
		TAKE(chunk)->run_count = 1;
		TRY(heap_push(order, whole));
	}
	return nullptr;
}

static struct sonde_error *file_changed(void)
{
	return sonde_error_new(SONDE_ERROR_CORRUPT,
			       "the recording changed while it was being read");
}

static struct sonde_error *read_back(struct order *order, struct chunk *chunk)
{
	if (order->memory > MOST_MEMORY)
		return sonde_error_new(SONDE_ERROR_LIMIT,
				       "the records are too far out of order to sort in %d MB",
				       MOST_MEMORY >> 20);
	TRY(give_memory(order, chunk));
	if (order->overflow && chunk->stored.fd == fileno(order->overflow))
		order->chunks_in_overflow--;

	ssize_t got =
		pread(chunk->stored.fd, chunk->bytes, chunk->size, (off_t)chunk->stored.offset);
	if (got < 0)
		return sonde_error_from_errno(errno, "cannot read records back");
	return got == chunk->size ? nullptr : file_changed();
}

static struct sonde_error *push_run(struct order *order, struct run run, uint32_t end)
{
	run.end = end;
	run.sequence += run.next;
	TRY(heap_push(order, run));
	run.chunk->run_count++;
	return nullptr;
}

static struct sonde_error *push_runs(struct order *order, struct run run)
{
	const struct chunk *chunk = run.chunk;
	uint64_t time = chunk->time_before;

	for (size_t at = 0, length; at < chunk->size; at += length) {
		uint64_t time_before = time;

		if (!(length = whole_record_size(chunk->bytes + at, chunk->size - at)))
			return file_changed();
		time = time_after(order, chunk->bytes + at, time);
		if (at && time < time_before)
			TRY(push_run(order, run, (uint32_t)at));
		if (!at || time < time_before) {
			run.next = (uint32_t)at;
			run.time = time;
		}
	}
	return push_run(order, run, chunk->size);
}

static struct sonde_error *split_first(struct order *order)
{
	struct run whole = order->heap.items[0];

	if (!whole.chunk->bytes)
		TRY(read_back(order, whole.chunk));
	if (whole.chunk->is_in_order) {
		order->heap.items[0].end = whole.chunk->size;
		return nullptr;
	}
	heap_drop_first(order);
	struct sonde_error *error = push_runs(order, whole);
	chunk_release(order, whole.chunk);
	return error;
}

/* Its fields, its registers and the top of its stack. */
static inline void prefetch_record(const uint8_t *record)
{
	enum { CACHE_LINE = 64, MUCH_USED_BYTES = 768 };

	for (size_t offset = 0; offset < MUCH_USED_BYTES; offset += CACHE_LINE)
		__builtin_prefetch(record + offset);
}

/* Delivers records of the first run for as long as it stays first and within the limit. */
static struct sonde_error *deliver_first(struct order *order, uint64_t limit)
{
	struct run run = order->heap.items[0];
	size_t second = earlier_child(order, 0);
	struct run bound = { .time = limit, .sequence = UINT64_MAX };
	const uint8_t *bytes = run.chunk->bytes;
	struct sonde_error *error = nullptr;

	if (second && comes_before(&order->heap.items[second], &bound))
		bound = order->heap.items[second];
	for (bool is_first = true; run.next < run.end && !error; is_first = false) {
		size_t length = whole_record_size(bytes + run.next, run.end - run.next);

		if (!length)
			return file_changed();
		run.time = time_after(order, bytes + run.next, run.time);
		if (!is_first && !comes_before(&run, &bound))
			break;
		if (run.chunk->stored.mapped)
			prefetch_record(bytes + run.next + length);
		error = order->deliver(order->context, bytes + run.next);
		run.next += (uint32_t)length;
	}
	if (run.next < run.end) {
		heap_replace_first(order, run);
	} else {
		heap_drop_first(order);
		chunk_release(order, run.chunk);
	}
	return error;
}

static struct sonde_error *deliver_until(struct order *order, uint64_t limit)
{
	while (order->heap.count && order->heap.items[0].time <= limit)
		TRY(order->heap.items[0].end ? deliver_first(order, limit) : split_first(order));
	return nullptr;
}

struct sonde_error *order_end_round(struct order *order)
{
	uint64_t limit = order->latest_of_last_round;

	order->latest_of_last_round = order->latest_time;
	return deliver_until(order, limit);
}

struct sonde_error *order_deliver_all(struct order *order)
{
	return deliver_until(order, UINT64_MAX);
}

struct sonde_error *order_open(struct event_table *events, record_handler *deliver, void *context,
			       struct order **order)
{
	TRY_ALLOC(*order = malloc(sizeof(**order)));
	**order = (struct order){ .events = events, .deliver = deliver, .context = context };
	return nullptr;
}

void order_close(struct order *order)
{
	if (!order)
		return;
	VEC_FOR_EACH(run, &order->heap)
		chunk_release(order, run->chunk);
	vec_free(&order->heap);
	for (void *buffer; (buffer = order->spare); free(buffer))
		order->spare = *(void **)buffer;
	if (order->overflow)
		fclose(order->overflow);
	free(order);
}
