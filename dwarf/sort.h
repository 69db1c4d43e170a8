/* Sorting in linear time, for the hundreds of thousands of items that a kernel has. */
#ifndef DWARF_SORT_H
#define DWARF_SORT_H

#include "base/vec.h"

struct keyed {
	uint64_t key;
	uint64_t value;
};
struct keyed_vec VEC_OF(struct keyed);

/* Items with equal keys keep their order. */
struct sonde_error *sort_by_key(struct keyed_vec *items);

/* The same, with items of equal keys in the order that compare gives to their values. */
struct sonde_error *sort_by_key_then(struct keyed_vec *items,
				     int (*compare)(uint64_t a, uint64_t b, const void *context),
				     const void *context);

/* A compare that orders the values as numbers. */
int compare_values(uint64_t a, uint64_t b, const void *context);

/* Sorts values by their strings, and those of equal strings by compare. Overwrites the keys. */
struct sonde_error *sort_by_string(struct keyed_vec *items,
				   const char *(*string_of)(uint64_t value, const void *context),
				   int (*compare)(uint64_t a, uint64_t b, const void *context),
				   const void *context);

#endif
