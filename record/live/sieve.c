#include "record/live/sieve.h"

#include "record/live/records.h"

struct event_tally {
	uint64_t samples;
	/* Some tracepoints count an amount, such as nanoseconds, and not hits. */
	bool is_weighted;
};

struct sonde_error *sieve_init(struct sieve *sieve, const struct attachment *attachment)
{
	*sieve = (struct sieve){
		.attachment = attachment,
		.own_pid = live_scope_is_per_task(attachment->scope) ? 0 : getpid(),
		.tallies = calloc(attachment->events->count, sizeof(struct event_tally)),
	};
	TRY_ALLOC(sieve->tallies);
	return nullptr;
}

void sieve_free(struct sieve *sieve)
{
	free(sieve->tallies);
}

/* Only these descriptors write to the rings, so the ID is among them. */
static const struct live_event *event_of(const struct attachment *attachment, uint64_t kernel_id)
{
	const struct descriptor *descriptors = attachment->descriptors.items;
	size_t count =
		COUNT_UP_TO(descriptors, attachment->descriptors.count, kernel_id, kernel_id);

	return descriptors[count ? count - 1 : 0].event;
}

static bool is_in_interrupt(const struct sample_head *sample, uint64_t sample_type)
{
	const uint64_t *word = (const uint64_t *)(sample + 1);

	if (!(sample_type & PERF_SAMPLE_RAW))
		return false;
	if (sample_type & PERF_SAMPLE_PERIOD)
		word++;
	if (sample_type & PERF_SAMPLE_CALLCHAIN)
		word += 1 + *word;
	/* The size of the raw data, common_type, and then common_flags. */
	return ((const uint8_t *)word)[sizeof(uint32_t) + sizeof(uint16_t)] & INTERRUPT_FLAGS;
}

static bool keep_sample(struct sieve *sieve, struct sample_head *sample)
{
	const struct attachment *attachment = sieve->attachment;
	const struct live_event *event = event_of(attachment, sample->id);
	size_t index = (size_t)(event - attachment->events->items);
	uint64_t sample_type = event->description.attr.sample_type;
	struct event_tally *tally = &sieve->tallies[index];

	tally->samples++;
	tally->is_weighted |= !(sample_type & PERF_SAMPLE_PERIOD) || *(uint64_t *)(sample + 1) != 1;
	sieve->largest_sample = MAX(sieve->largest_sample, sample->header.size);
	if (sieve->own_pid && sample->pid == sieve->own_pid && !event->excludes_self &&
	    !is_in_interrupt(sample, sample_type))
		return false;
	sample->id = event->id;
	return true;
}

static void keep_other(struct sieve *sieve, struct perf_event_header *header)
{
	struct record_trailer *trailer =
		(struct record_trailer *)((char *)header + header->size) - 1;

	trailer->id = event_of(sieve->attachment, trailer->id)->id;
	if (header->type == PERF_RECORD_LOST) {
		struct lost_body *lost = (struct lost_body *)(header + 1);

		lost->id = trailer->id;
		sieve->reported_lost += lost->count;
	} else if (header->type == PERF_RECORD_FORK) {
		const struct fork_head *fork = (const struct fork_head *)(header + 1);

		sieve->saw_new_process |= fork->pid != fork->parent_pid;
	}
}

/* The kernel reports loss with the next record that fits, which may be late or never. */
static void mark_gap(const struct sieve *sieve, int cpu, struct text *records)
{
	const struct lost_body lost = { .id = attachment_tracker(sieve->attachment)->id };

	record_append(records, (struct perf_event_header){ .type = PERF_RECORD_LOST }, &lost,
		      sizeof(lost), nullptr,
		      (struct record_trailer){ .cpu = (uint32_t)cpu, .id = lost.id });
}

void sieve_take(struct sieve *sieve, size_t ring, struct text *records)
{
	struct ring *source = &sieve->attachment->rings.items[ring];
	size_t kept = records->length, start = kept;
	bool was_full;

	ring_take(source, sieve->largest_sample, records, &was_full);
	if (records->failed)
		return;
	for (size_t next = start, size; next < records->length; next += size) {
		struct perf_event_header *header = (void *)(records->bytes + next);

		size = header->size;
		if (header->type != PERF_RECORD_SAMPLE)
			keep_other(sieve, header);
		else if (!keep_sample(sieve, (struct sample_head *)header))
			continue;
		if (kept != next)
			memmove(records->bytes + kept, header, size);
		kept += size;
	}
	records->length = kept;
	if (was_full && kept > start)
		mark_gap(sieve, source->cpu, records);
}

/*
 * Before Linux 6.0 there is no count of lost samples. An event whose count is its hits has lost the
 * difference; for any other there is only what the rings reported, which leaves out the very end.
 */
struct sonde_error *sieve_count(const struct sieve *sieve, struct run_counts *counts)
{
	const struct live_event_vec *events = sieve->attachment->events;
	AUTO_FREE struct event_counts *read = calloc(events->count, sizeof(*read));
	bool is_exact = true;

	TRY_ALLOC(read);
	TRY(attachment_count(sieve->attachment, read));
	*counts = (struct run_counts){ .lost_tracking = read[events->count - 1].lost };
	for (size_t i = 0; i + 1 < events->count; i++) {
		const struct perf_event_attr *attr = &events->items[i].description.attr;
		const struct event_tally *tally = &sieve->tallies[i];

		counts->filtered += read[i].filtered;
		counts->too_long += read[i].too_long;
		if (attr->read_format & PERF_FORMAT_LOST)
			counts->lost += read[i].lost;
		else if (!tally->is_weighted && !attr->freq && attr->sample_period == 1)
			counts->lost += read[i].passed - MIN(read[i].passed, tally->samples);
		else
			is_exact = false;
	}
	if (!is_exact)
		counts->lost = MAX(counts->lost, sieve->reported_lost);
	return nullptr;
}
