#include "live_report.h"

#include <unistd.h>

#include "output.h"

static const struct sonde_consumer *inner(const struct live_report *summary)
{
	return sonde_report_consumer(summary->report);
}

static struct sonde_error *pass_hit(void *context, const struct sonde_hit *hit)
{
	return inner(context)->hit(inner(context)->context, hit);
}

static bool pass_argument(void *context, const char *name)
{
	return inner(context)->wants_argument(inner(context)->context, name);
}

/* On a terminal each report takes the place of the last. */
static struct sonde_error *show(void *context, const struct sonde_summary *counts)
{
	struct live_report *summary = context;

	if (summary->request.options.format == SONDE_REPORT_TEXT)
		fputs(isatty(fileno(summary->stream)) ? "\033[H\033[2J"
		      : summary->was_shown	      ? "\n"
						      : "",
		      summary->stream);
	summary->was_shown = true;
	return sonde_report_write(summary->report, counts);
}

static struct sonde_error *show_when_due(void *context)
{
	struct live_report *summary = context;
	const struct sonde_summary *counts;
	uint64_t now = now_ns();

	if (!summary->due_ns)
		summary->due_ns = now + summary->interval_ns;
	if (now < summary->due_ns)
		return inner(summary)->idle(inner(summary)->context);
	summary->due_ns =
		now + summary->interval_ns - (now - summary->due_ns) % summary->interval_ns;
	SONDE_TRY(sonde_session_count(summary->live->session, &counts));
	return show(summary, counts);
}

struct sonde_error *live_report_open(struct live_report *summary, const struct live *live,
				     bool json, FILE *stream,
				     const struct sonde_consumer **consumer)
{
	summary->live = live;
	summary->stream = stream;
	summary->request.options.source_dirs = (const char *const *)live->targets.source_dirs.items;
	SONDE_TRY(report_request_open(&summary->request, json, stream, &summary->report));
	*consumer = inner(summary);
	if (!summary->interval_ns)
		return nullptr;
	if (!report_states_counts(&summary->request))
		return sonde_error_new(SONDE_ERROR_USAGE, "--interval goes only with text or JSON");
	summary->consumer = (struct sonde_consumer){
		.hit = pass_hit,
		.idle = show_when_due,
		.end = show,
		.context = summary,
		.wants_argument = pass_argument,
		.ignores_stacks = inner(summary)->ignores_stacks,
	};
	*consumer = &summary->consumer;
	return nullptr;
}

bool live_report_has_stated_counts(const struct live_report *summary)
{
	return summary->report && summary->request.options.format == SONDE_REPORT_TEXT &&
	       isatty(fileno(summary->stream));
}

void live_report_free(struct live_report *summary)
{
	sonde_report_close(summary->report);
	report_request_free(&summary->request);
}
