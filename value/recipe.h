/* How the raw fields of one kernel event become hits. Plain data, with a stored form. */
#ifndef VALUE_RECIPE_H
#define VALUE_RECIPE_H

#include <sonde/hit.h>

#include "base/text.h"

struct json_object;

/* Keeps only the value's name. */
static inline void set_unavailable(struct sonde_value *value, const char *reason)
{
	*value = (struct sonde_value){ .name = value->name,
				       .kind = SONDE_VALUE_UNAVAILABLE,
				       .text = reason,
				       .length = strlen(reason) };
}

enum site_role {
	ROLE_POINT,
	ROLE_RETURN,
	ROLE_CALL_ENTRY,
	ROLE_CALL_RETURN,
};

/* How one value is finished from the fields. Only value/ and the argument compiler look inside. */
struct value_recipe;

struct argument_recipe {
	const char *name; /* NAME=, or the expression as typed */
	/* NULL where the other half of a %call supplies it. Both halves list every argument. */
	const struct value_recipe *value;
};

struct site_recipe {
	const char *event; /* GROUP:NAME, as hits show it */
	struct sonde_source_place place;
	/* For people, where the event's name had to mangle the function's: "ns::f%return". */
	const char *label;
	const char *caveat; /* why the count may not be exact, or NULL */
	enum site_role role;
	/* Counts the specs of a plan, so that two specs on one function stay apart. */
	uint32_t spec_number;
	/* Of a %call: the two halves of one copy of a function share it, and no others in the plan.
	 */
	uint32_t pair_number;
	/* Of a %call: the frame's address, or NULL. Halves of one call agree on it. */
	const struct value_recipe *frame;
	/* The frame tells the call from all others of its process: goroutines change threads. */
	bool frame_is_process_wide;
	/* A record for which this is 0 is no hit at all. NULL if every record is one. */
	const struct value_recipe *condition;
	/* Part of FUNC:*, where the text output shows what changed. */
	bool is_step;
	bool begins_call; /* the step at the function's entry */
	/* A return that is a jump to another function, whose own run is not part of the call. */
	bool is_tail_call;
	bool was_refused; /* by the kernel, so that it can have no hits */
	const struct argument_recipe *arguments;
	size_t argument_count;
};

struct event_recipe {
	const char *spec;
	bool in_kernel;
	bool perf_layout; /* made by `sonde probe`: script prints it as perf would */
	/*
	 * The fields that recipes refer to by number: the definition's, in their order, and then
	 * any of the kernel's own, such as __probe_ip and common_pid.
	 */
	const char *const *fields;
	size_t field_count;
	/* The constant field with the index into sites; NULL when there is one site. */
	const char *site_field;
	size_t site_field_number; /* it is one of fields */
	struct site_recipe *sites;
	size_t site_count;
};

/* The stored form, shared by plans, /run/sonde and recordings. Reading checks everything. */
struct sonde_error *recipe_to_json(const struct event_recipe *recipe, struct json_object **json);
struct sonde_error *recipe_from_json(struct json_object *json, struct arena *arena,
				     struct event_recipe **recipe);

/* Where the event's format file puts a field. A string's is its 4-byte locator. */
struct field_layout {
	uint32_t offset;
	uint32_t size;
};

/* One hit's raw data. */
struct raw_record {
	const uint8_t *bytes;
	size_t size;
	const struct field_layout *fields; /* one for each of the recipe's fields */
	uint32_t cpu;
};

/* NULL if the record is too short or names no site. */
const struct site_recipe *recipe_site(const struct event_recipe *recipe,
				      const struct raw_record *record);

/* Sets all of value but its name. What it points to is in scratch, record or the recipe. */
struct sonde_error *recipe_evaluate(const struct value_recipe *recipe,
				    const struct raw_record *record, struct arena *scratch,
				    struct sonde_value *value);

struct plain_field {
	size_t number;
	size_t size;
	bool is_signed;
};

/* Whether one integer field always holds exactly this value, so the kernel may filter on it. */
bool recipe_plain_field(const struct value_recipe *recipe, struct plain_field *field);

/* For a filter's words. The first two look at the value's members and elements too. */
bool recipe_enumerator(const struct value_recipe *recipe, const char *name, int64_t *value);
bool recipe_may_give_text(const struct value_recipe *recipe);
bool recipe_gives_only_text(const struct value_recipe *recipe);

#endif
