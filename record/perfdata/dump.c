#include "record/perfdata/dump.h"

#include <inttypes.h>

#include "base/escape.h"
#include "record/record_text.h"

enum { BYTES_PER_ROW = 16 };

static void add_rows(struct text *text, const uint8_t *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t row = 0; row < size; row += BYTES_PER_ROW) {
		size_t count = MIN(size - row, BYTES_PER_ROW);

		text_printf(text, ".  %04zx: ", row);
		for (size_t i = row; i < row + count; i++)
			text_add_bytes(
				text, (char[]){ ' ', digits[bytes[i] >> 4], digits[bytes[i] & 15] },
				3);
		text_add_repeated(text, ' ', 3 * (BYTES_PER_ROW - count) + 2);
		for (size_t i = row; i < row + count; i++)
			text_add_char(text,
				      (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.'));
		text_add_char(text, '\n');
	}
}

/* Appends the record's type and fields, and gives its origin. */
static struct origin add_fields(struct text *text, struct event_table *events,
				const uint8_t *record)
{
	struct perf_event_header header = record_header(record);
	bool is_kernels = header.type < FIRST_TOOL_RECORD;
	const struct event *event = is_kernels ? event_of_record(events, record) : nullptr;
	struct side_record side;
	struct sample sample;

	if (header.type != PERF_RECORD_SAMPLE && side_record_parse(event, record, &side)) {
		text_add_side_record(text, &side);
		return side.origin;
	}
	text_add_record_type(text, header.type);
	if (header.type != PERF_RECORD_SAMPLE || !event || !sample_parse(event, record, &sample)) {
		text_add(text, " (damaged, or of no event)");
		return (struct origin){ .cpu = -1 };
	}
	text_printf(text,
		    "(IP, %#x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64
		    " event: %s",
		    header.misc, sample.origin.pid, sample.origin.tid, sample.ip, sample.period,
		    sample.address, event->description.name);
	return sample.origin;
}

static struct sonde_error *dump_batch(const struct record_batch *batch, struct event_table *events,
				      const struct sonde_writer *writer)
{
	AUTO_TEXT struct text text = {}, fields = {};

	for (size_t at = 0, size; at < batch->size; at += size, fields.length = 0) {
		struct origin origin = add_fields(&fields, events, batch->bytes + at);

		size = record_header(batch->bytes + at).size;
		if (origin.cpu >= 0)
			text_printf(&text, "%d ", origin.cpu);
		text_printf(&text, "%" PRIu64 " %#" PRIx64 " [%#zx]: ", origin.time,
			    batch->offset + (batch->was_packed ? 0 : at), size);
		TRY(text_check(&fields));
		text_add_printable(&text, fields.bytes, fields.length);
		text_add_char(&text, '\n');
		add_rows(&text, batch->bytes + at, size);
		text_add_char(&text, '\n');
	}
	return text_flush(&text, writer);
}

struct sonde_error *perfdata_dump(struct perfdata_reader *reader, const struct sonde_writer *writer)
{
	AUTO(event_table_free) struct event_table events = {};
	struct catalog *catalog = &reader->catalog;

	for (struct record_batch batch;;) {
		struct event *event;

		TRY(perfdata_read(reader, &batch));
		if (!batch.size)
			return nullptr;
		TRY(catalog_complete_events(catalog));
		while (events.events.count < catalog->events.count)
			TRY(event_table_add(&events, &catalog->events.items[events.events.count],
					    &event));
		TRY(dump_batch(&batch, &events, writer));
	}
}
