/* " cat 812 [001] 19.359545 do_sys_openat2 filename="/nope" $retval=-2 (ENOENT) 14.2us" */
#include "base/terminal.h"
#include "record/print/parts.h"
#include "record/print/state.h"
#include "record/print/steps.h"
#include "value/format.h"

/* A longer name, or line of source, pushes the rest of its own line aside and no other. */
enum { WIDEST_EVENT_COLUMN = 32, SOURCE_COLUMN = 48 };

static inline void set_colour(const struct sonde_printer *printer, struct text *text,
			      const char *colour)
{
	if (printer->options.colour)
		text_add(text, colour);
}

static size_t widen(size_t *width, size_t length, size_t most)
{
	if (length <= most)
		*width = MAX(*width, length);
	return *width > length ? *width - length : 0;
}

static void format_task(struct sonde_printer *printer, const struct task_label *task,
			struct text *text)
{
	set_colour(printer, text, COLOUR_DIM);
	text_add_repeated(text, ' ', 1 + printer->comm_width - strlen(task->comm));
	text_add_name(text, task->comm);
	text_printf(text, " %*d ", (int)printer->tid_width, task->origin.tid);
	if (task->origin.cpu >= 0)
		text_printf(text, "[%03d] ", task->origin.cpu);
}

static void print_origin(struct sonde_printer *printer, const struct sonde_hit *hit)
{
	struct origin origin = origin_of_hit(hit);

	for (; hit->tid >= printer->tid_limit; printer->tid_limit *= 10)
		printer->tid_width++;
	while (printer->comm_width < COMM_SIZE - 1 && hit->comm[printer->comm_width])
		printer->comm_width++;
	print_task(printer, &origin, hit->comm,
		   TEXT_VARIANT | printer->comm_width << 8 | printer->tid_width, format_task);
	print_time(printer, hit->time_ns, 0);
	set_colour(printer, &printer->out, COLOUR_PLAIN);
	text_add_char(&printer->out, ' ');
}

static struct sonde_error *fill_labels(struct sonde_printer *printer, const struct hit *hit,
				       struct site_labels *labels)
{
	const struct sonde_source_place *site = hit->public.site;

	if (hit->site && hit->site->is_step && site->function && site->line) {
		text_add_name(&printer->scratch, site->function);
		text_printf(&printer->scratch, ":%u", site->line);
		TRY(keep_label(printer, &labels->event));
		TRY(steps_add_source(printer, site, &printer->scratch));
		TRY(keep_label(printer, &labels->site));
	} else {
		text_add_name(&printer->scratch, hit_short_name(&hit->public));
		TRY(keep_label(printer, &labels->event));
	}
	TRY(label_arguments(printer, &hit->public, labels));
	labels->is_filled = true;
	return nullptr;
}

static void print_coloured_argument(struct sonde_printer *printer, struct label name,
				    const struct sonde_value *value)
{
	bool is_missing = value->kind == SONDE_VALUE_UNAVAILABLE;

	text_add(&printer->out, is_missing ? COLOUR_DIM : COLOUR_CYAN);
	text_add_label(&printer->out, name);
	text_add(&printer->out, is_missing ? "" : COLOUR_PLAIN);
	value_format_text(value, &printer->out);
	text_add(&printer->out, is_missing ? COLOUR_PLAIN : "");
}

static inline void print_argument(struct sonde_printer *printer, struct label name,
				  const struct sonde_value *value)
{
	if (printer->options.colour) {
		print_coloured_argument(printer, name, value);
		return;
	}
	text_add_label(&printer->out, name);
	value_format_text(value, &printer->out);
}

/* The line of source, and the variables that have changed since the call's last line. */
static struct sonde_error *print_step(struct sonde_printer *printer, const struct hit *hit,
				      const struct site_labels *labels, size_t padding)
{
	struct call_values *call;

	TRY(steps_find_call(printer, hit, &call));
	if (labels->site.length) {
		text_add_repeated(&printer->out, ' ', padding + 2);
		text_add_label(&printer->out, labels->site);
		padding = 1 + SOURCE_COLUMN - MIN(labels->site.length, SOURCE_COLUMN);
	}
	for (size_t i = 0; i < hit->public.arg_count; i++) {
		bool has_changed;

		TRY(steps_note_value(printer, call, &hit->public.args[i], &has_changed));
		if (!has_changed)
			continue;
		text_add_repeated(&printer->out, ' ', padding);
		padding = 0;
		print_argument(printer, labels->arguments[i], &hit->public.args[i]);
	}
	return nullptr;
}

static void print_outcome(struct sonde_printer *printer, const struct sonde_hit *hit)
{
	text_add_char(&printer->out, ' ');
	set_colour(printer, &printer->out,
		   hit->kind == SONDE_HIT_CALL ? COLOUR_YELLOW : COLOUR_RED);
	if (hit->kind == SONDE_HIT_CALL)
		text_add_duration(&printer->out, hit->duration_ns);
	else
		text_add(&printer->out, "(unfinished)");
	set_colour(printer, &printer->out, COLOUR_PLAIN);
}

static void format_frame(struct sonde_printer *printer, const struct frame_label *label,
			 struct text *out)
{
	const struct sonde_frame *frame = &label->frame;

	text_add(out, "    ");
	if (frame->place.function)
		text_add_name(out, frame->place.function);
	if (!frame->inlined) {
		text_add(out, frame->place.function ? "+0x" : "0x");
		text_add_hex(out, frame->place.function ? frame->offset : frame->file_address);
	}
	set_colour(printer, out, COLOUR_DIM);
	if (frame->place.file) {
		text_add(out, " at ");
		text_add_name(out, frame->place.file);
		text_add_char(out, ':');
		text_add_unsigned(out, frame->place.line);
	}
	if (frame->inlined || frame->binary) {
		text_add(out, " (");
		text_add_name(out, frame->inlined ? "inlined" : path_basename(frame->binary));
		text_add_char(out, ')');
	}
	set_colour(printer, out, COLOUR_PLAIN);
	text_add_char(out, '\n');
}

struct sonde_error *print_text_hit(struct sonde_printer *printer, const struct hit *hit,
				   struct site_labels *labels)
{
	const struct sonde_hit *public = &hit->public;
	bool is_call = public->kind == SONDE_HIT_CALL || public->kind == SONDE_HIT_UNFINISHED_CALL;

	if (!labels->is_filled)
		TRY(fill_labels(printer, hit, labels));
	print_origin(printer, public);
	set_colour(printer, &printer->out, COLOUR_BOLD);
	text_add_label(&printer->out, labels->event);
	set_colour(printer, &printer->out, COLOUR_PLAIN);

	size_t padding = widen(&printer->event_width, labels->event.length, WIDEST_EVENT_COLUMN);
	if (hit->site && hit->site->is_step) {
		TRY(print_step(printer, hit, labels, padding));
	} else {
		if (padding && (public->arg_count || is_call))
			text_add_repeated(&printer->out, ' ', padding);
		if (printer->options.colour)
			for (size_t i = 0; i < public->arg_count; i++)
				print_argument(printer, labels->arguments[i], &public->args[i]);
		else
			print_arguments(&printer->out, public, labels, SONDE_NOTATION_TEXT);
	}
	if (is_call)
		print_outcome(printer, public);
	text_add_char(&printer->out, '\n');
	if (public->stack)
		print_stack(printer, public->stack, TEXT_VARIANT, format_frame);
	return nullptr;
}
