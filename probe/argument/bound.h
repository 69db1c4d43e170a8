/* What binding hands to the layout. */
#ifndef PROBE_ARGUMENT_BOUND_H
#define PROBE_ARGUMENT_BOUND_H

#include "probe/argument/lower.h"

struct bound_site {
	struct site_context context;
	const struct bound_value *values;
	size_t value_count;
};

struct bound_arguments {
	struct bound_site *sites;
};

struct lowered_value {
	struct value_recipe *recipe; /* NULL if the other half of a %call has it */
	struct own_field own;
};

/* Lowers all values of a site; *values is in scratch. */
struct sonde_error *lower_site(const struct bound_site *site, struct site_requests *requests,
			       struct lowered_value **values);

#endif
