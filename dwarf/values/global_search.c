/*
 * Globals by name, as the compiler would find them: in the nearest enclosing namespace, and the
 * unit's own before another's. A static of another C or C++ unit is out of sight, so that a name
 * which is a local elsewhere never reads some unrelated variable.
 */
#include "dwarf/values/globals.h"
#include "dwarf/values/outline.h"
#include "dwarf/values/types.h"

struct search {
	struct viewpoint *viewpoint;
	const char *name;
	const char *function; /* qualified; "" if there is none */
	Dwarf_Die best;
	const char *best_name;
	size_t best_nearness; /* 0 until one is found */
	const char *rival;    /* the name of another that is as near */
	bool saw_foreign_static;
};

/* 0 if the name does not match; 1 if it does only in a namespace that the function is not in. */
static size_t nearness_of(const struct search *search, const char *qualified)
{
	size_t prefix;

	if (starts_with(search->name, "::"))
		return string_equals(qualified, search->name + 2) ? 2 : 0;
	if (!name_ends_with(qualified, search->name))
		return 0;
	prefix = strlen(qualified) - strlen(search->name);
	/* Rust puts a function's statics in a namespace of its name. */
	if (prefix > 2 && strlen(search->function) == prefix - 2)
		prefix -= 2;
	return strncmp(qualified, search->function, prefix) == 0 ? prefix + 2 : 1;
}

static struct sonde_error *consider(struct search *search, Dwarf_Die *die, bool is_foreign)
{
	struct viewpoint *viewpoint = search->viewpoint;
	bool is_static = !die_flag(die, DW_AT_external);
	const char *qualified;
	size_t nearness;

	TRY(qualified_name_of(viewpoint->memo, die, die_language(die, viewpoint->language),
			      &qualified));
	nearness = qualified ? nearness_of(search, qualified) : 0;
	if (nearness && is_foreign && is_static && viewpoint->unit.addr &&
	    viewpoint->language <= LANGUAGE_CXX) {
		search->saw_foreign_static = true;
	} else if (nearness > search->best_nearness) {
		search->best = *die;
		search->best_name = qualified;
		search->best_nearness = nearness;
		search->rival = nullptr;
	} else if (nearness && nearness == search->best_nearness) {
		if (!string_equals(qualified, search->best_name) ||
		    (!viewpoint->unit.addr &&
		     (is_static || !die_flag(&search->best, DW_AT_external))))
			search->rival = qualified;
		else if (dwarf_hasattr(&search->best, DW_AT_declaration) &&
			 is_static != die_flag(&search->best, DW_AT_external))
			search->best = *die;
	}
	return nullptr;
}

static struct sonde_error *search_unit(struct search *search)
{
	const char *name = unqualified_name(search->name);
	const struct outline *outline;

	TRY(outline_of(search->viewpoint->memo, &search->viewpoint->unit, &outline));
	for (size_t i = 0; i < outline->variables.count; i++) {
		struct declaration variable = outline->variables.items[i];

		if (string_equals(variable.name, name))
			TRY(consider(search, &variable.die, false));
	}
	return nullptr;
}

static struct sonde_error *search_index(struct search *search)
{
	struct binary *binary = search->viewpoint->memo->binary;
	AUTO_VEC struct die_vec dies = {};
	Dwarf_Die die;

	TRY(index_globals_named(binary, unqualified_name(search->name), &dies));
	VEC_FOR_EACH(ref, &dies) {
		TRY(debuginfo_die(binary, *ref, &die));
		TRY(consider(search, &die, true));
	}
	return nullptr;
}

static struct sonde_error *describe(struct viewpoint *viewpoint, Dwarf_Die die, const char *name,
				    struct variable *variable)
{
	*variable = (struct variable){ .name = name, .is_global = true };
	TRY(type_of_die(viewpoint->memo, &die, viewpoint->language, &variable->type));
	return global_locate(viewpoint->memo, &die, variable->type, viewpoint->arena,
			     &variable->location);
}

/* The linker's other name for a variable, as jiffies is for jiffies_64, has no DIE of its own. */
static struct sonde_error *search_aliases(struct search *search)
{
	struct binary *binary = search->viewpoint->memo->binary;
	AUTO_VEC struct symbol_vec others = {};
	struct symbol alias;

	TRY(global_symbol(binary, search->name, &alias));
	if (!alias.name || alias.kind != SYMBOL_OBJECT)
		return nullptr;
	TRY(binary_symbols_at(binary, alias.address, &others));
	VEC_FOR_EACH(other, &others) {
		if (search->best_nearness)
			break;
		search->name = other->name;
		if (other->is_global && (other->size == alias.size || !alias.size))
			TRY(search_index(search));
	}
	return nullptr;
}

static struct sonde_error *find_in_kernel(struct viewpoint *module, const char *name,
					  struct variable *variable)
{
	struct viewpoint kernel = *module;

	kernel.memo = module->memo->kernel;
	kernel.function.addr = nullptr;
	kernel.is_in_module = true;
	TRY(global_find(&kernel, name, variable));
	if (!variable->name)
		return nullptr;
	return global_seen_from_module(kernel.memo, module->arena, &variable->location);
}

/* Go's names hold their package: counter in main.work is main.counter. */
static struct sonde_error *search_package(struct search *search)
{
	const char *function = search->function;
	const char *package_end = strchr(strrchr(function, '/') ?: function, '.');

	if (!package_end)
		return nullptr;
	TRY_ALLOC(search->name =
			  arena_printf(search->viewpoint->arena, "%.*s.%s",
				       (int)(package_end - function), function, search->name));
	return search_index(search);
}

struct sonde_error *global_find(struct viewpoint *viewpoint, const char *name,
				struct variable *variable)
{
	struct search search = { viewpoint, name, .function = nullptr };

	*variable = (struct variable){};
	if (viewpoint->function.addr)
		TRY(qualified_name_of(viewpoint->memo, &viewpoint->function, viewpoint->language,
				      &search.function));
	search.function = search.function ?: "";
	if (viewpoint->unit.addr && !viewpoint->is_in_module)
		TRY(search_unit(&search));
	if (!search.best_nearness || viewpoint->language != LANGUAGE_C ||
	    dwarf_hasattr(&search.best, DW_AT_declaration))
		TRY(search_index(&search));
	if (!search.best_nearness)
		TRY(viewpoint->language == LANGUAGE_GO ? search_package(&search)
						       : search_aliases(&search));
	if (search.rival && string_equals(search.rival, search.best_name))
		return sonde_error_new(SONDE_ERROR_NO_VARIABLE,
				       "several files have a variable '%s'", name);
	if (search.rival)
		return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_NO_VARIABLE,
							     "'%s' is in several namespaces", name),
					     "name one in full: '%s' or '%s'", search.best_name,
					     search.rival);
	if (search.best_nearness) {
		TRY_ALLOC(name = arena_strdup(viewpoint->arena, name));
		return describe(viewpoint, search.best, name, variable);
	}
	if (viewpoint->memo->kernel)
		TRY(find_in_kernel(viewpoint, name, variable));
	viewpoint->saw_foreign_static = search.saw_foreign_static;
	return nullptr;
}

/* By name, and a definition before its declarations. */
static int compare_declarations(const void *a, const void *b)
{
	struct declaration left = *(const struct declaration *)a;
	struct declaration right = *(const struct declaration *)b;

	return strcmp(left.name, right.name)
		       ?: dwarf_hasattr(&left.die, DW_AT_declaration) -
				  dwarf_hasattr(&right.die, DW_AT_declaration);
}

struct sonde_error *globals_of_unit(struct viewpoint *viewpoint, struct variable_vec *variables)
{
	AUTO_VEC struct VEC_OF(struct declaration) named = {};
	const struct outline *outline;
	struct variable variable = {};

	if (!viewpoint->unit.addr)
		return nullptr;
	TRY(outline_of(viewpoint->memo, &viewpoint->unit, &outline));
	for (size_t i = 0; i < outline->variables.count; i++) {
		struct declaration next = outline->variables.items[i];

		TRY(qualified_name_of(viewpoint->memo, &next.die, viewpoint->language, &next.name));
		TRY(VEC_PUSH(&named, next));
	}
	VEC_SORT(&named, compare_declarations);
	VEC_FOR_EACH(next, &named) {
		if (string_equals(next->name, variable.name))
			continue;
		TRY(describe(viewpoint, next->die, next->name, &variable));
		TRY(VEC_PUSH(variables, variable));
	}
	return nullptr;
}
