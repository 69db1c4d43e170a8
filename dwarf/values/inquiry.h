/* One part of a variable, at a probe in optimized code. For the files that seek stale values. */
#ifndef DWARF_VALUES_INQUIRY_H
#define DWARF_VALUES_INQUIRY_H

#include "dwarf/body.h"
#include "dwarf/values/contents.h"
#include "dwarf/values/site_scope.h"

#define REASON_FIRST_TURN "its location holds only until a loop has set it"

struct inquiry {
	const struct site_scope *scope;
	const struct frame *frame;
	const struct local *local;
	struct body *body; /* with its flow */
	struct instance *instance;
	const struct flow_step *step; /* of the probe */
	const struct store_vec *stores;
	struct part part;
	const struct expr *contents; /* of the part, at the probe */
};

static inline enum change inquiry_change(const struct inquiry *inquiry,
					 const struct flow_step *step)
{
	return step_changes(inquiry->frame, inquiry->stores, step, inquiry->contents);
}

/* Whether the part is said to hold the same at another place. */
static inline struct sonde_error *inquiry_holds_at(const struct inquiry *inquiry, uint64_t address,
						   uint32_t view, bool *holds)
{
	const struct expr *other = contents_at(*inquiry->frame, address, view, &inquiry->part);

	TRY_ALLOC(other);
	*holds = expr_equals(other, inquiry->contents);
	return nullptr;
}

/* *rival stays NULL unless a loop gives the part another value. It is unavailable if unknown. */
struct sonde_error *find_later_turns_value(const struct inquiry *inquiry,
					   const struct expr **rival);

/* Whether a statement just before the probe's may have set the part without a record. */
struct sonde_error *may_miss_assignment(const struct inquiry *inquiry, bool *may);

#endif
