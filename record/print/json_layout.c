/* One object a line. This runs for every hit, so it writes the text itself and not with json-c. */
#include "record/print/parts.h"
#include "record/print/state.h"
#include "value/format.h"

static void add_place(struct text *text, const struct sonde_source_place *place)
{
	text_add(text, "\"function\":");
	json_add_string(text, place->function);
	text_add(text, ",\"file\":");
	json_add_string(text, place->file);
	text_add(text, ",\"line\":");
	if (place->line)
		text_add_unsigned(text, place->line);
	else
		text_add(text, "null");
}

static void format_task(struct sonde_printer *, const struct task_label *task, struct text *text)
{
	text_add(text, ",\"comm\":");
	json_add_string(text, task->comm);
	text_printf(text, ",\"pid\":%d,\"tid\":%d,\"cpu\":", task->origin.pid, task->origin.tid);
	if (task->origin.cpu >= 0)
		text_add_signed(text, task->origin.cpu);
	else
		text_add(text, "null");
}

static struct sonde_error *fill_labels(struct sonde_printer *printer, const struct sonde_hit *hit,
				       struct site_labels *labels)
{
	struct text *text = &printer->scratch;

	text_add(text, ",\"event\":");
	json_add_string(text, hit->event);
	TRY(keep_label(printer, &labels->event));
	if (hit->site) {
		text_add(text, ",\"site\":{");
		add_place(text, hit->site);
		text_add_char(text, '}');
	}
	text_add(text, ",\"args\":{");
	TRY(keep_label(printer, &labels->site));
	for (size_t i = 0; i < hit->arg_count; i++) {
		text_add(text, i ? "," : "");
		json_add_string(text, hit->args[i].name);
		text_add_char(text, ':');
		TRY(keep_argument_label(printer, labels, i));
	}
	labels->is_filled = true;
	return nullptr;
}

static void format_frame(struct sonde_printer *, const struct frame_label *label, struct text *text)
{
	const struct sonde_frame *frame = &label->frame;

	text_add(text, "{\"address\":\"0x");
	text_add_hex(text, frame->address);
	text_add(text, "\",");
	add_place(text, &frame->place);
	if (frame->place.function) {
		text_add(text, ",\"offset\":");
		text_add_unsigned(text, frame->offset);
	}
	text_add(text, ",\"binary\":");
	json_add_string(text, frame->binary);
	text_add(text, frame->inlined ? ",\"inlined\":true" : ",\"inlined\":false");
	text_add(text, frame->in_kernel ? ",\"kernel\":true}," : ",\"kernel\":false},");
}

static void print_frames(struct sonde_printer *printer, const struct sonde_frame *stack)
{
	text_add(&printer->out, ",\"stack\":[");
	print_stack(printer, stack, 0, format_frame);
	printer->out.length -= printer->out.length > 0; /* the last comma */
	text_add_char(&printer->out, ']');
}

struct sonde_error *print_json_hit(struct sonde_printer *printer, const struct sonde_hit *hit,
				   struct site_labels *labels)
{
	struct origin origin = origin_of_hit(hit);
	struct text *out = &printer->out;

	if (!labels->is_filled)
		TRY(fill_labels(printer, hit, labels));
	text_add(out, "{\"type\":\"hit\",\"time_ns\":");
	text_add_unsigned(out, hit->time_ns);
	text_add_label(out, labels->event);
	print_task(printer, &origin, hit->comm, 0, format_task);
	text_add_label(out, labels->site);
	print_arguments(out, hit, labels, SONDE_NOTATION_JSON);
	text_add_char(out, '}');
	if (hit->kind == SONDE_HIT_CALL) {
		text_add(out, ",\"duration_ns\":");
		text_add_unsigned(out, hit->duration_ns);
	} else if (hit->kind == SONDE_HIT_UNFINISHED_CALL) {
		text_add(out, ",\"unfinished\":true");
	}
	if (hit->stack)
		print_frames(printer, hit->stack);
	text_add(out, "}\n");
	return nullptr;
}

void print_json_record(struct sonde_printer *printer, const struct sonde_record *record)
{
	struct origin origin = { record->time_ns, record->pid, record->tid, record->cpu };

	text_add(&printer->out, "{\"type\":\"record\",\"time_ns\":");
	text_add_unsigned(&printer->out, record->time_ns);
	print_task(printer, &origin, record->comm, 0, format_task);
	text_add(&printer->out, ",\"text\":");
	json_add_string(&printer->out, record->text);
	text_add(&printer->out, "}\n");
}

void print_json_summary(struct sonde_printer *printer, const struct sonde_summary *summary)
{
	json_add_summary(&printer->out, summary);
	text_add_char(&printer->out, '\n');
}
