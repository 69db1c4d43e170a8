/* The way of a decoded hit from the event core to the consumer: pairing, filtering, counting. */
#ifndef RECORD_STAGE_H
#define RECORD_STAGE_H

#include "base/vec.h"
#include "value/recipe.h"

/* What a consumer is asked about, as if it were an argument, when hits can be calls. */
#define DURATION_FIELD "$duration"

struct site_recipe_vec VEC_OF(const struct site_recipe *);

/* Every sonde_hit that the library hands out is the first member of one of these. */
struct hit {
	struct sonde_hit public;		 /* its comm is padded with zeros to COMM_SIZE */
	const struct site_recipe *site;		 /* NULL for an event without a recipe */
	const struct site_recipe_vec *all_sites; /* of the run, whether they are hit or not */
	bool has_frame;
	uint64_t frame;
	/* The sample behind it, for perf's layout; NULL once two halves have been paired. */
	const struct sample *sample;
};

struct selection;
struct stage;

struct stage_options {
	const char *filter; /* or NULL */
	/* After this many hits, stage_hit() returns SONDE_ERROR_STOPPED. 0 for no limit. */
	uint64_t max_hits;
};

/* SONDE_ERROR_SYNTAX for a bad filter. */
struct sonde_error *stage_open(const struct stage_options *options,
			       const struct sonde_consumer *consumer, struct stage **stage);
void stage_close(struct stage *stage);
DEFINE_AUTO_POINTER(struct stage, stage_close)

/* Tells of an argument that hits can have; recipe may be NULL. After the last, check the filter. */
struct sonde_error *stage_declare_argument(struct stage *stage, const char *name,
					   const struct value_recipe *recipe);
struct sonde_error *stage_declare_site(struct stage *stage, const struct site_recipe *site);
const struct site_recipe_vec *stage_sites(const struct stage *stage);
struct sonde_error *stage_check_filter(struct stage *stage);

/* Whether the filter or the consumer looks at this argument; the core evaluates no other. */
bool stage_needs_argument(const struct stage *stage, const char *name);
bool stage_filters_by(const struct stage *stage, const char *name);
const struct sonde_consumer *stage_consumer(const struct stage *stage);

/* Writes the part of the filter that the kernel can apply to this event with the same result. */
void stage_kernel_filter(const struct stage *stage, const struct event_recipe *recipe,
			 struct text *filter);

struct sonde_error *stage_hit(struct stage *stage, const struct hit *hit);

/* Records were lost just before this point of the stream: no open call may be paired across it. */
struct sonde_error *stage_lost(struct stage *stage);

/* The thread has exited or run exec, so its open calls will never return. */
struct sonde_error *stage_thread_ended(struct stage *stage, int32_t tid);

/* Leaves out the hits that selection does not have; a call goes by its entry. It is not copied. */
void stage_select(struct stage *stage, const struct selection *selection);

/* Adds the counts so far to summary. */
void stage_count(const struct stage *stage, struct sonde_summary *summary);

/* Hands over the calls that are still open, adds its counts to summary, and ends the consumer. */
struct sonde_error *stage_finish(struct stage *stage, struct sonde_summary *summary);

#endif
