/* A table as one JSON object a row. The values that hits are counted by go under "by". */
#include "record/print/parts.h"
#include "record/report/table.h"
#include "value/format.h"

static void add_key(struct text *text, const char *before, const char *key)
{
	text_add(text, before);
	json_add_string(text, key);
	text_add_char(text, ':');
}

static void add_stack(struct text *text, const struct sonde_value *stack)
{
	const char *end = stack->text + stack->length;

	text_add_char(text, '[');
	for (const char *frame = stack->text; frame < end; frame += strlen(frame) + 1) {
		text_add(text, frame == stack->text ? "" : ",");
		json_add_string(text, frame);
	}
	text_add_char(text, ']');
}

static void row(struct output *output, const struct table *table, const struct sonde_value *cells)
{
	struct text *text = &output->text;
	bool is_in_key = false;

	text_printf(text, "{\"type\":\"%s\"", table->type);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		bool starts_key = !is_in_key && column->kind >= COLUMN_VALUE;

		if (column->kind == COLUMN_BAR)
			continue;
		is_in_key |= starts_key;
		add_key(text, starts_key ? ",\"by\":{" : ",", column->name);
		if (cell_is_empty(&cells[i]))
			text_add(text, "null");
		else if (column->kind == COLUMN_STACK)
			add_stack(text, &cells[i]);
		else if (column_is_number(column))
			value_format_json(&(struct sonde_value){ .kind = cells[i].kind,
								 .as = cells[i].as,
								 .size = cells[i].size },
					  text);
		else
			value_format_json(&cells[i], text);
	}
	text_add(text, is_in_key ? "}}\n" : "}\n");
}

const struct renderer json_renderer = { .row = row };
