/* Tables for a terminal: lined up, and cut to its width. */
#include <ctype.h>
#include <math.h>

#include "base/escape.h"
#include "base/terminal.h"
#include "record/report/table.h"

enum { GAP = 2, WIDEST_BAR = 40, NARROWEST_CUT = 10, BAR_STEPS = 10000 };

struct layout {
	const struct column *columns[MAX_COLUMNS];
	size_t widths[MAX_COLUMNS];
	size_t count;
};

static void add_heading(struct text *cells, const struct column *column)
{
	if (column->kind == COLUMN_VALUE)
		text_add_name(cells, column->name);
	else if (column->kind != COLUMN_BAR)
		for (const char *letter = column->name; *letter; letter++)
			text_add_char(cells, (char)toupper(*letter));
}

static void begin(struct output *output, const struct table *table)
{
	output->cells.length = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].kind == COLUMN_IN_TITLE)
			continue;
		add_heading(&output->cells, &table->columns[i]);
		text_add_char(&output->cells, '\0');
	}
}

static void row(struct output *output, const struct table *table, const struct sonde_value *cells)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].kind == COLUMN_IN_TITLE)
			continue;
		/* How long a bar is drawn depends on the room that the other columns leave. */
		if (table->columns[i].kind == COLUMN_BAR)
			text_add_unsigned(&output->cells,
					  (uint64_t)ceil(cells[i].as.real * (double)BAR_STEPS));
		cell_format(&table->columns[i], &cells[i], &output->cells);
		text_add_char(&output->cells, '\0');
	}
}

static size_t widest_line(const char *cell)
{
	size_t widest = 0;

	for (size_t length; *cell; cell += length + (cell[length] == '\n')) {
		length = strcspn(cell, "\n");
		widest = MAX(widest, columns_of_text(cell, length));
	}
	return widest;
}

/* Takes the excess from the widest columns of text and bars, which lose the least by it. */
static void fit(struct layout *layout, size_t width)
{
	size_t total = 0;

	for (size_t i = 0; i < layout->count; i++)
		total += GAP + layout->widths[i];
	while (width && total > width) {
		size_t *widest = nullptr;

		for (size_t i = 0; i < layout->count; i++)
			if (!column_is_number(layout->columns[i]) &&
			    layout->widths[i] > (widest ? *widest : NARROWEST_CUT))
				widest = &layout->widths[i];
		if (!widest)
			return;
		(*widest)--;
		total--;
	}
}

static void lay_out(const struct output *output, const struct table *table, struct layout *layout)
{
	const char *cell = output->cells.bytes, *end = cell + output->cells.length;

	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].kind != COLUMN_IN_TITLE)
			layout->columns[layout->count++] = &table->columns[i];
	while (layout->count && cell < end)
		for (size_t i = 0; i < layout->count; i++, cell += strlen(cell) + 1)
			layout->widths[i] = layout->columns[i]->kind == COLUMN_BAR
						    ? WIDEST_BAR
						    : MAX(layout->widths[i], widest_line(cell));
	fit(layout, output->options->width);
}

static size_t add_bar(struct text *text, const char *steps, size_t width)
{
	static const char *const partial[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	size_t eighths = (strtoul(steps, nullptr, 10) * width * 8 + BAR_STEPS - 1) / BAR_STEPS;

	for (size_t i = 0; i < eighths / 8; i++)
		text_add(text, "█");
	text_add(text, partial[eighths % 8]);
	return (eighths + 7) / 8;
}

/* Adds the first line of *cell, padded to width, and moves *cell to its next. */
static void add_cell_line(struct text *text, const struct column *column, size_t width,
			  const char **cell)
{
	size_t length = strcspn(*cell, "\n"), used;

	text_add_repeated(text, ' ', GAP);
	if (column_is_number(column))
		text_add_repeated(text, ' ', width - MIN(width, columns_of_text(*cell, length)));
	if (column->kind == COLUMN_BAR)
		used = add_bar(text, *cell, width);
	else
		used = text_add_fitted(text, *cell, length, width);
	if (!column_is_number(column))
		text_add_repeated(text, ' ', width - used);
	*cell += length + ((*cell)[length] == '\n');
}

/* Returns the first cell of the next row. */
static const char *add_row(struct output *output, const struct layout *layout, const char *cell)
{
	struct text *text = &output->text;
	const char *rests[MAX_COLUMNS];

	for (size_t i = 0; i < layout->count; i++, cell += strlen(cell) + 1)
		rests[i] = cell;
	for (bool has_more = true; has_more;) {
		has_more = false;
		for (size_t i = 0; i < layout->count; i++) {
			add_cell_line(text, layout->columns[i], layout->widths[i], &rests[i]);
			has_more |= *rests[i] != '\0';
		}
		while (text->length && text->bytes[text->length - 1] == ' ')
			text->length--;
		text_add_char(text, '\n');
	}
	return cell;
}

static void set_colour(struct output *output, const char *colour)
{
	if (output->options->colour)
		text_add(&output->text, colour);
}

static void end(struct output *output, const struct table *table)
{
	struct layout layout = {};

	if (output->cells.failed)
		return;
	lay_out(output, table, &layout);
	text_add_char(&output->text, '\n');
	set_colour(output, COLOUR_BOLD);
	text_add_name(&output->scratch, table->title);
	text_add_fitted(&output->text, text_string(&output->scratch), output->scratch.length,
			output->options->width ? output->options->width : SIZE_MAX);
	output->scratch.length = 0;
	text_add_char(&output->text, '\n');
	set_colour(output, COLOUR_PLAIN COLOUR_DIM);
	const char *cell = add_row(output, &layout, output->cells.bytes);
	set_colour(output, COLOUR_PLAIN);
	while (cell < output->cells.bytes + output->cells.length)
		cell = add_row(output, &layout, cell);
	if (table->rows_left_out) {
		text_add(&output->text, "  and ");
		text_add_count(&output->text, table->rows_left_out);
		text_add(&output->text, " more\n");
	}
}

const struct renderer text_renderer = { begin, row, end };
