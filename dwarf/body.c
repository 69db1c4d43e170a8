/* Reads a function's tree of inlined copies. */
#include "dwarf/body.h"

#include <ctype.h>
#include <dwarf.h>

#include "dwarf/demangle.h"
#include "dwarf/index/format.h"
#include "dwarf/values/attribute.h"

enum { LONGEST_PADDING = 16, KEPT_ORIGINS = 127 };

/* An instance while the array still moves. */
struct draft {
	struct instance instance;
	size_t caller;
	size_t last;
};

struct reader {
	struct code_unit *unit;
	struct VEC_OF(struct draft) drafts;
	struct range_vec ranges;
};

bool names_a_closure(const char *name)
{
	const char *literal = name ? strstr(name, ".func") : nullptr;

	return name && (name[0] == '{' || starts_with(name, "operator()") ||
			(literal && isdigit((unsigned char)literal[strlen(".func")])));
}

bool subprogram_entry(Dwarf_Die *die, uint64_t *address)
{
	Dwarf_Addr base, end;

	/* Compilers list the range with the entry first, wherever the cold part lies. */
	return !dwarf_entrypc(die, address) || dwarf_ranges(die, 0, &base, address, &end) > 0;
}

static void read_entry(struct instance *instance)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_tag(&instance->die) == DW_TAG_subprogram) {
		instance->has_entry = subprogram_entry(&instance->die, &instance->entry_address);
		return;
	}
	instance->entry_address = instance->range_count ? instance->ranges[0].start : 0;
	if (!dwarf_attr(&instance->die, DW_AT_entry_pc, &attribute))
		return;
	instance->has_entry = true;
	if (dwarf_formaddr(&attribute, &instance->entry_address) &&
	    !dwarf_formudata(&attribute, &offset))
		instance->entry_address += offset;
	instance->entry_view = (uint32_t)die_number(&instance->die, DW_AT_GNU_entry_view);
}

static struct sonde_error *read_ranges(struct reader *reader, struct instance *instance)
{
	Dwarf_Addr base, start, end;

	reader->ranges.count = 0;
	for (ptrdiff_t next = 0;
	     (next = dwarf_ranges(&instance->die, next, &base, &start, &end)) > 0;)
		if (start <= end)
			TRY(VEC_PUSH(&reader->ranges, (struct address_range){ start, end }));
	instance->ranges = VEC_COPY_TO(&reader->unit->arena, &reader->ranges);
	TRY_ALLOC(instance->ranges);
	instance->range_count = reader->ranges.count;
	return nullptr;
}

/* What all inlined copies of one function have in common. */
struct inlined_origin {
	const void *address; /* of its DIE */
	struct source_position definition;
	bool is_closure;
};

static struct sonde_error *read_origin(struct binary *binary, Dwarf_Die *die,
				       struct inlined_origin *origin)
{
	TRY(die_file(binary, die, DW_AT_decl_file, &origin->definition.file));
	origin->definition.line = (uint32_t)die_number(die, DW_AT_decl_line);
	origin->definition.column = (uint32_t)die_number(die, DW_AT_decl_column);
	origin->is_closure = names_a_closure(dwarf_diename(die));
	return nullptr;
}

/* A unit has many copies of few functions, so it keeps the last origin for each hash value. */
static struct sonde_error *find_origin(struct code_unit *unit, Dwarf_Die *die,
				       struct inlined_origin *origin)
{
	Dwarf_Die abstract;

	if (dwarf_tag(die) != DW_TAG_inlined_subroutine ||
	    !die_follow(die, DW_AT_abstract_origin, &abstract))
		return read_origin(unit->binary, die, origin);
	if (!unit->origins)
		TRY_ALLOC(unit->origins =
				  ARENA_ARRAY(&unit->arena, struct inlined_origin, KEPT_ORIGINS));
	struct inlined_origin *kept = &unit->origins[(uintptr_t)abstract.addr % KEPT_ORIGINS];

	if (kept->address != abstract.addr) {
		TRY(read_origin(unit->binary, &abstract, origin));
		*kept = *origin;
		kept->address = abstract.addr;
	}
	*origin = *kept;
	return nullptr;
}

static struct sonde_error *read_positions(struct code_unit *unit, struct instance *instance)
{
	Dwarf_Die *die = &instance->die;
	struct inlined_origin origin;

	TRY(find_origin(unit, die, &origin));
	instance->is_closure = origin.is_closure;
	instance->definition = origin.definition;
	instance->call.line = (uint32_t)die_number(die, DW_AT_call_line);
	instance->call.column = (uint32_t)die_number(die, DW_AT_call_column);
	return die_file(unit->binary, die, DW_AT_call_file, &instance->call.file);
}

static struct sonde_error *read_instance(struct reader *reader, Dwarf_Die *die, size_t caller,
					 unsigned int depth);

static struct sonde_error *read_children(struct reader *reader, Dwarf_Die *parent, size_t caller,
					 unsigned int depth)
{
	Dwarf_Die die;

	if (depth > MAX_SCOPE_DEPTH)
		return sonde_error_new(SONDE_ERROR_LIMIT, "a function's scopes nest deeper than %d",
				       MAX_SCOPE_DEPTH);
	if (dwarf_child(parent, &die))
		return nullptr;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine)
			TRY(read_instance(reader, &die, caller, depth + 1));
		else if (tag == DW_TAG_lexical_block)
			TRY(read_children(reader, &die, caller, depth + 1));
	} while (!dwarf_siblingof(&die, &die));
	return nullptr;
}

static struct sonde_error *read_instance(struct reader *reader, Dwarf_Die *die, size_t caller,
					 unsigned int depth)
{
	struct draft draft = { { .die = *die, .ref = debuginfo_ref(reader->unit->binary, die) },
			       .caller = caller };
	size_t index = reader->drafts.count;

	TRY(read_ranges(reader, &draft.instance));
	read_entry(&draft.instance);
	if (!draft.instance.range_count && !draft.instance.has_entry)
		return nullptr;
	TRY(read_positions(reader->unit, &draft.instance));
	TRY(VEC_PUSH(&reader->drafts, draft));
	TRY(read_children(reader, die, index, depth));
	reader->drafts.items[index].last = reader->drafts.count - 1;
	return nullptr;
}

static void free_reader(struct reader *reader)
{
	vec_free(&reader->drafts);
	vec_free(&reader->ranges);
}

static struct sonde_error *read_instances(struct body *body, Dwarf_Die *die)
{
	AUTO(free_reader) struct reader reader = { .unit = body->unit };

	TRY(read_instance(&reader, die, 0, 0));
	body->instance_count = reader.drafts.count;
	body->instances = ARENA_ARRAY(&body->unit->arena, struct instance, body->instance_count);
	TRY_ALLOC(body->instances);
	body->unit->arena_size += sizeof(*body) + body->instance_count * sizeof(struct instance);
	for (size_t i = 0; i < body->instance_count; i++) {
		const struct draft *draft = &reader.drafts.items[i];

		body->instances[i] = draft->instance;
		body->instances[i].caller = i ? &body->instances[draft->caller] : nullptr;
		body->instances[i].last = &body->instances[draft->last];
	}
	return nullptr;
}

/* gcc's DIE may leave out the padding of -fpatchable-function-entry, which callers do run. */
uint64_t first_instruction_of(const struct symbol *symbol, uint64_t entry)
{
	return symbol->name && entry - symbol->address <= MIN(LONGEST_PADDING, symbol->size - 1)
		       ? symbol->address
		       : entry;
}

struct sonde_error *body_open(struct binary *binary, die_ref subprogram, struct body **body)
{
	struct code_unit *unit = nullptr;
	Dwarf_Die die, unit_die;

	*body = nullptr;
	TRY(debuginfo_die(binary, subprogram, &die));
	if (!dwarf_diecu(&die, &unit_die, nullptr, nullptr))
		return nullptr;
	TRY(code_unit_open(binary, debuginfo_ref(binary, &unit_die), &unit));
	HASH_FIND(hh, unit->bodies, &subprogram, sizeof(subprogram), *body);
	if (*body)
		return nullptr;

	struct body *opened = ARENA_NEW(&unit->arena, struct body);
	TRY_ALLOC(opened);
	*opened = (struct body){ .ref = subprogram, .binary = binary, .unit = unit };
	TRY(read_instances(opened, &die));
	if (!opened->instance_count)
		return nullptr;
	TRY(binary_symbol_at(binary, opened->instances->entry_address, &opened->symbol));
	opened->first_instruction =
		first_instruction_of(&opened->symbol, opened->instances->entry_address);
	HASH_ADD(hh, unit->bodies, ref, sizeof(subprogram), opened);
	TRY_ALLOC(HASH_WAS_ADDED(opened));
	*body = opened;
	return nullptr;
}

static struct sonde_error *body_covering(struct binary *binary, uint64_t address,
					 struct body **body)
{
	die_ref unit_ref = 0, subprogram = 0;
	struct code_unit *unit = nullptr;

	*body = nullptr;
	if (binary_has_debuginfo(binary))
		TRY(index_unit_at(binary, address, &unit_ref));
	if (!unit_ref)
		return nullptr;
	TRY(code_unit_open(binary, unit_ref, &unit));
	TRY(code_unit_function_at(unit, address, &subprogram));
	return subprogram ? body_open(binary, subprogram, body) : nullptr;
}

struct sonde_error *body_at(struct binary *binary, uint64_t address, struct body **body)
{
	struct symbol symbol;

	TRY(body_covering(binary, address, body));
	if (*body || !binary_has_debuginfo(binary))
		return nullptr;
	TRY(binary_symbol_at(binary, address, &symbol));
	if (!symbol.name || !symbol.size || address - symbol.address >= LONGEST_PADDING)
		return nullptr;
	TRY(body_covering(binary, symbol.address + MIN(LONGEST_PADDING, symbol.size - 1), body));
	if (*body && (*body)->first_instruction != symbol.address)
		*body = nullptr;
	return nullptr;
}

struct sonde_error *body_need_flow(struct body *body)
{
	const struct instance *own = body->instances;

	if (body->flow)
		return nullptr;
	TRY(flow_build(body->binary, own->ranges, own->range_count, own->entry_address,
		       &body->unit->arena, &body->flow));
	body->unit->arena_size += body->flow->count * sizeof(struct flow_step);
	return nullptr;
}

struct instance *body_instance(const struct body *body, die_ref ref)
{
	size_t count = COUNT_UP_TO(body->instances, body->instance_count, ref, ref);

	return count && body->instances[count - 1].ref == ref ? &body->instances[count - 1]
							      : nullptr;
}

bool instance_covers(const struct instance *instance, uint64_t address)
{
	for (size_t i = 0; i < instance->range_count; i++)
		if (range_contains(instance->ranges[i], address))
			return true;
	return false;
}

struct instance *body_innermost_at(const struct body *body, uint64_t address)
{
	struct instance *innermost = body->instances;

	for (struct instance *next = innermost + 1; next <= innermost->last;) {
		if (instance_covers(next, address))
			innermost = next++;
		else
			next = next->last + 1;
	}
	return innermost;
}

struct sonde_error *instance_function(const struct body *body, struct instance *instance,
				      struct indexed_function *found)
{
	const char *name = die_linkage_name(&instance->die) ?: dwarf_diename(&instance->die);
	AUTO_VEC struct function_vec functions = {};
	AUTO_VEC struct copy_vec copies = {};

	*found = (struct indexed_function){};
	if (!name)
		return nullptr;
	TRY(index_functions_named(body->binary, name, &functions));
	if (!functions.count && dwarf_diename(&instance->die)) {
		name = dwarf_diename(&instance->die);
		AUTO_FREE char *stem = strndup(name, plain_name_length(name));

		TRY_ALLOC(stem);
		TRY(index_functions_named(body->binary, stem, &functions));
	}
	VEC_FOR_EACH(function, &functions) {
		if (function->line != instance->definition.line)
			continue;
		copies.count = 0;
		TRY(index_copies(body->binary, function->number, &copies));
		VEC_FOR_EACH(copy, &copies) {
			if (copy->die == instance->ref) {
				*found = *function;
				return nullptr;
			}
		}
	}
	return nullptr;
}

/* gcc gives a static C++ function no linkage name, so only the index knows its namespaces. */
static struct sonde_error *find_name(const struct body *body, struct instance *instance)
{
	const char *linkage_name = die_linkage_name(&instance->die);
	struct indexed_function function = {};

	bool has_mangled_name = linkage_name && is_mangled(linkage_name);
	if (has_mangled_name) {
		TRY(binary_demangle(body->binary, linkage_name, &instance->name));
		if (!is_mangled(instance->name))
			return nullptr;
	}
	if (has_mangled_name || (body->symbol.name && is_mangled(body->symbol.name)))
		TRY(instance_function(body, instance, &function));
	instance->name = function.qualified_name ?: dwarf_diename(&instance->die);
	if (!instance->name && !instance->caller && body->symbol.name)
		return binary_demangle(body->binary, body->symbol.name, &instance->name);
	return nullptr;
}

struct sonde_error *instance_name(const struct body *body, struct instance *instance,
				  const char **name)
{
	if (!instance->name)
		TRY(find_name(body, instance));
	*name = instance->name ?: "(unnamed)";
	return nullptr;
}

struct sonde_error *instance_point(const struct body *body, struct instance *instance,
				   uint64_t address, struct source_position position,
				   struct code_point *point)
{
	*point = (struct code_point){
		.address = address,
		.view = LAST_VIEW,
		.place = { .file = position.file, .line = position.line },
		.function_line = instance->definition.line,
		.function = instance->ref,
		.subprogram = body->ref,
		.entry_address = body->first_instruction,
		.is_inlined = instance->caller != nullptr,
		.statement_end = address,
	};
	return instance_name(body, instance, &point->place.function);
}
