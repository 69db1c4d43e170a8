/* The records of a file's data section or of a pipe, in the order in which they are stored. */
#ifndef RECORD_PERFDATA_STREAM_H
#define RECORD_PERFDATA_STREAM_H

#include "base/cursor.h"
#include "record/mapped_file.h"
#include "record/perfdata/layout.h"

struct record_stream;

/* Whole records of the kernel's, or one of the tool's. It is valid until the next is read. */
struct record_batch {
	const uint8_t *bytes;
	size_t size;	 /* 0 at the end */
	uint64_t offset; /* in the file; of the COMPRESSED record, for those that were in one */
	bool was_packed;
	/* What follows a TRACING_DATA record. */
	const uint8_t *payload;
	size_t payload_size;
};

/* Of a batch that is one record: what follows its header. */
static inline struct cursor record_body(const struct record_batch *batch)
{
	return cursor_over(batch->bytes + sizeof(struct perf_event_header),
			   batch->size - sizeof(struct perf_event_header));
}

/* Reads at most data.size bytes from fd, which is at data.offset and stays the caller's. */
struct sonde_error *record_stream_open(int fd, struct file_section data,
				       struct record_stream **stream);
/* Before the first record: they are then given where they lie in file, which holds all of data. */
void record_stream_use_mapping(struct record_stream *stream, struct mapped_file *file);
void record_stream_close(struct record_stream *stream);

struct sonde_error *record_stream_next(struct record_stream *stream, struct record_batch *batch);

/* At the end: whether that came in the middle of a record. */
bool record_stream_was_cut(const struct record_stream *stream);

/* Reads size bytes, or fewer if the file ends first. */
struct sonde_error *read_up_to(int fd, void *bytes, size_t size, size_t *got);

#endif
