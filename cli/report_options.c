#include "report_options.h"

#include <string.h>

#include "output.h"

/* Above those of any command, and of the other shared tables. */
enum {
	OPTION_BY = 5 * OPTION_OWN,
	OPTION_HIST,
	OPTION_LISTING,
	OPTION_TREE,
	OPTION_TOP,
	OPTION_FORMAT,
};

const struct option_entry report_options[] = {
	{ OPTION_BY, 0, "by", "FIELD,...",
	  "count hits by the values of arguments, or by comm, pid, tid, cpu, event, function, line "
	  "or stack" },
	{ OPTION_HIST, 0, "hist", "FIELD", "show how an argument, or duration, is distributed" },
	{ OPTION_LISTING, 0, "source", nullptr, "list the source with the hits of each line" },
	{ OPTION_TREE, 0, "tree", nullptr, "show each hit under the call that it happened in" },
	{ OPTION_TOP, 0, "top", "N", "show N rows of a table, not 20; 0 shows all" },
	{ OPTION_FORMAT, 0, "format", "FORMAT", "text, json, csv, folded, perfetto or html" },
	{},
};

void report_request_free(struct report_request *request)
{
	word_list_free(&request->by);
}

bool is_report_option(int id)
{
	return id >= OPTION_BY && id <= OPTION_FORMAT;
}

static struct sonde_error *set_format(struct report_request *request,
				      enum sonde_report_format format)
{
	if (request->has_format && request->options.format != format)
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "choose one of --format, --tree and --json");
	request->has_format = true;
	request->options.format = format;
	return nullptr;
}

static struct sonde_error *parse_format(struct report_request *request, const char *name)
{
	static const char *const names[] = {
		[SONDE_REPORT_TEXT] = "text",	      [SONDE_REPORT_JSON] = "json",
		[SONDE_REPORT_CSV] = "csv",	      [SONDE_REPORT_FOLDED] = "folded",
		[SONDE_REPORT_PERFETTO] = "perfetto", [SONDE_REPORT_HTML] = "html",
	};

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (!strcmp(names[i], name))
			return set_format(request, (enum sonde_report_format)i);
	return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_USAGE, "no format '%s'", name),
				     "use text, json, csv, folded, perfetto or html");
}

struct sonde_error *report_take_option(struct report_request *request, int id, const char *value)
{
	struct sonde_report_options *options = &request->options;

	request->is_wanted = true;
	switch (id) {
	case OPTION_BY:
		return word_list_split(&request->by, value);
	case OPTION_HIST:
		if (options->histogram)
			return sonde_error_new(SONDE_ERROR_USAGE, "--hist can be given only once");
		options->histogram = value;
		return nullptr;
	case OPTION_LISTING:
		options->source = true;
		return nullptr;
	case OPTION_TREE:
		return set_format(request, SONDE_REPORT_TREE);
	case OPTION_TOP:
		SONDE_TRY(parse_number("--top", value, 0, UINT32_MAX, &options->top));
		if (!options->top)
			options->top = UINT64_MAX;
		return nullptr;
	default:
		return parse_format(request, value);
	}
}

struct sonde_error *report_request_open(struct report_request *request, bool json, FILE *stream,
					struct sonde_report **report)
{
	struct sonde_report_options *options = &request->options;

	if (json)
		SONDE_TRY(set_format(request, SONDE_REPORT_JSON));
	options->size = sizeof(*options);
	options->by = (const char *const *)request->by.items;
	options->writer = stream_writer(stream);
	options->colour = wants_colour(stream);
	options->width = terminal_width(stream);
	return sonde_report_open(options, report);
}

bool report_needs_stacks(const struct report_request *request)
{
	for (size_t i = 0; i < request->by.count; i++)
		if (!strcmp(request->by.items[i], "stack"))
			return true;
	return request->options.format == SONDE_REPORT_FOLDED;
}

bool report_states_counts(const struct report_request *request)
{
	return request->options.format == SONDE_REPORT_TEXT ||
	       request->options.format == SONDE_REPORT_JSON;
}
