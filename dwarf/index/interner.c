#include "dwarf/index/interner.h"

#include "dwarf/fast_hash.h"

enum { FIRST_SLOT_COUNT = 256 };

struct interner_slot {
	uint32_t hash;
	uint32_t number; /* 0 if the slot is free */
};

static bool grow(struct interner *interner)
{
	size_t count = MAX(interner->slot_count * 4, FIRST_SLOT_COUNT);
	struct interner_slot *slots = calloc(count, sizeof(*slots));

	if (!slots)
		return false;
	for (size_t i = 0; i < interner->slot_count; i++) {
		size_t place = interner->slots[i].hash & (count - 1);

		if (!interner->slots[i].number)
			continue;
		while (slots[place].number)
			place = (place + 1) & (count - 1);
		slots[place] = interner->slots[i];
	}
	free(interner->slots);
	interner->slots = slots;
	interner->slot_count = count;
	return true;
}

static struct interned *add(struct interner *interner, const void *key, size_t length)
{
	struct text *keys = &interner->keys;
	struct interned entry = { .offset = (uint32_t)keys->length, .length = (uint32_t)length };
	size_t size = roundup(length + 1, sizeof(uint32_t));
	char *room = size < UINT32_MAX - keys->length ? text_reserve(keys, size) : NULL;

	if (!room || VEC_PUSH(&interner->entries, entry))
		return NULL;
	memset(room + size - sizeof(uint32_t), 0, sizeof(uint32_t));
	memcpy(room, key, length);
	keys->length += size;
	return &interner->entries.items[interner->entries.count - 1];
}

struct interned *intern(struct interner *interner, const void *key, size_t length)
{
	uint32_t hash = (uint32_t)fast_hash(key, length);

	if (interner->entries.count >= interner->slot_count / 2 && !grow(interner))
		return NULL;
	for (size_t place = hash;; place++) {
		struct interner_slot *slot = &interner->slots[place & (interner->slot_count - 1)];
		struct interned *entry;

		if (!slot->number) {
			entry = add(interner, key, length);
			if (entry)
				*slot = (struct interner_slot){ hash, interned_number(interner, entry) };
			return entry;
		}
		entry = &interner->entries.items[slot->number - 1];
		if (slot->hash == hash && entry->length == length &&
		    memcmp(interner->keys.bytes + entry->offset, key, length) == 0)
			return entry;
	}
}

struct sonde_error *intern_string(struct interner *interner, const char *string, uint32_t *number)
{
	*number = 0;
	if (!string)
		return NULL;
	const struct interned *entry = intern(interner, string, strlen(string));
	TRY_ALLOC(entry);
	*number = interned_number(interner, entry);
	return NULL;
}

void interner_free(struct interner *interner)
{
	vec_free(&interner->entries);
	text_free(&interner->keys);
	free(interner->slots);
	*interner = (struct interner){ 0 };
}
