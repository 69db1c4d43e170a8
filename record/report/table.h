/* A report is a series of tables of typed cells, which each format renders in its own way. */
#ifndef RECORD_REPORT_TABLE_H
#define RECORD_REPORT_TABLE_H

#include <sonde/report.h>

#include "base/text.h"

enum column_kind {
	COLUMN_COUNT,
	COLUMN_LINE,
	COLUMN_RATE,
	COLUMN_PERCENT,
	COLUMN_NUMBER, /* truncated marks an estimate */
	COLUMN_DURATION,
	COLUMN_BAR, /* a real from 0 to 1, which only people get */
	COLUMN_NAME,
	COLUMN_IN_TITLE, /* a name that people do not need again in each row */
	COLUMN_PATH,	 /* people get only its last part, and JSON all of it */
	COLUMN_VALUE,	 /* of a field that hits are counted by */
	COLUMN_STACK,	 /* the same: see grouping_next_value() */
};

struct column {
	const char *name;
	enum column_kind kind;
};

enum { MAX_COLUMNS = 20 };

struct table {
	const char *type; /* of its objects in JSON */
	const char *title;
	struct column columns[MAX_COLUMNS];
	size_t column_count;
	uint64_t rows_left_out;
};

/* Where a report's text goes. */
struct output {
	const struct sonde_report_options *options;
	struct text text;
	struct text scratch;
	/* The cells of the table so far, each ended by a NUL, for a format that lines them up. */
	struct text cells;
	bool has_heading;
};

/* Hands the text to the writer once there is enough of it. */
struct sonde_error *output_drain(struct output *output);

/* A cell that is unavailable and has no text is empty. begin and end may be NULL. */
struct renderer {
	void (*begin)(struct output *output, const struct table *table);
	void (*row)(struct output *output, const struct table *table,
		    const struct sonde_value *cells);
	void (*end)(struct output *output, const struct table *table);
};

extern const struct renderer text_renderer, html_renderer, json_renderer, csv_renderer;

static inline bool column_is_number(const struct column *column)
{
	return column->kind < COLUMN_BAR;
}

static inline bool cell_is_empty(const struct sonde_value *cell)
{
	return cell->kind == SONDE_VALUE_UNAVAILABLE && !cell->text;
}

static inline struct sonde_value name_cell(const char *name)
{
	if (!name)
		return (struct sonde_value){};
	return (struct sonde_value){ .kind = SONDE_VALUE_STRING,
				     .text = name,
				     .length = strlen(name) };
}

static inline struct sonde_value integer_cell(int64_t integer)
{
	return (struct sonde_value){ .kind = SONDE_VALUE_SIGNED,
				     .as.integer = integer,
				     .size = sizeof(integer) };
}

/* A cell as people read it, safe for a terminal. A stack has a line for each frame. */
void cell_format(const struct column *column, const struct sonde_value *cell, struct text *text);

/* 1,234,567 */
void text_add_count(struct text *text, uint64_t count);

/* "1,234 hits in 2.31s; 0 filtered out, 0 lost, 0 missed" */
void summary_format(const struct sonde_summary *summary, uint64_t span_ns, struct text *text);

#endif
