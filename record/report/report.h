/* A report, and the formats that it can take. */
#ifndef RECORD_REPORT_REPORT_H
#define RECORD_REPORT_REPORT_H

#include "record/report/table.h"
#include "record/report/totals.h"

struct sonde_report {
	struct sonde_report_options options;
	struct sonde_consumer consumer;
	const struct report_format *format;
	struct output output;
	struct arena arena;
	/* The names of the events' arguments, each once. They are all known by the first hit. */
	struct string_vec arguments;
	bool has_calls;
	bool has_started;
	struct totals totals;
	struct call_trees *trees;
};

DEFINE_AUTO_POINTER(struct sonde_report, sonde_report_close)

/* Only hit and end are required. */
struct report_format {
	bool needs_all_arguments;
	struct sonde_error *(*start)(struct sonde_report *report);
	struct sonde_error *(*hit)(struct sonde_report *report, const struct sonde_hit *hit);
	struct sonde_error *(*idle)(struct sonde_report *report);
	struct sonde_error *(*end)(struct sonde_report *report,
				   const struct sonde_summary *summary);
	void (*close)(struct sonde_report *report);
};

extern const struct report_format text_format, json_format, html_format, csv_table_format;
extern const struct report_format csv_hits_format, folded_format, perfetto_format, tree_format;

/* Starts another grouping in the report's totals. */
struct sonde_error *report_count_by(struct sonde_report *report, const char *const *fields);

#endif
