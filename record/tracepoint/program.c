#include "record/tracepoint/program.h"

#include <ctype.h>
#include <event-parse.h>
#include <inttypes.h>

#include "base/escape.h"
#include "base/hash.h"
#include "record/label.h"
#include "record/stacks/symbolizer.h"
#include "record/tracepoint/pointee.h"

/* For an argument that takes the kernel's own variables or functions. */
#define UNKNOWN "<unknown>"

enum { WIDEST = 4096 };

/* A width or a precision: none, a number, or an argument. */
struct measure {
	bool is_given;
	uint64_t value;
	const struct print_expression *argument;
};

/* Flags, states and call sites take few values, and finding their names is most of a line's work.
 */
enum { REMEMBERED_VALUES = 64, REMEMBERED_LENGTH = 3 * LABEL_STRIDE, MAX_KEYED_STEPS = 8 };

struct printed_value {
	uint64_t key;
	uint64_t kernel_version; /* that its symbols are of */
	uint8_t length;
	bool is_set;
	char text[REMEMBERED_LENGTH];
};

/* Some text, and then a conversion. The last step has only the text. */
struct print_step {
	struct label text;
	/* A field in decimal or hex, with no flag, width or precision: most steps are. */
	bool is_plain;
	char conversion; /* as printf has it; 0 in the last step */
	char letters[8]; /* what follows a p */
	uint8_t bits;
	bool pads_with_zeros;
	bool pads_on_right;
	bool has_prefix;
	bool has_plus;
	struct measure width;
	struct measure precision;
	const struct print_expression *argument; /* or NULL */
	/* For a step that looks up names: the one field that they depend on. Else NULL. */
	const struct trace_field *key;
	struct printed_value *printed; /* REMEMBERED_VALUES of them, or NULL */
};

/* The arguments that the conversions have not yet taken. */
struct print_parser {
	struct print_compiler compiler;
	const struct tep_print_arg *next;
};

static const struct print_expression *take_argument(struct print_parser *parser, bool wants_text)
{
	const struct tep_print_arg *arg = parser->next;

	parser->next = arg ? arg->next : nullptr;
	return print_compile(&parser->compiler, arg, wants_text);
}

/* Reads up to a conversion's %, or to the end. The library leaves escapes as they were typed. */
static const char *read_text(const char *format, struct text *text)
{
	/* Some formats end their own line. */
	for (; *format && strcmp(format, "\\n") && strcmp(format, "\n"); format++) {
		if (*format == '%' && format[1] != '%')
			return format;
		format += *format == '%' || starts_with(format, "\\\"");
		text_add_printable(text, format, 1);
	}
	return "";
}

static const char *read_measure(const char *format, struct print_parser *parser,
				struct measure *measure)
{
	measure->is_given = true;
	if (*format == '*') {
		measure->argument = take_argument(parser, false);
		return format + 1;
	}
	for (; isdigit((unsigned char)*format); format++)
		measure->value = MIN(10 * measure->value + (uint64_t)(*format - '0'), WIDEST);
	return format;
}

static const char *read_modifiers(const char *format, struct print_parser *parser,
				  struct print_step *step)
{
	for (; *format && strchr("0-#+ ", *format); format++) {
		step->pads_with_zeros |= *format == '0';
		step->pads_on_right |= *format == '-';
		step->has_prefix |= *format == '#';
		step->has_plus |= *format == '+';
	}
	format = read_measure(format, parser, &step->width);
	if (*format == '.')
		format = read_measure(format + 1, parser, &step->precision);
	for (step->bits = 32; *format && strchr("lLzZth", *format); format++) {
		if (*format == 'h')
			step->bits = step->bits == 16 ? 8 : 16;
		else
			step->bits = *format == 'L' || format[-1] == 'l'
					     ? 64
					     : parser->compiler.long_bits;
	}
	return format;
}

/* Starts after the %. NULL for what is no conversion. */
static const char *read_conversion(const char *format, struct print_parser *parser,
				   struct print_step *step)
{
	bool has_modifiers = *format && strchr("0123456789-#+ .*", *format);

	format = read_modifiers(format, parser, step);
	if (!*format || !strchr("diuxXocsp", *format))
		return nullptr;
	step->conversion = (char)(*format == 'i' ? 'd' : *format);
	step->argument = take_argument(parser, *format == 's');
	step->is_plain = !has_modifiers && strchr("dux", step->conversion) && step->argument &&
			 step->argument->operation == PRINT_FIELD;
	for (size_t i = 0; ++format, step->conversion == 'p' && isalnum((unsigned char)*format);
	     i++)
		if (i + 1 < sizeof(step->letters))
			step->letters[i] = *format;
	return format;
}

/* False if it depends on more than one field, or on one that is not a number. */
static bool find_only_field(const struct print_expression *expression,
			    const struct trace_field **field)
{
	if (expression->field) {
		if (expression->operation != PRINT_FIELD || (*field && *field != expression->field))
			return false;
		*field = expression->field;
	}
	for (size_t i = 0; i < ARRAY_SIZE(expression->operands); i++)
		if (expression->operands[i] && !find_only_field(expression->operands[i], field))
			return false;
	return true;
}

static bool is_symbol_letter(char letter)
{
	return letter && strchr("SsFfB", letter);
}

static void choose_key(struct print_step *step)
{
	const struct trace_field *field = nullptr;

	if ((step->conversion == 's' || is_symbol_letter(step->letters[0])) && step->argument &&
	    !step->width.argument && !step->precision.argument &&
	    find_only_field(step->argument, &field))
		step->key = field;
}

struct sonde_error *print_program_compile(const struct tep_event *parsed,
					  const struct trace_format *format, uint8_t long_bits,
					  struct arena *arena, const struct print_step **program)
{
	struct print_parser parser = { { format, arena, long_bits, false },
				       parsed->print_fmt.args };
	AUTO_VEC struct VEC_OF(struct print_step) steps = {};
	const char *next = parsed->print_fmt.format;
	size_t known = 0, keyed = 0;

	*program = nullptr;
	for (bool is_last = false; next && !is_last;) {
		AUTO_TEXT struct text text = {};
		struct print_step step = {};

		next = read_text(next, &text);
		TRY(label_keep(&text, arena, &step.text));
		if (!(is_last = !*next))
			next = read_conversion(next + 1, &parser, &step);
		TRY_ALLOC(!parser.compiler.ran_out_of_memory);
		choose_key(&step);
		if (step.key && keyed++ < MAX_KEYED_STEPS)
			TRY_ALLOC(step.printed = ARENA_ARRAY(arena, struct printed_value,
							     REMEMBERED_VALUES));
		TRY(VEC_PUSH(&steps, step));
		known += step.argument || is_last;
	}
	if (next && 2 * known > steps.count)
		TRY_ALLOC(*program = VEC_COPY_TO(arena, &steps));
	return nullptr;
}

static size_t measure_of(const struct measure *measure, const struct sample *sample)
{
	if (!measure->argument || measure->argument->gives_text)
		return measure->value;
	return MIN(print_evaluate(measure->argument, sample), WIDEST);
}

/* Makes what follows at as long as length, by putting fill before it. */
static void widen(struct text *text, size_t at, size_t length, char fill)
{
	size_t present = text->length - at;

	if (present >= length)
		return;
	text_add_repeated(text, fill, length - present);
	if (text->failed)
		return;
	memmove(text->bytes + at + length - present, text->bytes + at, present);
	memset(text->bytes + at, fill, length - present);
}

static inline void add_plain_number(struct text *text, const struct print_step *step,
				    const struct sample *sample)
{
	uint64_t value = trace_field_number(step->argument->field, sample->raw);

	if (step->conversion == 'd')
		text_add_signed(text, sign_extend(value, step->bits));
	else if (step->conversion == 'u')
		text_add_unsigned(text, low_bits(value, step->bits));
	else
		text_add_hex(text, low_bits(value, step->bits));
}

static void add_number(struct text *text, const struct print_step *step,
		       const struct sample *sample, uint64_t value)
{
	bool is_negative = step->conversion == 'd' && sign_extend(value, step->bits) < 0;
	size_t start = text->length;

	value = is_negative ? -(uint64_t)sign_extend(value, step->bits)
			    : low_bits(value, step->bits);
	if (is_negative || step->has_plus)
		text_add_char(text, is_negative ? '-' : '+');
	else if (step->has_prefix && value)
		text_add(text, step->conversion == 'x'	 ? "0x"
			       : step->conversion == 'X' ? "0X"
			       : step->conversion == 'o' ? "0"
							 : "");

	size_t digits = text->length;
	if (step->conversion == 'x')
		text_add_hex(text, value);
	else if (step->conversion == 'd' || step->conversion == 'u')
		text_add_unsigned(text, value);
	else
		text_printf(text, step->conversion == 'X' ? "%" PRIX64 : "%" PRIo64, value);
	if (step->precision.is_given)
		widen(text, digits, measure_of(&step->precision, sample), '0');
	else if (step->pads_with_zeros && !step->pads_on_right)
		widen(text, digits,
		      MAX(measure_of(&step->width, sample), digits - start) - (digits - start),
		      '0');
}

/* The arguments of one run. */
struct printing {
	const struct sample *sample;
	const struct constant_strings *strings;
	struct arena *scratch;
	struct text *text;
};

static void add_constant_string(const struct printing *printing, uint64_t address)
{
	const struct constant_strings *strings = printing->strings;
	size_t count = COUNT_UP_TO(strings->items, strings->count, value, address);

	if (count && strings->items[count - 1].value == address)
		text_add_name(printing->text, strings->items[count - 1].name);
	else
		text_add_hex(printing->text, address);
}

static struct sonde_error *add_pointer(const struct printing *printing, char letter,
				       uint64_t address)
{
	struct address_query query = { .address = address, .in_kernel = true };
	bool wants_symbol = is_symbol_letter(letter);
	struct text *text = printing->text;
	struct frame_span span = {};

	if (wants_symbol)
		TRY(symbolize(printing->sample->symbolizer, &query, printing->scratch, &span));
	if (!wants_symbol || !span.frames->place.function) {
		text_add(text, address ? "0x" : "(nil)");
		if (address)
			text_add_hex(text, address);
		return nullptr;
	}
	text_add_name(text, span.frames->place.function);
	if (isupper((unsigned char)letter)) {
		text_add(text, "+0x");
		text_add_hex(text, span.frames->offset);
	}
	return nullptr;
}

static void add_text(const struct printing *printing, const struct print_step *step,
		     const struct print_expression *argument)
{
	const struct sample *sample = printing->sample;
	size_t size;

	if (step->conversion == 's') {
		text_add_evaluated(printing->text, argument, sample,
				   step->precision.is_given ? measure_of(&step->precision, sample)
							    : SIZE_MAX);
		return;
	}

	const uint8_t *bytes =
		argument->operation == PRINT_BYTES
			? trace_field_bytes(argument->field, sample->raw, sample->raw_size, &size)
			: nullptr;
	if (!bytes || !text_add_pointee(printing->text, step->letters,
					measure_of(&step->width, sample), cursor_over(bytes, size)))
		text_add(printing->text, UNKNOWN);
}

static struct sonde_error *convert(const struct printing *printing, const struct print_step *step)
{
	const struct print_expression *argument = step->argument;

	if (argument->gives_text &&
	    (argument = print_chosen(argument, printing->sample))->gives_text) {
		add_text(printing, step, argument);
		return nullptr;
	}

	uint64_t value = print_evaluate(argument, printing->sample);
	if (step->conversion == 'p')
		return add_pointer(printing, step->letters[0], value);
	if (step->conversion == 's')
		add_constant_string(printing, value);
	else if (step->conversion == 'c')
		text_add_printable(printing->text, &(char){ (char)value }, (char)value != '\0');
	else
		add_number(printing->text, step, printing->sample, value);
	return nullptr;
}

static struct sonde_error *convert_and_pad(const struct printing *printing,
					   const struct print_step *step)
{
	struct text *text = printing->text;
	size_t start = text->length, width = measure_of(&step->width, printing->sample);

	if (step->argument)
		TRY(convert(printing, step));
	else
		text_add(text, UNKNOWN);
	/* For these, the width says how much to print. */
	if (text->length - start >= width || step->letters[0] == 'b' || step->letters[0] == 'h')
		return nullptr;
	if (step->pads_on_right)
		text_add_repeated(text, ' ', width - (text->length - start));
	else
		widen(text, start, width, ' ');
	return nullptr;
}

static struct sonde_error *convert_or_recall(const struct printing *printing,
					     const struct print_step *step)
{
	const struct sample *sample = printing->sample;
	uint64_t key = trace_field_number(step->key, sample->raw);
	uint64_t version =
		step->conversion == 'p' ? symbolizer_kernel_version(sample->symbolizer) : 0;
	struct printed_value *printed = &step->printed[hash_word(key) % REMEMBERED_VALUES];
	struct text *text = printing->text;
	size_t start = text->length;

	if (printed->is_set && printed->key == key && printed->kernel_version == version) {
		text_add_label(text, (struct label){ printed->text, printed->length });
		return nullptr;
	}
	TRY(convert_and_pad(printing, step));
	if (text->failed || text->length - start > REMEMBERED_LENGTH)
		return nullptr;
	*printed =
		(struct printed_value){ key, version, (uint8_t)(text->length - start), true, "" };
	memcpy(printed->text, text->bytes + start, printed->length);
	return nullptr;
}

struct sonde_error *print_program_run(const struct print_step *step, const struct sample *sample,
				      const struct constant_strings *strings, struct arena *scratch,
				      struct text *text)
{
	const struct printing printing = { sample, strings, scratch, text };

	for (; text_add_label(text, step->text), step->conversion; step++) {
		if (step->is_plain)
			add_plain_number(text, step, sample);
		else if (step->printed)
			TRY(convert_or_recall(&printing, step));
		else
			TRY(convert_and_pad(&printing, step));
	}
	return nullptr;
}
