/* Listings of source lines. A line is probeable exactly if a spec for it would have a site. */
#include <sonde/lines.h>

#include "dwarf/source.h"
#include "dwarf/statement.h"
#include "probe/resolve.h"
#include "probe/target.h"

struct request {
	struct sonde_target *target;
	struct binary *binary;
	struct line_range range;
	sonde_listing_visitor *visit;
	void *context;
	size_t listed;
	struct arena arena;
};

struct draft {
	struct sonde_listing listing;
	struct line_selection selection;
	struct point_vec points; /* by line */
	struct source source;
};

static void free_request(struct request *request)
{
	arena_free(&request->arena);
}

static void free_draft(struct draft *draft)
{
	vec_free(&draft->points);
	source_free(&draft->source);
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(((const struct code_point *)a)->place.line,
		       ((const struct code_point *)b)->place.line);
}

/* Another copy of the line, or a later address of it, may do where the first does not. */
static struct sonde_error *find_refusal(struct request *request, const struct draft *draft,
					const struct code_point *point, const char **reason)
{
	struct sonde_target *target = request->target;
	struct spec_point spec = request->range.point;
	AUTO_VEC struct site_vec sites = {};

	TRY(target->ops->check_address(target, request->binary, point->address, reason));
	if (!*reason)
		return nullptr;
	spec.kind = POINT_LINE;
	spec.line = point->place.line - draft->listing.function_line;
	spec.name = draft->listing.function ? spec.name : nullptr;
	spec.file = draft->listing.file;
	TRY(error_tolerate(target->ops->find_sites(target, &spec, &request->arena, &sites)));
	VEC_FOR_EACH(site, &sites)
		if (!site->skipped)
			*reason = nullptr;
	return nullptr;
}

static size_t indentation(const char *line)
{
	return strspn(line, " \t");
}

/* Optimized code has no statement for the closing brace, so the source's layout finds it. */
static uint32_t closing_line(const struct draft *draft, uint32_t last_with_code)
{
	const struct string_vec *lines = &draft->source.lines;
	uint32_t first = draft->listing.function_line;

	if (!first || last_with_code <= first || last_with_code > lines->count)
		return last_with_code;
	size_t depth = indentation(lines->items[first - 1]);
	for (uint32_t number = last_with_code; number <= lines->count; number++) {
		const char *line = lines->items[number - 1];

		if (indentation(line) <= depth && line[indentation(line)] == '}')
			return number;
	}
	return last_with_code;
}

static uint32_t last_line(const struct draft *draft)
{
	const struct point_vec *points = &draft->points;
	uint32_t last = points->count ? points->items[points->count - 1].place.line : 0;

	if (draft->listing.function)
		return MIN(closing_line(draft, last), draft->selection.last);
	return MIN(MAX(last, (uint32_t)draft->source.lines.count), draft->selection.last);
}

static struct sonde_error *link_lines(struct request *request, struct draft *draft)
{
	const struct sonde_line **link = &draft->listing.lines;
	const struct point_vec *points = &draft->points;
	uint32_t last = last_line(draft);
	size_t next = 0;

	for (uint64_t number = MAX(draft->selection.first, 1); number <= last; number++) {
		bool has_text = number <= draft->source.lines.count;

		while (next < points->count && points->items[next].place.line < number)
			next++;
		if (!has_text && (next == points->count || points->items[next].place.line > last))
			break;
		if (!has_text)
			number = points->items[next].place.line;

		struct sonde_line *line = ARENA_NEW(&request->arena, struct sonde_line);
		TRY_ALLOC(line);
		line->number = (uint32_t)number;
		line->text = has_text ? draft->source.lines.items[number - 1] : nullptr;
		if (next < points->count && points->items[next].place.line == number) {
			TRY(find_refusal(request, draft, &points->items[next], &line->reason));
			line->probeable = !line->reason;
		}
		*link = line;
		link = &line->next;
	}
	return nullptr;
}

static struct sonde_error *deliver(struct request *request, struct draft *draft)
{
	AUTO_POINTER(sonde_error_free)
	struct sonde_error *missing =
		source_read(request->binary, draft->listing.file, &draft->source);

	if (error_is(missing, SONDE_ERROR_NO_MEMORY))
		return TAKE(missing);
	VEC_SORT(&draft->points, compare_lines);
	TRY(link_lines(request, draft));
	if (!draft->listing.lines)
		return nullptr;
	if (missing)
		observer_warn(&request->target->search.observer, "%s%s%s",
			      sonde_error_message(missing), sonde_error_hint(missing) ? ": " : "",
			      sonde_error_hint(missing) ?: "");
	else
		draft->listing.source_path = draft->source.path;
	request->listed++;
	return request->visit(request->context, &draft->listing);
}

static struct line_selection wanted_lines(const struct request *request)
{
	return (struct line_selection){ request->range.point.line, request->range.last, true };
}

static struct sonde_error *list_file(struct request *request, const char *path)
{
	AUTO(free_draft)
	struct draft draft = { .listing.file = path, .selection = wanted_lines(request) };

	TRY(file_line_points(request->binary, path, draft.selection, &draft.points));
	return deliver(request, &draft);
}

static int compare_definitions(const void *a, const void *b)
{
	const struct function *left = a, *right = b;

	return strcmp(left->file ?: "", right->file ?: "") ?: COMPARE(left->line, right->line);
}

/* The instances of a template have one source. */
static struct sonde_error *list_definition(struct request *request, const struct function *first,
					   const struct function *end)
{
	AUTO(free_draft)
	struct draft draft = {
		.listing = { .function = first->name,
			     .function_line = first->line,
			     .file = first->file },
		.selection = lines_in_file(first, wanted_lines(request)),
	};
	struct line_selection all = { 0, UINT32_MAX, true };

	for (const struct function *function = first; function < end; function++)
		TRY(function_line_points(request->binary, function, all, &draft.points));
	return deliver(request, &draft);
}

static struct sonde_error *list_subjects(struct request *request, struct subjects *subjects)
{
	struct function_list *functions = &subjects->functions;
	const struct spec_point *point = &request->range.point;

	VEC_FOR_EACH(path, &subjects->files)
		TRY(list_file(request, *path));
	VEC_SORT(functions, compare_definitions);
	for (size_t first = 0, end = 0; first < functions->count; first = end) {
		while (end < functions->count &&
		       !compare_definitions(&functions->items[first], &functions->items[end]))
			end++;
		if (functions->items[first].file)
			TRY(list_definition(request, &functions->items[first],
					    &functions->items[end]));
	}
	if (request->listed)
		return nullptr;
	return error_at(resolve_no_code(request->binary, point, subjects), point->text,
			point->kind == POINT_LINE ? point->detail_span : point->span);
}

struct sonde_error *sonde_target_lines(struct sonde_target *target, const char *range,
				       sonde_listing_visitor *visit, void *context)
{
	AUTO(free_request)
	struct request request = { .target = target, .visit = visit, .context = context };
	AUTO_POINTER(sonde_error_free) struct sonde_error *first_failure = nullptr;
	struct spec_dialect dialect = { .has_modules = target->kind == PROBE_KERNEL };
	AUTO_VEC struct binary_vec binaries = {};

	TRY(line_range_parse(range, dialect, &request.arena, &request.range));
	TRY(target->ops->find_binaries(target, &request.range.point, &binaries));
	VEC_FOR_EACH(binary, &binaries) {
		AUTO(subjects_free) struct subjects subjects = {};
		struct sonde_error *error =
			resolve_subjects(*binary, &request.range.point, &subjects);

		request.binary = *binary;
		if (!error)
			return list_subjects(&request, &subjects);
		if (!error_is(error, SONDE_ERROR_NOT_FOUND) &&
		    !error_is(error, SONDE_ERROR_NO_DEBUGINFO))
			return error;
		if (first_failure)
			sonde_error_free(error);
		else
			first_failure = error;
	}
	return TAKE(first_failure);
}
