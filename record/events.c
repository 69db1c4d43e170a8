/*
 * The fields at the start of a sample, and at the end of any other record, are each a word long
 * and are there if their bit of sample_type is. All events of a run have their id in one place.
 */
#include "record/events.h"

#include "record/trace_format.h"

enum {
	BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
	BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
	TRAILER_FROM_ID = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
	TRAILER_FROM_TIME = PERF_SAMPLE_TIME | TRAILER_FROM_ID | PERF_SAMPLE_IDENTIFIER,
	TRAILER = PERF_SAMPLE_TID | TRAILER_FROM_TIME,
};

static size_t size_of_fields(uint64_t sample_type, uint64_t fields)
{
	return (size_t)__builtin_popcountll(sample_type & fields) * sizeof(uint64_t);
}

static size_t sample_time_offset(uint64_t sample_type)
{
	if (!(sample_type & PERF_SAMPLE_TIME))
		return 0;
	return sizeof(struct perf_event_header) + size_of_fields(sample_type, BEFORE_TIME);
}

struct sonde_error *event_table_add(struct event_table *table,
				    const struct event_description *description,
				    struct event **event)
{
	struct event *added = ARENA_NEW(&table->arena, struct event);
	size_t time_offset = sample_time_offset(description->attr.sample_type);

	TRY_ALLOC(added);
	*added = (struct event){ .description = *description,
				 .table = table,
				 .number = table->events.count };
	if (description->format)
		TRY(error_within(
			trace_format_parse(description->format, &table->arena, &added->format),
			"event %s", description->name));
	for (size_t i = 0; i < description->id_count; i++)
		TRY(VEC_PUSH(&table->ids, (struct event_id){ description->ids[i], added }));
	table->ids_sorted = false;
	table->time_offset =
		!table->events.count || table->time_offset == time_offset ? time_offset : 0;
	table->longest_name = MAX(table->longest_name, strlen(description->name));
	*event = added;
	return VEC_PUSH(&table->events, added);
}

void event_table_free(struct event_table *table)
{
	vec_free(&table->events);
	vec_free(&table->ids);
	arena_free(&table->arena);
}

const struct event *event_with_id(struct event_table *table, uint64_t id)
{
	struct event_id *recent = &table->recent[id % RECENT_IDS];

	if (id && id == recent->id)
		return recent->event;
	/* Made-up records have no id. */
	if (!id || table->events.count == 1)
		return table->events.count ? table->events.items[0] : nullptr;
	if (!table->ids_sorted)
		VEC_SORT(&table->ids, compare_addresses);
	table->ids_sorted = true;

	size_t count = COUNT_UP_TO(table->ids.items, table->ids.count, id, id);
	if (!count || table->ids.items[count - 1].id != id)
		return nullptr;
	*recent = table->ids.items[count - 1];
	return recent->event;
}

static uint64_t word_from_start(const uint8_t *record, size_t offset)
{
	bool fits = offset && offset + sizeof(uint64_t) <= record_header(record).size;

	return fits ? word_at(record + offset, 0) : 0;
}

static uint64_t word_from_end(const uint8_t *record, size_t distance)
{
	size_t size = record_header(record).size;

	return distance < size ? word_from_start(record, size - distance) : 0;
}

static uint64_t record_id(const struct perf_event_attr *attr, const uint8_t *record)
{
	bool is_sample = record_header(record).type == PERF_RECORD_SAMPLE;
	uint64_t type = is_sample || attr->sample_id_all ? attr->sample_type : 0;
	size_t body = sizeof(struct perf_event_header);

	if (type & PERF_SAMPLE_IDENTIFIER)
		return is_sample ? word_from_start(record, body)
				 : word_from_end(record, sizeof(uint64_t));
	if (type & PERF_SAMPLE_ID)
		return is_sample ? word_from_start(record, body + size_of_fields(type, BEFORE_ID))
				 : word_from_end(record, size_of_fields(type, TRAILER_FROM_ID));
	return 0;
}

const struct event *event_of_record(struct event_table *table, const uint8_t *record)
{
	if (table->events.count <= 1)
		return table->events.count ? table->events.items[0] : nullptr;
	return event_with_id(table, record_id(&table->events.items[0]->description.attr, record));
}

size_t attr_trailer_size(const struct perf_event_attr *attr)
{
	return attr->sample_id_all ? size_of_fields(attr->sample_type, TRAILER) : 0;
}

uint64_t record_time_by_event(struct event_table *table, const uint8_t *record)
{
	uint32_t type = record_header(record).type;
	const struct event *event =
		type < FIRST_TOOL_RECORD ? event_of_record(table, record) : nullptr;

	if (!event)
		return 0;
	const struct perf_event_attr *attr = &event->description.attr;
	if (type == PERF_RECORD_SAMPLE)
		return word_from_start(record, sample_time_offset(attr->sample_type));
	if (!attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME))
		return 0;
	return word_from_end(record, size_of_fields(attr->sample_type, TRAILER_FROM_TIME));
}
