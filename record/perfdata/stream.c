/*
 * Two windows slide over records: one over the input, and one over what its COMPRESSED records
 * unpack to. Those are pieces of a single zstd stream, and a record may straddle them.
 */
#include "record/perfdata/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

/* A few of the longest record, and small enough to stay in the CPU's cache. */
enum { WINDOW_SIZE = 192 << 10, MAX_PAYLOAD_SIZE = 1 << 30 };
enum { PREFETCHED_RECORDS = 4 };

struct window {
	size_t next;
	size_t end;
	const uint8_t *bytes; /* its buffer, or a mapped file */
	uint8_t buffer[WINDOW_SIZE];
};

struct record_stream {
	int fd;
	struct mapped_file *mapped; /* or NULL */
	uint64_t unread;
	uint64_t end_offset; /* of the end of the input window */
	bool was_cut;
	struct text payload;
	ZSTD_DCtx *unpacker;
	ZSTD_inBuffer packed; /* within the input window, which stays until this is used up */
	uint64_t packed_offset;
	bool is_unpacking;
	struct window input;
	struct window unpacked;
};

struct sonde_error *record_stream_open(int fd, struct file_section data,
				       struct record_stream **stream)
{
	TRY_ALLOC(*stream = calloc(1, sizeof(**stream)));
	(*stream)->fd = fd;
	(*stream)->unread = data.size;
	(*stream)->end_offset = data.offset;
	(*stream)->input.bytes = (*stream)->input.buffer;
	(*stream)->unpacked.bytes = (*stream)->unpacked.buffer;
	return nullptr;
}

void record_stream_use_mapping(struct record_stream *stream, struct mapped_file *file)
{
	stream->mapped = file;
	stream->input.bytes = file->bytes + stream->end_offset;
}

void record_stream_close(struct record_stream *stream)
{
	if (!stream)
		return;
	ZSTD_freeDCtx(stream->unpacker);
	text_free(&stream->payload);
	free(stream);
}

static size_t window_size(const struct window *window)
{
	return window->end - window->next;
}

static void slide(struct window *window)
{
	memmove(window->buffer, window->buffer + window->next, window_size(window));
	window->end -= window->next;
	window->next = 0;
}

static struct sonde_error *read_some(int fd, void *bytes, size_t size, size_t *got)
{
	ssize_t count = TEMP_FAILURE_RETRY(read(fd, bytes, size));

	*got = count < 0 ? 0 : (size_t)count;
	return count < 0 ? sonde_error_from_errno(errno, "cannot read it") : nullptr;
}

struct sonde_error *read_up_to(int fd, void *bytes, size_t size, size_t *got)
{
	size_t count = 1;

	for (*got = 0; *got < size && count; *got += count)
		TRY(read_some(fd, (uint8_t *)bytes + *got, size - *got, &count));
	return nullptr;
}

/* *got is 0 at the end. */
static struct sonde_error *refill(struct record_stream *stream, size_t *got)
{
	struct window *input = &stream->input;

	if (stream->mapped) {
		*got = MIN(WINDOW_SIZE, stream->unread);
		mapped_file_use(stream->mapped, input->bytes + input->end, *got);
	} else {
		slide(input);
		TRY(read_some(stream->fd, input->buffer + input->end,
			      MIN(WINDOW_SIZE - input->end, stream->unread), got));
	}
	input->end += *got;
	stream->unread -= *got;
	stream->end_offset += *got;
	return nullptr;
}

static struct sonde_error *unpack_more(struct record_stream *stream)
{
	slide(&stream->unpacked);

	ZSTD_outBuffer out = { stream->unpacked.buffer, WINDOW_SIZE, stream->unpacked.end };
	size_t result = ZSTD_decompressStream(stream->unpacker, &out, &stream->packed);

	TRY_ALLOC(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
	if (ZSTD_isError(result))
		return sonde_error_new(SONDE_ERROR_CORRUPT,
				       "the compressed record at offset %#" PRIx64
				       " is damaged: %s",
				       stream->packed_offset, ZSTD_getErrorName(result));
	stream->unpacked.end = out.pos;
	stream->is_unpacking = stream->packed.pos < stream->packed.size || out.pos == out.size;
	return nullptr;
}

static struct sonde_error *start_unpacking(struct record_stream *stream, struct record_batch *batch)
{
	struct cursor body = record_body(batch);
	bool is_sized = record_header(batch->bytes).type == RECORD_COMPRESSED2;
	uint64_t size = is_sized ? cursor_u64(&body) : cursor_left(&body);

	if (!stream->unpacker)
		TRY_ALLOC(stream->unpacker = ZSTD_createDCtx());
	stream->packed = (ZSTD_inBuffer){ cursor_bytes(&body, size), size, 0 };
	stream->packed_offset = batch->offset;
	stream->is_unpacking = true;
	batch->size = 0;
	return cursor_check(&body, "a compressed record");
}

/* Steps over the bytes that follow a record outside its size. The record is moved out of the way.
 */
static struct sonde_error *take_payload(struct record_stream *stream, uint64_t size, bool keeps,
					struct record_batch *batch)
{
	struct window *input = &stream->input;
	struct text *kept = &stream->payload;

	if (keeps && size > MAX_PAYLOAD_SIZE)
		return sonde_error_new(SONDE_ERROR_LIMIT, "its tracing data is larger than %d MB",
				       MAX_PAYLOAD_SIZE >> 20);
	kept->length = 0;
	text_add_bytes(kept, batch->bytes, batch->size);
	for (size_t got = 1; size && got;) {
		size_t count = MIN(size, window_size(input));

		text_add_bytes(kept, input->bytes + input->next, keeps ? count : 0);
		input->next += count;
		if ((size -= count))
			TRY(refill(stream, &got));
	}
	TRY(text_check(kept));
	batch->bytes = (const uint8_t *)kept->bytes;
	batch->payload = batch->bytes + batch->size;
	batch->payload_size = kept->length - batch->size;
	if (size) {
		stream->was_cut = true;
		batch->size = 0;
	}
	return nullptr;
}

static struct sonde_error *finish_batch(struct record_stream *stream, struct record_batch *batch)
{
	struct cursor body = record_body(batch);

	switch (record_header(batch->bytes).type) {
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		return start_unpacking(stream, batch);
	case RECORD_TRACING_DATA:
		return take_payload(stream, cursor_u32(&body), true, batch);
	case RECORD_AUXTRACE:
		return take_payload(stream, cursor_u64(&body), false, batch);
	default:
		return nullptr;
	}
}

/* Leaves batch->size 0 if the window does not start with a whole record. */
static struct sonde_error *cut_batch(struct window *window, struct record_batch *batch)
{
	const uint8_t *bytes = window->bytes + window->next;
	size_t available = window_size(window), size = 0;

	for (size_t length; (length = whole_record_size(bytes + size, available - size));) {
		bool is_tools = record_header(bytes + size).type >= FIRST_TOOL_RECORD;

		/* Each header says where the next is, but neighbours mostly have one size. */
		__builtin_prefetch(bytes + size + PREFETCHED_RECORDS * length);
		if (!is_tools || !size)
			size += length;
		if (is_tools)
			break;
	}
	batch->bytes = bytes;
	batch->size = size;
	window->next += size;
	if (size || available < sizeof(struct perf_event_header) ||
	    record_header(bytes).size >= sizeof(struct perf_event_header))
		return nullptr;
	return sonde_error_new(SONDE_ERROR_CORRUPT,
			       "the record at offset %#" PRIx64 " has the impossible size %u",
			       batch->offset, record_header(bytes).size);
}

struct sonde_error *record_stream_next(struct record_stream *stream, struct record_batch *batch)
{
	for (size_t got = 1; got;) {
		*batch = (struct record_batch){ .offset = stream->packed_offset,
						.was_packed = true };
		TRY(cut_batch(&stream->unpacked, batch));
		if (batch->size)
			return nullptr;
		if (stream->is_unpacking) {
			TRY(unpack_more(stream));
			continue;
		}
		*batch = (struct record_batch){ .offset = stream->end_offset -
							  window_size(&stream->input) };
		TRY(cut_batch(&stream->input, batch));
		TRY(batch->size ? finish_batch(stream, batch) : refill(stream, &got));
		if (batch->size)
			return nullptr;
	}
	stream->was_cut |= window_size(&stream->input) || window_size(&stream->unpacked);
	return nullptr;
}

bool record_stream_was_cut(const struct record_stream *stream)
{
	return stream->was_cut;
}
