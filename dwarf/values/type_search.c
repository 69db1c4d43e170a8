/* Types by name. Units may give one name to different types, and then none of them is guessed. */
#include "base/suggest.h"
#include "dwarf/values/outline.h"
#include "dwarf/values/types.h"

struct type_query {
	enum type_kind kind; /* TYPE_VOID for any */
	const char *name;
	enum language language;
	bool may_omit_namespaces;
	const struct dwarf_type *found;
	bool is_exact;
	bool is_ambiguous;
};

static bool is_same_definition(const struct dwarf_type *a, const struct dwarf_type *b)
{
	Dwarf_Die a_die = a->die, b_die = b->die;

	return a->type.size == b->type.size && string_equals(a->type.name, b->type.name) &&
	       die_number(&a_die, DW_AT_decl_line) == die_number(&b_die, DW_AT_decl_line);
}

static struct sonde_error *consider(struct memo *memo, Dwarf_Die die, struct type_query *query)
{
	const struct dwarf_type *candidate;
	const struct type *type;
	bool is_exact;

	die = die_full_type(&die);
	if (dwarf_hasattr(&die, DW_AT_declaration))
		return nullptr;
	TRY(type_load(memo, &die, query->language, &type));
	if (!type->name || (query->kind != TYPE_VOID && type->kind != query->kind))
		return nullptr;
	candidate = CONTAINER_OF(type, struct dwarf_type, type);
	is_exact = string_equals(type->name, query->name);
	if (!is_exact && (query->is_exact || !query->may_omit_namespaces ||
			  !name_ends_with(type->name, query->name)))
		return nullptr;
	if (!query->found || is_exact > query->is_exact) {
		query->found = candidate;
		query->is_exact = is_exact;
		query->is_ambiguous = false;
	} else if (type_underlying(type) != type_underlying(&query->found->type)) {
		/* In C a typedef and a tag of one name are apart, and the bare name is the typedef.
		 */
		if (type->kind == query->found->type.kind)
			query->is_ambiguous |= !is_same_definition(query->found, candidate);
		else if (type->kind == TYPE_TYPEDEF)
			query->found = candidate;
	}
	return nullptr;
}

static struct sonde_error *search_index(struct memo *memo, struct type_query *query)
{
	for (; memo && !query->found; memo = memo->kernel) {
		AUTO_VEC struct die_vec dies = {};
		Dwarf_Die die;

		TRY(index_types_named(memo->binary, unqualified_name(query->name), &dies));
		VEC_FOR_EACH(ref, &dies) {
			TRY(debuginfo_die(memo->binary, *ref, &die));
			TRY(consider(memo, die, query));
		}
	}
	return nullptr;
}

struct sonde_error *type_find_definition(const struct dwarf_type *declaration,
					 const struct type **definition)
{
	const struct type *type = &declaration->type;
	struct type_query query = { type->kind, type->name, .language = type->language };
	AUTO_TEXT struct text spelling = {};

	if (type->name)
		TRY(search_index(declaration->memo, &query));
	if (query.found && !query.is_ambiguous)
		return type_complete(&query.found->type, definition);
	type_spell(type, &spelling);
	TRY(text_check(&spelling));
	return sonde_error_new(SONDE_ERROR_TYPE, "%s is only declared here, and %s",
			       text_string(&spelling),
			       query.found ? "other files define it in different ways"
					   : "the debuginfo has no definition of it");
}

static struct sonde_error *search_unit(struct memo *memo, Dwarf_Die *near, struct type_query *query,
				       struct suggestions *names)
{
	const struct outline *outline;

	TRY(outline_of(memo, near, &outline));
	for (size_t i = 0; i < outline->types.count; i++) {
		const struct declaration *type = &outline->types.items[i];

		if (string_equals(type->name, names->wanted))
			TRY(consider(memo, type->die, query));
		else
			suggestions_offer(names, type->name);
	}
	return nullptr;
}

struct sonde_error *type_named(struct memo *memo, Dwarf_Die *near, const char *name,
			       const struct type **type)
{
	struct type_query query = { .may_omit_namespaces = true };
	struct suggestions names = {};

	query.name = type_name_without_keyword(name, &query.kind);
	names.wanted = unqualified_name(query.name);
	if (near) {
		query.language = die_language(near, LANGUAGE_C);
		TRY(search_unit(memo, near, &query, &names));
	}
	TRY(search_index(memo, &query));
	if (query.is_ambiguous)
		return sonde_error_new(SONDE_ERROR_TYPE, "several different types are called '%s'",
				       name);
	if (!query.found)
		return suggestions_hint(&names, sonde_error_new(SONDE_ERROR_NO_VARIABLE,
								"there is no type '%s'", name));
	*type = &query.found->type;
	return nullptr;
}
