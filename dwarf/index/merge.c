/* Making one numbering out of those of all scanners. */
#include "dwarf/index/build.h"

/* Leaves in each of from's strings its number in to. */
static struct sonde_error *merge_strings(struct interner *to, struct interner *from)
{
	VEC_FOR_EACH(string, &from->entries) {
		const struct interned *merged =
			intern(to, from->keys.bytes + string->offset, string->length);

		TRY_ALLOC(merged);
		string->value = interned_number(to, merged);
	}
	return NULL;
}

static void renumber(const struct interner *from, uint32_t *number)
{
	if (*number)
		*number = (uint32_t)from->entries.items[*number - 1].value;
}

static struct sonde_error *merge_functions(struct scanner *to, struct scanner *from)
{
	VEC_FOR_EACH(function, &from->functions.entries) {
		struct function_key key;

		memcpy(&key, from->functions.keys.bytes + function->offset, sizeof(key));
		renumber(&from->strings, &key.name);
		renumber(&from->strings, &key.qualified_name);
		renumber(&from->strings, &key.linkage_name);
		renumber(&from->strings, &key.file);
		const struct interned *merged = intern(&to->functions, &key, sizeof(key));
		TRY_ALLOC(merged);
		function->value = interned_number(&to->functions, merged);
	}
	return NULL;
}

static struct sonde_error *merge_aliases(struct scanner *to, struct scanner *from)
{
	VEC_FOR_EACH(alias, &from->aliases.entries) {
		struct alias_key key;

		memcpy(&key, from->aliases.keys.bytes + alias->offset, sizeof(key));
		renumber(&from->strings, &key.name);
		renumber(&from->functions, &key.function);
		TRY_ALLOC(intern(&to->aliases, &key, sizeof(key)));
	}
	return NULL;
}

static struct sonde_error *merge_types(struct scanner *to, struct scanner *from)
{
	VEC_FOR_EACH(type, &from->types.entries) {
		struct type_key key;

		memcpy(&key, from->types.keys.bytes + type->offset, sizeof(key));
		renumber(&from->strings, &key.name);
		renumber(&from->strings, &key.file);
		TRY(keep_first_type(to, &key, type->value));
	}
	return NULL;
}

static struct sonde_error *merge_scanner(struct scanner *to, struct scanner *from)
{
	TRY(merge_strings(&to->strings, &from->strings));
	TRY(merge_functions(to, from));
	TRY(merge_aliases(to, from));
	TRY(merge_types(to, from));
	VEC_FOR_EACH(body, &from->bodies)
		renumber(&from->functions, &body->function);
	VEC_FOR_EACH(copy, &from->copies)
		renumber(&from->functions, &copy->function);
	VEC_FOR_EACH(global, &from->globals)
		renumber(&from->strings, &global->name);
	VEC_FOR_EACH(file, &from->files)
		renumber(&from->strings, file);
	to->has_cross_references |= from->has_cross_references;
	interner_free(&from->strings);
	interner_free(&from->functions);
	interner_free(&from->types);
	return NULL;
}

struct sonde_error *index_scan_merge(struct index_scan *scan)
{
	for (size_t i = 1; i < MAX_THREADS; i++)
		TRY(merge_scanner(&scan->scanners[0], &scan->scanners[i]));
	return NULL;
}
