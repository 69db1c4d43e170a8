/* Opens perf.data of either form, as far as its first sample. */
#ifndef RECORD_PERFDATA_READER_H
#define RECORD_PERFDATA_READER_H

#include "record/perfdata/catalog.h"

struct perfdata_reader {
	int fd;
	bool is_seekable;
	struct timespec modified_at; /* 0 for a pipe */
	struct catalog catalog;
	struct record_stream *stream;
	struct mapped_file mapped;
	/* A batch that was read to find the end of a pipe's description, and is yet to be given. */
	struct record_batch ahead;
	bool is_cut;
	/* Its header does not say where the data ends, so damage there is where it was cut. */
	bool is_unfinished;
	/* What sonde's closing record said, once that has been read. */
	bool is_closed;
	struct closing_record closing;
};

/* path may be "-". Close the reader whatever the outcome. */
struct sonde_error *perfdata_reader_open(const char *path, bool trusts_any_owner,
					 struct perfdata_reader *reader);
void perfdata_reader_close(struct perfdata_reader *reader);

/* The catalog has taken any of the tool's records by the time that it is given. */
struct sonde_error *perfdata_read(struct perfdata_reader *reader, struct record_batch *batch);

#endif
