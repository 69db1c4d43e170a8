#include "record/perfdata/reader.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

enum { MAX_SECTION_SIZE = 1 << 30, COPY_SIZE = 64 << 10, FEATURE_BITS = 256 };

/* A file as far as it goes, and the last section that was read from it. */
struct sections {
	int fd;
	uint64_t file_size;
	/* Sections may overlap, but not so that a small file takes a lot of memory. */
	uint64_t allowance;
	struct text buffer;
};

static void sections_free(struct sections *sections)
{
	text_free(&sections->buffer);
}

static bool is_within(const struct sections *sections, struct file_section section)
{
	return section.offset <= sections->file_size &&
	       section.size <= sections->file_size - section.offset;
}

static struct sonde_error *read_section(struct sections *sections, struct file_section section,
					const char *what, struct cursor *cursor)
{
	size_t got;

	*cursor = cursor_over(nullptr, 0);
	if (!is_within(sections, section))
		return sonde_error_new(SONDE_ERROR_CORRUPT, "it ends before %s", what);
	if (section.size > MIN(sections->allowance, MAX_SECTION_SIZE))
		return sonde_error_new(SONDE_ERROR_LIMIT, "the size of %s is beyond reason", what);
	sections->allowance -= section.size;

	char *bytes = text_reserve(&sections->buffer, section.size);
	TRY_ALLOC(bytes);
	lseek(sections->fd, (off_t)section.offset, SEEK_SET);
	TRY(read_up_to(sections->fd, bytes, section.size, &got));
	*cursor = cursor_over(bytes, got);
	return nullptr;
}

static struct file_section section_at(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);

	return (struct file_section){ offset, cursor_u64(cursor) };
}

static struct sonde_error *read_events(struct sections *sections, const struct file_header *header,
				       struct catalog *catalog)
{
	AUTO_TEXT struct text table = {};
	struct cursor entries, ids;

	if (header->attr_entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
	    header->attrs.size % header->attr_entry_size)
		return sonde_error_new(SONDE_ERROR_CORRUPT,
				       "its header gives its events a wrong size");
	TRY(read_section(sections, header->attrs, "its list of events", &entries));
	table = sections->buffer;
	sections->buffer = (struct text){};
	while (cursor_left(&entries)) {
		struct cursor attr = cursor_slice(&entries, header->attr_entry_size -
								    sizeof(struct file_section));

		TRY(read_section(sections, section_at(&entries), "the ids of an event", &ids));
		TRY(catalog_add_event(catalog, attr, ids));
	}
	return nullptr;
}

/* *is_whole is false if the file ends before a feature does. */
static struct sonde_error *read_features(struct sections *sections,
					 const struct file_header *header, struct catalog *catalog,
					 bool *is_whole)
{
	struct file_section entry = { header->data.offset + header->data.size, sizeof(entry) };

	for (unsigned int feature = 0; feature < FEATURE_BITS; feature++) {
		struct cursor cursor;

		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;
		if (!(*is_whole = is_within(sections, entry)))
			return nullptr;
		TRY(read_section(sections, entry, "its list of features", &cursor));
		entry.offset += sizeof(entry);

		struct file_section payload = section_at(&cursor);
		if (!(*is_whole = is_within(sections, payload)))
			return nullptr;
		if (!catalog_wants_feature(feature) ||
		    (feature == FEATURE_TRACING_DATA && catalog->is_sondes))
			continue;
		TRY(read_section(sections, payload, "a feature", &cursor));
		TRY(catalog_take_feature(catalog, feature, cursor));
	}
	return nullptr;
}

/* sonde's tracing data is between the header and the events. */
static struct sonde_error *read_gap(struct sections *sections, const struct file_header *header,
				    struct catalog *catalog)
{
	struct file_section gap = { header->size, header->attrs.offset - header->size };
	struct cursor cursor;

	if (header->attrs.offset <= header->size || header->attrs.offset > header->data.offset)
		return nullptr;
	TRY(read_section(sections, gap, "its first sample", &cursor));
	if (!is_tracing_data(cursor.next, cursor_left(&cursor)))
		return nullptr;
	return catalog_take_feature(catalog, FEATURE_TRACING_DATA, cursor);
}

/* Unwinding reads few of their bytes, so copying them would be most of the work. */
static bool has_stack_dumps(const struct catalog *catalog)
{
	VEC_FOR_EACH(event, &catalog->events)
		if (attr_has_stack_dump(&event->attr))
			return true;
	return false;
}

static struct sonde_error *open_file_form(struct perfdata_reader *reader)
{
	off_t size = lseek(reader->fd, 0, SEEK_END);
	AUTO(sections_free)
	struct sections sections = { .fd = reader->fd,
				     .file_size = (uint64_t)size,
				     .allowance = 4 * (uint64_t)size };
	struct file_header header = {};
	struct cursor cursor;

	TRY(read_section(&sections, (struct file_section){ 0, sizeof(header) },
			 "the end of its header", &cursor));
	memcpy(&header, cursor.next, cursor_left(&cursor));
	TRY(read_events(&sections, &header, &reader->catalog));
	TRY(read_gap(&sections, &header, &reader->catalog));
	if (header.data.offset > sections.file_size)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "it ends before its first sample");

	bool is_whole = header.data.size && is_within(&sections, header.data);
	reader->is_unfinished = !is_whole;
	if (is_whole)
		TRY(read_features(&sections, &header, &reader->catalog, &is_whole));
	else
		header.data.size = sections.file_size - header.data.offset;
	reader->is_cut = !is_whole;
	lseek(reader->fd, (off_t)header.data.offset, SEEK_SET);
	TRY(record_stream_open(reader->fd, header.data, &reader->stream));
	if (has_stack_dumps(&reader->catalog))
		mapped_file_open(reader->fd, sections.file_size, &reader->mapped);
	if (reader->mapped.bytes)
		record_stream_use_mapping(reader->stream, &reader->mapped);
	return nullptr;
}

static struct sonde_error *open_pipe_form(struct perfdata_reader *reader)
{
	struct record_batch batch;

	TRY(record_stream_open(reader->fd, (struct file_section){ PIPE_HEADER_SIZE, UINT64_MAX },
			       &reader->stream));
	do
		TRY(perfdata_read(reader, &batch));
	while (batch.size && record_header(batch.bytes).type >= FIRST_TOOL_RECORD);
	reader->ahead = batch;
	return nullptr;
}

/* The file form has its description at its end, so it cannot be read as it comes. */
static struct sonde_error *copy_to_temporary_file(struct perfdata_reader *reader, const void *start)
{
	const char *what = "a temporary copy of the recording";
	AUTO_FREE char *buffer = malloc(COPY_SIZE);
	FILE *file = tmpfile();
	AUTO_CLOSE int copy = file ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;

	if (file)
		fclose(file);
	if (copy < 0)
		return sonde_error_from_errno(errno, "cannot make %s", what);
	TRY_ALLOC(buffer);
	TRY(file_write_all(copy, start, PIPE_HEADER_SIZE, what));
	for (size_t got = 1; got;) {
		TRY(read_up_to(reader->fd, buffer, COPY_SIZE, &got));
		TRY(file_write_all(copy, buffer, got, what));
	}
	close(reader->fd);
	reader->fd = take_fd(&copy);
	reader->is_seekable = true;
	return nullptr;
}

static struct sonde_error *open_input(const char *path, bool trusts_any_owner,
				      struct perfdata_reader *reader)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat status;

	reader->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			      : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (reader->fd < 0 || fstat(reader->fd, &status)) {
		bool is_absent = errno == ENOENT;

		return sonde_error_with_hint(
			sonde_error_from_errno(errno, "cannot open it"),
			is_absent ? "make one with 'sonde record', or name one with -i"
				  : "a recording can be read only by whoever made it");
	}
	if (S_ISDIR(status.st_mode) || isatty(reader->fd))
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED, "it is a %s, not a recording",
				       S_ISDIR(status.st_mode) ? "folder" : "terminal");
	if (!is_stdin && !trusts_any_owner && status.st_uid && status.st_uid != geteuid())
		return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_PERMISSION,
							     "it belongs to neither you nor root"),
					     "read it anyway with -f");
	reader->is_seekable = S_ISREG(status.st_mode) && !lseek(reader->fd, 0, SEEK_CUR);
	if (reader->is_seekable)
		reader->modified_at = status.st_mtim;
	return nullptr;
}

static struct sonde_error *check_magic(const struct file_header *header, size_t size)
{
	if (!size)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "it is empty");
	if (!memcmp(header->magic, "2ELIFREP", sizeof(header->magic)))
		return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_UNSUPPORTED,
							     "it comes from a big-endian machine"),
					     "read it with perf script");
	if (size < PIPE_HEADER_SIZE || memcmp(header->magic, PERFDATA_MAGIC, sizeof(header->magic)))
		return sonde_error_new(SONDE_ERROR_CORRUPT, "it is not a perf.data file");
	return nullptr;
}

struct sonde_error *perfdata_reader_open(const char *path, bool trusts_any_owner,
					 struct perfdata_reader *reader)
{
	struct file_header header = {};
	size_t got;

	*reader = (struct perfdata_reader){ .fd = -1 };
	TRY(open_input(path, trusts_any_owner, reader));
	TRY(read_up_to(reader->fd, &header, PIPE_HEADER_SIZE, &got));
	TRY(check_magic(&header, got));
	if (header.size != PIPE_HEADER_SIZE && !reader->is_seekable)
		TRY(copy_to_temporary_file(reader, &header));
	TRY(header.size == PIPE_HEADER_SIZE ? open_pipe_form(reader) : open_file_form(reader));
	if (!reader->catalog.events.count)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "it has no events");
	if (!reader->catalog.provenance.started_at)
		reader->catalog.provenance.started_at = reader->modified_at.tv_sec;
	return catalog_complete_events(&reader->catalog);
}

void perfdata_reader_close(struct perfdata_reader *reader)
{
	record_stream_close(reader->stream);
	mapped_file_close(&reader->mapped);
	catalog_free(&reader->catalog);
	close_if_open(&reader->fd);
}

static bool is_closing_record(const struct record_batch *batch)
{
	return record_header(batch->bytes).type == RECORD_FINISHED_ROUND &&
	       batch->size >= sizeof(struct closing_record) &&
	       !memcmp(batch->bytes + offsetof(struct closing_record, magic), CLOSING_MAGIC,
		       strlen(CLOSING_MAGIC));
}

struct sonde_error *perfdata_read(struct perfdata_reader *reader, struct record_batch *batch)
{
	*batch = reader->ahead;
	reader->ahead.size = 0;
	if (batch->size || reader->is_closed)
		return nullptr;

	struct sonde_error *error = record_stream_next(reader->stream, batch);
	if (reader->is_unfinished && error_is(error, SONDE_ERROR_CORRUPT)) {
		batch->size = 0;
		return error_tolerate(error);
	}
	TRY(error);
	if (!batch->size) {
		reader->is_cut |=
			record_stream_was_cut(reader->stream) || reader->catalog.is_sondes;
		return nullptr;
	}
	if (is_closing_record(batch)) {
		memcpy(&reader->closing, batch->bytes, sizeof(reader->closing));
		reader->is_closed = true;
	}
	return catalog_take_record(&reader->catalog, batch);
}
