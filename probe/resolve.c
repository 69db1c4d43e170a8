#include "probe/resolve.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "dwarf/source.h"
#include "dwarf/statement.h"

void subjects_free(struct subjects *subjects)
{
	vec_free(&subjects->functions);
	vec_free(&subjects->files);
}

static bool looks_like_a_file(const char *name)
{
	static const char *const endings[] = { ".c",   ".h",  ".S",   ".s",  ".cc", ".cpp",
					       ".cxx", ".hh", ".hpp", ".rs", ".go" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (ends_with(name, endings[i]))
			return true;
	return false;
}

static struct sonde_error *no_such_file(struct binary *binary, const char *name)
{
	TRY(binary_need_debuginfo(binary));
	return source_files_hint(binary, name,
				 sonde_error_new(SONDE_ERROR_NOT_FOUND,
						 "%s has no code from a file '%s'",
						 path_basename(binary_path(binary)), name));
}

static struct sonde_error *no_such_function(struct binary *binary, const struct spec_point *point)
{
	const char *target = path_basename(binary_path(binary));

	if (!point->file) {
		struct sonde_error *error = sonde_error_new(
			SONDE_ERROR_NOT_FOUND, "%s has no function '%s'", target, point->name);

		if (looks_like_a_file(point->name) && !is_glob(point->name))
			return sonde_error_with_hint(error, "a source file needs a line: %s:LINE",
						     point->name);
		return functions_hint(binary, point->name, nullptr, error);
	}
	if (looks_like_a_file(point->file))
		TRY(binary_need_debuginfo(binary));
	return functions_hint(binary, point->name, point->file,
			      sonde_error_new(SONDE_ERROR_NOT_FOUND,
					      "%s has no function '%s' in '%s'", target,
					      point->name, point->file));
}

struct sonde_error *resolve_no_function(struct binary *binary, const struct spec_point *point)
{
	return error_at(no_such_function(binary, point), point->text, point->name_span);
}

static enum wanted_copies copies_wanted_by(const struct spec_point *point)
{
	if (point->kind != POINT_ENTRY)
		return ALL_COPIES;
	if (point->drops_inlines)
		return OUT_OF_LINE_COPIES;
	return point->timing == TIMING_RETURN || point->timing == TIMING_CALL ? COPIES_OF_RETURNING
									      : ALL_COPIES;
}

static struct sonde_error *find_subjects(struct binary *binary, const struct spec_point *point,
					 bool may_be_a_file, struct subjects *subjects)
{
	if (!point->name) {
		TRY(source_files_find(binary, point->file, &subjects->files));
		return subjects->files.count ? nullptr : no_such_file(binary, point->file);
	}
	may_be_a_file &= !point->file;
	TRY(functions_find(binary, point->name, point->file, copies_wanted_by(point),
			   &subjects->functions));
	if (may_be_a_file && !(is_glob(point->name) && subjects->functions.count))
		TRY(source_files_find(binary, point->name, &subjects->files));
	if (subjects->functions.count && subjects->files.count)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE,
					"'%s' is both a function and a source file", point->name),
			"write '@%s' for the file, or '%s@%s' for the function", point->name,
			point->name, path_basename(subjects->functions.items[0].file ?: "FILE"));
	if (subjects->functions.count || subjects->files.count)
		return nullptr;
	return may_be_a_file && looks_like_a_file(point->name) ? no_such_file(binary, point->name)
							       : no_such_function(binary, point);
}

static struct sonde_error *need_lines(struct binary *binary, const struct subjects *subjects)
{
	TRY(binary_need_debuginfo(binary));
	VEC_FOR_EACH(function, &subjects->functions)
		if (function->file)
			return nullptr;
	if (subjects->files.count)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NO_DEBUGINFO, "the debuginfo does not describe '%s'",
				subjects->functions.items[0].name),
		"it is assembly, was built without -g, or was copied from an identical function");
}

static struct span subject_span(const struct spec_point *point)
{
	return point->name ? point->name_span : point->file_span;
}

struct sonde_error *resolve_subjects(struct binary *binary, const struct spec_point *point,
				     struct subjects *subjects)
{
	return error_at(find_subjects(binary, point, true, subjects)
				?: need_lines(binary, subjects),
			point->text, subject_span(point));
}

static struct sonde_error *add_entries(struct binary *binary, const struct spec_point *point,
				       const struct subjects *subjects, struct point_vec *points)
{
	const struct function_list *functions = &subjects->functions;
	size_t first = points->count;

	TRY(function_entries(binary, functions->items, functions->count, point->drops_inlines,
			     points));
	if (points->count > first)
		return nullptr;
	return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_UNPROBEABLE,
						     "the compiler left no entry of '%s'",
						     point->name),
				     "'sonde lines' shows what is left of it");
}

static bool has_symbol(const struct symbol_vec *symbols, const struct code_point *entry)
{
	VEC_FOR_EACH(symbol, symbols)
		if (symbol->address == entry->entry_address)
			return true;
	return false;
}

static struct sonde_error *add_offset(struct binary *binary, const struct spec_point *point,
				      const struct code_point *entry, struct point_vec *points)
{
	uint64_t start = entry->is_entry ? entry->entry_address : entry->address;
	struct code_point inside;
	struct symbol symbol;

	if (!point->offset && entry->address == start)
		return VEC_PUSH(points, *entry);
	TRY(binary_symbol_at(binary, start, &symbol));
	if (symbol.name && symbol.size && start + point->offset >= symbol.address + symbol.size)
		return sonde_error_new(SONDE_ERROR_UNPROBEABLE,
				       "'%s' is only %" PRIu64 " bytes long", entry->place.function,
				       symbol.address + symbol.size - start);
	TRY(point_at(binary, start + point->offset, &inside));
	return VEC_PUSH(points, inside);
}

/* An offset is read off one symbol's disassembly, so it does not apply to that function's clones.
 */
static struct sonde_error *add_offsets(struct binary *binary, const struct spec_point *point,
				       const struct subjects *subjects, struct point_vec *points)
{
	AUTO_VEC struct symbol_vec symbols = {};
	AUTO_VEC struct point_vec entries = {};
	size_t exact = 0, first = points->count;

	TRY(add_entries(binary, point, subjects, &entries));
	TRY(binary_symbols_named(binary, point->name, &symbols));
	VEC_FOR_EACH(symbol, &symbols)
		if (string_equals(symbol->name, point->name))
			symbols.items[exact++] = *symbol;
	symbols.count = exact;
	VEC_FOR_EACH(entry, &entries)
		if (!entry->is_entry ||
		    (!entry->is_inlined && (!exact || has_symbol(&symbols, entry))))
			TRY(add_offset(binary, point, entry, points));
	if (points->count > first)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_UNPROBEABLE,
				"'%s' is only inlined, so an offset has nothing to count from",
				point->name),
		"name a line instead");
}

/* In a function, lines count from its name. */
static struct sonde_error *add_lines(struct binary *binary, const struct subjects *subjects,
				     struct line_selection selection, struct point_vec *points)
{
	VEC_FOR_EACH(path, &subjects->files)
		TRY(file_line_points(binary, *path, selection, points));
	VEC_FOR_EACH(function, &subjects->functions)
		TRY(function_line_points(binary, function, lines_in_file(function, selection),
					 points));
	return nullptr;
}

struct sonde_error *resolve_no_code(struct binary *binary, const struct spec_point *point,
				    const struct subjects *subjects)
{
	const char *name = point->name ?: point->file;
	struct line_selection all = { 0, UINT32_MAX, .one_each = true };
	AUTO_VEC struct point_vec points = {};
	int64_t before = -1, after = INT64_MAX;
	const char *file_with_line = nullptr;

	TRY(add_lines(binary, subjects, all, &points));
	VEC_FOR_EACH(other, &points) {
		int64_t line =
			other->place.line - (subjects->files.count ? 0 : other->function_line);

		if (!subjects->files.count && other->place.line == point->line)
			file_with_line = other->place.file;
		if (line < point->line)
			before = MAX(before, line);
		else
			after = MIN(after, line);
	}
	struct sonde_error *error = sonde_error_new(
		SONDE_ERROR_UNPROBEABLE, "no statement begins at line %u of %s", point->line, name);
	if (file_with_line && after == INT64_MAX)
		return sonde_error_with_hint(
			error,
			"a function's lines count from its name, up to %" PRId64 " here; "
			"for the file's line, write %s:%u",
			before, path_basename(file_with_line), point->line);
	if (before >= 0 && after < INT64_MAX)
		return sonde_error_with_hint(
			error, "the nearest lines with code are %" PRId64 " and %" PRId64, before,
			after);
	if (before >= 0 || after < INT64_MAX)
		return sonde_error_with_hint(error, "the %s line with code is %" PRId64,
					     before >= 0 ? "last" : "first",
					     before >= 0 ? before : after);
	return error;
}

static struct sonde_error *add_line(struct binary *binary, const struct spec_point *point,
				    const struct subjects *subjects, struct point_vec *points)
{
	size_t first = points->count;

	TRY(add_lines(binary, subjects, (struct line_selection){ point->line, point->line, false },
		      points));
	return points->count > first ? nullptr : resolve_no_code(binary, point, subjects);
}

static const char *without_blanks(const char *string, struct text *text)
{
	text->length = 0;
	for (; *string; string++)
		if (!isspace((unsigned char)*string))
			text_add_char(text, *string);
	return text_string(text);
}

/* function is NULL for all of the file. */
static struct sonde_error *add_matches(struct binary *binary, const char *pattern, const char *path,
				       const struct function *function, struct point_vec *points)
{
	AUTO(source_free) struct source source = {};
	AUTO_TEXT struct text glob = {};
	AUTO_TEXT struct text line = {};
	AUTO_VEC struct address_vec matches = {};
	AUTO_VEC struct point_vec found = {};

	TRY(source_read(binary, path, &source));
	pattern = without_blanks(pattern, &glob);
	for (size_t i = 0; i < source.lines.count; i++)
		if (fnmatch(pattern, without_blanks(source.lines.items[i], &line), 0) == 0)
			TRY(VEC_PUSH(&matches, i + 1));
	TRY(text_check(&glob) ?: text_check(&line));
	if (!matches.count)
		return nullptr;
	struct line_selection span = { (uint32_t)matches.items[0],
				       (uint32_t)matches.items[matches.count - 1], false };
	TRY(function ? function_line_points(binary, function, span, &found)
		     : file_line_points(binary, path, span, &found));
	VEC_FOR_EACH(point, &found)
		if (addresses_contain(&matches, point->place.line))
			TRY(VEC_PUSH(points, *point));
	return nullptr;
}

static struct sonde_error *add_pattern(struct binary *binary, const struct spec_point *point,
				       const struct subjects *subjects, struct point_vec *points)
{
	size_t first = points->count;

	VEC_FOR_EACH(path, &subjects->files)
		TRY(add_matches(binary, point->pattern, *path, nullptr, points));
	VEC_FOR_EACH(function, &subjects->functions)
		if (function->file)
			TRY(add_matches(binary, point->pattern, function->file, function, points));
	if (points->count > first)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_UNPROBEABLE, "no line of %s with code matches '%s'",
				point->name ?: point->file, point->pattern),
		"a pattern covers the whole line, less its blanks: put * for the rest");
}

static struct sonde_error *add_address(struct binary *binary, uint64_t address,
				       struct point_vec *points)
{
	struct code_point point;
	struct section section;

	TRY(point_at(binary, address, &point));
	if (binary_section_at(binary, address, &section) ? !section.is_code : !point.place.function)
		return sonde_error_new(SONDE_ERROR_NOT_FOUND, "%s has no code at 0x%" PRIx64,
				       path_basename(binary_path(binary)), address);
	return VEC_PUSH(points, point);
}

static struct sonde_error *add_points(struct binary *binary, const struct spec_point *point,
				      struct point_vec *points)
{
	AUTO(subjects_free) struct subjects subjects = {};

	if (point->kind == POINT_ADDRESS)
		return add_address(binary, point->offset, points);
	if (point->kind == POINT_ENTRY || point->kind == POINT_OFFSET)
		TRY(error_at(find_subjects(binary, point, false, &subjects), point->text,
			     point->name_span));
	else
		TRY(resolve_subjects(binary, point, &subjects));
	switch (point->kind) {
	case POINT_OFFSET:
		return add_offsets(binary, point, &subjects, points);
	case POINT_LINE:
		return add_line(binary, point, &subjects, points);
	case POINT_PATTERN:
		return add_pattern(binary, point, &subjects, points);
	case POINT_EVERY_LINE:
		return add_lines(binary, &subjects, (struct line_selection){ .last = UINT32_MAX },
				 points);
	default:
		return add_entries(binary, point, &subjects, points);
	}
}

struct sonde_error *resolve_points(struct binary *binary, const struct spec_point *point,
				   struct point_vec *points)
{
	size_t first = points->count;

	TRY(error_at(add_points(binary, point, points), point->text,
		     point->kind == POINT_ENTRY ? point->name_span : point->detail_span));
	points_sort_unique(points, first);
	return nullptr;
}
