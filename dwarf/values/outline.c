/* A DIE does not know its parent, so one walk over a unit notes where each container lies. */
#include "dwarf/values/outline.h"

enum { MAX_NESTING = 64, MAX_IMPORTS = 4096 };

struct container {
	uint64_t start; /* the addresses of its first child and of its last */
	uint64_t last;
	const char *name;
	size_t parent; /* its index plus 1; 0 at the top */
};

struct declaration_vec VEC_OF(struct declaration);

struct walk {
	struct declaration_vec variables;
	struct declaration_vec types;
	struct VEC_OF(struct container) containers;
	struct VEC_OF(Dwarf_Die) units;
	bool has_classes;
};

static void walk_free(struct walk *walk)
{
	vec_free(&walk->variables);
	vec_free(&walk->types);
	vec_free(&walk->containers);
	vec_free(&walk->units);
}

static struct sonde_error *declare(struct declaration_vec *declarations, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return name ? VEC_PUSH(declarations, (struct declaration){ name, *die }) : nullptr;
}

static struct sonde_error *note_import(struct walk *walk, Dwarf_Die *import)
{
	Dwarf_Die unit;

	/* With LTO a unit imports whole source units, whose names are not its own. */
	if (!die_follow(import, DW_AT_import, &unit) || dwarf_tag(&unit) != DW_TAG_partial_unit ||
	    walk->units.count >= MAX_IMPORTS)
		return nullptr;
	VEC_FOR_EACH(known, &walk->units)
		if (known->addr == unit.addr)
			return nullptr;
	return VEC_PUSH(&walk->units, unit);
}

static struct sonde_error *walk_children(struct walk *walk, Dwarf_Die *parent, size_t container,
					 unsigned int depth);

static struct sonde_error *walk_container(struct walk *walk, Dwarf_Die *die, size_t parent,
					  unsigned int depth)
{
	Dwarf_Die named, first;

	if (!walk->has_classes || depth >= MAX_NESTING || dwarf_child(die, &first))
		return nullptr;
	named = die_full_type(die);
	TRY(VEC_PUSH(&walk->containers, (struct container){ .start = (uintptr_t)first.addr,
							    .name = dwarf_diename(&named),
							    .parent = parent }));
	return walk_children(walk, die, walk->containers.count, depth + 1);
}

static struct sonde_error *walk_children(struct walk *walk, Dwarf_Die *parent, size_t container,
					 unsigned int depth)
{
	bool in_class = container && dwarf_tag(parent) != DW_TAG_namespace;

	FOR_EACH_CHILD(child, parent)
	{
		if (container)
			walk->containers.items[container - 1].last = (uintptr_t)child.addr;
		switch (dwarf_tag(&child)) {
		case DW_TAG_variable:
			if (!in_class)
				TRY(declare(&walk->variables, &child));
			break;
		case DW_TAG_imported_unit:
			TRY(note_import(walk, &child));
			break;
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
		case DW_TAG_union_type:
			TRY(declare(&walk->types, &child));
			TRY(walk_container(walk, &child, container, depth));
			break;
		case DW_TAG_namespace:
			TRY(walk_container(walk, &child, container, depth));
			break;
		case DW_TAG_enumeration_type:
		case DW_TAG_typedef:
		case DW_TAG_base_type:
			TRY(declare(&walk->types, &child));
			break;
		default:
			break;
		}
	}
	return nullptr;
}

static struct sonde_error *keep(struct arena *arena, const struct declaration_vec *declarations,
				struct declarations *kept)
{
	*kept = (struct declarations){ VEC_COPY_TO(arena, declarations), declarations->count };
	TRY_ALLOC(kept->items);
	return nullptr;
}

static struct sonde_error *draw_outline(struct arena *arena, Dwarf_Die *unit,
					struct outline *outline)
{
	AUTO(walk_free)
	struct walk walk = { .has_classes = die_language(unit, LANGUAGE_CXX) != LANGUAGE_C };

	TRY(VEC_PUSH(&walk.units, *unit));
	for (size_t i = 0; i < walk.units.count; i++) {
		Dwarf_Die next = walk.units.items[i];

		TRY(walk_children(&walk, &next, 0, 0));
		/* Only the unit's own are asked for, and only those are in order. */
		if (i == 0)
			outline->container_count = walk.containers.count;
	}
	TRY_ALLOC(outline->containers = VEC_COPY_TO(arena, &walk.containers));
	TRY(keep(arena, &walk.variables, &outline->variables));
	return keep(arena, &walk.types, &outline->types);
}

struct sonde_error *outline_of(struct memo *memo, Dwarf_Die *die, const struct outline **outline)
{
	struct outline *drawn;
	Dwarf_Die unit;

	if (!dwarf_diecu(die, &unit, nullptr, nullptr))
		return sonde_error_new(SONDE_ERROR_CORRUPT, "%s has a DIE outside any unit",
				       binary_path(memo->binary));
	if ((*outline = memo_recall(memo, SHELF_OUTLINE, &unit)))
		return nullptr;
	TRY_ALLOC(*outline = drawn = ARENA_NEW(&memo->arena, struct outline));
	TRY(draw_outline(&memo->arena, &unit, drawn));
	return memo_remember(memo, SHELF_OUTLINE, &unit, drawn);
}

static void add_prefix(const struct outline *outline, size_t number, struct text *text)
{
	const struct container *container;

	if (!number)
		return;
	container = &outline->containers[number - 1];
	add_prefix(outline, container->parent, text);
	if (container->name)
		text_printf(text, "%s::", container->name);
}

struct sonde_error *qualified_name_of(struct memo *memo, Dwarf_Die *die, enum language language,
				      const char **name)
{
	AUTO_TEXT struct text text = {};
	const struct outline *outline;
	Dwarf_Die declaration;
	size_t number;

	*name = dwarf_diename(die);
	if (!*name || (language != LANGUAGE_CXX && language != LANGUAGE_RUST))
		return nullptr;
	declaration = die_first_declaration(die);
	TRY(outline_of(memo, &declaration, &outline));
	number = COUNT_UP_TO(outline->containers, outline->container_count, start,
			     (uintptr_t)declaration.addr);
	while (number && outline->containers[number - 1].last < (uintptr_t)declaration.addr)
		number = outline->containers[number - 1].parent;
	if (!number)
		return nullptr;
	add_prefix(outline, number, &text);
	text_add(&text, *name);
	TRY_ALLOC(*name = text_keep(&text, &memo->arena));
	return nullptr;
}

const char *unqualified_name(const char *name)
{
	int depth = 0;

	for (const char *next = name; *next; next++) {
		depth += (*next == '<') - (*next == '>');
		if (depth == 0 && starts_with(next, "::"))
			name = next + 2;
	}
	return name;
}

bool name_ends_with(const char *name, const char *tail)
{
	size_t start = strlen(name) - strlen(tail);

	return ends_with(name, tail) && (start == 0 || name[start - 1] == ':');
}
