#include "dwarf/sort.h"

#include "base/util.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS };

static void distribute(const struct keyed_vec *from, struct keyed *to, unsigned int shift)
{
	size_t starts[DIGIT_VALUES] = { 0 }, total = 0;

	for (size_t i = 0; i < from->count; i++)
		starts[(from->items[i].key >> shift) % DIGIT_VALUES]++;
	for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
		total += starts[digit];
		starts[digit] = total - starts[digit];
	}
	for (size_t i = 0; i < from->count; i++)
		to[starts[(from->items[i].key >> shift) % DIGIT_VALUES]++] = from->items[i];
}

struct sonde_error *sort_by_key(struct keyed_vec *items)
{
	uint64_t varying_bits = 0;

	VEC_FOR_EACH(item, items)
		varying_bits |= item->key ^ items->items[0].key;
	if (!varying_bits)
		return NULL;
	AUTO_FREE struct keyed *spare = reallocarray(NULL, items->count, sizeof(*spare));
	TRY_ALLOC(spare);
	items->capacity = items->count;
	for (unsigned int shift = 0; shift < 64 && varying_bits >> shift; shift += DIGIT_BITS) {
		struct keyed *sorted = spare;

		shift += (unsigned int)__builtin_ctzll(varying_bits >> shift);
		distribute(items, sorted, shift);
		spare = items->items;
		items->items = sorted;
	}
	return NULL;
}

struct tie_breaker {
	int (*compare)(uint64_t a, uint64_t b, const void *context);
	const void *context;
};

static int break_tie(const void *a, const void *b, void *context)
{
	const struct tie_breaker *breaker = context;
	const struct keyed *left = a, *right = b;

	return breaker->compare(left->value, right->value, breaker->context);
}

struct sonde_error *sort_by_key_then(struct keyed_vec *items,
				     int (*compare)(uint64_t a, uint64_t b, const void *context),
				     const void *context)
{
	struct tie_breaker breaker = { compare, context };

	TRY(sort_by_key(items));
	for (size_t start = 0, end = 0; start < items->count; start = end) {
		while (end < items->count && items->items[end].key == items->items[start].key)
			end++;
		if (end - start > 1)
			qsort_r(items->items + start, end - start, sizeof(struct keyed), break_tie,
				&breaker);
	}
	return NULL;
}
