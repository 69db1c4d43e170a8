#include "record/print/state.h"

enum { NS_PER_SECOND = 1000000000, NS_PER_MICROSECOND = 1000 };

struct sonde_error *keep_label(struct sonde_printer *printer, struct label *label)
{
	return label_keep(&printer->scratch, &printer->arena, label);
}

struct sonde_error *keep_argument_label(struct sonde_printer *printer, struct site_labels *labels,
					size_t index)
{
	labels->arguments_room += printer->scratch.length + LABEL_STRIDE + USUAL_VALUE_ROOM;
	return keep_label(printer, &labels->arguments[index]);
}

struct sonde_error *label_arguments(struct sonde_printer *printer, const struct sonde_hit *hit,
				    struct site_labels *labels)
{
	for (size_t i = 0; i < hit->arg_count; i++) {
		text_add_char(&printer->scratch, ' ');
		text_add_name(&printer->scratch, hit->args[i].name);
		text_add_char(&printer->scratch, '=');
		TRY(keep_argument_label(printer, labels, i));
	}
	return nullptr;
}

/* Makes text safe to use as a label. A failure shows when the output is flushed. */
static void make_label_of(struct sonde_printer *printer, struct text *text)
{
	if (text_reserve(text, LABEL_STRIDE) && !text->failed)
		return;
	printer->out.failed = true;
	text->length = 0;
}

static inline void print_label(struct sonde_printer *printer, const struct text *text)
{
	if (text->bytes && !text->failed)
		text_add_label(&printer->out, (struct label){ text->bytes, text->length });
}

void print_task(struct sonde_printer *printer, const struct origin *origin, const char *comm,
		uint64_t variant, task_formatter *format)
{
	size_t slot = ((uint32_t)origin->tid * 31 + (uint32_t)origin->cpu) % TASK_LABELS;
	struct task_label *task = &printer->tasks[slot];

	if (task->origin.tid != origin->tid || task->origin.pid != origin->pid ||
	    task->origin.cpu != origin->cpu || task->variant != variant || !task->text.bytes ||
	    memcmp(task->comm, comm, COMM_SIZE)) {
		task->origin = *origin;
		task->variant = variant;
		memcpy(task->comm, comm, COMM_SIZE);
		task->text.length = 0;
		format(printer, task, &task->text);
		make_label_of(printer, &task->text);
	}
	print_label(printer, &task->text);
}

/* The symbolizer gives the same strings for the same code, so their addresses are enough. */
static bool is_same_frame(const struct sonde_frame *a, const struct sonde_frame *b)
{
	return a->address == b->address && a->file_address == b->file_address &&
	       a->offset == b->offset && a->binary == b->binary &&
	       a->place.function == b->place.function && a->place.file == b->place.file &&
	       a->place.line == b->place.line && a->inlined == b->inlined &&
	       a->in_kernel == b->in_kernel;
}

void print_stack(struct sonde_printer *printer, const struct sonde_frame *stack, uint64_t variant,
		 frame_formatter *format)
{
	if (!printer->frame_labels &&
	    !(printer->frame_labels = calloc(FRAME_LABELS, sizeof(struct frame_label)))) {
		printer->out.failed = true;
		return;
	}
	for (const struct sonde_frame *frame = stack; frame; frame = frame->caller) {
		unsigned int hash = hash_word(frame->address + (uintptr_t)frame->place.function);
		struct frame_label *label = &printer->frame_labels[hash % FRAME_LABELS];

		if (!label->text.bytes || label->variant != variant ||
		    !is_same_frame(&label->frame, frame)) {
			label->frame = *frame;
			label->variant = variant;
			label->text.length = 0;
			format(printer, label, &label->text);
			make_label_of(printer, &label->text);
		}
		text_add_bytes(&printer->out, label->text.bytes, label->text.length);
	}
}

void forget_frames(struct sonde_printer *printer)
{
	for (size_t i = 0; printer->frame_labels && i < FRAME_LABELS; i++)
		text_free(&printer->frame_labels[i].text);
	free(TAKE(printer->frame_labels));
}

void print_time(struct sonde_printer *printer, uint64_t time_ns, size_t width)
{
	uint64_t seconds = time_ns / NS_PER_SECOND, fraction = time_ns % NS_PER_SECOND;
	uint64_t key = (seconds + 1) << 8 | width;
	struct text *out = &printer->out;

	if (key != printer->seconds_key) {
		printer->seconds_key = key;
		printer->seconds.length = 0;
		text_add_padded(&printer->seconds, seconds, width, ' ');
		make_label_of(printer, &printer->seconds);
	}
	print_label(printer, &printer->seconds);

	/* A leading 1 keeps the zeros, and then becomes the point. */
	size_t point = out->length;
	text_add_unsigned(out, printer->options.nanoseconds
				       ? NS_PER_SECOND + fraction
				       : (NS_PER_SECOND + fraction) / NS_PER_MICROSECOND);
	if (out->length > point)
		out->bytes[point] = '.';
}
