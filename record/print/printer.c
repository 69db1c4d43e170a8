#include "base/options.h"
#include "record/print/relay.h"
#include "record/print/state.h"
#include "record/print/steps.h"

/* What a pipe holds; and enough to be worth waking a thread for. */
enum { FLUSH_SIZE = 64 << 10, RELAYED_SIZE = 256 << 10 };

static unsigned int hash_of(const struct site_key *key)
{
	return hash_word((uintptr_t)key->event + (uintptr_t)key->site);
}

static struct sonde_error *add_labels(struct sonde_printer *printer, const struct site_key *key,
				      struct site_labels **added)
{
	struct site_labels *labels = ARENA_NEW(&printer->arena, struct site_labels);

	TRY_ALLOC(labels);
	labels->key = *key;
	TRY_ALLOC(labels->arguments = ARENA_ARRAY(&printer->arena, struct label, key->arg_count));
	HASH_ADD_BYHASHVALUE(hh, printer->sites, key, sizeof(*key), hash_of(key), labels);
	TRY_ALLOC(HASH_WAS_ADDED(labels));
	*added = labels;
	return nullptr;
}

static struct sonde_error *find_labels(struct sonde_printer *printer, const struct sonde_hit *hit,
				       struct site_labels **labels)
{
	struct site_key key = { hit->event, hit->site, hit->arg_count };
	struct site_labels **recent = &printer->recent_sites[hash_of(&key) % RECENT_SITES];

	*labels = *recent;
	if (*labels && (*labels)->key.event == key.event && (*labels)->key.site == key.site &&
	    (*labels)->key.arg_count == key.arg_count)
		return nullptr;
	HASH_FIND_BYHASHVALUE(hh, printer->sites, &key, sizeof(key), hash_of(&key), *labels);
	if (!*labels)
		TRY(add_labels(printer, &key, labels));
	*recent = *labels;
	return nullptr;
}

static struct sonde_error *flush(void *context)
{
	struct sonde_printer *printer = context;

	if (printer->relay)
		TRY(relay_wait(printer->relay));
	return text_flush(&printer->out, &printer->options.writer);
}

static struct sonde_error *flush_if_full(struct sonde_printer *printer)
{
	if (printer->out.length < (printer->relay ? RELAYED_SIZE : FLUSH_SIZE) &&
	    !printer->out.failed)
		return nullptr;
	return printer->relay ? relay_send(printer->relay, &printer->out) : flush(printer);
}

static bool takes_perf_layout(const struct sonde_printer *printer, const struct hit *hit)
{
	if (printer->options.layout != SONDE_LAYOUT_BY_EVENT)
		return printer->options.layout == SONDE_LAYOUT_PERF;
	return !hit->site || (hit->sample && hit->sample->event->description.recipe->perf_layout);
}

static struct sonde_error *print_hit(void *context, const struct sonde_hit *public)
{
	const struct hit *hit = CONTAINER_OF(public, struct hit, public);
	struct sonde_printer *printer = context;
	struct site_labels *labels;

	TRY(find_labels(printer, public, &labels));
	if (printer->options.layout == SONDE_LAYOUT_JSON)
		TRY(print_json_hit(printer, public, labels));
	else if (takes_perf_layout(printer, hit))
		TRY(print_perf_hit(printer, hit, labels));
	else
		TRY(print_text_hit(printer, hit, labels));
	return flush_if_full(printer);
}

static struct sonde_error *print_record(void *context, const struct sonde_record *record)
{
	struct sonde_printer *printer = context;

	if (printer->options.layout == SONDE_LAYOUT_JSON)
		print_json_record(printer, record);
	else
		print_perf_record(printer, record);
	return flush_if_full(printer);
}

/* The labels are found by pointers that are valid only for one run. */
static void forget_run(struct sonde_printer *printer)
{
	steps_close(TAKE(printer->steps));
	forget_frames(printer);
	HASH_CLEAR(hh, printer->sites);
	memset(printer->recent_sites, 0, sizeof(printer->recent_sites));
	arena_free(&printer->arena);
}

static struct sonde_error *print_end(void *context, const struct sonde_summary *summary)
{
	struct sonde_printer *printer = context;

	if (printer->options.layout == SONDE_LAYOUT_JSON)
		print_json_summary(printer, summary);
	forget_run(printer);
	return flush(printer);
}

DEFINE_AUTO_POINTER(struct sonde_printer, sonde_printer_close)

struct sonde_error *sonde_printer_open(const struct sonde_printer_options *options,
				       struct sonde_printer **opened)
{
	AUTO_POINTER(sonde_printer_close)
	struct sonde_printer *printer = calloc(1, sizeof(*printer));

	TRY_ALLOC(printer);
	TRY(OPTIONS_COPY(&printer->options, options));
	if (!printer->options.writer.write || printer->options.layout > SONDE_LAYOUT_BY_EVENT)
		return sonde_error_new(SONDE_ERROR_USAGE, "a printer needs a writer and a layout");
	TRY(perf_fields_parse(printer->options.fields, &printer->perf_fields));
	if (printer->options.writes_in_background)
		TRY(relay_open(&printer->options.writer, &printer->relay));
	printer->tid_limit = 1;
	printer->consumer = (struct sonde_consumer){
		.hit = print_hit,
		.idle = flush,
		.end = print_end,
		.context = printer,
		.record = print_record,
		.ignores_stacks = printer->options.hide_stacks,
		.ignores_tracepoint_fields = printer->options.layout == SONDE_LAYOUT_PERF ||
					     printer->options.layout == SONDE_LAYOUT_BY_EVENT,
	};
	*opened = TAKE(printer);
	return nullptr;
}

const struct sonde_consumer *sonde_printer_consumer(const struct sonde_printer *printer)
{
	return &printer->consumer;
}

void sonde_printer_close(struct sonde_printer *printer)
{
	if (!printer)
		return;
	relay_close(printer->relay);
	forget_run(printer);
	for (size_t i = 0; i < TASK_LABELS; i++)
		text_free(&printer->tasks[i].text);
	arena_free(&printer->hit_arena);
	text_free(&printer->seconds);
	text_free(&printer->out);
	text_free(&printer->scratch);
	free(printer);
}
