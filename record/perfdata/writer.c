#include "record/perfdata/writer.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/file.h"
#include "record/perfdata/preamble.h"

/* What this packs to fits in a record, even if it does not shrink. */
enum { PACKED_AT_ONCE = 60 << 10, LONGEST_RECORD = UINT16_MAX };

struct perfdata_writer {
	struct perfdata_options options;
	const char *name; /* for errors */
	int fd;
	bool is_pipe;
	struct text old_path; /* empty unless an older file was moved there */
	struct file_header header;
	struct file_section tracing_data;
	uint64_t size;
	uint64_t sample_count;
	bool round_has_records;
	ZSTD_CCtx *packer;
	uint8_t *packed;
};

static struct sonde_error *write_bytes(struct perfdata_writer *writer, const void *bytes,
				       size_t size)
{
	TRY(file_write_all(writer->fd, bytes, size, writer->name));
	writer->size += size;
	return nullptr;
}

/* The new file is made afresh, so that it has our mode and is not behind someone's link. */
static struct sonde_error *replace_file(struct perfdata_writer *writer, bool keeps_old)
{
	const char *path = writer->options.path;
	struct text *old = &writer->old_path;

	if (keeps_old)
		text_printf(old, "%s.old", path);
	TRY(text_check(old));
	if ((keeps_old ? rename(path, text_string(old)) : unlink(path)) && errno != ENOENT)
		return sonde_error_from_errno(errno, "cannot move %s out of the way", path);
	writer->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return nullptr;
}

static struct sonde_error *open_output(struct perfdata_writer *writer)
{
	const char *path = writer->options.path;
	bool is_stdout = !strcmp(path, "-");
	struct stat status = { .st_mode = S_IFREG };

	writer->name = is_stdout ? "standard output" : path;
	if (is_stdout)
		writer->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (!stat(path, &status) && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)))
		writer->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	else if (S_ISREG(status.st_mode))
		TRY(replace_file(writer, status.st_size));
	else
		return sonde_error_new(SONDE_ERROR_USAGE, "%s is not a file to record into", path);
	if (writer->fd < 0)
		return sonde_error_from_errno(errno, "cannot write to %s", writer->name);
	if (isatty(writer->fd))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "%s is a terminal", writer->name),
			"pipe the recording into 'sonde script -i -', or name a file with -o");
	writer->is_pipe = is_stdout || !S_ISREG(status.st_mode);
	return nullptr;
}

static struct sonde_error *start_packing(struct perfdata_writer *writer)
{
	TRY_ALLOC(writer->packer = ZSTD_createCCtx());
	TRY_ALLOC(writer->packed = malloc(LONGEST_RECORD));
	ZSTD_CCtx_setParameter(writer->packer, ZSTD_c_compressionLevel,
			       writer->options.compression_level);
	return nullptr;
}

struct sonde_error *perfdata_create(const struct perfdata_options *options,
				    struct perfdata_writer **created)
{
	AUTO_POINTER(perfdata_close) struct perfdata_writer *writer = malloc(sizeof(*writer));
	AUTO_TEXT struct text start = {};

	TRY_ALLOC(writer);
	*writer = (struct perfdata_writer){ .options = *options, .fd = -1 };
	if (options->compression_level)
		TRY(start_packing(writer));
	TRY(open_output(writer));
	TRY(writer->is_pipe
		    ? text_add_pipe_start(&start, options)
		    : text_add_file_start(&start, options, &writer->header, &writer->tracing_data));
	TRY(text_add_kernel_maps(&start, options));
	struct sonde_error *error = write_bytes(writer, start.bytes, start.length);
	if (error && sonde_error_errno(error) == EPIPE)
		return sonde_error_with_hint(error,
					     "the reader took none of it: does it lack '-i -'?");
	TRY(error);
	*created = TAKE(writer);
	return nullptr;
}

/* The records are pieces of one zstd stream. Each is flushed, so that it can be read if it is last.
 */
static struct sonde_error *write_packed(struct perfdata_writer *writer, const uint8_t *bytes,
					size_t size)
{
	struct perf_event_header header = { .type = RECORD_COMPRESSED };
	ZSTD_outBuffer out = { writer->packed, LONGEST_RECORD, sizeof(header) };
	ZSTD_inBuffer in = { bytes, size, 0 };
	size_t left = ZSTD_compressStream2(writer->packer, &out, &in, ZSTD_e_flush);

	if (left)
		return sonde_error_new(SONDE_ERROR_SYSTEM, "cannot compress the recording: %s",
				       ZSTD_getErrorName(left));
	header.size = (uint16_t)out.pos;
	memcpy(writer->packed, &header, sizeof(header));
	return write_bytes(writer, writer->packed, out.pos);
}

struct sonde_error *perfdata_write(struct perfdata_writer *writer, const void *records, size_t size)
{
	const uint8_t *bytes = records;

	for (size_t at = 0, length; (length = whole_record_size(bytes + at, size - at));
	     at += length)
		writer->sample_count += record_header(bytes + at).type == PERF_RECORD_SAMPLE;
	writer->round_has_records |= size > 0;
	if (!writer->packer)
		return write_bytes(writer, bytes, size);
	for (size_t at = 0; at < size; at += PACKED_AT_ONCE)
		TRY(write_packed(writer, bytes + at, MIN(size - at, PACKED_AT_ONCE)));
	return nullptr;
}

struct sonde_error *perfdata_end_round(struct perfdata_writer *writer)
{
	const struct perf_event_header round = { RECORD_FINISHED_ROUND, 0, sizeof(round) };

	if (!writer->round_has_records)
		return nullptr;
	writer->round_has_records = false;
	return write_bytes(writer, &round, sizeof(round));
}

struct sonde_error *perfdata_finish(struct perfdata_writer *writer,
				    const struct sonde_summary *summary)
{
	const struct closing_record closing = { { RECORD_FINISHED_ROUND, 0, sizeof(closing) },
						CLOSING_MAGIC,
						summary->lost,
						summary->missed };
	struct file_header *header = &writer->header;
	AUTO_TEXT struct text end = {};

	TRY(write_bytes(writer, &closing, sizeof(closing)));
	if (writer->is_pipe)
		return nullptr;
	header->data.size = writer->size - header->data.offset;
	TRY(text_add_file_end(&end, &writer->options, header, writer->tracing_data));
	TRY(write_bytes(writer, end.bytes, end.length));
	/* Last, so that the header never promises what the file does not have. */
	if (pwrite(writer->fd, header, sizeof(*header), 0) != sizeof(*header))
		return sonde_error_from_errno(errno, "cannot write to %s", writer->name);
	return nullptr;
}

uint64_t perfdata_sample_count(const struct perfdata_writer *writer)
{
	return writer->sample_count;
}

uint64_t perfdata_size(const struct perfdata_writer *writer)
{
	return writer->size;
}

void perfdata_take_back(struct perfdata_writer *writer)
{
	if (writer->old_path.length)
		(void)rename(text_string(&writer->old_path), writer->options.path);
	else if (!writer->is_pipe)
		unlink(writer->options.path);
}

void perfdata_close(struct perfdata_writer *writer)
{
	if (!writer)
		return;
	close_if_open(&writer->fd);
	text_free(&writer->old_path);
	ZSTD_freeCCtx(writer->packer);
	free(writer->packed);
	free(writer);
}
