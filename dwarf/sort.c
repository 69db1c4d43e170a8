#include "dwarf/sort.h"

#include "base/util.h"
#include "dwarf/prefault.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS, DEEPEST_PREFIX = 256 };

static void distribute(const struct keyed_vec *from, struct keyed *to, unsigned int shift)
{
	size_t starts[DIGIT_VALUES] = {}, total = 0;

	for (size_t i = 0; i < from->count; i++)
		starts[(from->items[i].key >> shift) % DIGIT_VALUES]++;
	for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
		total += starts[digit];
		starts[digit] = total - starts[digit];
	}
	for (size_t i = 0; i < from->count; i++)
		to[starts[(from->items[i].key >> shift) % DIGIT_VALUES]++] = from->items[i];
}

static bool is_sorted(const struct keyed_vec *items)
{
	for (size_t i = 1; i < items->count; i++)
		if (items->items[i - 1].key > items->items[i].key)
			return false;
	return true;
}

struct sonde_error *sort_by_key(struct keyed_vec *items)
{
	uint64_t varying_bits = 0;

	if (is_sorted(items))
		return nullptr;
	VEC_FOR_EACH(item, items)
		varying_bits |= item->key ^ items->items[0].key;
	AUTO_FREE struct keyed *spare = reallocarray(nullptr, items->count, sizeof(*spare));
	TRY_ALLOC(spare);
	prefault(spare, items->count * sizeof(*spare));
	items->capacity = items->count;
	/* The upper bits of addresses often vary together, and one of them settles the order. */
	for (unsigned int shift = 0; !is_sorted(items); shift += DIGIT_BITS) {
		struct keyed *sorted = spare;

		shift += (unsigned int)__builtin_ctzll(varying_bits >> shift);
		distribute(items, sorted, shift);
		spare = items->items;
		items->items = sorted;
	}
	return nullptr;
}

int compare_values(uint64_t a, uint64_t b, const void *)
{
	return COMPARE(a, b);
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

static size_t end_of_run(const struct keyed *items, size_t count, size_t start)
{
	size_t end = start + 1;

	while (end < count && items[end].key == items[start].key)
		end++;
	return end;
}

struct sonde_error *sort_by_key_then(struct keyed_vec *items,
				     int (*compare)(uint64_t a, uint64_t b, const void *context),
				     const void *context)
{
	struct tie_breaker breaker = { compare, context };

	TRY(sort_by_key(items));
	for (size_t start = 0, end; start < items->count; start = end) {
		end = end_of_run(items->items, items->count, start);
		if (end - start > 1)
			qsort_r(items->items + start, end - start, sizeof(struct keyed), break_tie,
				&breaker);
	}
	return nullptr;
}

struct string_sort {
	const char *(*string_of)(uint64_t value, const void *context);
	struct tie_breaker breaker;
};

static int compare_in_full(const void *a, const void *b, void *context)
{
	struct string_sort *sort = context;
	const struct keyed *left = a, *right = b;

	return strcmp(sort->string_of(left->value, sort->breaker.context),
		      sort->string_of(right->value, sort->breaker.context))
		       ?: break_tie(a, b, &sort->breaker);
}

/* Orders as strcmp() does, as far as it goes. */
static uint64_t prefix_of(const char *string)
{
	uint64_t prefix = 0;

	for (size_t i = 0; i < sizeof(prefix); i++) {
		prefix = prefix << 8 | (uint8_t)*string;
		string += *string != '\0';
	}
	return prefix;
}

static int compare_keys(const void *a, const void *b)
{
	return COMPARE(((const struct keyed *)a)->key, ((const struct keyed *)b)->key);
}

/* For a part of an array, which sort_by_key() would move. */
static struct sonde_error *sort_run(struct keyed *items, size_t count)
{
	AUTO_VEC struct keyed_vec copy = {};

	if (count < DIGIT_VALUES / 4) {
		qsort(items, count, sizeof(*items), compare_keys);
		return nullptr;
	}
	TRY(VEC_RESERVE(&copy, count));
	memcpy(copy.items, items, count * sizeof(*items));
	copy.count = count;
	TRY(sort_by_key(&copy));
	memcpy(items, copy.items, count * sizeof(*items));
	return nullptr;
}

/* The strings agree up to depth. Eight bytes at a time, so each is fetched only a few times. */
static struct sonde_error *sort_strings(struct keyed *items, size_t count, size_t depth,
					struct string_sort *sort)
{
	/* In two passes, so that the fetches of the strings overlap. */
	for (size_t i = 0; i < count; i++) {
		const char *rest = sort->string_of(items[i].value, sort->breaker.context) + depth;

		__builtin_prefetch(rest);
		items[i].key = (uintptr_t)rest;
	}
	for (size_t i = 0; i < count; i++)
		items[i].key = prefix_of((const char *)(uintptr_t)items[i].key);
	TRY(sort_run(items, count));
	for (size_t start = 0, end; start < count; start = end) {
		bool has_ended = (uint8_t)items[start].key == '\0';

		end = end_of_run(items, count, start);
		if (end - start == 1)
			continue;
		if (has_ended)
			qsort_r(items + start, end - start, sizeof(*items), break_tie,
				&sort->breaker);
		else if (depth >= DEEPEST_PREFIX)
			qsort_r(items + start, end - start, sizeof(*items), compare_in_full, sort);
		else
			TRY(sort_strings(items + start, end - start, depth + sizeof(uint64_t),
					 sort));
	}
	return nullptr;
}

struct sonde_error *sort_by_string(struct keyed_vec *items,
				   const char *(*string_of)(uint64_t value, const void *context),
				   int (*compare)(uint64_t a, uint64_t b, const void *context),
				   const void *context)
{
	struct string_sort sort = { string_of, { compare, context } };

	return items->count ? sort_strings(items->items, items->count, 0, &sort) : nullptr;
}
