/* A report as the consumer of a live trace, shown again at intervals. */
#ifndef CLI_LIVE_REPORT_H
#define CLI_LIVE_REPORT_H

#include "live.h"
#include "report_options.h"

/* Start with a zeroed one, and set request and interval_ns. */
struct live_report {
	struct report_request request;
	uint64_t interval_ns;

	struct sonde_report *report;
	struct sonde_consumer consumer;
	const struct live *live;
	FILE *stream;
	uint64_t due_ns;
	bool was_shown;
};

struct sonde_error *live_report_open(struct live_report *summary, const struct live *live,
				     bool json, FILE *stream,
				     const struct sonde_consumer **consumer);

/* Whether the user has just read the counts, so that a closing line would only repeat them. */
bool live_report_has_stated_counts(const struct live_report *summary);

void live_report_free(struct live_report *summary);

#endif
