#include "dwarf/values/memo.h"

#include "base/hash.h"
#include "dwarf/scope.h"

struct memo_entry {
	uint64_t key;
	const void *fact;
	UT_hash_handle hh;
};

static void release(void *data)
{
	struct memo *memo = data;

	HASH_CLEAR(hh, memo->entries);
	arena_free(&memo->arena);
	free(memo);
}

struct sonde_error *memo_of(struct binary *binary, struct memo **memo)
{
	if ((*memo = binary_attached(binary, ATTACHED_TYPES)))
		return nullptr;
	if (!binary_arch(binary))
		return sonde_error_new(
			SONDE_ERROR_UNSUPPORTED,
			"%s is for an architecture whose variables sonde cannot read",
			binary_path(binary));
	TRY_ALLOC(*memo = calloc(1, sizeof(**memo)));
	(*memo)->binary = binary;
	(*memo)->arch = binary_arch(binary);
	binary_attach(binary, ATTACHED_TYPES, *memo, release);
	return nullptr;
}

/* No address uses the top byte. */
static uint64_t key_of(enum memo_shelf shelf, const Dwarf_Die *die)
{
	return (uintptr_t)(die ? die->addr : nullptr) ^ (uint64_t)shelf << 56;
}

static unsigned int hash_of(uint64_t key)
{
	return (unsigned int)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

const void *memo_recall(struct memo *memo, enum memo_shelf shelf, const Dwarf_Die *die)
{
	uint64_t key = key_of(shelf, die);
	struct memo_entry *entry;

	HASH_FIND_BYHASHVALUE(hh, memo->entries, &key, sizeof(key), hash_of(key), entry);
	return entry ? entry->fact : nullptr;
}

struct sonde_error *memo_remember(struct memo *memo, enum memo_shelf shelf, const Dwarf_Die *die,
				  const void *fact)
{
	struct memo_entry *entry = ARENA_NEW(&memo->arena, struct memo_entry);

	TRY_ALLOC(entry && fact);
	entry->key = key_of(shelf, die);
	entry->fact = fact;
	HASH_ADD_BYHASHVALUE(hh, memo->entries, key, sizeof(entry->key), hash_of(entry->key),
			     entry);
	TRY_ALLOC(HASH_WAS_ADDED(entry));
	return nullptr;
}

struct sonde_error *dwarf_link_to_kernel(struct binary *module, struct binary *kernel)
{
	struct memo *memo;

	TRY(memo_of(module, &memo));
	return memo_of(kernel, &memo->kernel);
}
