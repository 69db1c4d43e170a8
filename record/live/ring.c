#include "record/live/ring.h"

#include <errno.h>
#include <sys/mman.h>

#include "record/live/attr.h"
#include "record/live/open.h"

/* The reader is woken when this part of the ring is used, and has the rest as time to respond. */
enum { WAKE_AT_ONE_IN = 8 };

static struct sonde_error *ring_open(int cpu, size_t size, struct ring *ring)
{
	struct perf_event_attr attr = attr_of_dummy();

	attr.watermark = true;
	attr.wakeup_watermark = (uint32_t)(size / WAKE_AT_ONE_IN);
	AUTO_CLOSE int fd = perf_open(&attr, (struct perf_place){ .cpu = cpu }, -1, true);
	if (fd < 0)
		return perf_open_error(errno, "events");
	void *memory = mmap(nullptr, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return sonde_error_from_errno(errno, "cannot map a ring of %zu KB", size / 1024);
	*ring = (struct ring){ cpu, take_fd(&fd), memory, size };
	return nullptr;
}

static void close_from(struct ring_vec *rings, size_t first)
{
	while (rings->count > first) {
		const struct ring *ring = &rings->items[--rings->count];

		munmap(ring->control, (size_t)getpagesize() + ring->size);
		close(ring->fd);
	}
}

void rings_close(struct ring_vec *rings)
{
	close_from(rings, 0);
	vec_free(rings);
}

static struct sonde_error *open_rings_of_size(const struct cpu_vec *cpus, size_t size,
					      struct ring_vec *rings)
{
	TRY(VEC_RESERVE(rings, cpus->count));
	VEC_FOR_EACH(cpu, cpus) {
		TRY(ring_open(*cpu, size, &rings->items[rings->count]));
		rings->count++;
	}
	return nullptr;
}

struct sonde_error *rings_open(const struct cpu_vec *cpus, size_t wanted, struct ring_vec *rings)
{
	size_t page = (size_t)getpagesize(), size = page, first = rings->count;
	struct sonde_error *error;

	while (size < wanted)
		size *= 2;
	while ((error = open_rings_of_size(cpus, size, rings))) {
		int number = sonde_error_errno(error);

		if (size == page || (number != EPERM && number != ENOMEM))
			return error;
		sonde_error_free(error);
		close_from(rings, first);
		size /= 2;
	}
	return nullptr;
}

static void move_up_to(struct ring *ring, uint64_t head, struct text *records)
{
	const char *data = (const char *)ring->control + ring->control->data_offset;
	size_t start = ring->control->data_tail & (ring->size - 1);
	size_t length = head - ring->control->data_tail;
	size_t before_end = MIN(length, ring->size - start);

	text_add_bytes(records, data + start, before_end);
	text_add_bytes(records, data, length - before_end);
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_SEQ_CST);
}

static uint64_t head_of(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_take(struct ring *ring, size_t largest, struct text *records, bool *was_full)
{
	uint64_t tail = ring->control->data_tail;

	move_up_to(ring, head_of(ring), records);
	/* The kernel went on writing meanwhile, with only the room that there was before. */
	uint64_t head = head_of(ring);
	*was_full = head - tail + largest >= ring->size;
	if (*was_full)
		move_up_to(ring, head, records);
}
