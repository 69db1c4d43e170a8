/* What to tell a user whose name matches no function. */
#include "dwarf/function.h"

#include "base/suggest.h"
#include "dwarf/demangle.h"
#include "dwarf/entry.h"
#include "dwarf/function_name.h"

enum { MAX_LISTED = 8 };

struct choices {
	const char *texts[MAX_LISTED];
	size_t count;
	bool has_more;
	struct arena arena;
};

static void free_choices(struct choices *choices)
{
	arena_free(&choices->arena);
}

static struct sonde_error *add_choice(struct choices *choices, const char *name,
				      const char *qualifier)
{
	const char *text =
		qualifier ? arena_printf(&choices->arena, "%s@%s", name, qualifier) : name;

	TRY_ALLOC(text);
	for (size_t i = 0; i < choices->count; i++)
		if (string_equals(choices->texts[i], text))
			return nullptr;
	if (choices->count < MAX_LISTED)
		choices->texts[choices->count++] = text;
	else
		choices->has_more = true;
	return nullptr;
}

static struct sonde_error *add_qualifiers(struct binary *binary, const char *name,
					  struct choices *choices)
{
	AUTO_VEC struct function_list functions = {};
	AUTO_VEC struct symbol_vec symbols = {};

	TRY(binary_symbols_named(binary, name, &symbols));
	VEC_FOR_EACH(symbol, &symbols)
		if (symbol->version && symbol_begins_calls(symbol))
			TRY(add_choice(choices, symbol->name, symbol->version));
	TRY(functions_find(binary, name, nullptr, ALL_COPIES, &functions));
	VEC_FOR_EACH(function, &functions)
		if (function->file)
			TRY(add_choice(choices, function->name, function->file));
	return nullptr;
}

static struct sonde_error *add_full_names(struct binary *binary, const char *base,
					  struct choices *choices)
{
	AUTO_VEC struct function_list functions = {};

	TRY(functions_find(binary, base, nullptr, ALL_COPIES, &functions));
	VEC_FOR_EACH(function, &functions) {
		const char *symbol =
			function->symbol.name
				?: index_function(binary, function->number).linkage_name;
		const char *name = symbol && is_mangled(symbol)
					   ? demangle(&choices->arena, symbol, DEMANGLE_SIGNATURE)
					   : function->name;

		TRY_ALLOC(name);
		TRY(add_choice(choices, name, nullptr));
		if (choices->has_more)
			break;
	}
	return nullptr;
}

/* The kernel's system calls have the architecture before their names. */
static struct sonde_error *add_system_calls(struct binary *binary, const char *name,
					    struct choices *choices)
{
	static const char *const prefixes[] = { "__x64_", "__arm64_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const char *full = arena_printf(&choices->arena, "%s%s", prefixes[i], name);

		TRY_ALLOC(full);
		TRY(add_full_names(binary, full, choices));
	}
	return nullptr;
}

static struct sonde_error *offer_all(struct binary *binary, struct suggestions *suggestions)
{
	size_t count = 0;

	if (binary_has_debuginfo(binary))
		TRY(index_offer_functions(binary, suggestions));
	if (suggestions->count)
		return nullptr;
	TRY(binary_symbol_count(binary, &count));
	for (size_t i = 0; i < count; i++) {
		struct symbol symbol = binary_symbol(binary, i);

		if (symbol_begins_calls(&symbol))
			suggestions_offer(suggestions, symbol.name);
	}
	return nullptr;
}

static struct sonde_error *find_choices(struct binary *binary, const char *name,
					const char *qualifier, const char *base,
					struct choices *choices)
{
	if (qualifier && !is_glob(name))
		TRY(add_qualifiers(binary, name, choices));
	if (!choices->count && !string_equals(base, name))
		TRY(add_full_names(binary, base, choices));
	if (!choices->count && binary_kind(binary) == BINARY_KERNEL && starts_with(name, "sys_"))
		TRY(add_system_calls(binary, name, choices));
	return nullptr;
}

static struct sonde_error *find_hint(struct binary *binary, const char *name, const char *qualifier,
				     struct sonde_error *error)
{
	AUTO(free_choices) struct choices choices = {};
	AUTO_TEXT struct text base = {};
	AUTO_TEXT struct text list = {};

	function_name_base(name, &base);
	struct suggestions suggestions = { .wanted = text_string(&base) };
	TRY(text_check(&base));
	TRY(find_choices(binary, name, qualifier, suggestions.wanted, &choices));
	for (size_t i = 0; i < choices.count; i++)
		text_printf(&list, "\n  %s", choices.texts[i]);
	if (choices.count) {
		(void)sonde_error_with_hint(error, "of that name there is:%s%s", text_string(&list),
					    choices.has_more ? "\n  ..." : "");
	} else if (!is_glob(suggestions.wanted)) {
		TRY(offer_all(binary, &suggestions));
		(void)suggestions_hint(&suggestions, error);
	}
	if (!sonde_error_hint(error) && !binary_has_debuginfo(binary)) {
		AUTO_POINTER(sonde_error_free)
		struct sonde_error *lack = binary_need_debuginfo(binary);

		(void)sonde_error_with_hint(error, "only its symbols were searched: %s\n%s",
					    sonde_error_message(lack),
					    sonde_error_hint(lack) ?: "");
	}
	return nullptr;
}

struct sonde_error *functions_hint(struct binary *binary, const char *name, const char *qualifier,
				   struct sonde_error *error)
{
	sonde_error_free(find_hint(binary, name, qualifier, error));
	return error;
}
