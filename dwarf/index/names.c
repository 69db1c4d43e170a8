/*
 * What a DIE is called and where it is defined. A copy of a function says little itself: the rest
 * is on its abstract origin and on that one's declaration, which may be in other units and files.
 */
#include "dwarf/fast_hash.h"
#include "dwarf/index/scan.h"

/* A copy, an abstract instance, the same again for LTO, and a declaration make five. */
enum { MAX_ORIGINS = 16, MAX_QUALIFIER_LENGTH = 64 * 1024 };

struct description {
	enum role role;
	const char *name;
	/* gcc gives each kind of constructor its own, and their declaration one that they share. */
	const char *own_linkage_name;
	const char *linkage_name;
	uint32_t line;
	struct open_unit *file_unit; /* the one that file is a number in, or NULL */
	uint64_t file;
	/* The last DIE of the chain, whose parents qualify the name. */
	struct open_unit *unit;
	uint64_t offset;
};

static bool unit_holds(const struct unit *unit, die_ref die)
{
	return die - unit->root < cursor_left(&unit->bytes);
}

size_t unit_holding(const struct unit_vec *units, die_ref die)
{
	size_t count = COUNT_UP_TO(units->items, units->count, start, die);

	return count && unit_holds(&units->items[count - 1], die) ? count - 1 : units->count;
}

struct sonde_error *open_unit_begin(struct scanner *scanner, struct open_unit *open,
				    const struct unit *unit, struct raw_die *root)
{
	open->has_files = open->has_scopes = false;
	open->files.count = open->scopes.count = 0;
	TRY(unit_reader_prepare(&open->reader, unit, ALL_DIES));
	TRY(unit_reader_read_root(&open->reader, root, &open->after_root));
	return scanner_spend(scanner, open->reader.effort);
}

void open_unit_free(struct open_unit *open)
{
	unit_reader_free(&open->reader);
	vec_free(&open->files);
	vec_free(&open->scopes);
}

static struct sonde_error *open_unit_of(struct scanner *scanner, die_ref die,
					struct open_unit **open)
{
	struct raw_die root;

	*open = &scanner->current;
	if (unit_holds(scanner->current.reader.unit, die))
		return nullptr;
	size_t place = unit_holding(scanner->units, die);
	if (place == scanner->units->count)
		return unit_damaged(scanner->current.reader.unit,
				    "refers to a DIE that is not there");
	while (scanner->others.count <= place)
		TRY(VEC_PUSH(&scanner->others, nullptr));
	*open = scanner->others.items[place];
	if (*open)
		return nullptr;
	*open = scanner->others.items[place] = calloc(1, sizeof(**open));
	TRY_ALLOC(*open);
	if (die >> DIE_OFFSET_BITS == SOURCE_ALTERNATE)
		TRY(VEC_PUSH(&scanner->imports, die));
	return open_unit_begin(scanner, *open, &scanner->units->items[place], &root);
}

static void take_attributes(struct description *description, const struct raw_die *die)
{
	const struct unit_reader *reader = &description->unit->reader;

	description->role = die->abbreviation->role;
	if (!description->name)
		description->name = die_string(reader, die, SLOT_NAME);
	description->linkage_name =
		die_string(reader, die, SLOT_LINKAGE_NAME) ?: description->linkage_name;
	if (!description->own_linkage_name)
		description->own_linkage_name = description->linkage_name;
	if (!description->line)
		description->line = (uint32_t)die_number(die, SLOT_LINE);
	if (!description->file_unit && die_has(die, SLOT_FILE)) {
		description->file_unit = description->unit;
		description->file = die_number(die, SLOT_FILE);
	}
}

static struct sonde_error *describe(struct scanner *scanner, die_ref ref,
				    struct description *description)
{
	*description = (struct description){};
	for (size_t i = 0; i < MAX_ORIGINS; i++) {
		struct raw_die die = {};

		TRY(open_unit_of(scanner, ref, &description->unit));
		const struct unit_reader *reader = &description->unit->reader;
		struct cursor cursor = reader->unit->bytes;
		description->offset = ref - reader->unit->start;
		cursor_seek(&cursor, description->offset);
		TRY(read_die(reader, &cursor, &die));
		take_attributes(description, &die);
		ref = die_reference(reader, &die, SLOT_ORIGIN);
		if (!ref)
			return nullptr;
	}
	return unit_damaged(scanner->current.reader.unit, "has a DIE that is its own origin");
}

struct sonde_error *find_name(struct scanner *scanner, die_ref die, const char **name)
{
	struct description description;

	TRY(describe(scanner, die, &description));
	*name = description.name;
	return nullptr;
}

/* Before DWARF 5, each line table has its own copies of the names. */
static uint64_t identity_of(const struct line_header *header, const char *name)
{
	return header->version >= 5 ? (uintptr_t)name : hash_string(name);
}

static struct sonde_error *number_file(struct scanner *scanner, const struct line_file *file,
				       uint32_t *number)
{
	const struct address_vec *folders = &scanner->folder_hashes;
	uint64_t folder = file->directory < folders->count ? folders->items[file->directory] : 0;
	uint64_t hash =
		mix_key((struct key){ folder, identity_of(&scanner->line_header, file->name) });
	struct sighting *recent = &scanner->recent->files[hash % RECENT_FILES];
	struct text *path = &scanner->scratch;

	if (!folder || recent->hash != hash) {
		line_header_directory(&scanner->line_header, file->directory, path);
		path_walk(path, file->name);
		TRY(text_check(path));
		TRY(inventory_add_file(&scanner->inventory, text_string(path), &scanner->arena,
				       &recent->number));
		recent->hash = hash;
	}
	*number = recent->number;
	return nullptr;
}

struct sonde_error *read_line_header(struct scanner *scanner, const struct open_unit *unit)
{
	const struct unit_facts *facts = &unit->reader.facts;
	struct line_header *header = &scanner->line_header;

	TRY(error_within(line_header_read(&facts->linked_file->lines, facts->lines,
					  facts->compile_directory, header),
			 "%s", facts->linked_file->path));
	return scanner_spend(scanner, header->directories.count + header->files.count);
}

struct sonde_error *load_files(struct scanner *scanner, struct open_unit *unit)
{
	const struct line_header *header = &scanner->line_header;

	if (unit->has_files || !unit->reader.facts.has_lines)
		return nullptr;
	unit->has_files = true;
	TRY(read_line_header(scanner, unit));
	uint64_t own = identity_of(header, line_header_own_directory(header));
	scanner->folder_hashes.count = 0;
	VEC_FOR_EACH(folder, &header->directories)
		TRY(VEC_PUSH(&scanner->folder_hashes,
			     mix_key((struct key){ **folder == '/' ? 0 : own,
						   identity_of(header, *folder) })));
	VEC_FOR_EACH(file, &header->files) {
		uint32_t number = 0;

		if (file->name)
			TRY(number_file(scanner, file, &number));
		TRY(VEC_PUSH(&unit->files, number));
	}
	return nullptr;
}

/* The innermost scope that has the DIE at offset among its descendants, or NULL. */
static struct name_scope *scope_around(struct open_unit *unit, uint64_t offset)
{
	struct name_scope *scopes = unit->scopes.items;
	size_t place = COUNT_UP_TO(scopes, unit->scopes.count, start, offset - 1);

	while (place && scopes[place - 1].end <= offset)
		place = scopes[place - 1].parent;
	return place ? &scopes[place - 1] : nullptr;
}

/* The named scope that qualifies a name, or NULL. The class of a lambda, for one, has no name. */
static struct sonde_error *find_qualifier(struct scanner *scanner,
					  const struct description *described, size_t depth,
					  const struct name_scope **qualifier)
{
	const struct unit *unit = described->unit->reader.unit;
	struct description description;

	if (depth == MAX_NAME_DEPTH)
		return unit_damaged(unit, "nests names more than 256 deep");
	TRY(find_scopes(scanner, described->unit));
	struct name_scope *scope = scope_around(described->unit, described->offset);
	if (scope && !scope->is_named) {
		TRY(describe(scanner, unit->start + scope->start, &description));
		TRY(find_qualifier(scanner, &description, depth + 1, &scope->outer));
		scope->name = !description.name && description.role == ROLE_NAMESPACE
				      ? "(anonymous namespace)"
				      : description.name;
		scope->hash = mix_key((struct key){ scope->outer ? scope->outer->hash : 0,
						    hash_string(scope->name) });
		scope->is_named = true;
	}
	*qualifier = scope && !scope->name ? scope->outer : scope;
	return nullptr;
}

/* Names are cut, or a file could make ones whose total size is the square of its own. */
static void add_qualifier(struct text *text, const struct name_scope *scope, size_t depth)
{
	if (!scope || depth == MAX_NAME_DEPTH)
		return;
	add_qualifier(text, scope->outer, depth + 1);
	if (text->length < MAX_QUALIFIER_LENGTH) {
		text_add_bytes(text, scope->name, strnlen(scope->name, MAX_QUALIFIER_LENGTH));
		text_add(text, "::");
	}
}

static struct key key_of_origin(const struct inventory *inventory, const struct origin *origin)
{
	const struct found_function *function = &origin->function;
	const uint64_t details[] = { origin->qualifier ? origin->qualifier->hash : 0,
				     hash_string(function->linkage_name),
				     inventory_file_hash(inventory, function->file),
				     function->line };

	return (struct key){ hash_string(function->name), fast_hash(details, sizeof(details)) };
}

static struct sonde_error *add_function(struct scanner *scanner, struct origin *origin)
{
	struct inventory *inventory = &scanner->inventory;
	struct found_function function = origin->function;
	bool is_new;

	TRY(key_set_add(&inventory->function_keys, origin->key, &origin->number, &is_new));
	if (origin->alias)
		TRY(inventory_add_alias(inventory,
					(struct found_alias){ origin->alias, origin->number }));
	if (!is_new)
		return nullptr;
	function.qualified_name = function.name;
	if (origin->qualifier) {
		scanner->scratch.length = 0;
		add_qualifier(&scanner->scratch, origin->qualifier, 0);
		text_add(&scanner->scratch, function.name);
		function.qualified_name = text_keep(&scanner->scratch, &scanner->arena);
		TRY_ALLOC(function.qualified_name);
	}
	return VEC_PUSH(&inventory->functions, function);
}

static struct sonde_error *describe_origin(struct scanner *scanner, struct origin *origin)
{
	struct description description;

	TRY(describe(scanner, origin->die, &description));
	struct open_unit *file_unit = description.file_unit;
	origin->function = (struct found_function){
		.name = description.name ?: description.linkage_name,
		.linkage_name = description.linkage_name,
		.line = description.line,
	};
	if (!origin->function.name)
		return nullptr;
	__builtin_prefetch(origin->function.name);
	if (description.name && description.unit->reader.facts.has_scopes)
		TRY(find_qualifier(scanner, &description, 0, &origin->qualifier));
	if (file_unit)
		TRY(load_files(scanner, file_unit));
	if (file_unit && description.file < file_unit->files.count)
		origin->function.file = file_unit->files.items[description.file];
	if (description.own_linkage_name != description.linkage_name)
		origin->alias = description.own_linkage_name;
	return nullptr;
}

static struct sonde_error *find_origin(struct scanner *scanner, struct pending_name *pending)
{
	die_ref die = pending->die;
	uint32_t *recent = &scanner->recent->origins[die % RECENT_ORIGINS];

	if (*recent >= scanner->origins.count || scanner->origins.items[*recent].die != die) {
		*recent = (uint32_t)scanner->origins.count;
		TRY(VEC_PUSH(&scanner->origins, (struct origin){ .die = die }));
		struct origin *origin = &scanner->origins.items[*recent];
		TRY(describe_origin(scanner, origin));
		origin->function.first_copy = scanner->current.reader.unit->start +
					      scanner->copies.items[pending->copy].offset;
	}
	pending->origin = *recent;
	return nullptr;
}

/* In passes, each of which prefetches what the next one reads. */
struct sonde_error *name_copies(struct scanner *scanner)
{
	scanner->origins.count = 0;
	VEC_FOR_EACH(pending, &scanner->pending)
		TRY(find_origin(scanner, pending));
	VEC_FOR_EACH(origin, &scanner->origins) {
		origin->key = key_of_origin(&scanner->inventory, origin);
		key_set_prefetch(&scanner->inventory.function_keys, origin->key);
	}
	VEC_FOR_EACH(origin, &scanner->origins)
		if (origin->function.name)
			TRY(add_function(scanner, origin));
	VEC_FOR_EACH(pending, &scanner->pending) {
		struct found_copy *copy = &scanner->copies.items[pending->copy];
		struct found_body *body = &scanner->bodies.items[copy->body];

		copy->function = scanner->origins.items[pending->origin].number;
		if (body->die == pending->die)
			body->function = copy->function;
	}
	return nullptr;
}
