/* What the layouts of a printer share. Whatever repeats from hit to hit is formatted once. */
#ifndef RECORD_PRINT_STATE_H
#define RECORD_PRINT_STATE_H

#include <sonde/printer.h>

#include "base/escape.h"
#include "base/hash.h"
#include "record/label.h"
#include "record/print/perf_fields.h"
#include "record/tasks.h"
#include "value/format.h"

/* For the hits of one site, or of one event that has none. The layout that prints them fills it. */
struct site_labels {
	struct site_key {
		const char *event;
		const struct sonde_source_place *site;
		size_t arg_count;
	} key;
	bool is_filled;
	struct label event;
	struct label site;
	struct label *arguments;
	size_t arguments_room; /* for them all, each with a usual value */
	/* For perf's layout: its columns, and the field of each argument's name or NULL. */
	uint32_t perf_fields;
	const struct trace_field **fields;
	UT_hash_handle hh;
};

/* The columns that say which thread it was, and on which CPU. */
struct task_label {
	struct origin origin;
	char comm[COMM_SIZE];
	uint64_t variant; /* whatever else the text depends on */
	struct text text;
};

struct frame_label {
	struct sonde_frame frame;
	uint64_t variant;
	struct text text;
};

/* The variants of the text layout have this bit, and those of perf's do not. */
static constexpr uint64_t TEXT_VARIANT = UINT64_C(1) << 63;

enum { TASK_LABELS = 256, FRAME_LABELS = 4096, RECENT_SITES = 64 };

struct sonde_printer {
	struct sonde_printer_options options;
	struct sonde_consumer consumer;
	struct text out;
	struct relay *relay; /* or NULL */
	struct text scratch;
	struct arena arena;
	struct arena hit_arena; /* for one hit */
	struct site_labels *sites;
	struct site_labels *recent_sites[RECENT_SITES];
	struct task_label tasks[TASK_LABELS];
	struct frame_label *frame_labels; /* made for the first stack */
	/* The whole seconds of the last time. */
	struct text seconds;
	uint64_t seconds_key;
	struct perf_fields perf_fields;
	/* The text layout's columns are as wide as the widest so far. */
	size_t comm_width;
	size_t tid_width;
	int64_t tid_limit; /* the least that is wider */
	size_t event_width;
	struct steps *steps;
};

/* Makes a label of printer->scratch, and empties that. */
struct sonde_error *keep_label(struct sonde_printer *printer, struct label *label);

/* The same for the label of an argument. */
struct sonde_error *keep_argument_label(struct sonde_printer *printer, struct site_labels *labels,
					size_t index);

/* Makes " NAME=" the label of each argument. */
struct sonde_error *label_arguments(struct sonde_printer *printer, const struct sonde_hit *hit,
				    struct site_labels *labels);

/* Appends each argument after its label. The end stays in a register while the values are usual. */
static inline __attribute__((always_inline)) void
print_arguments(struct text *out, const struct sonde_hit *hit, const struct site_labels *labels,
		enum sonde_value_notation notation)
{
	const struct sonde_value *value = hit->args, *end = value + hit->arg_count;
	const struct label *label = labels->arguments;
	size_t room = labels->arguments_room;

	for (char *next; value != end && (next = text_reserve(out, room));) {
		char *start;

		do {
			start = put_label(next, *label++);
			next = put_usual_value(start, value++, notation);
		} while (next && value != end);
		text_end_at(out, next ? next : start);
		if (!next)
			value_format_unusual(value - 1, notation, out);
	}
}

typedef void task_formatter(struct sonde_printer *printer, const struct task_label *task,
			    struct text *text);

/* Appends what format makes of the task, which it is called for only if that is not known.
 * comm is as in a struct hit. */
void print_task(struct sonde_printer *printer, const struct origin *origin, const char *comm,
		uint64_t variant, task_formatter *format);

typedef void frame_formatter(struct sonde_printer *printer, const struct frame_label *label,
			     struct text *text);

/* The same for each frame of a stack. */
void print_stack(struct sonde_printer *printer, const struct sonde_frame *stack, uint64_t variant,
		 frame_formatter *format);
void forget_frames(struct sonde_printer *printer);

/* Appends seconds, at least width wide, with six or nine decimals. */
void print_time(struct sonde_printer *printer, uint64_t time_ns, size_t width);

/* The layouts. Each appends whole lines to printer->out. */
struct sonde_error *print_text_hit(struct sonde_printer *printer, const struct hit *hit,
				   struct site_labels *labels);
struct sonde_error *print_json_hit(struct sonde_printer *printer, const struct sonde_hit *hit,
				   struct site_labels *labels);
struct sonde_error *print_perf_hit(struct sonde_printer *printer, const struct hit *hit,
				   struct site_labels *labels);
void print_json_record(struct sonde_printer *printer, const struct sonde_record *record);
void print_perf_record(struct sonde_printer *printer, const struct sonde_record *record);
void print_json_summary(struct sonde_printer *printer, const struct sonde_summary *summary);

#endif
