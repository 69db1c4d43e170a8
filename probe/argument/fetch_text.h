/* Expressions in tracefs's syntax, which has registers and chains of loads but no arithmetic. */
#ifndef PROBE_ARGUMENT_FETCH_TEXT_H
#define PROBE_ARGUMENT_FETCH_TEXT_H

#include "probe/argument/object.h"

#define REASON_TOO_LONG "the way to it is too long for the kernel, which takes 63 characters"

struct fetch_speller {
	const struct site_context *context;
	uint32_t cpu; /* whose per-CPU variables are meant */
};

/* Exactly one of the two is set. */
struct spelling {
	const char *text;
	const char *reason;
};

/* base + offset. base is never a sum with a constant. */
struct based_address {
	const struct expr *base;
	int64_t offset;
};

struct based_address split_address(const struct expr *address);

/* The fetch of a word's value. */
struct sonde_error *spell_word(struct fetch_speller speller, const struct expr *word,
			       struct spelling *spelling);

/* The fetch of what is at a place. It leaves room for a :TYPE of type_length characters. */
struct sonde_error *spell_memory(struct fetch_speller speller, struct based_address place,
				 bool in_user_memory, size_t type_length,
				 struct spelling *spelling);

/* word without the operations that leave its low bits as they are. */
const struct expr *low_bits_source(const struct expr *word, uint64_t bits);

#endif
