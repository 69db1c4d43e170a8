#include "base/suggest.h"

#include "base/text.h"

enum { LONGEST_NAME = 127 };

static bool same_letter(char a, char b)
{
	return (a | CASE_BIT) == (b | CASE_BIT);
}

/*
 * Edits from a to b, a swap of neighbours being one; limit + 1 if there are more than limit.
 * Whole kernels are offered, so this tries each edit at the first difference and gives up early.
 */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length,
			    size_t limit)
{
	while (a_length && b_length && same_letter(*a, *b))
		a++, b++, a_length--, b_length--;
	while (a_length && b_length && same_letter(a[a_length - 1], b[b_length - 1]))
		a_length--, b_length--;
	size_t gap = MAX(a_length, b_length) - MIN(a_length, b_length);
	if (!a_length || !b_length)
		return MIN(gap, limit + 1);
	if (gap > limit || limit == 0)
		return limit + 1;

	static const size_t steps[][2] = { { 1, 1 }, { 1, 0 }, { 0, 1 }, { 2, 2 } };
	bool swapped = a_length > 1 && b_length > 1 && a[0] == b[1] && a[1] == b[0];
	size_t best = limit;
	for (size_t i = 0; i < ARRAY_SIZE(steps) - !swapped; i++) {
		size_t rest = edit_distance(a + steps[i][0], a_length - steps[i][0],
					    b + steps[i][1], b_length - steps[i][1], limit - 1);

		best = MIN(best, rest);
	}
	return best + 1;
}

size_t suggestions_reach(const struct suggestions *suggestions)
{
	return suggestions->count ? suggestions->distance
				  : MIN(strlen(suggestions->wanted) / 5 + 1, FARTHEST_SUGGESTION);
}

bool suggestions_offer(struct suggestions *suggestions, const char *name)
{
	size_t length = strlen(suggestions->wanted), reach = suggestions_reach(suggestions);

	if (length > LONGEST_NAME)
		return false;
	size_t distance = edit_distance(suggestions->wanted, length, name, strlen(name), reach);
	if (distance > reach || string_equals(name, suggestions->wanted))
		return false;
	if (distance < reach)
		suggestions->count = 0;
	suggestions->distance = distance;
	for (size_t i = 0; i < suggestions->count; i++)
		if (string_equals(suggestions->names[i], name))
			return true;
	if (suggestions->count < MAX_SUGGESTIONS)
		suggestions->names[suggestions->count++] = name;
	return true;
}

struct sonde_error *suggestions_hint(const struct suggestions *suggestions,
				     struct sonde_error *error)
{
	AUTO_TEXT struct text names = {};

	for (size_t i = 0; i < suggestions->count; i++) {
		if (i)
			text_add(&names, i + 1 == suggestions->count ? " or " : ", ");
		text_printf(&names, "'%s'", suggestions->names[i]);
	}
	if (!names.length || names.failed)
		return error;
	return sonde_error_with_hint(error, "did you mean %s?", text_string(&names));
}

struct sonde_error *sonde_error_with_suggestions(struct sonde_error *error, const char *wanted,
						 const char *const *names)
{
	struct suggestions near = { .wanted = wanted }, begun = { .wanted = wanted };

	for (const char *const *name = names; *name && *wanted; name++) {
		suggestions_offer(&near, *name);
		if (begun.count < MAX_SUGGESTIONS &&
		    (starts_with(*name, wanted) || starts_with(wanted, *name)))
			begun.names[begun.count++] = *name;
	}
	return suggestions_hint(near.count ? &near : &begun, error);
}
