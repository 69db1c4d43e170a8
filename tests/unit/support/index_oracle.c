#include "index_oracle.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>

#include "dwarf/binary_parts.h"
#include "dwarf/fast_hash.h"
#include "dwarf/index/key_set.h"
#include "line_oracle.h"

/* Every copy is compared. Types, files and line tables are compared in a sample of units. */
enum { UNITS_CHECKED_IN_FULL = 50, SAMPLED_UNITS = 64 };

struct known_copy {
	die_ref die;
	die_ref subprogram;
	uint64_t entry;
	uint32_t function;
};

struct oracle {
	struct binary *binary;
	struct oracle_counts *counts;
	struct VEC_OF(struct known_copy) copies; /* the index's, by DIE */
	struct key_set bodies;
	struct key_set imported;
	uint64_t source;
	die_ref unit;
	bool is_thorough;
};

DEFINE_AUTO_POINTER(Dwfl, dwfl_end)

static void oracle_free(struct oracle *oracle)
{
	vec_free(&oracle->copies);
	key_set_free(&oracle->bodies);
	key_set_free(&oracle->imported);
}

static die_ref ref_of(const struct oracle *oracle, Dwarf_Die *die)
{
	return die_ref_of(oracle->source, dwarf_dieoffset(die));
}

static struct sonde_error *differs(const struct oracle *oracle, Dwarf_Die *die, const char *how)
{
	return sonde_error_new(SONDE_ERROR_MISMATCH, "DIE %#" PRIx64 " (%s): %s",
			       ref_of(oracle, die), dwarf_diename(die) ?: "no name", how);
}

static struct sonde_error *list_copies(struct oracle *oracle)
{
	const char *previous = "";
	size_t count;

	TRY(index_function_count(oracle->binary, &count));
	for (uint32_t i = 0; i < count; i++) {
		struct indexed_function function = index_function(oracle->binary, i);
		AUTO_VEC struct copy_vec copies = {};
		uint32_t out_of_line = 0;

		TRY(index_copies(oracle->binary, i, &copies));
		VEC_FOR_EACH(copy, &copies) {
			out_of_line += copy->die == copy->subprogram;
			TRY(VEC_PUSH(&oracle->copies,
				     (struct known_copy){ copy->die, copy->subprogram,
							  copy->subprogram_entry, i }));
		}
		if (strcmp(previous, function.name) > 0 ||
		    out_of_line != function.out_of_line_count)
			return sonde_error_new(SONDE_ERROR_MISMATCH,
					       "%s is misplaced or miscounted", function.name);
		previous = function.name;
	}
	VEC_SORT(&oracle->copies, compare_addresses);
	return nullptr;
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint64_t entry_of(Dwarf_Die *die)
{
	Dwarf_Addr entry = 0, base, end;

	if (dwarf_entrypc(die, &entry))
		(void)dwarf_ranges(die, 0, &base, &entry, &end);
	return entry;
}

static const char *linkage_name_of(Dwarf_Die *die)
{
	return string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);
}

/* dwarf_decl_file() mishandles file 0 and split units. */
static const char *file_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;
	Dwarf_Half version;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &number) ||
	    !dwarf_cu_die(attribute.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr,
			  nullptr) ||
	    !dwarf_attr_integrate(&unit, DW_AT_stmt_list, &attribute) ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, nullptr, nullptr, nullptr, nullptr,
			  nullptr) ||
	    dwarf_getsrcfiles(&unit, &files, nullptr) || (!number && version < 5))
		return nullptr;
	return dwarf_filesrc(files, number, nullptr, nullptr);
}

/* libdw leaves the dots in, and may leave out the unit's folder. */
static bool is_same_file(const char *indexed, const char *raw)
{
	if (!indexed || !raw)
		return indexed == raw;
	for (const char *dots; (dots = strstr(raw, "./")) || (dots = strstr(raw, "//"));)
		raw = dots + 2;
	return ends_with(indexed, raw);
}

static struct sonde_error *check_found_by(struct oracle *oracle, Dwarf_Die *die, const char *name,
					  uint32_t number)
{
	AUTO_VEC struct function_vec found = {};

	TRY(index_functions_named(oracle->binary, name, &found));
	VEC_FOR_EACH(function, &found)
		if (function->number == number)
			return nullptr;
	return differs(oracle, die, "is not found by one of its names");
}

/* The DIE that sonde's own handles give must be the same, and lead back to its reference. */
static struct sonde_error *check_handle(struct oracle *oracle, Dwarf_Die *die)
{
	Dwarf_Die ours;

	TRY(debuginfo_die(oracle->binary, ref_of(oracle, die), &ours));
	if (dwarf_tag(&ours) != dwarf_tag(die) ||
	    !string_equals(dwarf_diename(&ours), dwarf_diename(die)) ||
	    debuginfo_ref(oracle->binary, &ours) != ref_of(oracle, die))
		return differs(oracle, die, "is another DIE through debuginfo_die()");
	return nullptr;
}

static struct sonde_error *check_copy(struct oracle *oracle, Dwarf_Die *die, die_ref subprogram)
{
	const char *linkage_name = linkage_name_of(die);
	const char *name = string_of(die, DW_AT_name) ?: linkage_name;
	die_ref ref = ref_of(oracle, die);
	int line = 0;

	if (!name)
		return nullptr;
	*(ref == subprogram ? &oracle->counts->out_of_line : &oracle->counts->inlined) += 1;
	size_t place = COUNT_UP_TO(oracle->copies.items, oracle->copies.count, die, ref);
	const struct known_copy *copy = place ? &oracle->copies.items[place - 1] : nullptr;
	if (!copy || copy->die != ref || copy->subprogram != subprogram)
		return differs(oracle, die, "is not in the index");
	/* The oracle's libdw has not relocated a module. */
	if (ref == subprogram && binary_kind(oracle->binary) != BINARY_MODULE &&
	    entry_of(die) != copy->entry)
		return differs(oracle, die, "has another entry");
	struct indexed_function function = index_function(oracle->binary, copy->function);
	(void)dwarf_decl_line(die, &line);
	if (strcmp(function.name, name) || !ends_with(function.qualified_name, name) ||
	    function.line != (uint32_t)line)
		return differs(oracle, die, "has another name or line");
	if (!oracle->is_thorough)
		return nullptr;
	if (!is_same_file(function.file, file_of(die)))
		return differs(oracle, die, "has another file");
	if (linkage_name)
		TRY(check_found_by(oracle, die, linkage_name, copy->function));
	TRY(check_found_by(oracle, die, name, copy->function));
	return check_handle(oracle, die);
}

static bool is_code(const struct oracle *oracle, uint64_t address)
{
	struct section section;

	return binary_section_at(oracle->binary, address, &section) && section.is_code;
}

/* The first address of code that the linker has kept, or 0. In a module, any number but 0. */
static uint64_t live_address(struct oracle *oracle, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	if (binary_kind(oracle->binary) == BINARY_MODULE)
		return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)
			       ? dwarf_dieoffset(die)
			       : 0;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start < end && is_code(oracle, start))
			return start;
	return !dwarf_lowpc(die, &start) && is_code(oracle, start) ? start : 0;
}

static struct sonde_error *check_body(struct oracle *oracle, Dwarf_Die *die, die_ref *body)
{
	AUTO_TEXT struct text key = {};
	uint64_t address = live_address(oracle, die);
	uint32_t number;
	bool is_new;
	int line = 0;

	*body = 0;
	if (!address)
		return nullptr;
	(void)dwarf_decl_line(die, &line);
	text_printf(&key, "%s %s %d", dwarf_diename(die) ?: "", linkage_name_of(die) ?: "",
		    linkage_name_of(die) ? 0 : line);
	TRY(key_set_add(&oracle->bodies, (struct key){ address, hash_string(text_string(&key)) },
			&number, &is_new));
	if (!is_new)
		return nullptr;
	*body = ref_of(oracle, die);
	die_ref unit = oracle->unit;
	if (binary_kind(oracle->binary) != BINARY_MODULE && dwarf_haspc(die, address) > 0)
		TRY(index_unit_at(oracle->binary, address, &unit));
	if (unit != oracle->unit)
		return differs(oracle, die, "is at an address of another unit");
	return check_copy(oracle, die, *body);
}

static struct sonde_error *check_global(struct oracle *oracle, Dwarf_Die *die)
{
	AUTO_VEC struct die_vec found = {};
	const char *name = string_of(die, DW_AT_name);

	if (!name || !(dwarf_hasattr(die, DW_AT_location) || dwarf_hasattr(die, DW_AT_const_value)))
		return nullptr;
	oracle->counts->globals++;
	TRY(index_globals_named(oracle->binary, name, &found));
	VEC_FOR_EACH(ref, &found)
		if (*ref == ref_of(oracle, die))
			return check_handle(oracle, die);
	return differs(oracle, die, "is not among the globals");
}

static struct sonde_error *check_type(struct oracle *oracle, Dwarf_Die *die)
{
	AUTO_VEC struct die_vec found = {};

	if (!dwarf_hasattr(die, DW_AT_name) || dwarf_hasattr(die, DW_AT_declaration))
		return nullptr;
	oracle->counts->types++;
	TRY(index_types_named(oracle->binary, dwarf_diename(die), &found));
	VEC_FOR_EACH(ref, &found) {
		Dwarf_Die type;

		TRY(debuginfo_die(oracle->binary, *ref, &type));
		if (dwarf_tag(&type) == dwarf_tag(die) &&
		    dwarf_bytesize(&type) == dwarf_bytesize(die))
			return nullptr;
	}
	return differs(oracle, die, "is not among the types");
}

static struct sonde_error *check_children(struct oracle *oracle, Dwarf_Die *parent, die_ref body,
					  bool is_in_function);

static struct sonde_error *check_import(struct oracle *oracle, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	uint64_t source = oracle->source;
	uint32_t number;
	bool is_new;

	if (!dwarf_formref_die(dwarf_attr(die, DW_AT_import, &attribute), &unit))
		return differs(oracle, die, "imports what libdw cannot find");
	if (source != SOURCE_ALTERNATE && dwarf_whatform(&attribute) != DW_FORM_GNU_ref_alt)
		return nullptr;
	TRY(key_set_add(&oracle->imported, (struct key){ (uintptr_t)unit.addr, 0 }, &number,
			&is_new));
	if (!is_new)
		return nullptr;
	oracle->source = SOURCE_ALTERNATE;
	TRY(check_children(oracle, &unit, 0, false));
	oracle->source = source;
	return nullptr;
}

static struct sonde_error *check_die(struct oracle *oracle, Dwarf_Die *die, die_ref body,
				     bool is_in_function)
{
	bool is_listed = !is_in_function && oracle->is_thorough;

	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		TRY(check_body(oracle, die, &body));
		return check_children(oracle, die, body, true);
	case DW_TAG_inlined_subroutine:
		if (body && (dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges) ||
			     dwarf_hasattr(die, DW_AT_entry_pc)))
			TRY(check_copy(oracle, die, body));
		break;
	case DW_TAG_variable:
		return is_listed ? check_global(oracle, die) : nullptr;
	case DW_TAG_imported_unit:
		return check_import(oracle, die);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_typedef:
	case DW_TAG_base_type:
		if (is_listed)
			TRY(check_type(oracle, die));
		if (!oracle->is_thorough && binary_kind(oracle->binary) == BINARY_KERNEL)
			return nullptr;
		break;
	default:
		break;
	}
	return check_children(oracle, die, body, is_in_function);
}

static struct sonde_error *check_children(struct oracle *oracle, Dwarf_Die *parent, die_ref body,
					  bool is_in_function)
{
	Dwarf_Die die;

	for (int done = dwarf_child(parent, &die); !done; done = dwarf_siblingof(&die, &die))
		TRY(check_die(oracle, &die, body, is_in_function));
	return nullptr;
}

/* The unit is among those of the file that it was compiled from. */
static struct sonde_error *check_own_file(struct oracle *oracle, Dwarf_Die *linked, Dwarf_Die *unit)
{
	Dwarf_Files *files;
	size_t count;

	if (!live_address(oracle, linked) || dwarf_getsrcfiles(linked, &files, &count) || count < 2)
		return nullptr;
	const char *path = dwarf_filesrc(files, count - 1, nullptr, nullptr);
	AUTO_VEC struct string_vec paths = {};
	TRY(index_files(oracle->binary, path_basename(path), &paths));
	VEC_FOR_EACH(indexed, &paths) {
		AUTO_VEC struct die_vec units = {};

		if (is_same_file(*indexed, path))
			TRY(index_file_units(oracle->binary, *indexed, &units));
		VEC_FOR_EACH(found, &units)
			if (*found == oracle->unit)
				return nullptr;
	}
	return differs(oracle, unit, "is not among the units of its last file");
}

static struct sonde_error *check_units(struct oracle *oracle, Dwarf *dwarf)
{
	size_t number = 0, split_count = 0;
	Dwarf_Die root, split;
	Dwarf_Half version;
	uint8_t type;

	for (Dwarf_CU *unit = nullptr;
	     !dwarf_get_units(dwarf, unit, &unit, &version, &type, &root, &split); number++) {
		Dwarf_Die *top = type == DW_UT_skeleton ? &split : &root;

		oracle->source = type == DW_UT_skeleton ? SOURCE_FIRST_SPLIT + 2 * split_count++
				 : type == DW_UT_type && version < 5 ? SOURCE_TYPES
								     : SOURCE_INFO;
		if (!top->cu)
			return differs(oracle, &root, "has no split unit for libdw");
		oracle->unit = ref_of(oracle, top);
		oracle->is_thorough = number < UNITS_CHECKED_IN_FULL || number % SAMPLED_UNITS == 0;
		if (oracle->is_thorough)
			TRY(check_own_file(oracle, &root, top));
		if (oracle->is_thorough && binary_kind(oracle->binary) != BINARY_MODULE &&
		    live_address(oracle, &root))
			TRY(compare_lines_with_libdw(oracle->binary, oracle->unit, &root,
						     &oracle->counts->rows));
		TRY(check_children(oracle, top, 0, false));
	}
	return nullptr;
}

struct sonde_error *compare_index_with_libdw(struct binary *binary, const char *dwarf_path,
					     struct oracle_counts *counts)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo,
						  .section_address = dwfl_offline_section_address };
	AUTO(oracle_free) struct oracle oracle = { .binary = binary, .counts = counts };
	AUTO_POINTER(dwfl_end) Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_offline(session, "", dwarf_path, -1);
	Dwarf_Addr bias;

	*counts = (struct oracle_counts){};
	(void)dwfl_report_end(session, nullptr, nullptr);
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
	if (!dwarf)
		return sonde_error_new(SONDE_ERROR_NO_DEBUGINFO, "libdwfl: %s", dwfl_errmsg(-1));
	TRY(list_copies(&oracle));
	TRY(check_units(&oracle, dwarf));
	if (counts->out_of_line + counts->inlined != oracle.copies.count)
		return sonde_error_new(SONDE_ERROR_MISMATCH, "the index has %zu copies, libdw %zu",
				       oracle.copies.count, counts->out_of_line + counts->inlined);
	return nullptr;
}
