/*
 * The symbols of all of a binary's files as one table, which is cached if it is large.
 *
 * They are sorted by address, and the aliases of one address with the best name first. A map finds
 * them by the part of the name before any dot, which a function shares with its clones.
 */
#include "dwarf/binary_parts.h"
#include "dwarf/elf/symbols.h"
#include "dwarf/fast_hash.h"
#include "dwarf/parallel.h"
#include "dwarf/prefault.h"
#include "dwarf/sort.h"

enum { SYMBOLS_VERSION = 5, SYMBOL_TABLE = STRING_TABLE + 1, NAME_MAP };

/* Below this size of .symtab and .dynsym, building the table is as quick as loading it. */
enum { BYTES_WORTH_CACHING = 1000 * sizeof(Elf64_Sym) };

struct stored_symbol {
	uint64_t address;
	uint64_t size;
	uint32_t name;
	uint32_t version;
	/* One more than the number of the nearest lower symbol that covers this one; or 0. */
	uint32_t enclosing;
	uint8_t kind;
	uint8_t is_global;
	uint8_t is_default_version;
	uint8_t unused;
};

static uint64_t hash_stem(const char *name)
{
	return fast_hash(name, (size_t)(strchrnul(name, '.') - name));
}

static int compare_aliases(uint64_t a, uint64_t b, const void *symbols)
{
	const struct symbol *left = (const struct symbol *)symbols + a;
	const struct symbol *right = (const struct symbol *)symbols + b;

	return COMPARE(!left->size, !right->size)				 ?:
	       COMPARE(left->kind, right->kind)					 ?:
	       COMPARE(!left->is_global, !right->is_global)			 ?:
	       COMPARE(strspn(left->name, "_"), strspn(right->name, "_"))	 ?:
	       strcmp(left->name, right->name)					 ?:
	       COMPARE(!left->is_default_version, !right->is_default_version) ?:
	       COMPARE(!left->version, !right->version)				 ?:
	       strcmp(left->version ?: "", right->version ?: "")		 ?:
	       COMPARE(a, b);
}

/* .symtab has without a version most of what .dynsym has with one. */
static bool repeats(const struct symbol *symbol, const struct symbol *previous)
{
	return strcmp(symbol->name, previous->name) == 0 &&
	       (!symbol->version || string_equals(symbol->version, previous->version));
}

static uint32_t find_enclosing(const struct stored_symbol *stored, uint32_t candidate,
			       uint64_t address)
{
	while (candidate && address - stored[candidate - 1].address >= stored[candidate - 1].size)
		candidate = stored[candidate - 1].enclosing;
	return candidate;
}

static void link_enclosing(struct stored_symbol *stored, size_t count)
{
	uint32_t best_alias = 0, enclosing = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (!i || stored[i].address != stored[i - 1].address) {
			enclosing = find_enclosing(stored, best_alias, stored[i].address);
			best_alias = i + 1;
		}
		stored[i].enclosing = enclosing;
	}
}

struct stored_strings {
	uint32_t name;
	uint32_t version;
	uint64_t hash;
};

struct symbol_writer {
	const struct symbol_vec *symbols;
	struct tables_writer tables;
	struct VEC_OF(struct stored_strings) strings; /* of each of symbols */
	struct keyed_vec order;
};

static void symbol_writer_free(struct symbol_writer *writer)
{
	tables_writer_free(&writer->tables);
	vec_free(&writer->strings);
	vec_free(&writer->order);
}

/* In the order of the file, in which the names lie one after another. */
static struct sonde_error *store_strings(void *context)
{
	struct symbol_writer *writer = context;

	TRY(VEC_PREPARE(&writer->strings, writer->symbols->count));
	VEC_FOR_EACH(symbol, writer->symbols) {
		struct stored_strings *strings = &writer->strings.items[writer->strings.count++];

		strings->name = tables_add_string(&writer->tables, symbol->name);
		strings->version = tables_add_string(&writer->tables, symbol->version);
		strings->hash = hash_stem(symbol->name);
	}
	return nullptr;
}

static struct sonde_error *order_symbols(void *context)
{
	struct symbol_writer *writer = context;
	const struct symbol *symbols = writer->symbols->items;
	struct keyed_vec *order = &writer->order;
	size_t kept = 0;

	TRY(VEC_PREPARE(order, writer->symbols->count));
	for (size_t i = 0; i < writer->symbols->count; i++)
		order->items[order->count++] = (struct keyed){ symbols[i].address, i };
	TRY(sort_by_key_then(order, compare_aliases, symbols));
	VEC_FOR_EACH(entry, order)
		if (!kept || entry->key != order->items[kept - 1].key ||
		    !repeats(&symbols[entry->value], &symbols[order->items[kept - 1].value]))
			order->items[kept++] = *entry;
	order->count = kept;
	return nullptr;
}

static struct sonde_error *write_symbols(void *symbols, struct payload *payload)
{
	static parallel_task *const tasks[] = { order_symbols, store_strings };
	AUTO(symbol_writer_free) struct symbol_writer writer = { .symbols = symbols };
	AUTO_VEC struct address_vec hashes = {};

	TRY(parallel_tasks(tasks, ARRAY_SIZE(tasks), &writer,
			   writer.symbols->count * sizeof(struct symbol)));
	size_t count = writer.order.count;
	struct stored_symbol *stored =
		tables_allot(&writer.tables, SYMBOL_TABLE, count * sizeof(*stored));
	TRY_ALLOC(stored);
	TRY(VEC_PREPARE(&hashes, count));
	for (size_t i = 0; i < count; i++) {
		const struct symbol *symbol = &writer.symbols->items[writer.order.items[i].value];
		const struct stored_strings *strings =
			&writer.strings.items[writer.order.items[i].value];

		stored[i] = (struct stored_symbol){
			.address = symbol->address,
			.size = symbol->size,
			.name = strings->name,
			.version = strings->version,
			.kind = (uint8_t)symbol->kind,
			.is_global = symbol->is_global,
			.is_default_version = symbol->is_default_version,
		};
		hashes.items[hashes.count++] = strings->hash;
	}
	link_enclosing(stored, count);
	TRY(tables_add_map(&writer.tables, NAME_MAP, &hashes));
	return tables_finish(&writer.tables, payload);
}

static struct sonde_error *write_listed_symbols(void *context, struct payload *payload)
{
	const struct symbol_source *source = context;
	AUTO_VEC struct symbol_vec symbols = {};

	TRY(source->list(source->context, &symbols));
	return write_symbols(&symbols, payload);
}

struct sonde_error *binary_adopt_symbols(struct binary *binary, const struct symbol_source *source)
{
	bool is_cached = source->inputs && source->build_id;
	struct blob_recipe recipe = {
		.key = binary_cache_key(binary, is_cached ? "kallsyms" : nullptr, SYMBOLS_VERSION),
		.search = binary->search,
		.build_parts = write_listed_symbols,
		.context = (void *)source,
	};

	if (is_cached)
		recipe.key.stamp = fast_hash(source->inputs, strlen(source->inputs));
	return tables_load(&binary->symbols, &recipe);
}

static struct sonde_error *build_symbols(void *context, struct payload *payload)
{
	struct binary *binary = context;
	struct elf_section *packed = elf_section_named(binary->file, ".gnu_debugdata");
	AUTO_POINTER(elf_file_close) struct elf_file *mini_debuginfo = nullptr;
	AUTO_VEC struct symbol_vec symbols = {};

	TRY(elf_file_symbols(binary->file, &symbols));
	if (binary->debug.separate)
		TRY(elf_file_symbols(binary->debug.separate, &symbols));
	if (packed)
		TRY(error_tolerate(elf_file_open_embedded(binary->file, packed, &mini_debuginfo)));
	if (mini_debuginfo)
		TRY(elf_file_symbols(mini_debuginfo, &symbols));
	return write_symbols(&symbols, payload);
}

static bool is_worth_caching(const struct elf_file *file)
{
	for (size_t i = 0; file && i < file->section_count; i++) {
		const GElf_Shdr *header = &file->sections[i].header;

		if ((header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM) &&
		    header->sh_size >= BYTES_WORTH_CACHING)
			return true;
	}
	return file && elf_section_named(file, ".gnu_debugdata");
}

static struct blob_recipe recipe_of_symbols(struct binary *binary)
{
	bool is_cached = is_worth_caching(binary->file) || is_worth_caching(binary->debug.separate);

	return (struct blob_recipe){
		.key = binary_cache_key(binary, is_cached ? "symbols" : nullptr, SYMBOLS_VERSION),
		.search = binary->search,
		.build_parts = build_symbols,
		.context = binary,
		.is_lazy = true,
	};
}

struct sonde_error *binary_load_symbols(struct binary *binary)
{
	if (binary->symbols.blob.bytes)
		return blob_check(&binary->symbols.blob);
	struct blob_recipe recipe = recipe_of_symbols(binary);
	return tables_load(&binary->symbols, &recipe);
}

bool binary_was_seen_before(struct binary *binary)
{
	struct blob_recipe recipe = recipe_of_symbols(binary);

	return !binary->symbols.blob.is_new && blob_is_stored(&recipe);
}

static struct sonde_error *load_symbols(struct binary *binary)
{
	if (!binary->symbols.blob.bytes)
		TRY(binary_find_debug_files(binary));
	return binary_load_symbols(binary);
}

/* Reading checks the cache's blocks, and notes that it has; the symbols themselves never change. */
static struct tables *tables_of(const struct binary *binary)
{
	return (struct tables *)&binary->symbols;
}

static const struct stored_symbol *stored_symbol(const struct binary *binary, size_t number)
{
	return TABLE_ITEM(tables_of(binary), SYMBOL_TABLE, struct stored_symbol, number);
}

struct sonde_error *binary_symbol_count(struct binary *binary, size_t *count)
{
	TRY(load_symbols(binary));
	*count = TABLE_COUNT(&binary->symbols, SYMBOL_TABLE, struct stored_symbol);
	return nullptr;
}

struct symbol binary_symbol(const struct binary *binary, size_t number)
{
	const struct stored_symbol *stored = stored_symbol(binary, number);

	return (struct symbol){
		.name = tables_string(tables_of(binary), stored->name) ?: "",
		.version = tables_string(tables_of(binary), stored->version),
		.address = stored->address,
		.size = stored->size,
		.kind = MIN(stored->kind, SYMBOL_OTHER),
		.is_global = stored->is_global,
		.is_default_version = stored->is_default_version,
	};
}

struct sonde_error *binary_symbols_named(struct binary *binary, const char *name,
					 struct symbol_vec *symbols)
{
	size_t length = strlen(name);

	TRY(load_symbols(binary));
	struct map_search search = map_search(&binary->symbols, NAME_MAP, hash_stem(name));
	for (uint32_t number; map_next(&search, &number);) {
		struct symbol symbol = binary_symbol(binary, number);

		if (starts_with(symbol.name, name) &&
		    (!symbol.name[length] || symbol.name[length] == '.'))
			TRY(VEC_PUSH(symbols, symbol));
	}
	return blob_check(&binary->symbols.blob);
}

struct sonde_error *binary_object_called(struct binary *binary, const char *name,
					 struct symbol *object)
{
	AUTO_VEC struct symbol_vec symbols = {};

	TRY(binary_find_debug_files(binary));
	if (!binary->symbols.blob.bytes && !binary_was_seen_before(binary) &&
	    elf_file_object_called(binary->file, name, object))
		return nullptr;
	*object = (struct symbol){};
	TRY(binary_symbols_named(binary, name, &symbols));
	VEC_FOR_EACH(symbol, &symbols)
		if (!object->name && symbol->kind == SYMBOL_OBJECT && !strcmp(symbol->name, name))
			*object = *symbol;
	return nullptr;
}

static size_t count_up_to(struct binary *binary, uint64_t address)
{
	return tables_count_up_to(&binary->symbols, SYMBOL_TABLE, sizeof(struct stored_symbol),
				  address);
}

/* Assembly often gives no sizes: such a label reaches to the next one in its section of code. */
static bool label_reaches(struct binary *binary, const struct stored_symbol *label,
			  uint64_t address, bool is_last)
{
	struct section section;

	if (label->size || label->address == address)
		return !label->size;
	/* One inside a function ends with that. */
	if (label->enclosing)
		return false;
	if (!binary->file)
		return !is_last;
	return binary_section_at(binary, label->address, &section) && section.is_code &&
	       address - section.address < section.size;
}

/* One more than the number of the symbol that covers address, or 0. */
static size_t find_cover(struct binary *binary, uint64_t address)
{
	size_t end = count_up_to(binary, address);

	if (!end)
		return 0;
	uint64_t start = stored_symbol(binary, end - 1)->address;
	size_t first = end - 1;
	/* Most symbols have no alias. */
	if (first && stored_symbol(binary, first - 1)->address == start)
		first = start ? count_up_to(binary, start - 1) : 0;
	for (size_t i = first; i < end; i++)
		if (address - start < stored_symbol(binary, i)->size)
			return i + 1;
	for (size_t inner = first + 1, outer; inner; inner = outer) {
		outer = stored_symbol(binary, inner - 1)->enclosing;
		if (!outer || outer >= inner)
			break;
		const struct stored_symbol *candidate = stored_symbol(binary, outer - 1);
		if (address - candidate->address < candidate->size)
			return outer;
	}
	bool is_last = end == TABLE_COUNT(&binary->symbols, SYMBOL_TABLE, struct stored_symbol);
	return label_reaches(binary, stored_symbol(binary, first), address, is_last) ? first + 1
										     : 0;
}

struct sonde_error *binary_symbol_at(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	TRY(load_symbols(binary));
	if (!binary->latest.symbol.name || binary->latest.address != address) {
		size_t cover = find_cover(binary, address);

		binary->latest.address = address;
		binary->latest.symbol =
			cover ? binary_symbol(binary, cover - 1) : (struct symbol){};
	}
	*symbol = binary->latest.symbol;
	return blob_check(&binary->symbols.blob);
}

struct sonde_error *binary_symbols_at(struct binary *binary, uint64_t address,
				      struct symbol_vec *symbols)
{
	TRY(load_symbols(binary));
	size_t end = count_up_to(binary, address);
	for (size_t i = address ? count_up_to(binary, address - 1) : 0; i < end; i++)
		TRY(VEC_PUSH(symbols, binary_symbol(binary, i)));
	return blob_check(&binary->symbols.blob);
}
