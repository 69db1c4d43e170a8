#include "dwarf/folding.h"

#include <dwarf.h>

#include "base/lexer.h"
#include "dwarf/demangle.h"
#include "dwarf/entry.h"
#include "dwarf/instruction.h"
#include "dwarf/values/attribute.h"

/* Whether the unit defines a function of this name that has no code of its own. */
static struct sonde_error *defines_without_code(struct code_unit *unit, const char *name,
						bool *defines)
{
	TRY(code_unit_need_functions(unit));
	VEC_FOR_EACH(ref, &unit->without_code) {
		Dwarf_Die die;

		TRY(debuginfo_die(unit->binary, *ref, &die));
		*defines |= string_equals(dwarf_diename(&die), name);
	}
	return nullptr;
}

/* C1 and C2, say: the variants of a constructor or destructor differ in that digit alone. */
static bool are_variants(const char *a, const char *b)
{
	size_t same = 0;

	while (a[same] && a[same] == b[same])
		same++;
	return a[same] == b[same] ||
	       (same && strchr("CD", a[same - 1]) && is_digit(a[same]) && is_digit(b[same]) &&
		string_equals(a + same + 1, b + same + 1));
}

/* An alias is only a symbol; a function that was folded was defined in its own right. */
static struct sonde_error *is_other_function(struct body *body, const char *symbol, bool *is_other)
{
	AUTO_VEC struct function_vec functions = {};
	AUTO_FREE char *stem = strndup(symbol, symbol_stem_length(symbol));
	const char *linkage_name = die_linkage_name(&body->instances->die);
	const char *name = nullptr, *own_name = nullptr;

	TRY_ALLOC(stem);
	TRY(instance_name(body, body->instances, &own_name));
	TRY(binary_demangle(body->binary, symbol, &name));
	if (is_mangled(symbol)) {
		*is_other = linkage_name && strcmp(name, own_name) != 0 &&
			    !are_variants(stem, linkage_name);
		return nullptr;
	}
	if (string_equals(stem, own_name) || string_equals(stem, linkage_name))
		return nullptr;
	TRY(index_functions_named(body->binary, stem, &functions));
	VEC_FOR_EACH(function, &functions) {
		AUTO_VEC struct address_vec entries = {};

		TRY(function_out_of_line_entries(body->binary, function->number, &entries));
		VEC_FOR_EACH(entry, &entries)
			*is_other |= *entry == body->first_instruction;
	}
	return defines_without_code(body->unit, stem, is_other);
}

/* Where gcc must keep two addresses apart, the twin is a jump that no DIE describes. */
static struct sonde_error *add_thunk_target(struct code_unit *unit, const struct symbol *symbol)
{
	enum { LONGEST_THUNK = 16 };
	struct instruction instruction = {};
	die_ref described = 0;

	TRY(code_unit_function_at(unit, symbol->address, &described));
	if (described || symbol->size > LONGEST_THUNK)
		return nullptr;
	for (uint64_t done = 0; done < symbol->size; done += instruction.length)
		if (!instruction_at(unit->binary, symbol->address + done, &instruction))
			return nullptr;
	if (instruction.kind != INSTRUCTION_JUMP || instruction.is_indirect)
		return nullptr;
	return VEC_PUSH(&unit->thunk_targets, instruction.target);
}

static struct sonde_error *find_thunk_targets(struct code_unit *unit)
{
	AUTO_VEC struct symbol_vec symbols = {};

	if (unit->has_thunk_targets)
		return nullptr;
	TRY(code_unit_need_functions(unit));
	VEC_FOR_EACH(ref, &unit->without_code) {
		Dwarf_Die die;

		TRY(debuginfo_die(unit->binary, *ref, &die));
		const char *name = die_linkage_name(&die) ?: dwarf_diename(&die);
		if (name && !dwarf_hasattr(&die, DW_AT_inline))
			TRY(binary_symbols_named(unit->binary, name, &symbols));
	}
	VEC_FOR_EACH(symbol, &symbols)
		TRY(add_thunk_target(unit, symbol));
	VEC_SORT(&unit->thunk_targets, compare_addresses);
	unit->has_thunk_targets = true;
	return nullptr;
}

struct sonde_error *body_is_shared(struct body *body, bool *shares)
{
	AUTO_VEC struct symbol_vec symbols = {};

	/* The assembler describes each alias as a function of its own. */
	if (dwarf_srclang(&body->unit->die) == DW_LANG_Mips_Assembler)
		return nullptr;
	TRY(binary_symbols_at(body->binary, body->first_instruction, &symbols));
	VEC_FOR_EACH(symbol, &symbols)
		if (symbol->kind == SYMBOL_FUNCTION && !*shares)
			TRY(is_other_function(body, symbol->name, shares));
	if (body->style == ROWS_MARK_STATEMENTS) {
		TRY(find_thunk_targets(body->unit));
		*shares |= addresses_contain(&body->unit->thunk_targets, body->first_instruction);
	}
	return nullptr;
}
