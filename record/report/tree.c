/*
 * Nested calls as a tree. A call is handed over when it ends, after the calls inside it, so each
 * thread's lines wait here until its outermost call has ended. They do not wait for ever: after a
 * pause, or past a size, they are shown without the calls that are still open around them.
 */
#include "base/escape.h"
#include "base/hash.h"
#include "base/terminal.h"
#include "base/thread.h"
#include "record/print/parts.h"
#include "record/report/report.h"
#include "value/format.h"

enum {
	MAX_WAITING_BYTES = 32 << 20,
	PATIENCE_NS = 2000 * NS_PER_MS,
	DEEPEST_DRAWN = 24,
	TIME_WIDTH = 10
};

struct tree_line {
	uint64_t time_ns;
	uint64_t duration_ns;
	enum sonde_hit_kind kind;
	uint32_t depth;
	uint32_t siblings_follow; /* bit N: a later line at depth N has the same parent */
	size_t start;		  /* in the thread's labels */
	size_t length;
};

/* A goroutine shares its threads with others, so its calls have a tree of their own. */
struct tree_key {
	int64_t task; /* the thread, or a goroutine's process */
	uint64_t goroutine;
};

struct thread_tree {
	struct tree_key key;
	int32_t tid;
	uint64_t waiting_since;
	struct text heading;
	struct text labels;
	struct VEC_OF(struct tree_line) lines;
	UT_hash_handle hh;
};

struct call_trees {
	struct thread_tree *threads;
	size_t waiting_bytes;
	int32_t last_tid;
};

static struct sonde_error *start(struct sonde_report *report)
{
	TRY_ALLOC(report->trees = ARENA_NEW(&report->arena, struct call_trees));
	report->trees->last_tid = INT32_MIN;
	return nullptr;
}

static void remove_thread(struct call_trees *trees, struct thread_tree *thread)
{
	HASH_DEL(trees->threads, thread);
	trees->waiting_bytes -=
		thread->labels.length + thread->lines.count * sizeof(struct tree_line);
	text_free(&thread->heading);
	text_free(&thread->labels);
	vec_free(&thread->lines);
	free(thread);
}

static int compare_lines(const void *left, const void *right)
{
	const struct tree_line *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return COMPARE(a->time_ns, b->time_ns);
	return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->start, b->start);
}

static uint32_t drawn_depth(const struct tree_line *line)
{
	return MIN(line->depth, DEEPEST_DRAWN);
}

static void find_siblings(struct thread_tree *thread)
{
	uint32_t later = 0;

	for (size_t i = thread->lines.count; i--;) {
		uint32_t own = UINT32_C(1) << drawn_depth(&thread->lines.items[i]);

		later &= 2 * own - 1;
		thread->lines.items[i].siblings_follow = later;
		later |= own;
	}
}

static void add_outcome(struct text *text, const struct tree_line *line)
{
	if (line->kind == SONDE_HIT_CALL)
		text_add_duration(text, line->duration_ns);
	else if (line->kind == SONDE_HIT_UNFINISHED_CALL)
		text_add(text, "unfinished");
}

static void add_branches(struct text *text, const struct tree_line *line)
{
	uint32_t depth = drawn_depth(line);

	for (uint32_t level = 1; level < depth; level++)
		text_add(text, line->siblings_follow >> level & 1 ? "│ " : "  ");
	if (depth)
		text_add(text, line->siblings_follow >> depth & 1 ? "├ " : "└ ");
	if (depth < line->depth)
		text_printf(text, "(%u deep) ", line->depth);
}

static void add_line(struct output *output, const struct thread_tree *thread,
		     const struct tree_line *line)
{
	struct text *text = &output->text, *scratch = &output->scratch;
	size_t width = output->options->width ? output->options->width : SIZE_MAX;

	add_outcome(scratch, line);
	text_add_repeated(text, ' ', TIME_WIDTH - MIN(scratch->length, TIME_WIDTH));
	text_add(text, output->options->colour ? COLOUR_YELLOW : "");
	text_add(text, text_string(scratch));
	text_add(text, output->options->colour ? COLOUR_PLAIN "  " : "  ");
	scratch->length = 0;
	add_branches(scratch, line);
	text_add_bytes(scratch, thread->labels.bytes + line->start, line->length);
	text_add_fitted(text, text_string(scratch), scratch->length,
			MAX(width, 2 * TIME_WIDTH) - TIME_WIDTH - 2);
	text_add_char(text, '\n');
	scratch->length = 0;
}

static struct sonde_error *write_thread(struct sonde_report *report, struct thread_tree *thread)
{
	struct output *output = &report->output;

	TRY(text_check(&thread->labels));
	TRY(text_check(&thread->heading));
	if (report->trees->last_tid != thread->tid) {
		text_add(&output->text, output->options->colour ? COLOUR_BOLD : "");
		text_add(&output->text, text_string(&thread->heading));
		text_add(&output->text, output->options->colour ? COLOUR_PLAIN "\n" : "\n");
		report->trees->last_tid = thread->tid;
	}
	VEC_SORT(&thread->lines, compare_lines);
	find_siblings(thread);
	VEC_FOR_EACH(line, &thread->lines) {
		add_line(output, thread, line);
		TRY(output_drain(output));
	}
	remove_thread(report->trees, thread);
	return nullptr;
}

/* Threads are in the order in which they began to wait. */
static struct sonde_error *write_waiting(struct sonde_report *report, uint64_t patience_ns)
{
	struct call_trees *trees = report->trees;

	while (trees->threads && monotonic_ns() - trees->threads->waiting_since >= patience_ns)
		TRY(write_thread(report, trees->threads));
	return nullptr;
}

static struct thread_tree *find_thread(struct call_trees *trees, const struct sonde_hit *hit)
{
	const struct tree_key key = { hit->goroutine ? hit->pid : hit->tid, hit->goroutine };
	unsigned int hash = hash_word((uint64_t)key.task + key.goroutine);
	struct thread_tree *thread;

	HASH_FIND_BYHASHVALUE(hh, trees->threads, &key, sizeof(key), hash, thread);
	if (thread || !(thread = calloc(1, sizeof(*thread))))
		return thread;
	thread->key = key;
	thread->tid = hit->tid;
	thread->waiting_since = monotonic_ns();
	HASH_ADD_BYHASHVALUE(hh, trees->threads, key, sizeof(key), hash, thread);
	if (!HASH_WAS_ADDED(thread)) {
		free(thread);
		return nullptr;
	}
	text_add_name(&thread->heading, hit->comm);
	text_printf(&thread->heading, " %d", hit->tid);
	return thread;
}

static void add_label(struct text *text, const struct sonde_hit *hit)
{
	text_add_name(text, hit_short_name(hit));
	if (hit->kind == SONDE_HIT_POINT && hit->site && hit->site->line)
		text_printf(text, ":%u", hit->site->line);
	for (size_t i = 0; i < hit->arg_count; i++) {
		text_add_char(text, ' ');
		text_add_name(text, hit->args[i].name);
		text_add_char(text, '=');
		value_format_text(&hit->args[i], text);
	}
}

static struct sonde_error *add_hit(struct sonde_report *report, const struct sonde_hit *hit)
{
	struct thread_tree *thread = find_thread(report->trees, hit);

	TRY_ALLOC(thread);
	TRY(VEC_RESERVE(&thread->lines, 1));
	struct tree_line line = { hit->time_ns, hit->duration_ns, hit->kind, hit->depth,
				  .start = thread->labels.length };
	add_label(&thread->labels, hit);
	line.length = thread->labels.length - line.start;
	thread->lines.items[thread->lines.count++] = line;
	report->trees->waiting_bytes += line.length + sizeof(line);
	if (!hit->depth)
		return write_thread(report, thread);
	return report->trees->waiting_bytes > MAX_WAITING_BYTES ? write_waiting(report, 0)
								: nullptr;
}

static struct sonde_error *write_overdue(struct sonde_report *report)
{
	return write_waiting(report, PATIENCE_NS);
}

static struct sonde_error *end(struct sonde_report *report, const struct sonde_summary *)
{
	return write_waiting(report, 0);
}

static void close_trees(struct sonde_report *report)
{
	while (report->trees && report->trees->threads)
		remove_thread(report->trees, report->trees->threads);
}

const struct report_format tree_format = { true, start, add_hit, write_overdue, end, close_trees };
