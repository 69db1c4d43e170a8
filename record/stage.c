#include "record/stage.h"

#include "record/calls.h"
#include "record/selection.h"
#include "value/filter.h"

struct stage {
	struct sonde_consumer consumer;
	struct arena arena;
	const struct selection *selection; /* or NULL */
	struct filter *filter;
	struct text arguments; /* for the hint, when the filter names another */
	struct calls calls;
	struct site_recipe_vec sites;
	bool has_calls;
	uint64_t max_hits;
	struct sonde_summary counts;
};

static struct sonde_error *deliver(void *context, const struct hit *hit)
{
	struct stage *stage = context;
	bool is_full = stage->max_hits && stage->counts.hits == stage->max_hits;

	if (is_full || (stage->selection && !selection_has_hit(stage->selection, &hit->public)) ||
	    (stage->filter && !filter_matches(stage->filter, &hit->public))) {
		stage->counts.filtered++;
		return nullptr;
	}
	stage->counts.hits++;
	stage->counts.unfinished += hit->public.kind == SONDE_HIT_UNFINISHED_CALL;
	return stage->consumer.hit(stage->consumer.context, &hit->public);
}

struct sonde_error *stage_open(const struct stage_options *options,
			       const struct sonde_consumer *consumer, struct stage **result)
{
	AUTO_POINTER(stage_close) struct stage *stage = calloc(1, sizeof(*stage));

	TRY_ALLOC(stage);
	stage->consumer = *consumer;
	stage->max_hits = options->max_hits;
	stage->calls = (struct calls){ .deliver = deliver, .context = stage };
	if (options->filter)
		TRY(filter_parse(options->filter, &stage->arena, &stage->filter));
	*result = TAKE(stage);
	return nullptr;
}

void stage_close(struct stage *stage)
{
	if (!stage)
		return;
	calls_free(&stage->calls);
	vec_free(&stage->sites);
	text_free(&stage->arguments);
	arena_free(&stage->arena);
	free(stage);
}

struct sonde_error *stage_declare_argument(struct stage *stage, const char *name,
					   const struct value_recipe *recipe)
{
	if (!stage->filter)
		return nullptr;
	filter_declare(stage->filter, name, recipe);
	argument_list_add(&stage->arguments, name);
	return text_check(&stage->arguments);
}

struct sonde_error *stage_declare_site(struct stage *stage, const struct site_recipe *site)
{
	if (!stage->has_calls &&
	    (site->role == ROLE_CALL_ENTRY || site->role == ROLE_CALL_RETURN)) {
		stage->has_calls = true;
		(void)stage_needs_argument(stage, DURATION_FIELD);
	}
	return site->was_refused ? nullptr : VEC_PUSH(&stage->sites, site);
}

const struct site_recipe_vec *stage_sites(const struct stage *stage)
{
	return &stage->sites;
}

struct sonde_error *stage_check_filter(struct stage *stage)
{
	if (!stage->filter)
		return nullptr;
	TRY(filter_check(stage->filter, text_string(&stage->arguments)));
	return stage->has_calls ? nullptr : filter_refuse_duration(stage->filter);
}

bool stage_filters_by(const struct stage *stage, const char *name)
{
	return stage->filter && filter_uses(stage->filter, name);
}

bool stage_needs_argument(const struct stage *stage, const char *name)
{
	const struct sonde_consumer *consumer = &stage->consumer;

	return !consumer->wants_argument || consumer->wants_argument(consumer->context, name) ||
	       stage_filters_by(stage, name);
}

const struct sonde_consumer *stage_consumer(const struct stage *stage)
{
	return &stage->consumer;
}

void stage_kernel_filter(const struct stage *stage, const struct event_recipe *recipe,
			 struct text *filter)
{
	if (stage->filter)
		filter_for_kernel(stage->filter, recipe, filter);
}

struct sonde_error *stage_hit(struct stage *stage, const struct hit *hit)
{
	TRY(calls_take(&stage->calls, hit));
	if (stage->max_hits && stage->counts.hits == stage->max_hits)
		return sonde_error_new(SONDE_ERROR_STOPPED, "the limit on hits was reached");
	return nullptr;
}

struct sonde_error *stage_lost(struct stage *stage)
{
	return calls_end_all(&stage->calls);
}

struct sonde_error *stage_thread_ended(struct stage *stage, int32_t tid)
{
	return calls_end_thread(&stage->calls, tid);
}

void stage_select(struct stage *stage, const struct selection *selection)
{
	stage->selection = selection;
}

void stage_count(const struct stage *stage, struct sonde_summary *summary)
{
	summary->hits += stage->counts.hits;
	summary->filtered += stage->counts.filtered;
	summary->unfinished += stage->counts.unfinished;
}

struct sonde_error *stage_finish(struct stage *stage, struct sonde_summary *summary)
{
	struct sonde_error *error = calls_end_all(&stage->calls);

	stage_count(stage, summary);
	if (error || !stage->consumer.end)
		return error;
	return stage->consumer.end(stage->consumer.context, summary);
}
