/* Filters on hits: count > 4096 && name ~ "*.log" */
#ifndef VALUE_FILTER_H
#define VALUE_FILTER_H

#include "value/hit_field.h"
#include "value/recipe.h"

struct filter;

/* The filter lives in arena. */
struct sonde_error *filter_parse(const char *text, struct arena *arena, struct filter **filter);

/* Tells of an argument that hits can have. recipe may be NULL. */
void filter_declare(struct filter *filter, const char *argument, const struct value_recipe *recipe);

/* After the last of those: refuses a name that means nothing. arguments is for the hint. */
struct sonde_error *filter_check(const struct filter *filter, const char *arguments);

/* For hits of which none is a call: refuses a filter that asks for their duration. */
struct sonde_error *filter_refuse_duration(const struct filter *filter);

bool filter_uses(const struct filter *filter, const char *argument);

/* A comparison with a value that the hit lacks is neither true nor false, and does not match. */
bool filter_matches(const struct filter *filter, const struct sonde_hit *hit);

/* Appends, in the kernel's syntax, a filter that drops only hits that this one would drop. */
void filter_for_kernel(const struct filter *filter, const struct event_recipe *recipe,
		       struct text *text);

#endif
