#include "record/print/state.h"

enum { NS_PER_SECOND = 1000000000, NS_PER_MICROSECOND = 1000 };

struct sonde_error *keep_label(struct sonde_printer *printer, struct label *label)
{
	TRY_ALLOC(label->bytes = text_keep(&printer->scratch, &printer->arena));
	label->length = printer->scratch.length;
	printer->scratch.length = 0;
	return NULL;
}

struct sonde_error *label_arguments(struct sonde_printer *printer, const struct sonde_hit *hit,
				    struct site_labels *labels)
{
	for (size_t i = 0; i < hit->arg_count; i++) {
		text_add_char(&printer->scratch, ' ');
		text_add_name(&printer->scratch, hit->args[i].name);
		text_add_char(&printer->scratch, '=');
		TRY(keep_label(printer, &labels->arguments[i]));
	}
	return NULL;
}

void print_task(struct sonde_printer *printer, const struct origin *origin, const char *comm,
		uint64_t variant, task_formatter *format)
{
	size_t slot = ((uint32_t)origin->tid * 31 + (uint32_t)origin->cpu) % TASK_LABELS;
	struct task_label *task = &printer->tasks[slot];

	if (task->origin.tid != origin->tid || task->origin.pid != origin->pid ||
	    task->origin.cpu != origin->cpu || task->variant != variant || !task->text.bytes ||
	    strcmp(task->comm, comm)) {
		task->origin = *origin;
		task->variant = variant;
		*stpncpy(task->comm, comm, sizeof(task->comm) - 1) = '\0';
		task->text.length = 0;
		format(printer, task, &task->text);
		printer->out.failed |= task->text.failed;
	}
	text_add_bytes(&printer->out, task->text.bytes, task->text.length);
}

void print_time(struct sonde_printer *printer, uint64_t time_ns, size_t width)
{
	uint64_t fraction = time_ns % NS_PER_SECOND;

	text_add_padded(&printer->out, time_ns / NS_PER_SECOND, width, ' ');
	text_add_char(&printer->out, '.');
	if (printer->options.nanoseconds)
		text_add_padded(&printer->out, fraction, 9, '0');
	else
		text_add_padded(&printer->out, fraction / NS_PER_MICROSECOND, 6, '0');
}
