/* The options that shape a report, of a recording or of a live trace. */
#ifndef CLI_REPORT_OPTIONS_H
#define CLI_REPORT_OPTIONS_H

#include <sonde/report.h>
#include <stdio.h>

#include "command.h"
#include "words.h"

/* --by, --hist, --source, --tree, --top and --format. */
extern const struct option_entry report_options[];

/* Start with a zeroed one. */
struct report_request {
	struct sonde_report_options options;
	struct word_list by;
	bool is_wanted; /* one of the options was given */
	bool has_format;
};

void report_request_free(struct report_request *request);

bool is_report_option(int id);
struct sonde_error *report_take_option(struct report_request *request, int id, const char *value);

/* json is the command's --json. */
struct sonde_error *report_request_open(struct report_request *request, bool json, FILE *stream,
					struct sonde_report **report);

/* Whether the report itself has a place for the counts of hits, lost and missed. */
bool report_states_counts(const struct report_request *request);

bool report_needs_stacks(const struct report_request *request);

#endif
