#include "record/report/table.h"

#include <math.h>

#include "base/escape.h"
#include "value/format.h"
#include "value/hit_field.h"

enum { OUTPUT_PIECE = 64 * 1024 };

struct sonde_error *output_drain(struct output *output)
{
	TRY(text_check(&output->scratch));
	TRY(text_check(&output->cells));
	if (output->text.length < OUTPUT_PIECE)
		return text_check(&output->text);
	return text_flush(&output->text, &output->options->writer);
}

void text_add_count(struct text *text, uint64_t count)
{
	if (count < 1000) {
		text_add_unsigned(text, count);
		return;
	}
	text_add_count(text, count / 1000);
	text_add_char(text, ',');
	text_add_padded(text, count % 1000, 3, '0');
}

static void add_number(struct text *text, long double number)
{
	long double magnitude = fabsl(number);

	if (magnitude >= 0x1p64L || (magnitude < 1000 && number != floorl(number))) {
		text_printf(text, "%.4Lg", number);
		return;
	}
	text_add(text, number < 0 ? "-" : "");
	text_add_count(text, (uint64_t)fminl(roundl(magnitude), (long double)UINT64_MAX));
}

static void add_stack(struct text *text, const struct sonde_value *stack)
{
	const char *end = stack->text + stack->length;

	for (const char *frame = stack->text; frame < end; frame += strlen(frame) + 1) {
		text_add(text, frame == stack->text ? "" : "\n");
		text_add_name(text, frame);
	}
}

void cell_format(const struct column *column, const struct sonde_value *cell, struct text *text)
{
	long double number = 0;

	if (cell_is_empty(cell))
		return;
	if (column_is_number(column) && value_as_number(cell, &number) && cell->truncated)
		text_add_char(text, '~');
	switch (column->kind) {
	case COLUMN_COUNT:
	case COLUMN_NUMBER:
		add_number(text, number);
		break;
	case COLUMN_LINE:
		text_add_unsigned(text, cell->as.bits);
		break;
	case COLUMN_PATH:
		text_add_name(text, path_basename(cell->text));
		break;
	case COLUMN_RATE:
		add_number(text, number < 10 ? roundl(number * 100) / 100 : roundl(number));
		text_add(text, "/s");
		break;
	case COLUMN_PERCENT:
		text_printf(text, "%.1Lf%%", number);
		break;
	case COLUMN_DURATION:
		text_add_duration(text, (uint64_t)fmaxl(number, 0));
		break;
	case COLUMN_NAME:
	case COLUMN_IN_TITLE:
		text_add_printable(text, cell->text, cell->length);
		break;
	case COLUMN_VALUE:
		value_format_text(cell, text);
		break;
	case COLUMN_STACK:
		add_stack(text, cell);
		break;
	case COLUMN_BAR:
		break;
	}
}

static void add_tally(struct text *text, const char *before, uint64_t count, const char *after)
{
	text_add(text, before);
	text_add_count(text, count);
	text_add(text, after);
}

void summary_format(const struct sonde_summary *summary, uint64_t span_ns, struct text *text)
{
	add_tally(text, "", summary->hits, summary->hits == 1 ? " hit" : " hits");
	if (span_ns) {
		text_add(text, " in ");
		text_add_duration(text, span_ns);
	}
	if (summary->unfinished)
		add_tally(text, " (", summary->unfinished, " unfinished)");
	add_tally(text, "; ", summary->filtered, " filtered out");
	add_tally(text, ", ", summary->lost, " lost");
	add_tally(text, ", ", summary->missed, " missed");
	if (summary->cut)
		text_add(text, "; the recording is cut short");
}

struct sonde_error *sonde_summary_write(const struct sonde_summary *summary,
					const struct sonde_writer *writer)
{
	AUTO_TEXT struct text text = {};

	summary_format(summary, 0, &text);
	return text_flush(&text, writer);
}
