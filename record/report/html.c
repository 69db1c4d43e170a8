#include "record/report/html.h"

#include <inttypes.h>

#include "base/escape.h"

static const char page_head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>sonde report</title>\n<style>\n"
	":root{color-scheme:light dark;--ink:#3b74c4;--rule:#8884;--faint:#888}\n"
	"body{font:15px/1.45 system-ui,sans-serif;max-width:72rem;margin:2rem auto;padding:0 1rem}\n"
	"h1{font-size:1.5rem;margin:0}h2{font-size:1rem;margin:0 0 .4rem;overflow-wrap:anywhere}\n"
	"main{display:flex;flex-wrap:wrap;gap:2rem 3rem;margin-top:1.5rem}\n"
	"section{flex:1 1 28rem;min-width:0;overflow-x:auto}\n"
	".timeline,.histogram,.line{flex-basis:100%}\n"
	".loss{color:#c4433b;font-weight:600}.more,.axis{color:var(--faint);margin:.3rem 0 0}\n"
	".axis{display:flex;justify-content:space-between;font-size:.85rem}\n"
	"svg{width:100%;height:8rem;fill:var(--ink);border-bottom:1px solid var(--rule)}\n"
	"table{border-collapse:collapse;width:100%;font:13px/1.5 ui-monospace,monospace}\n"
	"th{color:var(--faint);font-weight:400;border-bottom:1px solid var(--rule)}\n"
	"th,td{padding:.1rem .6rem;text-align:left;vertical-align:top}\n"
	"td{white-space:pre-wrap;overflow-wrap:anywhere}tr:hover td{background:#8882}\n"
	".n{text-align:right;white-space:nowrap;width:1%}.b{width:30%}.line .b{width:8%}\n"
	".b div{background:var(--ink);height:.8rem;margin-top:.2rem;border-radius:2px}\n"
	"</style></head><body>\n<h1>sonde report</h1>\n";

/* Empties output->scratch, which holds printable text, into the page. */
static void add_scratch(struct output *output)
{
	for (const char *next = text_string(&output->scratch); *next; next++) {
		if (strchr("&<>\"'", *next))
			text_printf(&output->text, "&#%d;", *next);
		else
			text_add_char(&output->text, *next);
	}
	output->scratch.length = 0;
}

static void add_timeline(struct text *page, const struct timeline *timeline)
{
	uint64_t tallest = 0, width = UINT64_C(1) << timeline->width_bits;
	size_t count = 0;

	for (size_t i = 0; i < TIMELINE_BUCKETS; i++) {
		tallest = MAX(tallest, timeline->hits[i]);
		count = timeline->hits[i] ? i + 1 : count;
	}
	if (!count)
		return;
	text_printf(page,
		    "<section class=\"timeline\"><h2>Hits over time</h2>\n<svg role=\"img\" "
		    "viewBox=\"0 0 %zu 100\" preserveAspectRatio=\"none\">\n",
		    10 * count);
	for (size_t i = 0; i < count; i++) {
		uint64_t height = (timeline->hits[i] * 100 + tallest - 1) / tallest;

		text_printf(page,
			    "<rect x=\"%zu\" y=\"%" PRIu64 "\" width=\"9\" height=\"%" PRIu64
			    "\"><title>%" PRIu64 " at ",
			    10 * i, 100 - height, height, timeline->hits[i]);
		text_add_duration(page, i * width);
		text_add(page, "</title></rect>\n");
	}
	text_add(page, "</svg><p class=\"axis\"><span>0</span><span>at most ");
	text_add_count(page, tallest);
	text_add(page, " in ");
	text_add_duration(page, width);
	text_add(page, "</span><span>");
	text_add_duration(page, count * width);
	text_add(page, "</span></p></section>\n");
}

void html_begin_page(struct output *output, const struct totals *totals,
		     const struct sonde_summary *summary)
{
	bool has_loss = summary->lost || summary->missed || summary->cut;

	text_add(&output->text, page_head);
	text_add(&output->text, has_loss ? "<p class=\"loss\">" : "<p>");
	summary_format(summary, totals->last_time - totals->first_time, &output->text);
	text_add(&output->text, "</p>\n<main>\n");
	add_timeline(&output->text, &totals->timeline);
}

void html_end_page(struct output *output)
{
	text_add(&output->text, "</main></body></html>\n");
}

static const char *class_of(const struct column *column)
{
	return column_is_number(column)	    ? " class=\"n\""
	       : column->kind == COLUMN_BAR ? " class=\"b\""
					    : "";
}

static void begin(struct output *output, const struct table *table)
{
	struct text *page = &output->text;

	text_printf(page, "<section class=\"%s\"><h2>", table->type);
	text_add_name(&output->scratch, table->title);
	add_scratch(output);
	text_add(page, "</h2>\n<table><tr>");
	for (const struct column *column = table->columns;
	     column < table->columns + table->column_count; column++) {
		if (column->kind == COLUMN_IN_TITLE)
			continue;
		text_printf(page, "<th%s>", class_of(column));
		text_add_name(&output->scratch, column->kind == COLUMN_BAR ? "" : column->name);
		add_scratch(output);
		text_add(page, "</th>");
	}
	text_add(page, "</tr>\n");
}

static void row(struct output *output, const struct table *table, const struct sonde_value *cells)
{
	struct text *page = &output->text;

	text_add(page, "<tr>");
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (column->kind == COLUMN_IN_TITLE)
			continue;
		text_printf(page, "<td%s>", class_of(column));
		if (column->kind == COLUMN_BAR && cells[i].as.real > 0)
			text_printf(page, "<div style=\"width:%d%%\"></div>",
				    MAX((int)(100 * cells[i].as.real), 1));
		cell_format(column, &cells[i], &output->scratch);
		add_scratch(output);
		text_add(page, "</td>");
	}
	text_add(page, "</tr>\n");
}

static void end(struct output *output, const struct table *table)
{
	text_add(&output->text, "</table>");
	if (table->rows_left_out) {
		text_add(&output->text, "<p class=\"more\">and ");
		text_add_count(&output->text, table->rows_left_out);
		text_add(&output->text, " more</p>");
	}
	text_add(&output->text, "</section>\n");
}

const struct renderer html_renderer = { begin, row, end };
