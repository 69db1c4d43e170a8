/*
 * libtraceevent parses every print fmt, and runs those that are too unusual to compile.
 *
 * It trusts both the format and the record. So it only gets a record whose fields are
 * all within it, copied to a buffer that no 16-bit locator can leave, and a print fmt that neither
 * divides by what may be zero nor indexes past that buffer.
 */
#include "record/tracepoint/text.h"

#include "base/escape.h"
#include "base/file.h"
#include "record/kernel_maps.h"
#include "record/stacks/symbolizer.h"
#include "record/trace_format.h"
#include "record/tracepoint/program.h"

enum {
	RECORD_ROOM = 4 << 16,
	MAX_INDEX = 1 << 12,
	MAX_MODIFIERS = 6,
	/* Its parser recurses, and the kernel's longest is a fraction of this. */
	MAX_FORMAT_SIZE = 32 << 10,
};

struct parsed_event {
	const struct event *key;
	struct tep_handle *tep;		  /* NULL if it cannot be printed */
	const struct print_step *program; /* or NULL */
	uint16_t id;
	UT_hash_handle hh;
};

struct tracepoint_printer {
	const struct machine *machine;
	struct symbolizer *symbolizer;
	const char *printk_formats;
	struct parsed_event *events;
	struct parsed_event *last;
	struct arena arena;
	struct arena scratch;
	struct trace_seq line;
	uint8_t *record;
};

struct sonde_error *tracepoint_printer_open(const struct machine *machine,
					    struct symbolizer *symbolizer,
					    struct tracepoint_printer **printer)
{
	TRY_ALLOC(*printer = malloc(sizeof(**printer)));
	**printer = (struct tracepoint_printer){ .machine = machine,
						 .symbolizer = symbolizer,
						 .printk_formats = machine->printk_formats };
	return NULL;
}

void tracepoint_printer_close(struct tracepoint_printer *printer)
{
	if (!printer)
		return;
	for (struct parsed_event *event = printer->events; event; event = event->hh.next)
		tep_free(event->tep);
	HASH_CLEAR(hh, printer->events);
	if (printer->record)
		trace_seq_destroy(&printer->line);
	arena_free(&printer->arena);
	arena_free(&printer->scratch);
	free(printer);
}

/* For %pS: gives the symbol's name and moves *address to its start. */
static char *name_function(void *context, unsigned long long *address, char **module)
{
	struct tracepoint_printer *printer = context;
	struct address_query query = { .address = *address, .in_kernel = true };
	struct frame_span span;

	*module = NULL;

	AUTO_POINTER(sonde_error_free)
	struct sonde_error *error =
		symbolize(printer->symbolizer, &query, &printer->scratch, &span);
	if (error)
		return NULL;
	*address -= span.frames->offset;
	return (char *)span.frames->place.function;
}

static bool is_constant_within(const struct tep_print_arg *arg, uint64_t least, uint64_t most)
{
	uint64_t value = arg && arg->type == TEP_PRINT_ATOM ? strtoull(arg->atom.atom, NULL, 0) : 0;

	return arg && arg->type == TEP_PRINT_ATOM && value >= least && value <= most;
}

static bool is_harmless(const struct tep_print_arg *arg);

/* A length that the record gives may be any number. */
static bool is_bounded_length(const struct tep_print_arg *arg)
{
	return is_constant_within(arg, 0, MAX_INDEX) ||
	       (arg && arg->type == TEP_PRINT_DYNAMIC_ARRAY_LEN);
}

static bool operation_is_harmless(const struct tep_print_arg_op *operation)
{
	if (!operation->op || !operation->left || !operation->right)
		return false;
	if (strchr("/%", operation->op[0]) && !is_constant_within(operation->right, 1, INT64_MAX))
		return false;
	if (operation->op[0] == '[' && !is_constant_within(operation->right, 0, MAX_INDEX))
		return false;
	return is_harmless(operation->left) && is_harmless(operation->right);
}

static bool is_harmless(const struct tep_print_arg *arg)
{
	switch (arg ? arg->type : TEP_PRINT_NULL) {
	case TEP_PRINT_OP:
		return operation_is_harmless(&arg->op);
	case TEP_PRINT_TYPE:
		return is_harmless(arg->typecast.item);
	case TEP_PRINT_FLAGS:
		return is_harmless(arg->flags.field);
	case TEP_PRINT_SYMBOL:
		return is_harmless(arg->symbol.field);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_bounded_length(arg->hex.size);
	case TEP_PRINT_INT_ARRAY:
		return is_bounded_length(arg->int_array.count);
	default:
		return true;
	}
}

/* Widths and precisions are small, and come from the record only where they shorten the text. */
static bool has_bounded_widths(const char *format)
{
	while (format && (format = strchr(format, '%'))) {
		size_t length = strspn(++format, "#-+ .*0123456789");

		if (length > MAX_MODIFIERS ||
		    (memchr(format, '*', length) && !starts_with(format, ".*s") &&
		     !starts_with(format, "*p")))
			return false;
		format += length + (format[length] == '%');
	}
	return true;
}

static bool can_print(const struct tep_event *event)
{
	if (!has_bounded_widths(event->print_fmt.format))
		return false;
	for (const struct tep_print_arg *arg = event->print_fmt.args; arg; arg = arg->next)
		if (!is_harmless(arg))
			return false;
	return !((unsigned int)event->flags & TEP_EVENT_FL_FAILED) && event->id > 0 &&
	       event->id <= UINT16_MAX;
}

/* Each line is: 0xADDRESS : "TEXT". The library reads outside a line that is not, or a short text.
 */
static struct sonde_error *register_strings(struct tep_handle *tep, const char *printk_formats)
{
	AUTO_FREE char *copy = strdup(printk_formats);

	TRY_ALLOC(copy);
	for (char *rest = copy, *line; (line = next_line(&rest));) {
		const char *quoted = strchr(line, '"');

		if (quoted && strlen(quoted) >= strlen("\"ab\"") &&
		    tep_register_print_string(tep, quoted, strtoull(line, NULL, 16)))
			return sonde_error_no_memory();
	}
	return NULL;
}

static struct sonde_error *parse_format(struct tracepoint_printer *printer,
					struct parsed_event *parsed)
{
	const char *format = parsed->key->description.format;
	const struct trace_field *pid = trace_format_field(parsed->key->format, "common_pid");
	const struct arch *arch = printer->machine->arch;
	struct tep_event *event = NULL;

	if (strlen(format) > MAX_FORMAT_SIZE || !pid)
		return NULL;
	TRY_ALLOC(parsed->tep = tep_alloc());
	tep_set_long_size(parsed->tep, arch ? arch->pointer_size : (int)sizeof(long));
	if (tep_set_function_resolver(parsed->tep, name_function, printer))
		return sonde_error_no_memory();
	if (!printer->printk_formats && printer->machine->is_live)
		TRY(running_printk_formats(&printer->arena, &printer->printk_formats));
	if (printer->printk_formats && strstr(format, "field:const char *"))
		TRY(register_strings(parsed->tep, printer->printk_formats));
	if (tep_parse_format(parsed->tep, &event, format, strlen(format), "events") || !event ||
	    !can_print(event)) {
		tep_free(TAKE(parsed->tep));
		return NULL;
	}
	parsed->id = (uint16_t)event->id;
	return print_program_compile(&event->print_fmt, parsed->key->format, &printer->arena,
				     &parsed->program);
}

static struct sonde_error *find_parsed(struct tracepoint_printer *printer,
				       const struct event *event, struct parsed_event **parsed)
{
	unsigned int hash = hash_word((uintptr_t)event);

	HASH_FIND_BYHASHVALUE(hh, printer->events, &event, sizeof(event), hash, *parsed);
	if (*parsed)
		return NULL;

	struct parsed_event *added = ARENA_NEW(&printer->arena, struct parsed_event);
	TRY_ALLOC(added);
	added->key = event;
	HASH_ADD_BYHASHVALUE(hh, printer->events, key, sizeof(event), hash, added);
	TRY_ALLOC(HASH_WAS_ADDED(added));
	*parsed = added;
	return parse_format(printer, added);
}

static bool holds_its_fields(const struct sample *sample)
{
	const struct trace_format *format = sample->event->format;
	size_t size;

	if (sample->raw_size < format->fixed_size)
		return false;
	for (size_t i = 0; i < format->field_count; i++) {
		const struct trace_field *field = &format->fields[i];

		if (field->place != FIELD_INLINE &&
		    !trace_field_bytes(field, sample->raw, sample->raw_size, &size))
			return false;
	}
	return true;
}

static struct sonde_error *print_with_library(struct tracepoint_printer *printer,
					      const struct parsed_event *parsed,
					      const struct sample *sample, struct text *text)
{
	if (!printer->record) {
		TRY_ALLOC(printer->record = arena_alloc(&printer->arena, RECORD_ROOM, 1));
		trace_seq_init(&printer->line);
	}
	memcpy(printer->record, sample->raw, sample->raw_size);
	memcpy(printer->record, &parsed->id, sizeof(parsed->id));

	struct tep_record record = { .data = printer->record,
				     .size = (int)sample->raw_size,
				     .cpu = sample->origin.cpu };
	trace_seq_reset(&printer->line);
	tep_print_event(parsed->tep, &printer->line, &record, "%s", TEP_PRINT_INFO);
	memset(printer->record, 0, sample->raw_size);
	if (printer->line.state != TRACE_SEQ__GOOD)
		return sonde_error_no_memory();
	text_add_printable(text, printer->line.buffer, printer->line.len);
	return NULL;
}

struct sonde_error *text_add_tracepoint(struct text *text, const struct sample *sample,
					bool *printed)
{
	struct tracepoint_printer *printer = sample->tracepoints;

	if (!printer->last || printer->last->key != sample->event)
		TRY(find_parsed(printer, sample->event, &printer->last));

	const struct parsed_event *parsed = printer->last;
	if (!(*printed = parsed->tep && holds_its_fields(sample)))
		return NULL;
	arena_reset(&printer->scratch);
	return parsed->program ? print_program_run(parsed->program, sample, &printer->scratch, text)
			       : print_with_library(printer, parsed, sample, text);
}
