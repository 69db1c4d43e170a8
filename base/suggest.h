/* "Did you mean": collects the names nearest to one that was not found. */
#ifndef BASE_SUGGEST_H
#define BASE_SUGGEST_H

#include "base/error.h"

/* Case is ignored, by ignoring CASE_BIT. */
enum { MAX_SUGGESTIONS = 3, FARTHEST_SUGGESTION = 3, CASE_BIT = 0x20 };

/* Set wanted and leave the rest zero. The names offered must outlive it. */
struct suggestions {
	const char *wanted;
	const char *names[MAX_SUGGESTIONS];
	size_t count;
	size_t distance; /* of each of names, in edits */
};

/* Returns whether name is as near as any so far. Of those, the first few are kept. */
bool suggestions_offer(struct suggestions *suggestions, const char *name);

/* The most edits that a name may be away and still be taken. */
size_t suggestions_reach(const struct suggestions *suggestions);

/* Makes the near names, if there are any, the hint of error. Returns error. */
struct sonde_error *suggestions_hint(const struct suggestions *suggestions,
				     struct sonde_error *error);

#endif
