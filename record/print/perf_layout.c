/* The lines of perf script 6.1, which scripts parse. They differ only where its values are wrong.
 */
#include "record/print/state.h"
#include "record/stacks/symbolizer.h"
#include "record/trace_format.h"
#include "record/tracepoint/text.h"
#include "value/format.h"

enum {
	COMM_WIDTH = 16,
	SECONDS_WIDTH = 5,
	PERIOD_WIDTH = 10,
	/* Beside the bits of enum perf_field: the stack follows, and the comm is not padded. */
	WITH_STACK = 1 << 30,
};

static void format_task(struct sonde_printer *, const struct task_label *task, struct text *text)
{
	uint64_t fields = task->variant;

	if (fields & FIELD_COMM) {
		text_add_repeated(text, ' ',
				  fields & WITH_STACK ? 0 : COMM_WIDTH - strlen(task->comm));
		text_add_name(text, task->comm);
		text_add_char(text, ' ');
	}
	if (fields & FIELD_PID && fields & FIELD_TID)
		text_printf(text, "%5d/%-5d ", task->origin.pid, task->origin.tid);
	else if (fields & (FIELD_PID | FIELD_TID))
		text_printf(text, "%5d ", fields & FIELD_PID ? task->origin.pid : task->origin.tid);
	if (fields & FIELD_CPU && task->origin.cpu >= 0)
		text_printf(text, "[%03d] ", task->origin.cpu);
}

static void print_origin(struct sonde_printer *printer, const struct origin *origin,
			 const char *comm, uint32_t fields)
{
	print_task(printer, origin, comm, fields, format_task);
	if (fields & FIELD_TIME) {
		print_time(printer, origin->time, SECONDS_WIDTH);
		text_add(&printer->out, ": ");
	}
}

static struct sonde_error *find_fields(struct sonde_printer *printer, const struct sonde_hit *hit,
				       const struct trace_format *format,
				       struct site_labels *labels)
{
	TRY_ALLOC(labels->fields =
			  ARENA_ARRAY(&printer->arena, const struct trace_field *, hit->arg_count));
	for (size_t i = 0; format && i < hit->arg_count; i++)
		labels->fields[i] = trace_format_field(format, hit->args[i].name);
	return nullptr;
}

static struct sonde_error *fill_labels(struct sonde_printer *printer, const struct hit *hit,
				       struct site_labels *labels)
{
	const struct event *event = hit->sample ? hit->sample->event : nullptr;
	bool has_stacks = event ? event->description.attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
					  !printer->options.hide_stacks
				: hit->public.stack != nullptr;
	size_t length = strlen(hit->public.event);

	TRY(perf_fields_of(&printer->perf_fields, event, has_stacks, &labels->perf_fields));
	if (has_stacks && labels->perf_fields & FIELD_IP)
		labels->perf_fields |= WITH_STACK;
	if (event && event->table->longest_name > length)
		text_add_repeated(&printer->scratch, ' ', event->table->longest_name - length);
	text_add_name(&printer->scratch, hit->public.event);
	text_add(&printer->scratch, ": ");
	TRY(keep_label(printer, &labels->event));
	TRY(label_arguments(printer, &hit->public, labels));
	TRY(find_fields(printer, &hit->public,
			event && (!hit->site || event->description.recipe->perf_layout)
				? event->format
				: nullptr,
			labels));
	labels->is_filled = true;
	return nullptr;
}

static void add_unusual_number(struct text *out, const struct trace_field *field,
			       const struct sonde_value *value)
{
	if (field->display == SONDE_DISPLAY_CHAR) {
		text_add_char(out, '\'');
		text_add_printable(out, &(char){ (char)value->as.bits }, 1);
		text_add_char(out, '\'');
	} else {
		text_add_printable(out, value->text, value->length);
	}
}

static inline void add_number(struct text *out, const struct trace_field *field,
			      const struct sonde_value *value)
{
	if (field->display == SONDE_DISPLAY_NATURAL) {
		if (value->kind == SONDE_VALUE_SIGNED || field->kind == SONDE_VALUE_SIGNED)
			text_add_signed(out, value->as.integer);
		else
			text_add_unsigned(out, value->as.bits);
	} else if (field->display == SONDE_DISPLAY_CHAR ||
		   (field->display == SONDE_DISPLAY_SYMBOL && value->text)) {
		add_unusual_number(out, field, value);
	} else {
		text_add(out, "0x");
		text_add_hex(out, low_bits(value->as.bits, 8 * field->element_size));
	}
}

static inline bool is_integer(const struct sonde_value *value)
{
	return value->kind == SONDE_VALUE_SIGNED || value->kind == SONDE_VALUE_UNSIGNED ||
	       value->kind == SONDE_VALUE_POINTER || value->kind == SONDE_VALUE_BOOL ||
	       value->kind == SONDE_VALUE_ENUM;
}

static inline void add_element(struct text *out, const struct trace_field *field,
			       const struct sonde_value *value)
{
	if (is_integer(value)) {
		add_number(out, field, value);
	} else if (value->kind == SONDE_VALUE_STRING && value->text) {
		text_add_char(out, '"');
		text_add_printable(out, value->text, value->length);
		text_add_char(out, '"');
	} else {
		value_format_text(value, out);
	}
}

/* As the kernel prints a probe's field of that type. */
static inline void add_value(struct text *out, const struct trace_field *field,
			     const struct sonde_value *value)
{
	if (value->kind != SONDE_VALUE_ARRAY) {
		add_element(out, field, value);
		return;
	}
	text_add_char(out, '{');
	for (size_t i = 0; i < value->length; i++) {
		if (i)
			text_add_char(out, ',');
		add_element(out, field, &value->as.members[i]);
	}
	text_add_char(out, '}');
}

static inline void add_address_field(struct text *out, const struct trace_field *field,
				     const struct sample *sample)
{
	if (is_plain_number_in(field, sample->raw_size))
		text_add_hex(out, trace_field_number(field, sample->raw));
}

static void add_probe_addresses(struct text *out, const struct sample *sample)
{
	const struct trace_format *format = sample->event->format;

	text_add_char(out, '(');
	add_address_field(out, format->probe_address, sample);
	if (format->return_address) {
		text_add(out, " <- ");
		add_address_field(out, format->return_address, sample);
	}
	text_add_char(out, ')');
}

/* Only the first argument of a line lacks the space before its name. */
static void add_argument_name(struct text *out, struct label name, bool is_first)
{
	text_add_label(out, (struct label){ name.bytes + is_first, name.length - is_first });
}

/* By its print fmt; or else its fields, which nobody has decoded. */
static struct sonde_error *print_tracepoint(struct sonde_printer *printer,
					    const struct sample *sample,
					    const struct site_labels *labels)
{
	const struct trace_format *format = sample->event->format;
	bool printed;

	TRY(text_add_tracepoint(&printer->out, sample, &printed));
	if (printed)
		return nullptr;
	arena_reset(&printer->hit_arena);
	for (size_t i = 0; i < format->argument_count; i++) {
		struct sonde_value value;

		TRY(trace_field_value(&format->arguments[i], sample->raw, sample->raw_size,
				      &printer->hit_arena, &value));
		add_argument_name(&printer->out, labels->arguments[i], !i);
		value_format_text(&value, &printer->out);
	}
	return nullptr;
}

static struct sonde_error *print_trace(struct sonde_printer *printer, const struct hit *hit,
				       const struct site_labels *labels)
{
	const struct sample *sample = hit->sample;
	struct text *out = &printer->out;
	bool has_fields = sample && sample->event->decoder;
	bool is_probe = has_fields && sample->event->format->probe_address;

	if (has_fields && !is_probe && !hit->site)
		return print_tracepoint(printer, sample, labels);
	if (is_probe)
		add_probe_addresses(out, sample);
	for (size_t i = 0; i < hit->public.arg_count; i++) {
		add_argument_name(out, labels->arguments[i], !i && !is_probe);
		if (is_probe && labels->fields[i])
			add_value(out, labels->fields[i], &hit->public.args[i]);
		else
			value_format_text(&hit->public.args[i], out);
	}
	if (hit->public.kind == SONDE_HIT_CALL) {
		text_add_char(out, ' ');
		text_add_duration(out, hit->public.duration_ns);
	} else if (hit->public.kind == SONDE_HIT_UNFINISHED_CALL) {
		text_add(out, " (unfinished)");
	}
	return nullptr;
}

static void add_address(struct text *out, uint64_t address)
{
	text_add_repeated(out, ' ', (size_t)__builtin_clzll(address | 1) / 4);
	text_add_hex(out, address);
}

static void add_source_line(struct text *out, const struct sonde_frame *frame)
{
	text_add(out, "\n  ");
	text_add_name(out, frame->place.file ? path_basename(frame->place.file) : "??");
	text_add_char(out, ':');
	text_add_unsigned(out, frame->place.line);
}

static void add_frame(struct text *out, const struct sonde_frame *frame, uint64_t address,
		      uint32_t fields)
{
	add_address(out, address);
	if (fields & FIELD_SYM) {
		text_add_char(out, ' ');
		text_add_name(out, frame->place.function ? frame->place.function : "[unknown]");
		if (frame->place.function && fields & FIELD_SYMOFF) {
			text_add(out, "+0x");
			text_add_hex(out, frame->offset);
		}
	}
	if (fields & FIELD_DSO && !frame->inlined) {
		text_add(out, " (");
		text_add_name(out, frame->binary ? frame->binary : "[unknown]");
		text_add_char(out, ')');
	}
	if (fields & FIELD_SRCLINE)
		add_source_line(out, frame);
	if (frame->inlined)
		text_add(out, " (inlined)");
}

static struct sonde_error *print_ip(struct sonde_printer *printer, const struct sample *sample,
				    uint32_t fields)
{
	struct address_query query = { .thread = sample->thread,
				       .address = sample->ip,
				       .in_kernel = sample->cpu_mode == PERF_RECORD_MISC_KERNEL,
				       .wants_source = fields & FIELD_SRCLINE };
	struct frame_span span;

	arena_reset(&printer->hit_arena);
	TRY(symbolize(sample->symbolizer, &query, &printer->hit_arena, &span));

	struct sonde_frame frame = span.frames[span.count - 1];
	frame.place.file = span.frames->place.file;
	frame.place.line = span.frames->place.line;
	text_add_char(&printer->out, ' ');
	add_frame(&printer->out, &frame, sample->ip, fields);
	return nullptr;
}

static void format_frame(struct sonde_printer *, const struct frame_label *label, struct text *text)
{
	text_add_char(text, '\t');
	add_frame(text, &label->frame, label->frame.file_address, (uint32_t)label->variant);
	text_add_char(text, '\n');
}

struct sonde_error *print_perf_hit(struct sonde_printer *printer, const struct hit *hit,
				   struct site_labels *labels)
{
	struct origin origin = origin_of_hit(&hit->public);
	const struct sample *sample = hit->sample;
	struct text *out = &printer->out;

	if (!labels->is_filled)
		TRY(fill_labels(printer, hit, labels));

	uint32_t fields = labels->perf_fields;
	if (!fields)
		return nullptr;
	print_origin(printer, &origin, hit->public.comm, fields);
	if (fields & FIELD_PERIOD) {
		text_add_padded(out, sample ? sample->period : 1, PERIOD_WIDTH, ' ');
		text_add_char(out, ' ');
	}
	if (fields & FIELD_EVENT)
		text_add_label(out, labels->event);
	if (fields & FIELD_TRACE)
		TRY(print_trace(printer, hit, labels));
	if (fields & FIELD_ADDR && sample)
		add_address(out, sample->address);
	if (fields & WITH_STACK) {
		text_add_char(out, '\n');
		print_stack(printer, hit->public.stack, fields, format_frame);
	} else if (fields & FIELD_IP && sample) {
		TRY(print_ip(printer, sample, fields));
	}
	text_add_char(out, '\n');
	return nullptr;
}

void print_perf_record(struct sonde_printer *printer, const struct sonde_record *record)
{
	struct origin origin = { record->time_ns, record->pid, record->tid, record->cpu };

	print_origin(printer, &origin, record->comm, printer->perf_fields.of[CLASS_TRACE].shown);
	text_add_name(&printer->out, record->text);
	text_add_char(&printer->out, '\n');
}
