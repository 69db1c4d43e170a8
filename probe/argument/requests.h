/*
 * All that the kernel is asked to fetch at one site, within a budget. Requests get their fields
 * only when the sites of an event are laid out together; until then a reading names its request.
 */
#ifndef PROBE_ARGUMENT_REQUESTS_H
#define PROBE_ARGUMENT_REQUESTS_H

#include "probe/argument/fetch_text.h"
#include "tracefs/record_size.h"
#include "value/recipe_parts.h"

#define SITE_FIELD "__site"
#define LAST_STRING_FIELD "__end"

#define REASON_NO_ROOM "the event has no room for it within the kernel's limits"

enum { MAX_FIXED_BYTES = 3072 };

enum request_kind {
	REQUEST_REGISTER, /* any field of at least its size will do */
	REQUEST_MEMORY,
	REQUEST_WITNESS,
	REQUEST_STRING,
	REQUEST_LONG_WITNESS, /* one that can run on for as long as a string */
	REQUEST_OWN_FIELD,    /* text names a field that every record has */
};

struct request {
	enum request_kind kind;
	const char *text;
	const char *type; /* of a string or witness */
	uint32_t unit;
	uint32_t count;	     /* more than 1 for an array */
	uint32_t most_bytes; /* that a string or witness can add to the record */
	bool in_user_memory;
	const char *purpose; /* the argument that first asked for it */
	uint32_t field;
};

/* Memory that is read through one pointer and spans at most two pages, with its witnesses. */
struct span_watch {
	const struct expr *base;
	uint32_t cpu;
	int64_t start;
	int64_t end;
	bool is_scalar;
	enum memory_kind memory;
	const char *purpose;
	struct witness witnesses[MAX_WITNESSES]; /* their field is a request */
};

struct budget {
	size_t fields;
	size_t fixed_bytes;
	size_t record_bytes;
	size_t line_length;
};

/* A recipe that waits for its fields. watches[i] - 1 is the watch over reading i, if it has one. */
struct open_recipe {
	struct value_recipe *recipe;
	struct reading *readings;
	const size_t *watches;
};

struct site_requests {
	struct site_context *context;
	struct arena *arena; /* for recipes */
	struct budget left;
	struct VEC_OF(struct request) requests;
	struct VEC_OF(struct span_watch) watches;
	struct VEC_OF(struct open_recipe) recipes;
};

/* The most that a definition's line takes before its fetches. */
size_t definition_head_length(const struct probe_place *place);

/* No requests yet, and a budget of this share of the kernel's limits. Recipes go in arena. */
struct site_requests site_requests_begin(struct site_context *context, struct arena *arena,
					 size_t percent);
void site_requests_free(struct site_requests *site);

/* For giving back what was spent on a value that turned out to be unavailable. */
struct site_requests_mark {
	struct budget left;
	size_t requests;
	size_t watches;
	size_t recipes;
};

struct site_requests_mark site_requests_mark(const struct site_requests *site);
void site_requests_undo(struct site_requests *site, struct site_requests_mark mark);

/* The count of requests if there is none like it. */
size_t find_request(const struct site_requests *site, const struct request *wanted);

bool can_afford(const struct site_requests *site, const struct request *request);
bool spend_on(struct site_requests *site, const struct request *request);

/* Whether one more text would still leave some room for other values. */
bool has_room_for_text(const struct site_requests *site);

static inline bool has_symstr(const struct site_requests *site)
{
	return context_in_kernel(site->context) && site->context->target->features.symstr;
}

/* witnesses.c. *number counts from 1, and is 0 if there is no room. text fetches the span. */
struct sonde_error *watch_span(struct site_requests *site, struct span_watch wanted,
			       const char *text, size_t *number);

/* Requests the witnesses of all watches, once all values are known. */
struct sonde_error *request_witnesses(struct site_requests *site);

#endif
