#include "record/tracepoint/program.h"

#include "base/escape.h"
#include "record/stacks/symbolizer.h"

enum { WIDEST_CONVERSION = 256 };

/* Some text, and then a conversion. The last step has only the text. */
struct print_step {
	const char *text;
	size_t length;
	const struct print_expression *argument;
	/* d, u, x, s or p, as printf has them; S and F are a symbol with and without its offset. */
	char conversion;
	uint8_t bits;
	uint16_t width;
	bool pads_with_zeros;
	bool pads_on_right;
	bool has_prefix;
};

/* Reads up to a conversion's %, or to the end. The library keeps a string's escapes as typed. */
static const char *read_text(const char *format, struct text *text)
{
	for (; *format && (*format != '%' || format[1] == '%'); format++) {
		bool is_escape = *format == '\\' && format[1];

		format += is_escape || *format == '%';
		if (is_escape && strchr("ntr", *format))
			text_add_char(text, '\\');
		text_add_printable(text, format, 1);
	}
	return format;
}

static const char *read_modifiers(const char *format, struct print_step *step)
{
	for (; *format && strchr("0-#", *format); format++) {
		step->pads_with_zeros |= *format == '0';
		step->pads_on_right |= *format == '-';
		step->has_prefix |= *format == '#';
	}
	for (; *format >= '0' && *format <= '9' && step->width < WIDEST_CONVERSION; format++)
		step->width = (uint16_t)(10 * step->width + *format - '0');
	step->bits = 32;
	for (; *format && strchr("lLzh", *format); format++)
		step->bits = *format != 'h' ? 64 : step->bits == 16 ? 8 : 16;
	return format;
}

/* Starts after the %. Gives NULL for a conversion that is left to the library. */
static const char *read_conversion(const char *start, struct print_step *step)
{
	const char *format = read_modifiers(start, step);

	step->conversion = (char)(*format == 'i' ? 'd' : *format);
	if (*format != 'p')
		return *format && strchr("diuxs", *format) ? format + 1 : NULL;
	if (format != start)
		return NULL;
	if (format[1] == 'S' || format[1] == 's') {
		step->conversion = format[1] == 'S' ? 'S' : 'F';
		return format + 2;
	}
	/* The kernel's other kinds of pointer all go on with a letter. */
	return (format[1] | ' ') >= 'a' && (format[1] | ' ') <= 'z' ? NULL : format + 1;
}

struct sonde_error *print_program_compile(const struct tep_print_fmt *parsed,
					  const struct trace_format *format, struct arena *arena,
					  const struct print_step **program)
{
	struct print_compiler compiler = { .format = format, .arena = arena };
	AUTO_VEC struct VEC_OF(struct print_step) steps = { 0 };
	const struct tep_print_arg *arg = parsed->args;

	*program = NULL;
	for (const char *next = parsed->format; next; arg = arg->next) {
		AUTO_TEXT struct text text = { 0 };
		struct print_step step = { 0 };

		next = read_text(next, &text);
		TRY_ALLOC(step.text = text_keep(&text, arena));
		step.length = text.length;
		if (!*next) {
			TRY(VEC_PUSH(&steps, step));
			TRY_ALLOC(*program = VEC_COPY_TO(arena, &steps));
			break;
		}
		next = read_conversion(next + 1, &step);
		step.argument = step.conversion == 's' ? compile_string(&compiler, arg)
						       : compile_number(&compiler, arg);
		TRY_ALLOC(!compiler.ran_out_of_memory);
		if (compiler.is_beyond_us)
			break;
		TRY(VEC_PUSH(&steps, step));
	}
	return NULL;
}

/* Widens what was added since start. Zeros go after a sign or a prefix, of kept bytes. */
static void pad(struct text *text, const struct print_step *step, size_t start, size_t kept)
{
	size_t length = text->length - start, missing = step->width - length;
	bool with_zeros = step->pads_with_zeros && step->conversion != 's';

	text_add_repeated(text, ' ', missing);
	if (step->pads_on_right || text->failed)
		return;
	kept = with_zeros ? kept : 0;
	memmove(text->bytes + start + kept + missing, text->bytes + start + kept, length - kept);
	memset(text->bytes + start + kept, with_zeros ? '0' : ' ', missing);
}

/* Returns the length of its sign or prefix. */
static size_t add_number(struct text *text, const struct print_step *step, uint64_t value)
{
	if (step->conversion == 'd') {
		text_add_signed(text, sign_extend(value, step->bits));
		return sign_extend(value, step->bits) < 0;
	}
	value = step->conversion == 'p' ? value : low_bits(value, step->bits);
	if (step->conversion == 'u') {
		text_add_unsigned(text, value);
		return 0;
	}
	if (step->conversion == 'p' && !value) {
		text_add(text, "(nil)");
		return 0;
	}

	size_t prefix = value && (step->has_prefix || step->conversion == 'p') ? strlen("0x") : 0;
	if (prefix)
		text_add(text, "0x");
	text_add_hex(text, value);
	return prefix;
}

static struct sonde_error *add_symbol(struct text *text, const struct print_step *step,
				      const struct sample *sample, struct arena *scratch)
{
	struct address_query query = { .address = evaluate_number(step->argument, sample),
				       .in_kernel = true };
	struct frame_span span;

	TRY(symbolize(sample->symbolizer, &query, scratch, &span));

	const char *name = span.frames->place.function;
	if (!name) {
		add_number(text, &(struct print_step){ .conversion = 'p' }, query.address);
		return NULL;
	}
	text_add_printable(text, name, strlen(name));
	if (step->conversion == 'S') {
		text_add(text, "+0x");
		text_add_hex(text, span.frames->offset);
	}
	return NULL;
}

struct sonde_error *print_program_run(const struct print_step *step, const struct sample *sample,
				      struct arena *scratch, struct text *text)
{
	for (; text_add_bytes(text, step->text, step->length), step->argument; step++) {
		size_t start = text->length, prefix = 0;

		if (step->conversion == 's')
			text_add_evaluated_string(text, step->argument, sample);
		else if (step->conversion == 'S' || step->conversion == 'F')
			TRY(add_symbol(text, step, sample, scratch));
		else
			prefix = add_number(text, step, evaluate_number(step->argument, sample));
		if (text->length - start < step->width)
			pad(text, step, start, prefix);
	}
	return NULL;
}
