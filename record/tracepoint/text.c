/*
 * libtraceevent parses a print fmt, but does not run it: it trusts the record, takes every field as
 * unsigned, and takes ten times as long.
 */
#include "record/tracepoint/text.h"

#include "base/arch.h"
#include "base/file.h"
#include "record/kernel_maps.h"
#include "record/tracepoint/library.h"
#include "record/tracepoint/program.h"

struct compiled_format {
	bool is_done;
	const struct print_step *program; /* or NULL */
};

struct tracepoint_printer {
	const struct machine *machine;
	struct VEC_OF(struct compiled_format) by_event;
	struct constant_strings strings;
	bool has_read_strings;
	struct arena arena;
	struct arena scratch;
};

struct sonde_error *tracepoint_printer_open(const struct machine *machine,
					    struct tracepoint_printer **printer)
{
	TRY_ALLOC(*printer = malloc(sizeof(**printer)));
	**printer = (struct tracepoint_printer){ .machine = machine };
	return nullptr;
}

void tracepoint_printer_close(struct tracepoint_printer *printer)
{
	if (!printer)
		return;
	vec_free(&printer->by_event);
	vec_free(&printer->strings);
	arena_free(&printer->arena);
	arena_free(&printer->scratch);
	free(printer);
}

/* Each line is: 0xADDRESS : "TEXT" */
static struct sonde_error *read_strings(struct tracepoint_printer *printer)
{
	const char *formats = printer->machine->printk_formats;

	printer->has_read_strings = true;
	if (printer->machine->is_live)
		TRY(running_printk_formats(&printer->arena, &formats));

	char *rest = arena_strdup(&printer->arena, formats ? formats : "");
	TRY_ALLOC(rest);
	for (char *line; (line = next_line(&rest));) {
		char *first = strchr(line, '"'), *last = strrchr(line, '"');

		if (first == last)
			continue;
		*last = '\0';
		TRY(VEC_PUSH(&printer->strings,
			     (struct named_value){ strtoull(line, nullptr, 16), first + 1 }));
	}
	VEC_SORT(&printer->strings, compare_addresses);
	return nullptr;
}

static struct sonde_error *compile(struct tracepoint_printer *printer, const struct event *event,
				   const struct print_step **program)
{
	const struct arch *arch = printer->machine->arch;
	AUTO(parsed_format_free) struct parsed_format parsed = {};

	if (!printer->machine->is_live && !library_can_parse(event->description.format))
		return nullptr;
	TRY(library_parse(event->description.format, &parsed));
	if (!parsed.event)
		return nullptr;
	return print_program_compile(parsed.event, event->format,
				     (uint8_t)(arch ? 8 * arch->pointer_size : 64), &printer->arena,
				     program);
}

static struct sonde_error *program_of(struct tracepoint_printer *printer, const struct event *event,
				      const struct print_step **program)
{
	while (printer->by_event.count <= event->number)
		TRY(VEC_PUSH(&printer->by_event, (struct compiled_format){}));

	struct compiled_format *compiled = &printer->by_event.items[event->number];
	if (!printer->has_read_strings)
		TRY(read_strings(printer));
	if (!compiled->is_done)
		TRY(compile(printer, event, &compiled->program));
	compiled->is_done = true;
	*program = compiled->program;
	return nullptr;
}

struct sonde_error *text_add_tracepoint(struct text *text, const struct sample *sample,
					bool *printed)
{
	struct tracepoint_printer *printer = sample->tracepoints;
	const struct print_step *program;

	TRY(program_of(printer, sample->event, &program));
	if (!(*printed = program && sample->raw_size >= sample->event->format->fixed_size))
		return nullptr;
	arena_reset(&printer->scratch);
	return print_program_run(program, sample, &printer->strings, &printer->scratch, text);
}
