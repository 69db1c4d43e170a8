#include "base/vec.h"

#include "base/util.h"

enum { FIRST_CAPACITY = 8 };

struct any_vec VEC_OF(char);

struct sonde_error *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = MAX(MAX(*capacity * 2, FIRST_CAPACITY), needed);
	void *array;

	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, grown, item_size);
	TRY_ALLOC(array);
	memcpy(items, &array, sizeof(array));
	*capacity = grown;
	return nullptr;
}

void vec_free(void *vec)
{
	struct any_vec any;

	memcpy(&any, vec, sizeof(any));
	free(any.items);
	memset(vec, 0, sizeof(any));
}

int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

size_t count_keys_up_to(const void *items, size_t count, size_t item_size, size_t key_offset,
			uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		uint64_t found;

		memcpy(&found, (const char *)items + middle * item_size + key_offset,
		       sizeof(found));
		if (found <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t sort_unique(void *items, size_t count, size_t item_size,
		   int (*compare)(const void *a, const void *b))
{
	char *last = items;

	if (count < 2)
		return count;
	qsort(items, count, item_size, compare);
	for (size_t i = 1; i < count; i++) {
		const char *item = (const char *)items + i * item_size;

		if (compare(last, item))
			memmove(last += item_size, item, item_size);
	}
	return (size_t)(last - (char *)items) / item_size + 1;
}
