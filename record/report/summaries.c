/* The formats that sum hits up in tables, and which tables each of them has. */
#include "base/terminal.h"
#include "record/print/parts.h"
#include "record/report/html.h"
#include "record/report/report.h"
#include "record/report/sections.h"

enum { ROWS_FOR_PEOPLE = 20, HISTOGRAMS_FOR_PEOPLE = 4, HTML_ARGUMENTS = 8 };

static struct sonde_error *add_to_totals(struct sonde_report *report, const struct sonde_hit *hit)
{
	return totals_add(&report->totals, hit);
}

static bool is_for_people(const struct renderer *renderer)
{
	return renderer == &text_renderer || renderer == &html_renderer;
}

static struct sections sections_of(struct sonde_report *report, const struct renderer *renderer)
{
	uint64_t top = is_for_people(renderer) ? ROWS_FOR_PEOPLE : UINT64_MAX;

	return (struct sections){ &report->totals, renderer, &report->output,
				  report->options.top ? report->options.top : top };
}

static struct sonde_error *write_tables(struct sonde_report *report,
					const struct renderer *renderer, bool with_source)
{
	const struct sections sections = sections_of(report, renderer);
	const struct totals *totals = &report->totals;
	bool is_brief = is_for_people(renderer);

	if (!totals->hits)
		return nullptr;
	TRY(write_probes(&sections));
	if (!is_brief || (totals->sites.count > totals->probes.count && !with_source))
		TRY(write_sites(&sections));
	for (size_t i = 0; i < totals->measure_count; i++) {
		TRY(write_statistics(&sections, i));
		TRY(write_bars(&sections, i, is_brief ? HISTOGRAMS_FOR_PEOPLE : SIZE_MAX));
	}
	for (size_t i = 0; i < totals->grouping_count; i++)
		if (totals->groupings[i].hits)
			TRY(write_groups(&sections, &totals->groupings[i]));
	return with_source ? write_source(&sections) : nullptr;
}

/* A histogram of nothing would just be missing from the report. */
static bool has_measured(const struct totals *totals)
{
	VEC_FOR_EACH(probe, &totals->probes)
		if (probe->histograms[0].count)
			return true;
	return !totals->hits || !totals->measure_count;
}

static struct sonde_error *end_text(struct sonde_report *report,
				    const struct sonde_summary *summary)
{
	const struct totals *totals = &report->totals;
	struct text *text = &report->output.text;
	bool is_red = report->options.colour && (summary->lost || summary->missed || summary->cut);

	text_add(text, is_red ? COLOUR_RED : "");
	summary_format(summary, totals->last_time - totals->first_time, text);
	text_add(text, is_red ? COLOUR_PLAIN "\n" : "\n");
	TRY(write_tables(report, &text_renderer, report->options.source));
	if (!has_measured(totals))
		text_add(text, "\nNo histogram: no hit has a number in that field.\n");
	return nullptr;
}

const struct report_format text_format = { .hit = add_to_totals, .end = end_text };

static struct sonde_error *end_json(struct sonde_report *report,
				    const struct sonde_summary *summary)
{
	TRY(write_tables(report, &json_renderer, report->options.source));
	json_add_summary(&report->output.text, summary);
	text_add_char(&report->output.text, '\n');
	return nullptr;
}

const struct report_format json_format = { .hit = add_to_totals, .end = end_json };

static struct sonde_error *end_csv(struct sonde_report *report, const struct sonde_summary *)
{
	const struct sections sections = sections_of(report, &csv_renderer);

	if (report->options.by)
		return write_groups(&sections, &report->totals.groupings[0]);
	return report->options.source ? write_source(&sections)
				      : write_bars(&sections, 0, SIZE_MAX);
}

const struct report_format csv_table_format = { .hit = add_to_totals, .end = end_csv };

/* Unless it is told what to show, the page has the durations and the first few arguments. */
static struct sonde_error *start_html(struct sonde_report *report)
{
	struct totals *totals = &report->totals;

	if (!report->options.histogram)
		totals->measures[totals->measure_count++] = hit_field_named("duration");
	for (size_t i = 0; i < report->arguments.count && i < HTML_ARGUMENTS; i++) {
		const char *name = report->arguments.items[i];
		const struct hit_field field = { .name = name, .is_argument = true };

		if (!report->options.histogram)
			totals->measures[totals->measure_count++] = field;
		if (!report->options.by)
			totals->groupings[totals->grouping_count++] =
				(struct grouping){ .fields = { { .field = field } },
						   .field_count = 1 };
	}
	totals->measures_only_quantities = !report->options.histogram;
	return report->options.by ? nullptr
				  : report_count_by(report, (const char *[]){ "comm", nullptr });
}

static struct sonde_error *end_html(struct sonde_report *report,
				    const struct sonde_summary *summary)
{
	html_begin_page(&report->output, &report->totals, summary);
	TRY(write_tables(report, &html_renderer, true));
	html_end_page(&report->output);
	return nullptr;
}

const struct report_format html_format = {
	.needs_all_arguments = true, .start = start_html, .hit = add_to_totals, .end = end_html
};
