#include "record/live/records.h"

void record_append(struct text *records, struct perf_event_header header, const void *body,
		   size_t body_size, const char *name, struct record_trailer trailer)
{
	size_t length = name ? strlen(name) : 0;
	size_t padded = name ? roundup(length + 1, sizeof(uint64_t)) : 0;

	header.size = (uint16_t)(sizeof(header) + body_size + padded + sizeof(trailer));
	text_add_bytes(records, &header, sizeof(header));
	text_add_bytes(records, body, body_size);
	text_add_bytes(records, name, length);
	text_add_repeated(records, '\0', padded - length);
	text_add_bytes(records, &trailer, sizeof(trailer));
}
