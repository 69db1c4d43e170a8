/* Walking one unit. */
#include "dwarf/index/scan.h"

#include "base/hash.h"
#include "dwarf/fast_hash.h"

/* What a DIE's children inherit. */
struct frame {
	uint32_t scope;	     /* one more than the place of the innermost one, or 0 */
	uint32_t scope_hash; /* of the names around, outside functions */
	uint32_t body;	     /* one more than the place of the code that they are part of, or 0 */
	bool is_in_function;
};

struct walk {
	struct scanner *scanner;
	struct open_unit *unit;
	/* Only scopes are wanted. */
	bool is_visit;
	struct raw_die die;
	uint32_t offset;
	size_t depth;
	struct frame frames[MAX_DIE_DEPTH];
};

static die_ref current_ref(const struct walk *walk)
{
	return walk->unit->reader.unit->start + walk->offset;
}

static struct sonde_error *add_copy(struct walk *walk, uint32_t body, die_ref named_by)
{
	struct scanner *scanner = walk->scanner;

	TRY(VEC_PUSH(&scanner->pending,
		     (struct pending_name){ .die = named_by, .copy = scanner->copies.count }));
	return VEC_PUSH(&scanner->copies, (struct found_copy){ walk->offset, body - 1, 0 });
}

/* Linkers leave the DIEs of code that they drop, with addresses of 0, 1 or -1. */
static struct sonde_error *find_live_ranges(struct scanner *scanner, const struct raw_die *die,
					    struct range_vec *ranges)
{
	size_t first = ranges->count, kept = first;

	TRY(die_ranges(&scanner->current.reader, die, ranges));
	TRY(scanner_spend(scanner, ranges->count - first));
	for (size_t i = first; i < ranges->count; i++)
		if (range_contains(scanner->code, ranges->items[i].start))
			ranges->items[kept++] = ranges->items[i];
	ranges->count = kept;
	return nullptr;
}

static struct sonde_error *note_function(struct walk *walk, uint32_t *body)
{
	struct scanner *scanner = walk->scanner;
	const struct unit_reader *reader = &walk->unit->reader;
	struct range_vec *ranges = &scanner->function_ranges;
	struct found_body found = { .die = current_ref(walk) };
	size_t first = ranges->count;

	/* It is looked at once the unit has been walked. */
	__builtin_prefetch(die_string(reader, &walk->die, SLOT_NAME));
	if (!die_has(&walk->die, SLOT_LOW_PC) && !die_has(&walk->die, SLOT_RANGES))
		return nullptr;
	TRY(find_live_ranges(scanner, &walk->die, ranges));
	found.address = ranges->count > first ? ranges->items[first].start
					      : die_address(reader, &walk->die, SLOT_LOW_PC);
	if (!range_contains(scanner->code, found.address))
		return nullptr;
	found.address = die_address(reader, &walk->die, SLOT_ENTRY_PC) ?: found.address;
	TRY(VEC_PUSH(&scanner->bodies, found));
	*body = (uint32_t)scanner->bodies.count;
	return add_copy(walk, *body, found.die);
}

static struct sonde_error *note_inlined(struct walk *walk, uint32_t body)
{
	const uint32_t code =
		SLOT_BIT(SLOT_LOW_PC) | SLOT_BIT(SLOT_RANGES) | SLOT_BIT(SLOT_ENTRY_PC);
	die_ref origin = die_reference(&walk->unit->reader, &walk->die, SLOT_ORIGIN);

	return origin && walk->die.abbreviation->present & code ? add_copy(walk, body, origin)
								: nullptr;
}

static struct sonde_error *note_global(struct walk *walk)
{
	struct scanner *scanner = walk->scanner;
	struct found_global global = { .die = current_ref(walk) };
	const char *name = die_string(&walk->unit->reader, &walk->die, SLOT_NAME);

	if (!name)
		TRY(find_name(scanner, global.die, &name));
	global.name = name;
	__builtin_prefetch(name);
	return name ? VEC_PUSH(&scanner->globals, global) : nullptr;
}

/* Definitions with the same name, scope, place, tag and size count as one. */
static inline struct sonde_error *note_type(struct walk *walk, const struct frame *frame)
{
	struct scanner *scanner = walk->scanner;
	const struct number_vec *files = &walk->unit->files;
	const struct raw_die *die = &walk->die;
	const char *name = die_string(&walk->unit->reader, die, SLOT_NAME);

	if (!name || die_has(die, SLOT_DECLARATION))
		return nullptr;
	uint64_t listed = die_has(die, SLOT_FILE) ? die->values[SLOT_FILE] : UINT64_MAX;
	uint32_t file = listed < files->count ? files->items[listed] : 0;
	uint64_t details = mix_key((struct key){
		die_number(die, SLOT_LINE) << 32 | frame->scope_hash,
		die_number(die, SLOT_BYTE_SIZE) << 16 | die->abbreviation->tag,
	});
	/* Short names are in the DIE itself. A typedef often has the name of a struct. */
	uint64_t identity = die->forms[SLOT_NAME] == DW_FORM_string ? hash_bytes(name, strlen(name))
								    : (uintptr_t)name;
	uint64_t sighting = mix_key((struct key){ identity, details + file });
	uint64_t *recent =
		&scanner->recent
			 ->types[place_of_name(identity) ^ (die->abbreviation->role == ROLE_TYPE)];

	if (*recent == sighting)
		return nullptr;
	*recent = sighting;
	struct key key = { hash_string(name),
			   details + inventory_file_hash(&scanner->inventory, file) };
	return inventory_add_type(&scanner->inventory, key, current_ref(walk));
}

static struct sonde_error *note_import(struct walk *walk)
{
	die_ref unit = die_reference(&walk->unit->reader, &walk->die, SLOT_ORIGIN);

	return unit >> DIE_OFFSET_BITS == SOURCE_ALTERNATE ? VEC_PUSH(&walk->scanner->imports, unit)
							   : nullptr;
}

/* inner starts as a copy of the frame that the DIE is in. */
static inline struct sonde_error *note_die(struct walk *walk, enum role role, struct frame *inner)
{
	bool wants_data = !inner->is_in_function && !walk->scanner->wants_only_code;

	switch (role) {
	case ROLE_FUNCTION:
		inner->is_in_function = true;
		inner->body = 0;
		return note_function(walk, &inner->body);
	case ROLE_INLINED:
		return inner->body ? note_inlined(walk, inner->body) : nullptr;
	case ROLE_RECORD:
	case ROLE_TYPE:
		return wants_data ? note_type(walk, inner) : nullptr;
	case ROLE_VARIABLE:
		return wants_data && die_has(&walk->die, SLOT_VALUE) ? note_global(walk) : nullptr;
	case ROLE_IMPORT:
		return note_import(walk);
	default:
		return nullptr;
	}
}

static bool has_children_of_interest(const struct walk *walk, enum role role)
{
	bool has_scopes = walk->unit->reader.facts.has_scopes;

	if (role == ROLE_FUNCTION)
		return has_scopes || !die_has(&walk->die, SLOT_DECLARATION);
	return role == ROLE_RECORD
		       ? has_scopes
		       : role == ROLE_INLINED || role == ROLE_BLOCK || role == ROLE_NAMESPACE;
}

/* The offset in the unit of the DIE's next sibling; 0 if it does not say, or points backwards. */
static uint64_t sibling_offset(const struct walk *walk, size_t position)
{
	const struct raw_die *die = &walk->die;

	if (!die_has(die, SLOT_SIBLING) || die->forms[SLOT_SIBLING] < DW_FORM_ref1 ||
	    die->forms[SLOT_SIBLING] > DW_FORM_ref_udata)
		return 0;
	return die->values[SLOT_SIBLING] >= position ? die->values[SLOT_SIBLING] : 0;
}

static struct sonde_error *open_scope(struct walk *walk, struct frame *inner)
{
	struct name_scope scope = { .start = walk->offset,
				    .end = UINT32_MAX,
				    .parent = inner->scope };
	const char *name = die_string(&walk->unit->reader, &walk->die, SLOT_NAME);

	if (name && !walk->is_visit && !inner->is_in_function)
		inner->scope_hash = (uint32_t)fast_hash_more(inner->scope_hash, name, strlen(name));
	TRY(VEC_PUSH(&walk->unit->scopes, scope));
	inner->scope = (uint32_t)walk->unit->scopes.count;
	return nullptr;
}

static inline struct sonde_error *descend(struct walk *walk, enum role role, struct frame inner)
{
	if (walk->depth + 1 == MAX_DIE_DEPTH)
		return unit_damaged(walk->unit->reader.unit, "nests DIEs more than 1024 deep");
	if (walk->unit->reader.facts.has_scopes &&
	    (role == ROLE_NAMESPACE || role == ROLE_RECORD || role == ROLE_FUNCTION))
		TRY(open_scope(walk, &inner));
	walk->frames[++walk->depth] = inner;
	return nullptr;
}

static inline void ascend(struct walk *walk)
{
	uint32_t scope = walk->frames[walk->depth--].scope;

	if (scope != walk->frames[walk->depth].scope)
		walk->unit->scopes.items[scope - 1].end = walk->offset;
}

/* Depth 0 holds the children of the root. */
static struct sonde_error *walk_dies(struct walk *walk)
{
	const struct unit_reader *reader = &walk->unit->reader;
	struct cursor cursor = walk->unit->after_root;

	while (skip_inert_dies(reader, &cursor), cursor_left(&cursor)) {
		walk->offset = (uint32_t)cursor_offset(&cursor);
		uint64_t code = read_uleb(&cursor);
		const struct abbreviation *abbreviation = abbreviation_of(reader, code);

		if (!abbreviation) {
			if (code)
				return unit_damaged(reader->unit, "has a DIE of an undefined kind");
			if (!walk->depth)
				break;
			ascend(walk);
			continue;
		}
		read_attributes(reader, abbreviation, &cursor, &walk->die);
		enum role role = abbreviation->role;
		struct frame inner = walk->frames[walk->depth];
		if (role != ROLE_OTHER && !walk->is_visit && !cursor.overrun)
			TRY(note_die(walk, role, &inner));
		if (!abbreviation->has_children)
			continue;
		uint64_t sibling = has_children_of_interest(walk, role)
					   ? 0
					   : sibling_offset(walk, cursor_offset(&cursor));
		if (sibling)
			cursor_seek(&cursor, sibling);
		else
			TRY(descend(walk, role, inner));
	}
	return cursor.overrun ? unit_damaged(reader->unit, "ends within a DIE") : nullptr;
}

static struct sonde_error *walk_unit(struct scanner *scanner, struct open_unit *unit, bool is_visit)
{
	struct walk walk;

	walk.die = (struct raw_die){};
	walk.scanner = scanner;
	walk.unit = unit;
	walk.is_visit = is_visit;
	walk.depth = 0;
	walk.frames[0] = (struct frame){};
	unit->has_scopes = true;
	return walk_dies(&walk);
}

struct sonde_error *find_scopes(struct scanner *scanner, struct open_unit *unit)
{
	return unit->has_scopes || !unit->reader.facts.has_scopes ? nullptr
								  : walk_unit(scanner, unit, true);
}

static bool covers(const struct address_range *ranges, size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (range_contains(ranges[i], address))
			return true;
	return false;
}

/*
 * A split unit is covered by its skeleton's ranges. Others are also covered by their functions: gas
 * leaves sections out of a unit's ranges, which are then few.
 */
static struct sonde_error *note_coverage(struct scanner *scanner, const struct raw_die *root)
{
	enum { FEW_RANGES = 16 };
	size_t first = scanner->ranges.count;

	if (scanner->current.reader.unit->skeleton)
		return nullptr;
	TRY(find_live_ranges(scanner, root, &scanner->ranges));
	size_t count = scanner->ranges.count - first;
	VEC_FOR_EACH(range, &scanner->function_ranges)
		if (!count || (count <= FEW_RANGES &&
			       !covers(scanner->ranges.items + first, count, range->start)))
			TRY(VEC_PUSH(&scanner->ranges, *range));
	if (scanner->ranges.count > first)
		VEC_FOR_EACH(file, &scanner->current.files)
			if (*file)
				TRY(VEC_PUSH(&scanner->files, *file));
	return nullptr;
}

static struct findings_mark mark_of(const struct scanner *scanner)
{
	return (struct findings_mark){ scanner->bodies.count, scanner->copies.count,
				       scanner->globals.count, scanner->files.count,
				       scanner->ranges.count };
}

struct sonde_error *scan_unit(struct scanner *scanner, const struct unit *unit,
			      struct unit_findings *findings)
{
	struct open_unit *current = &scanner->current;
	struct raw_die root = {};

	if (!scanner->recent)
		scanner->recent = calloc(1, sizeof(*scanner->recent));
	TRY_ALLOC(scanner->recent);
	scanner->pending.count = scanner->function_ranges.count = 0;
	findings->first = mark_of(scanner);
	TRY(open_unit_begin(scanner, current, unit, &root));
	TRY(load_files(scanner, current));
	if (root.abbreviation->has_children)
		TRY(walk_unit(scanner, current, false));
	for (size_t i = findings->first.globals; i < scanner->globals.count; i++)
		scanner->globals.items[i].name_hash = hash_string(scanner->globals.items[i].name);
	TRY(name_copies(scanner));
	TRY(note_coverage(scanner, &root));
	scanner->has_cross_references |= current->reader.refers_to_others;
	findings->end = mark_of(scanner);
	findings->scanner = scanner;
	findings->facts = current->reader.facts;
	findings->dwo_name =
		unit->skeleton ? nullptr : die_string(&current->reader, &root, SLOT_DWO_NAME);
	return nullptr;
}

struct sonde_error *scanner_spend(struct scanner *scanner, size_t items)
{
	if (items > scanner->allowance)
		return unit_damaged(scanner->current.reader.unit,
				    "goes through the same tables over and over");
	scanner->allowance -= items;
	return nullptr;
}

void scanner_close_units(struct scanner *scanner)
{
	VEC_FOR_EACH(other, &scanner->others) {
		if (*other)
			open_unit_free(*other);
		free(*other);
	}
	vec_free(&scanner->others);
}

void scanner_free(struct scanner *scanner)
{
	inventory_free(&scanner->inventory);
	arena_free(&scanner->arena);
	vec_free(&scanner->folder_hashes);
	vec_free(&scanner->bodies);
	vec_free(&scanner->copies);
	vec_free(&scanner->globals);
	vec_free(&scanner->files);
	vec_free(&scanner->ranges);
	vec_free(&scanner->imports);
	vec_free(&scanner->pending);
	vec_free(&scanner->origins);
	vec_free(&scanner->function_ranges);
	open_unit_free(&scanner->current);
	scanner_close_units(scanner);
	free(scanner->recent);
	line_header_free(&scanner->line_header);
	text_free(&scanner->scratch);
}
