/* Consumers that sum hits up or export them, live or from a recording. */
#ifndef SONDE_REPORT_H
#define SONDE_REPORT_H

#include <sonde/hit.h>

struct sonde_report;

enum sonde_report_format {
	SONDE_REPORT_TEXT,
	SONDE_REPORT_JSON,
	SONDE_REPORT_CSV,    /* a row for each key of by, or bar of histogram; else for each hit */
	SONDE_REPORT_FOLDED, /* stacks with their counts, for flame graph tools */
	SONDE_REPORT_PERFETTO, /* the Trace Event format */
	SONDE_REPORT_HTML,
	SONDE_REPORT_TREE, /* each hit, under the call that it happened in */
};

/* A field is named as in a filter. Lists end with NULL, and must outlive the report. */
struct sonde_report_options {
	size_t size;
	enum sonde_report_format format;
	struct sonde_writer writer;
	/* Counts hits by the values of these fields; "stack" is one more. */
	const char *const *by;
	/* The field whose distribution is shown, for each probe and for each key of by. */
	const char *histogram;
	/* Lists the source with the hits of each line. */
	bool source;
	const char *const *source_dirs;
	/* Rows of a table: by default 20 in text and HTML, and all of them elsewhere. */
	uint64_t top;
	/* The columns that text must fit in; 0 for any number. */
	uint32_t width;
	bool colour;
};

SONDE_API struct sonde_error *sonde_report_open(const struct sonde_report_options *options,
						struct sonde_report **report);

/* Valid as long as the report. Its end writes the report. */
SONDE_API const struct sonde_consumer *sonde_report_consumer(const struct sonde_report *report);

/* Writes a text or JSON report of the hits so far, with the counts of summary. */
SONDE_API struct sonde_error *sonde_report_write(struct sonde_report *report,
						 const struct sonde_summary *summary);

/* Writes "1,234 hits; 0 filtered out, 0 lost, 0 missed", with no newline. */
SONDE_API struct sonde_error *sonde_summary_write(const struct sonde_summary *summary,
						  const struct sonde_writer *writer);

/* Accepts NULL. */
SONDE_API void sonde_report_close(struct sonde_report *report);

#endif
