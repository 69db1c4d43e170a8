#include "record/report/csv.h"

#include "base/escape.h"
#include "value/format.h"

/* Empties output->scratch, which holds printable text, into a quoted cell. */
static void add_scratch(struct output *output)
{
	const char *cell = text_string(&output->scratch), *first = cell + strspn(cell, " ");
	/* Some spreadsheets also take the full-width forms, U+FF00 to U+FF3F. */
	bool is_formula = (*first && strchr("=+-@", *first)) || starts_with(first, "\xef\xbc");

	text_add(&output->text, is_formula ? "\"'" : "\"");
	for (size_t length; *cell; cell += length) {
		length = strcspn(cell + 1, "\"") + 1;
		text_add(&output->text, *cell == '"' ? "\"" : "");
		text_add_bytes(&output->text, cell, length);
	}
	text_add_char(&output->text, '"');
	output->scratch.length = 0;
}

void csv_add_text(struct output *output, const char *bytes, size_t length)
{
	text_add_printable(&output->scratch, bytes, length);
	add_scratch(output);
}

void csv_add_value(struct output *output, const struct sonde_value *value)
{
	bool is_number = value->kind == SONDE_VALUE_SIGNED || value->kind == SONDE_VALUE_UNSIGNED ||
			 value->kind == SONDE_VALUE_FLOAT;

	if (cell_is_empty(value))
		return;
	if (is_number && !value->text) {
		struct sonde_value plain = { .kind = value->kind,
					     .as = value->as,
					     .size = value->size };

		value_format_text(&plain, &output->text);
	} else if (value->kind == SONDE_VALUE_STRING && value->text) {
		csv_add_text(output, value->text, value->length);
	} else {
		value_format_text(value, &output->scratch);
		add_scratch(output);
	}
}

/* A series of like tables, such as a histogram for each probe, is one sheet with one heading. */
static void begin(struct output *output, const struct table *table)
{
	if (output->has_heading)
		return;
	output->has_heading = true;
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].kind == COLUMN_BAR)
			continue;
		text_add(&output->text, i ? "," : "");
		csv_add_text(output, table->columns[i].name, strlen(table->columns[i].name));
	}
	text_add(&output->text, "\r\n");
}

static void row(struct output *output, const struct table *table, const struct sonde_value *cells)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].kind == COLUMN_BAR)
			continue;
		text_add(&output->text, i ? "," : "");
		if (table->columns[i].kind == COLUMN_STACK) {
			cell_format(&table->columns[i], &cells[i], &output->scratch);
			add_scratch(output);
		} else {
			csv_add_value(output, &cells[i]);
		}
	}
	text_add(&output->text, "\r\n");
}

const struct renderer csv_renderer = { .begin = begin, .row = row };
