#include "probe/program/ifunc.h"

#include "dwarf/linkage.h"
#include "dwarf/stack_frames.h"
#include "probe/program/code.h"

enum { MAX_HELPER_DEPTH = 2, MAX_TABLE_LENGTH = 64, REGISTER_COUNT = 64, MAX_COMPARED = 512 };

void implementations_free(struct implementations *implementations)
{
	vec_free(&implementations->entries);
}

static bool holds_address(const struct address_vec *addresses, uint64_t wanted)
{
	VEC_FOR_EACH(address, addresses)
		if (*address == wanted)
			return true;
	return false;
}

static bool is_text_at(struct binary *binary, uint64_t address, const char *text)
{
	const uint8_t *bytes = binary_bytes(binary, address, strlen(text));

	return bytes && !memcmp(bytes, text, strlen(text));
}

static struct sonde_error *offer(struct binary *binary, uint64_t address,
				 struct implementations *found, bool *is_function)
{
	struct address_range range;
	struct section section;
	struct symbol symbol;

	*is_function = binary_section_at(binary, address, &section) && section.is_code;
	if (!*is_function) {
		found->may_use_vdso |= is_text_at(binary, address, "__vdso_") ||
				       is_text_at(binary, address, "__kernel_");
		return nullptr;
	}
	TRY(binary_symbol_at(binary, address, &symbol));
	*is_function = (symbol.name && symbol.address == address) ||
		       (unwound_range_at(binary, address, &range) && range.start == address);
	if (!*is_function || holds_address(&found->entries, address))
		return nullptr;
	return VEC_PUSH(&found->entries, address);
}

/* address is that of a function, or of up to count pointers to functions. */
static struct sonde_error *offer_with_pointers(struct binary *binary, uint64_t address,
					       size_t count, struct implementations *found)
{
	struct symbol table;
	bool is_function;
	uint64_t pointer;

	TRY(offer(binary, address, found, &is_function));
	if (is_function)
		return nullptr;
	TRY(binary_symbol_at(binary, address, &table));
	if (!count && table.name && table.kind == SYMBOL_OBJECT)
		count = MIN((table.address + table.size - address) / sizeof(pointer),
			    MAX_TABLE_LENGTH);
	for (size_t i = 0; i < count; i++)
		if (linkage_pointer_at(binary, address + i * sizeof(pointer), &pointer))
			TRY(offer(binary, pointer, found, &is_function));
	return nullptr;
}

/* arm64 makes an address from a page in a register and an offset. 0 if at makes none. */
static uint64_t address_made(const struct instruction *at, const uint64_t pages[REGISTER_COUNT])
{
	uint64_t displacement = (uint64_t)at->memory.displacement;

	if (at->memory.scale && at->memory.base == NO_REGISTER)
		return displacement;
	if (at->memory.scale)
		return pages[at->memory.base] ? pages[at->memory.base] + displacement : 0;
	if (at->is_addition && __builtin_popcountll(at->reads) == 1)
		return pages[__builtin_ctzll(at->reads)] + at->constant;
	return at->constant;
}

static struct sonde_error *collect(struct binary *binary, uint64_t function, int depth,
				   struct implementations *found)
{
	bool has_absolute_addresses = linkage_load_kind(binary) == LOAD_AT_LINK_ADDRESS;
	AUTO(code_free) struct function_code code = {};
	uint64_t pages[REGISTER_COUNT] = {};

	TRY(code_read_at(&code, binary, function));
	VEC_FOR_EACH(at, &code.instructions) {
		uint64_t address = address_made(at, pages);
		bool is_number = !at->memory.scale && !at->is_addition && !has_absolute_addresses;
		bool is_one_pointer = at->reads_memory && at->memory.index == NO_REGISTER;
		bool leaves = at->target && !code_holds(&code, at->target);

		if (at->is_page_address && at->writes)
			pages[__builtin_ctzll(at->writes)] = address;
		else if (address && !is_number && at->writes && !at->is_indirect)
			TRY(offer_with_pointers(binary, address, is_one_pointer, found));
		if (leaves && depth < MAX_HELPER_DEPTH)
			TRY(collect(binary, at->target, depth + 1, found));
	}
	return nullptr;
}

static struct sonde_error *check_calls_between(struct binary *binary, struct implementations *found)
{
	AUTO(code_free) struct function_code code = {};

	VEC_FOR_EACH(entry, &found->entries) {
		TRY(code_read_at(&code, binary, *entry));
		VEC_FOR_EACH(at, &code.instructions)
			found->call_each_other |=
				at->target != *entry && holds_address(&found->entries, at->target);
	}
	return nullptr;
}

static struct sonde_error *find_sharer(struct binary *binary, struct symbol resolver,
				       struct implementations *found)
{
	size_t count, compared = 0;
	uint64_t previous = 0;

	TRY(binary_symbol_count(binary, &count));
	for (size_t i = 0; i < count && compared < MAX_COMPARED; i++) {
		AUTO(implementations_free) struct implementations other = {};
		struct symbol symbol = binary_symbol(binary, i);

		if (symbol.kind != SYMBOL_INDIRECT_FUNCTION || symbol.address == resolver.address ||
		    symbol.address == previous || !symbol.is_global)
			continue;
		previous = symbol.address;
		compared++;
		TRY(collect(binary, symbol.address, 0, &other));
		VEC_FOR_EACH(entry, &other.entries)
			if (holds_address(&found->entries, *entry))
				found->shared_with = symbol.name;
	}
	return nullptr;
}

struct sonde_error *ifunc_implementations(struct binary *binary, struct symbol resolver,
					  struct implementations *found)
{
	TRY(collect(binary, resolver.address, 0, found));
	TRY(check_calls_between(binary, found));
	return find_sharer(binary, resolver, found);
}
