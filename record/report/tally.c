#include "record/report/tally.h"

#include <sys/mman.h>

#include "base/util.h"

enum { FIRST_SLOT_COUNT = 512, MOST_ROWS = 1 << 30 };

struct tally_slot {
	uint32_t hash;
	uint32_t row; /* its index plus one; 0 in a free slot */
};

/* A word at a time: base/hash.h's takes longer than all the rest of a hit. */
static uint32_t hash_key(const struct text *text)
{
	const uint8_t *key = (const uint8_t *)text->bytes;
	size_t length = text->length;
	const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = length, word;

	for (; length >= sizeof(word); key += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = (hash ^ word) * multiplier;
		hash ^= hash >> 32;
	}
	for (word = 0; length--;)
		word = word << 8 | key[length];
	return (uint32_t)((hash ^ word) * multiplier >> 32);
}

static void free_slots(struct tally *tally)
{
	if (tally->slots)
		munmap(tally->slots, tally->slot_count * sizeof(*tally->slots));
}

static struct sonde_error *grow(struct tally *tally)
{
	size_t count = tally->slots ? 4 * tally->slot_count : FIRST_SLOT_COUNT;
	struct tally_slot *slots = mmap(nullptr, count * sizeof(*slots), PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	TRY_ALLOC(slots != MAP_FAILED);
	/* Slots are reached at random: with small pages most lookups miss the TLB too. */
	madvise(slots, count * sizeof(*slots), MADV_HUGEPAGE);
	for (size_t i = 0; tally->slots && i < tally->slot_count; i++) {
		size_t place = tally->slots[i].hash & (count - 1);

		if (!tally->slots[i].row)
			continue;
		while (slots[place].row)
			place = (place + 1) & (count - 1);
		slots[place] = tally->slots[i];
	}
	free_slots(tally);
	tally->slots = slots;
	tally->slot_count = count;
	return nullptr;
}

static struct sonde_error *add_row(struct tally *tally, const void *key, size_t length)
{
	if (tally->rows.count == MOST_ROWS)
		return sonde_error_new(SONDE_ERROR_LIMIT, "a report has at most %d keys",
				       MOST_ROWS);
	struct tally_row *row =
		arena_alloc(&tally->arena, 1, offsetof(struct tally_row, key) + length);
	TRY_ALLOC(row);
	row->key_length = (uint32_t)length;
	memcpy(row->key, key, length);
	return VEC_PUSH(&tally->rows, row);
}

static struct sonde_error *count_hashed(struct tally *tally, const void *key, size_t length,
					uint32_t hash, struct tally_row **row)
{
	if (4 * tally->rows.count >= 3 * tally->slot_count)
		TRY(grow(tally));
	for (size_t place = hash;; place++) {
		struct tally_slot *slot = &tally->slots[place & (tally->slot_count - 1)];

		if (!slot->row) {
			TRY(add_row(tally, key, length));
			*slot = (struct tally_slot){ hash, (uint32_t)tally->rows.count };
		} else if (slot->hash != hash) {
			continue;
		}
		*row = tally->rows.items[slot->row - 1];
		if ((*row)->key_length == length && !memcmp((*row)->key, key, length)) {
			(*row)->count++;
			return nullptr;
		}
	}
}

struct sonde_error *tally_count(struct tally *tally, const struct text *key, struct tally_row **row)
{
	return count_hashed(tally, key->bytes, key->length, hash_key(key), row);
}

static struct sonde_error *count_oldest_waiting(struct tally *tally)
{
	const struct waiting_key *oldest =
		&tally->waiting[(tally->waiting_end - tally->waiting_count--) % WAITING_KEYS];
	struct tally_row *row;

	return count_hashed(tally, oldest->key.bytes, oldest->key.length, oldest->hash, &row);
}

struct sonde_error *tally_count_soon(struct tally *tally, struct text *key)
{
	if (tally->waiting_count == WAITING_KEYS)
		TRY(count_oldest_waiting(tally));

	struct waiting_key *newest = &tally->waiting[tally->waiting_end++ % WAITING_KEYS];
	struct text spare = newest->key;
	*newest = (struct waiting_key){ *key, hash_key(key) };
	*key = spare;
	tally->waiting_count++;
	if (tally->slots)
		__builtin_prefetch(&tally->slots[newest->hash & (tally->slot_count - 1)]);
	return nullptr;
}

struct sonde_error *tally_settle(struct tally *tally)
{
	while (tally->waiting_count)
		TRY(count_oldest_waiting(tally));
	return nullptr;
}

struct sonde_error *tally_measure(struct tally *tally, struct tally_row *row, long double value)
{
	if (!row->histogram) {
		TRY_ALLOC(row->histogram = ARENA_NEW(&tally->arena, struct histogram));
		tally->has_histograms = true;
	}
	return histogram_add(row->histogram, value);
}

struct ranked_row {
	uint64_t count;
	size_t index;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->index, b->index);
}

struct sonde_error *tally_top(const struct tally *tally, uint64_t limit, struct tally_row_vec *top)
{
	AUTO_VEC struct VEC_OF(struct ranked_row) ranked = {};
	uint64_t count_to_beat = 0;

	/* Keeps up to twice the limit, then drops the worse half: linear for a small limit. */
	for (size_t i = 0; i < tally->rows.count; i++) {
		if (tally->rows.items[i]->count <= count_to_beat)
			continue;
		TRY(VEC_PUSH(&ranked, (struct ranked_row){ tally->rows.items[i]->count, i }));
		if (limit && ranked.count / 2 == limit) {
			VEC_SORT(&ranked, compare_ranked);
			ranked.count = limit;
			count_to_beat = ranked.items[limit - 1].count;
		}
	}
	VEC_SORT(&ranked, compare_ranked);
	for (size_t i = 0; i < ranked.count && i < limit; i++)
		TRY(VEC_PUSH(top, tally->rows.items[ranked.items[i].index]));
	return nullptr;
}

void tally_free(struct tally *tally)
{
	for (size_t i = 0; tally->has_histograms && i < tally->rows.count; i++)
		if (tally->rows.items[i]->histogram)
			histogram_free(tally->rows.items[i]->histogram);
	for (size_t i = 0; i < WAITING_KEYS; i++)
		text_free(&tally->waiting[i].key);
	vec_free(&tally->rows);
	free_slots(tally);
	arena_free(&tally->arena);
}
