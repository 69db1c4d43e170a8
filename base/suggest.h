/* "Did you mean": collects the names nearest to one that was not found. */
#ifndef BASE_SUGGEST_H
#define BASE_SUGGEST_H

#include "base/error.h"

enum { MAX_SUGGESTIONS = 3 };

/* Set wanted and leave the rest zero. The names offered must outlive it. */
struct suggestions {
	const char *wanted;
	const char *names[MAX_SUGGESTIONS];
	size_t distances[MAX_SUGGESTIONS];
	size_t count;
};

void suggestions_offer(struct suggestions *suggestions, const char *name);

/* Makes the near names, if there are any, the hint of error. Returns error. */
struct sonde_error *suggestions_hint(const struct suggestions *suggestions,
				     struct sonde_error *error);

#endif
