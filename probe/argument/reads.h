/* From expressions over the target to expressions over readings. */
#ifndef PROBE_ARGUMENT_READS_H
#define PROBE_ARGUMENT_READS_H

#include "probe/argument/requests.h"

/* The readings of the one value that is being lowered. */
struct value_readings {
	struct site_requests *site;
	const struct object *object;
	const char *purpose;
	struct fetch_speller speller;
	struct VEC_OF(struct reading) readings;
	struct VEC_OF(size_t) watches;
};

void value_readings_free(struct value_readings *value);

/* Moves the readings into recipe, which then waits for its fields. */
struct sonde_error *value_readings_finish(struct value_readings *value,
					  struct value_recipe *recipe);

/*
 * These give an expression over readings, in the recipes' arena. It is EXPR_UNAVAILABLE if the
 * kernel cannot fetch the thing, or has no room for it.
 */

/* Only the low size bytes of the result are of use. */
struct sonde_error *lower_word(struct value_readings *value, const struct expr *word, uint32_t size,
			       const struct expr **lowered);
/* One reading of count units. */
struct sonde_error *lower_memory(struct value_readings *value, struct based_address place,
				 uint32_t unit, uint32_t count, const struct expr **lowered);
/* One reading with the text at place: up to its NUL, or else its first bytes. */
struct sonde_error *lower_text(struct value_readings *value, struct based_address place,
			       bool is_terminated, const struct expr **lowered);
/*
 * A kprobe stores an empty string of user memory as it does an unreadable one, so there a string's
 * first byte is read too. *lowered is NULL where it is not.
 */
struct sonde_error *lower_first_byte(struct value_readings *value, struct based_address place,
				     uint64_t string, const struct expr **lowered);

#endif
