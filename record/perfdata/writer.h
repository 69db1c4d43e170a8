/* Writes perf.data that stock perf reads, and that sonde reads even if the writer is killed. */
#ifndef RECORD_PERFDATA_WRITER_H
#define RECORD_PERFDATA_WRITER_H

#include "record/core.h"

struct perfdata_writer;

/* What the options point to must outlive the writer. */
struct perfdata_options {
	/* "-" is standard output, in perf's pipe format. An existing file is kept as PATH.old. */
	const char *path;
	int compression_level; /* zstd's; 0 for none */
	/* Every opened event with its ids, the one that tracks tasks and maps too. */
	const struct event_description *events;
	size_t event_count;
	const char *const *command_line; /* ends with NULL; may be NULL */
};

/* Makes the file, with mode 0600, and writes all that is needed to decode its samples. */
struct sonde_error *perfdata_create(const struct perfdata_options *options,
				    struct perfdata_writer **writer);

/* Takes whole records, as core_feed() does. They are in the file when it returns. */
struct sonde_error *perfdata_write(struct perfdata_writer *writer, const void *records,
				   size_t size);

/* As core_end_round(). It writes nothing after a round without records. */
struct sonde_error *perfdata_end_round(struct perfdata_writer *writer);

/* Stores the exact lost and missed counts of summary and completes the file. */
struct sonde_error *perfdata_finish(struct perfdata_writer *writer,
				    const struct sonde_summary *summary);

/* How many samples, and how many bytes in all, have been written. */
uint64_t perfdata_sample_count(const struct perfdata_writer *writer);
uint64_t perfdata_size(const struct perfdata_writer *writer);

/* For a run that never began: removes the file, and puts the one that it replaced back. */
void perfdata_take_back(struct perfdata_writer *writer);

void perfdata_close(struct perfdata_writer *writer);
DEFINE_AUTO_POINTER(struct perfdata_writer, perfdata_close)

#endif
