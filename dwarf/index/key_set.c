#include "dwarf/index/key_set.h"

#include "base/util.h"
#include "dwarf/prefault.h"

enum { FIRST_SLOT_COUNT = 256, GROWTH = 4 };

/* With the hash here, neither a search nor growing has to fetch other keys. */
struct key_slot {
	uint32_t hash;
	uint32_t number; /* 0 if the slot is free */
};

static struct sonde_error *grow(struct key_set *set)
{
	size_t count = MAX(set->slot_count * GROWTH, FIRST_SLOT_COUNT);
	struct key_slot *slots = count <= UINT32_MAX ? calloc(count, sizeof(*slots)) : nullptr;

	TRY_ALLOC(slots);
	prefault(slots, count * sizeof(*slots));
	for (size_t i = 0; i < set->slot_count; i++) {
		size_t place = set->slots[i].hash;

		if (!set->slots[i].number)
			continue;
		while (slots[place & (count - 1)].number)
			place++;
		slots[place & (count - 1)] = set->slots[i];
	}
	free(set->slots);
	set->slots = slots;
	set->slot_count = count;
	return nullptr;
}

struct sonde_error *key_set_add(struct key_set *set, struct key key, uint32_t *number, bool *is_new)
{
	uint32_t hash = (uint32_t)mix_key(key);
	struct key_slot *slot;

	if (set->keys.count >= set->slot_count / 4 * 3)
		TRY(grow(set));
	for (size_t place = hash;; place++) {
		slot = &set->slots[place & (set->slot_count - 1)];
		if (!slot->number ||
		    (slot->hash == hash &&
		     memcmp(&set->keys.items[slot->number - 1], &key, sizeof(key)) == 0))
			break;
	}
	*is_new = !slot->number;
	if (*is_new) {
		TRY(VEC_PUSH(&set->keys, key));
		*slot = (struct key_slot){ hash, (uint32_t)set->keys.count };
	}
	*number = slot->number;
	return nullptr;
}

void key_set_prefetch(const struct key_set *set, struct key key)
{
	if (set->slots)
		__builtin_prefetch(&set->slots[(uint32_t)mix_key(key) & (set->slot_count - 1)]);
}

void key_set_free(struct key_set *set)
{
	vec_free(&set->keys);
	free(set->slots);
	*set = (struct key_set){};
}
