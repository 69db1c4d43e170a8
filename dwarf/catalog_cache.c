/* The catalog as stored: a count, that many entries, and their strings. */
#include "dwarf/catalog.h"

#include "base/cursor.h"
#include "base/hash.h"

/* Raise it when the entries change, or the rules for what can be probed. */
enum { CATALOG_VERSION = 4 };

/* Strings go by their offsets; 0 is none. */
struct stored_entry {
	uint32_t name, signature, linkage_name, version, file, reason;
	uint32_t line, copies, clones, inlined;
};

struct shared_string {
	const char *string;
	uint32_t offset;
	UT_hash_handle hh;
};

struct store {
	struct binary *binary;
	struct catalog_query query;
	struct VEC_OF(struct stored_entry) entries;
	struct text strings;
	struct shared_string *shared;
	struct arena arena;
};

static void free_store(struct store *store)
{
	HASH_CLEAR(hh, store->shared);
	vec_free(&store->entries);
	text_free(&store->strings);
	arena_free(&store->arena);
}

static uint32_t add_string(struct store *store, const char *string)
{
	uint32_t offset = (uint32_t)store->strings.length;

	if (!string)
		return 0;
	text_add_bytes(&store->strings, string, strlen(string) + 1);
	return offset;
}

/* string outlives the store, and is known again by its address. */
static struct sonde_error *share_string(struct store *store, const char *string, uint32_t *offset)
{
	struct shared_string *shared = nullptr;

	if (!string)
		return nullptr;
	unsigned int hash = hash_word((uintptr_t)string);
	HASH_FIND_BYHASHVALUE(hh, store->shared, &string, sizeof(string), hash, shared);
	if (!shared) {
		TRY_ALLOC(shared = ARENA_NEW(&store->arena, struct shared_string));
		shared->offset = add_string(store, string);
		shared->string = string;
		HASH_ADD_BYHASHVALUE(hh, store->shared, string, sizeof(string), hash, shared);
		TRY_ALLOC(HASH_WAS_ADDED(shared));
	}
	*offset = shared->offset;
	return nullptr;
}

static struct sonde_error *add_entry(void *context, const struct sonde_function *function)
{
	struct store *store = context;
	struct stored_entry entry = { .line = function->line,
				      .copies = function->copies,
				      .clones = function->clones,
				      .inlined = function->inlined };

	entry.name = add_string(store, function->name);
	entry.signature = add_string(store, function->signature);
	entry.linkage_name = add_string(store, function->linkage_name);
	TRY(share_string(store, function->version, &entry.version));
	TRY(share_string(store, function->file, &entry.file));
	TRY(share_string(store, function->reason, &entry.reason));
	if (store->strings.length > INT32_MAX)
		return sonde_error_new(SONDE_ERROR_LIMIT, "the names of the functions exceed 2 GB");
	return VEC_PUSH(&store->entries, entry);
}

static struct sonde_error *build(void *context, struct text *bytes)
{
	struct store *store = context;

	store->query.visit = add_entry;
	store->query.context = store;
	text_add_char(&store->strings, '\0');
	TRY(catalog_walk(store->binary, &store->query));
	TRY(text_check(&store->strings));
	text_add_bytes(bytes, &(uint64_t){ store->entries.count }, sizeof(uint64_t));
	text_add_bytes(bytes, store->entries.items,
		       store->entries.count * sizeof(struct stored_entry));
	text_add_bytes(bytes, store->strings.bytes, store->strings.length);
	return text_check(bytes);
}

static const char *string_at(const struct cursor *strings, uint32_t offset)
{
	return offset && offset < cursor_left(strings) ? (const char *)strings->next + offset
						       : nullptr;
}

struct sonde_error *catalog_walk_cached(struct binary *binary, const struct catalog_query *query)
{
	AUTO(free_store) struct store store = { .binary = binary, .query = *query };
	struct derivation derivation = { .kind = query->only_symbols ? "symbollist" : "functions",
					 .version = CATALOG_VERSION,
					 .inputs = query->check ? nullptr : "unchecked",
					 .build = build,
					 .context = &store };
	const void *bytes = nullptr;
	size_t size = 0;

	TRY(binary_cached_blob(binary, &derivation, &bytes, &size));
	struct cursor rest = cursor_over(bytes, size);
	uint64_t count = cursor_u64(&rest);
	const struct stored_entry *entries = cursor_array(&rest, count, sizeof(*entries));
	if (!entries || !cursor_left(&rest) || rest.end[-1])
		return sonde_error_new(SONDE_ERROR_CORRUPT,
				       "the cached list of functions is damaged");
	for (const struct stored_entry *entry = entries; entry < entries + count; entry++) {
		struct sonde_function function = {
			.name = string_at(&rest, entry->name) ?: "",
			.signature = string_at(&rest, entry->signature),
			.linkage_name = string_at(&rest, entry->linkage_name),
			.version = string_at(&rest, entry->version),
			.file = string_at(&rest, entry->file),
			.line = entry->line,
			.copies = entry->copies,
			.clones = entry->clones,
			.inlined = entry->inlined,
			.reason = string_at(&rest, entry->reason),
		};

		TRY(query->visit(query->context, &function));
	}
	return nullptr;
}
