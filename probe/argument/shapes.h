/* From an object's type to the shape that shows it. */
#ifndef PROBE_ARGUMENT_SHAPES_H
#define PROBE_ARGUMENT_SHAPES_H

#include "probe/argument/reads.h"

/* One object on its way to a recipe. */
struct lowering {
	struct value_readings value;
	const struct object *object;
	struct arena *arena;
	uint64_t captured_bits;
	size_t shapes_made;
};

static inline const struct site_context *context_of(const struct lowering *lowering)
{
	return lowering->value.site->context;
}

/* Whether characters are text here, and not numbers. */
bool shows_text(const struct lowering *lowering);

struct sonde_error *shape_unavailable(struct lowering *lowering, const char *reason,
				      struct shape *shape);

/* For an object that is text with a reading of its own, and so needs no chunks. */
struct sonde_error *shape_whole_text(struct lowering *lowering, struct shape *shape, bool *is_text);

/* For any other, of which captured_bits are in chunks. */
struct sonde_error *shape_captured(struct lowering *lowering, struct shape *shape);

#endif
