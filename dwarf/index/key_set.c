#include "dwarf/index/key_set.h"

#include "base/util.h"

enum { FIRST_SLOT_COUNT = 256, GROWTH = 4 };

/* The slot that has key, or else the free one where it belongs. */
static uint32_t *slot_of(const struct key_set *set, struct key key)
{
	for (size_t place = mix_key(key);; place++) {
		uint32_t *slot = &set->slots[place & (set->slot_count - 1)];

		if (!*slot || memcmp(&set->keys.items[*slot - 1], &key, sizeof(key)) == 0)
			return slot;
	}
}

static struct sonde_error *grow(struct key_set *set)
{
	size_t count = MAX(set->slot_count * GROWTH, FIRST_SLOT_COUNT);
	uint32_t *slots = count <= UINT32_MAX ? malloc(count * sizeof(*slots)) : NULL;

	TRY_ALLOC(slots);
	/* Not calloc(): a page that is read before it is written faults twice. */
	explicit_bzero(slots, count * sizeof(*slots));
	free(set->slots);
	set->slots = slots;
	set->slot_count = count;
	for (uint32_t i = 0; i < set->keys.count; i++)
		*slot_of(set, set->keys.items[i]) = i + 1;
	return NULL;
}

struct sonde_error *key_set_add(struct key_set *set, struct key key, uint32_t *number, bool *is_new)
{
	if (set->keys.count >= set->slot_count / 2)
		TRY(grow(set));
	uint32_t *slot = slot_of(set, key);
	*is_new = !*slot;
	if (*is_new) {
		TRY(VEC_PUSH(&set->keys, key));
		*slot = (uint32_t)set->keys.count;
	}
	*number = *slot;
	return NULL;
}

void key_set_free(struct key_set *set)
{
	vec_free(&set->keys);
	free(set->slots);
	*set = (struct key_set){ 0 };
}
