#include "probe/argument/bound.h"

static bool is_small(const struct bound_value *value)
{
	return value->object.type->size <= 16;
}

/* Small values go first, so that one large struct cannot take the room of many numbers. */
struct sonde_error *lower_site(const struct bound_site *site, struct site_requests *requests,
			       struct lowered_value **values)
{
	TRY_ALLOC(*values = ARENA_ARRAY(site->context.scratch, struct lowered_value,
					site->value_count));
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < site->value_count; i++) {
			const struct bound_value *value = &site->values[i];
			struct lowered_value *lowered = &(*values)[i];

			if (value->is_in_other_half || is_small(value) != (pass == 0))
				continue;
			TRY(lower_value(requests, value, &lowered->recipe));
			TRY(find_own_field(requests, value, lowered->recipe, &lowered->own));
		}
	}
	return nullptr;
}
