/* From the point of a spec to the code that really runs for it. */
#include <inttypes.h>

#include "probe/program/go.h"
#include "probe/program/ifunc.h"
#include "probe/program/placement.h"
#include "probe/program/program.h"
#include "probe/resolve.h"

static struct sonde_error *add_skipped(struct site_search *search, const struct code_point *point,
				       const char *reason)
{
	struct site site = site_of_point(search, point, ROLE_POINT);

	TRY_ALLOC(site.skipped = reason);
	return site_add(search, site);
}

static struct sonde_error *pass_stack_check(struct site_search *search, struct code_point *point)
{
	struct function_code *code = &search->program->code;

	if (point->address != point->entry_address || !is_go_binary(search->file->binary) ||
	    search->spec->kind == POINT_OFFSET || search->spec->kind == POINT_ADDRESS)
		return nullptr;
	TRY(code_read(code, search->file->binary, point));
	point->address = go_past_stack_check(code);
	return nullptr;
}

static struct sonde_error *add_sites_of(struct site_search *search, struct code_point point)
{
	enum spec_timing timing = search->spec->timing;

	if (timing != TIMING_AT && point.is_inlined)
		return add_skipped(search, &point, "an inlined copy has no return");
	if (timing == TIMING_RETURN)
		return sites_add_returns(search, &point, ROLE_RETURN);
	TRY(pass_stack_check(search, &point));
	TRY(site_add(search, site_of_point(search, &point,
					   timing == TIMING_CALL ? ROLE_CALL_ENTRY : ROLE_POINT)));
	return timing == TIMING_CALL ? sites_add_returns(search, &point, ROLE_CALL_RETURN)
				     : nullptr;
}

/* By its name if it has one, which finds the end of its prologue too. */
static struct sonde_error *entry_at(struct site_search *search, uint64_t address,
				    struct code_point *entry)
{
	struct binary *binary = search->file->binary;
	AUTO_VEC struct point_vec named = {};
	struct symbol symbol;

	TRY(binary_symbol_at(binary, address, &symbol));
	if (symbol.name && symbol.address == address) {
		struct spec_point spec = { .text = symbol.name, .name = symbol.name };

		TRY(error_tolerate(resolve_points(binary, &spec, &named)));
	}
	VEC_FOR_EACH(point, &named) {
		if (!point->is_inlined && point->entry_address == address) {
			*entry = *point;
			return nullptr;
		}
	}
	TRY(point_at(binary, address, entry));
	entry->function = entry->subprogram;
	entry->entry_address = address;
	entry->view = 0;
	entry->is_inlined = false;
	entry->is_entry = true;
	return nullptr;
}

static bool has_entry(const struct point_vec *points, uint64_t address)
{
	VEC_FOR_EACH(point, points)
		if (!point->is_inlined && point->entry_address == address)
			return true;
	return false;
}

/* Appends to points the implementations that are not there yet. */
static struct sonde_error *add_implementations(struct site_search *search, struct code_point point,
					       struct symbol resolver, struct point_vec *points)
{
	AUTO(implementations_free) struct implementations found = {};
	const char *name = spec_point_is_glob(search->spec) ? resolver.name : search->spec->name;
	const char *caveat = nullptr;

	point.place.function = name;
	TRY(ifunc_implementations(search->file->binary, resolver, &found));
	if (found.may_use_vdso)
		return add_skipped(search, &point,
				   "its calls go to the kernel's vDSO, where uprobes cannot");
	if (!found.entries.count)
		return add_skipped(
			search, &point,
			"it is an IFUNC, and its resolver names no function of this file");
	if (found.call_each_other)
		caveat = "the implementations of this IFUNC call each other";
	if (found.shared_with)
		TRY_ALLOC(caveat =
				  arena_printf(search->arena,
					       "calls of %s run the same code, and are counted too",
					       found.shared_with));
	VEC_FOR_EACH(address, &found.entries) {
		if (has_entry(points, *address))
			continue;
		TRY(entry_at(search, *address, &point));
		point.place.function = name;
		point.caveat = caveat ? caveat : point.caveat;
		TRY(VEC_PUSH(points, point));
	}
	return nullptr;
}

/* Sets resolver if the point is an IFUNC's, unless the spec has the resolver's own name. */
static struct sonde_error *find_resolver(const struct site_search *search,
					 const struct code_point *point, struct symbol *resolver)
{
	AUTO_VEC struct symbol_vec symbols = {};
	bool has_own_name = false;

	if (search->spec->kind == POINT_ENTRY && !point->is_inlined)
		TRY(binary_symbols_at(search->file->binary, point->entry_address, &symbols));
	VEC_FOR_EACH(symbol, &symbols) {
		if (symbol->kind == SYMBOL_INDIRECT_FUNCTION &&
		    (!resolver->name || symbol->is_global))
			*resolver = *symbol;
		has_own_name |= symbol->kind == SYMBOL_FUNCTION &&
				string_equals(symbol->name, search->spec->name);
	}
	if (has_own_name)
		resolver->name = nullptr;
	return nullptr;
}

static struct sonde_error *add_points(struct site_search *search, struct point_vec *points)
{
	size_t resolved = points->count;

	for (size_t i = 0; i < points->count; i++) {
		struct symbol resolver = {};

		if (i < resolved)
			TRY(find_resolver(search, &points->items[i], &resolver));
		if (resolver.name)
			TRY(add_implementations(search, points->items[i], resolver, points));
		else
			TRY(add_sites_of(search, points->items[i]));
	}
	return nullptr;
}

static struct sonde_error *check_offset(struct site_search *search, const struct code_point *point)
{
	const struct spec_point *spec = search->spec;
	struct function_code *code = &search->program->code;

	if (!spec->offset)
		return nullptr;
	TRY(code_read(code, search->file->binary, point));
	return error_at(placement_check_boundary(code, point->address, spec->name,
						 point->address - spec->offset),
			spec->text, spec->detail_span);
}

/* The copies of a function differ, so an offset may fit only some. */
static struct sonde_error *add_offsets(struct site_search *search, const struct point_vec *points)
{
	AUTO_POINTER(sonde_error_free) struct sonde_error *first = nullptr;
	size_t refused = 0;

	VEC_FOR_EACH(point, points) {
		struct sonde_error *error = check_offset(search, point);

		if (!error) {
			TRY(add_sites_of(search, *point));
			continue;
		}
		if (!error_is(error, SONDE_ERROR_UNPROBEABLE))
			return error;
		if (refused++)
			sonde_error_free(error);
		else
			first = error;
		TRY(add_skipped(search, point, "the offset is not an instruction boundary there"));
	}
	return refused == points->count ? TAKE(first) : nullptr;
}

static bool is_code_at(struct binary *binary, uint64_t address)
{
	struct section section;

	return binary_section_at(binary, address, &section) && section.is_code;
}

/* The number is an offset in the file, as for perf; failing that, a link-time address. */
static struct sonde_error *add_address(struct site_search *search)
{
	struct function_code *code = &search->program->code;
	struct binary *binary = search->file->binary;
	uint64_t number = search->spec->offset, address;
	struct code_point point;

	if (!binary_address_of(binary, number, &address) || !is_code_at(binary, address))
		address = number;
	if (!is_code_at(binary, address))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNPROBEABLE, "%s has no code at 0x%" PRIx64,
					search->file->name, number),
			"give the file offset or the address of an instruction, as 'objdump -dF' shows them");
	TRY(point_at(binary, address, &point));
	if (point.subprogram)
		TRY(code_read(code, binary, &point));
	else
		TRY(code_read_at(code, binary, address));
	point.entry_address = code->entry;
	TRY(placement_check_boundary(code, address, nullptr, address - number));
	if (search->spec->timing == TIMING_AT)
		return add_sites_of(search, point);
	if (address != point.entry_address)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNPROBEABLE,
					"only the start of a function has a return"),
			"this function starts at 0x%" PRIx64,
			point.entry_address - (address - number));
	TRY(entry_at(search, address, &point));
	return add_sites_of(search, point);
}

static bool has_own_copy(const struct point_vec *points)
{
	VEC_FOR_EACH(point, points)
		if (!point->is_inlined)
			return true;
	return false;
}

/* Headers wrap many library functions in inline ones of the same name, which then call them. */
static struct sonde_error *move_to_library(struct site_search *search, struct program_file *library,
					   struct point_vec *points)
{
	VEC_FOR_EACH(point, points)
		TRY(add_skipped(search, point,
				arena_printf(search->arena,
					     "inlined from a header; the function is probed in %s",
					     library->name)));
	points->count = 0;
	search->file = library;
	return resolve_points(library->binary, search->spec, points);
}

static struct sonde_error *find_points(struct site_search *search, struct point_vec *points)
{
	AUTO_POINTER(sonde_error_free)
	struct sonde_error *error = resolve_points(search->file->binary, search->spec, points);
	struct program_file *library = nullptr;

	if (error ? !error_is(error, SONDE_ERROR_NO_MEMORY) : !has_own_copy(points))
		TRY(program_find_definer(search->program, search->spec, &library));
	return library ? move_to_library(search, library, points) : TAKE(error);
}

struct sonde_error *program_find_sites(struct program *program, const struct spec_point *spec,
				       struct arena *arena, struct site_vec *sites)
{
	struct site_search search = { program, program->file, spec, arena, sites };
	AUTO_VEC struct point_vec points = {};

	if (spec->kind == POINT_MARKER)
		return sites_add_markers(&search);
	if (spec->kind == POINT_ADDRESS)
		return add_address(&search);
	TRY(find_points(&search, &points));
	return spec->kind == POINT_OFFSET ? add_offsets(&search, &points)
					  : add_points(&search, &points);
}
