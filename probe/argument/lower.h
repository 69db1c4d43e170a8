/* From an object to the recipe that shows it, and the field that could hold it. */
#ifndef PROBE_ARGUMENT_LOWER_H
#define PROBE_ARGUMENT_LOWER_H

#include "probe/argument/reads.h"

/* One value of a hit, at one site. */
struct bound_value {
	const struct spec_argument *argument; /* NULL for a frame or a condition */
	const char *name;		      /* as hits show it */
	const char *field_name;		      /* valid for tracefs, but maybe not unique */
	const char *variable;		      /* set for one of $params or $vars */
	bool is_in_other_half;
	struct object object;
};

/* The fetch whose field is the value itself, as perf and trace-cmd read it. text is NULL if none.
 */
struct own_field {
	struct request request; /* type is set for numbers too */
	bool has_default_type;
	bool is_dynamic;
};

/* The recipe is complete once the site's requests have their fields. */
struct sonde_error *lower_value(struct site_requests *site, const struct bound_value *value,
				struct value_recipe **recipe);

/* Why no hit can show any of it, or NULL. */
const char *recipe_why_unavailable(const struct value_recipe *recipe);

/* recipe is what lower_value() gave. */
struct sonde_error *find_own_field(struct site_requests *site, const struct bound_value *value,
				   const struct value_recipe *recipe, struct own_field *field);

/* Whether it is an array of numbers that a field could hold as such. */
bool is_array_of_numbers(const struct object *object);

#endif
