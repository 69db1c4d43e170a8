/*
 * Typed growable arrays on the heap. A zeroed one is empty.
 *
 *	struct point_vec VEC_OF(struct point);
 *	AUTO_VEC struct point_vec points = { 0 };
 *	TRY(VEC_PUSH(&points, point));
 */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include "base/error.h"
#include "base/util.h"

#define VEC_OF(type) \
	{ \
		typeof(type) *items; \
		size_t count; \
		size_t capacity; \
	}

struct string_vec VEC_OF(const char *);
struct address_vec VEC_OF(uint64_t);
struct range_vec VEC_OF(struct address_range);

/* items is the address of a vector's items pointer. */
struct sonde_error *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Frees the array of any vector and leaves it empty. */
void vec_free(void *vec);
#define AUTO_VEC AUTO(vec_free)

/* Makes room for extra more items. */
#define VEC_RESERVE(vec, extra) \
	((vec)->capacity - (vec)->count >= (extra) \
		 ? nullptr \
		 : vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count + (extra), \
			    sizeof(typeof(*(vec)->items))))

#define VEC_PUSH(vec, ...) \
	({ \
		struct sonde_error *push_failure = VEC_RESERVE(vec, 1); \
		if (!push_failure) { \
			(vec)->items[(vec)->count] = (__VA_ARGS__); \
			(vec)->count++; \
		} \
		push_failure; \
	})

/* item points at each element in turn. */
#define VEC_FOR_EACH(item, vec) \
	for (typeof(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define VEC_SORT(vec, compare) \
	((vec)->count > 1 \
		 ? qsort((vec)->items, (vec)->count, sizeof(typeof(*(vec)->items)), compare) \
		 : (void)0)

/* Sorts, and keeps one of those that compare as equal. Returns how many are left. */
size_t sort_unique(void *items, size_t count, size_t item_size,
		   int (*compare)(const void *a, const void *b));
#define VEC_SORT_UNIQUE(vec, compare) \
	((vec)->count = \
		 sort_unique((vec)->items, (vec)->count, sizeof(typeof(*(vec)->items)), compare))

/* A copy of the items that lives in an arena, or NULL. */
#define VEC_COPY_TO(arena, vec) \
	arena_copy(arena, (vec)->items, (vec)->count * sizeof(typeof(*(vec)->items)))

/* For qsort and bsearch over a string_vec or an address_vec. */
int compare_strings(const void *a, const void *b);
int compare_addresses(const void *a, const void *b);

static inline bool addresses_contain(const struct address_vec *sorted, uint64_t address)
{
	return sorted->count &&
	       bsearch(&address, sorted->items, sorted->count, sizeof(address), compare_addresses);
}

/*
 * In an array sorted by the uint64_t at key_offset of each item: how many items have a key of at
 * most key. The last of those is the one that can cover an address.
 */
size_t count_keys_up_to(const void *items, size_t count, size_t item_size, size_t key_offset,
			uint64_t key);
#define COUNT_UP_TO(items, count, member, key) \
	count_keys_up_to(items, count, sizeof(*(items)), offsetof(typeof(*(items)), member), key)

#endif
