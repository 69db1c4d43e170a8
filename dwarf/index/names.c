/*
 * What a DIE is called and where it is defined. A copy of a function says little itself: the rest
 * is on its abstract origin and on that one's declaration, which may be in other units and files.
 */
#include "dwarf/index/scan.h"

/* A copy, an abstract instance, the same again for LTO, and a declaration make five. */
enum { MAX_ORIGINS = 16, MAX_QUALIFIED_NAME = 64 * 1024 };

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

struct sonde_error *open_unit_begin(struct open_unit *open, const struct unit *unit,
				    struct raw_die *root)
{
	open->has_files = open->has_scopes = false;
	open->files.count = open->scopes.count = 0;
	return unit_reader_open(&open->reader, unit, root, &open->after_root);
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
		return NULL;
	size_t place = unit_holding(scanner->units, die);
	if (place == scanner->units->count)
		return unit_damaged(scanner->current.reader.unit, "refers to a DIE that is not there");
	while (scanner->others.count <= place)
		TRY(VEC_PUSH(&scanner->others, NULL));
	*open = scanner->others.items[place];
	if (*open)
		return NULL;
	*open = scanner->others.items[place] = calloc(1, sizeof(**open));
	TRY_ALLOC(*open);
	if (die >> DIE_OFFSET_BITS == SOURCE_ALTERNATE)
		TRY(VEC_PUSH(&scanner->imports, die));
	return open_unit_begin(*open, &scanner->units->items[place], &root);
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
	*description = (struct description){ 0 };
	for (size_t i = 0; i < MAX_ORIGINS; i++) {
		struct raw_die die;

		TRY(open_unit_of(scanner, ref, &description->unit));
		const struct unit_reader *reader = &description->unit->reader;
		struct cursor cursor = reader->unit->bytes;
		description->offset = ref - reader->unit->start;
		cursor_seek(&cursor, description->offset);
		TRY(read_die(reader, &cursor, &die));
		take_attributes(description, &die);
		ref = die_reference(reader, &die, SLOT_ORIGIN);
		if (!ref)
			return NULL;
	}
	return unit_damaged(scanner->current.reader.unit, "has a DIE that is its own origin");
}

struct sonde_error *find_name(struct scanner *scanner, die_ref die, const char **name)
{
	struct description description;

	TRY(describe(scanner, die, &description));
	*name = description.name;
	return NULL;
}

static struct sonde_error *intern_scratch(struct scanner *scanner, uint32_t *number)
{
	TRY(text_check(&scanner->scratch));
	return intern_string(&scanner->strings, text_string(&scanner->scratch), number);
}

/* Nearly every file is one that an earlier unit has listed, so its path is built only once. */
static struct sonde_error *intern_path(struct scanner *scanner, uint32_t folder, const char *name,
				       uint32_t *path)
{
	struct text *scratch = &scanner->scratch;

	scratch->length = 0;
	text_add_bytes(scratch, &folder, sizeof(folder));
	text_add(scratch, name);
	TRY(text_check(scratch));
	struct interned *known = intern(&scanner->paths, scratch->bytes, scratch->length);
	TRY_ALLOC(known);
	*path = (uint32_t)known->value;
	if (*path)
		return NULL;
	scratch->length = 0;
	text_add(scratch, interned_key(&scanner->strings, folder) ?: "");
	path_walk(scratch, name);
	TRY(intern_scratch(scanner, path));
	known->value = *path;
	return NULL;
}

struct sonde_error *load_files(struct scanner *scanner, struct open_unit *unit)
{
	const struct unit_facts *facts = &unit->reader.facts;
	struct line_header *header = &scanner->line_header;
	AUTO_VEC struct number_vec folders = { 0 };

	if (unit->has_files || !facts->has_lines)
		return NULL;
	unit->has_files = true;
	TRY(error_within(line_header_read(&facts->linked_file->lines, facts->lines,
					  facts->compile_directory, header),
			 "%s", facts->linked_file->path));
	TRY(VEC_RESERVE(&folders, header->directories.count + 1));
	do {
		line_header_directory(header, folders.count, &scanner->scratch);
		TRY(intern_scratch(scanner, &folders.items[folders.count]));
	} while (++folders.count < header->directories.count);
	VEC_FOR_EACH(file, &header->files) {
		uint32_t folder = folders.items[file->directory < folders.count ? file->directory : 0];
		uint32_t path = 0;

		if (file->name)
			TRY(intern_path(scanner, folder, file->name, &path));
		TRY(VEC_PUSH(&unit->files, path));
	}
	return NULL;
}

/* The innermost scope that has the DIE at offset among its descendants, or NULL. */
static struct name_scope *scope_around(struct open_unit *unit, uint64_t offset)
{
	struct name_scope *scopes = unit->scopes.items;
	size_t place = COUNT_UP_TO(scopes, unit->scopes.count, start, offset - 1);

	while (place && scopes[place - 1].end <= offset)
		place = scopes[place - 1].parent;
	return place ? &scopes[place - 1] : NULL;
}

static struct sonde_error *qualify(struct scanner *scanner, const struct description *description,
				   size_t depth, uint32_t *qualified);

static struct sonde_error *name_scope(struct scanner *scanner, const struct unit *unit,
				      struct name_scope *scope, size_t depth)
{
	struct description description;

	if (depth == MAX_NAME_DEPTH)
		return unit_damaged(unit, "nests names more than 256 deep");
	TRY(describe(scanner, unit->start + scope->start, &description));
	if (!description.name && description.role == ROLE_NAMESPACE)
		description.name = "(anonymous namespace)";
	TRY(qualify(scanner, &description, depth + 1, &scope->qualified_name));
	scope->is_named = true;
	return NULL;
}

/* What has no name, such as the class of a lambda, goes by that of the scope around it. */
static struct sonde_error *qualify(struct scanner *scanner, const struct description *description,
				   size_t depth, uint32_t *qualified)
{
	const struct unit *unit = description->unit->reader.unit;
	struct text *scratch = &scanner->scratch;

	TRY(find_scopes(scanner, description->unit));
	struct name_scope *scope = scope_around(description->unit, description->offset);
	if (scope && !scope->is_named)
		TRY(name_scope(scanner, unit, scope, depth));
	*qualified = scope ? scope->qualified_name : 0;
	if (!description->name)
		return NULL;
	if (!*qualified)
		return intern_string(&scanner->strings, description->name, qualified);
	scratch->length = 0;
	text_add(scratch, interned_key(&scanner->strings, *qualified));
	/* Cut, or a file could make names whose total size is the square of its own. */
	scratch->length = MIN(scratch->length, MAX_QUALIFIED_NAME);
	text_add(scratch, "::");
	text_add(scratch, description->name);
	return intern_scratch(scanner, qualified);
}

static struct sonde_error *make_key(struct scanner *scanner, const struct description *description,
				    struct function_key *key)
{
	struct open_unit *file_unit = description->file_unit;

	*key = (struct function_key){ .line = description->line };
	TRY(intern_string(&scanner->strings, description->name ?: description->linkage_name,
			  &key->name));
	TRY(intern_string(&scanner->strings, description->linkage_name, &key->linkage_name));
	key->qualified_name = key->name;
	if (description->name && description->unit->reader.facts.has_scopes)
		TRY(qualify(scanner, description, 0, &key->qualified_name));
	if (!file_unit)
		return NULL;
	TRY(load_files(scanner, file_unit));
	if (description->file < file_unit->files.count)
		key->file = file_unit->files.items[description->file];
	return NULL;
}

static struct sonde_error *intern_function(struct scanner *scanner, die_ref die, uint32_t *function)
{
	struct description description;
	struct function_key key;

	*function = 0;
	TRY(describe(scanner, die, &description));
	TRY(make_key(scanner, &description, &key));
	if (!key.name)
		return NULL;
	const struct interned *entry = intern(&scanner->functions, &key, sizeof(key));
	TRY_ALLOC(entry);
	*function = interned_number(&scanner->functions, entry);
	if (description.own_linkage_name == description.linkage_name)
		return NULL;
	struct alias_key alias = { .function = *function };
	TRY(intern_string(&scanner->strings, description.own_linkage_name, &alias.name));
	TRY_ALLOC(intern(&scanner->aliases, &alias, sizeof(alias)));
	return NULL;
}

struct sonde_error *find_function(struct scanner *scanner, die_ref die, uint32_t *function)
{
	struct recent_origin *recent = &scanner->recent->origins[die % RECENT_ORIGINS];

	if (recent->die != die) {
		TRY(intern_function(scanner, die, &recent->function));
		recent->die = die;
	}
	*function = recent->function;
	return NULL;
}
