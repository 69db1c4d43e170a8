/* Listings of functions and markers. */
#include <sonde/functions.h>

#include <fnmatch.h>

#include "base/options.h"
#include "dwarf/catalog.h"
#include "dwarf/function_name.h"
#include "dwarf/kernel_files.h"
#include "dwarf/sdt.h"
#include "dwarf/source.h"
#include "probe/resolve.h"
#include "probe/target.h"

struct request {
	struct sonde_target *target;
	struct sonde_function_options options;
	sonde_function_visitor *visit;
	void *context;
	struct spec_point point; /* its name is the pattern, less module and file */
	const struct name_filter *filter;
	/* Reported only if the pattern is no function's name either: "operator&". */
	struct sonde_error *filter_error;
	bool wants_all;
	struct binary *binary;
	const char *module;
	size_t listed;
	struct arena arena;
};

static void free_request(struct request *request)
{
	sonde_error_free(request->filter_error);
	arena_free(&request->arena);
}

static struct sonde_error *take_part(struct request *request, const char *start, size_t length,
				     const char **part, struct span *span)
{
	*span = (struct span){ (uint32_t)(start - request->point.text), (uint32_t)length };
	*part = arena_strndup(&request->arena, start, length);
	TRY_ALLOC(*part);
	return nullptr;
}

static struct sonde_error *parse_pattern(struct request *request)
{
	struct spec_point *point = &request->point;
	const char *rest = point->text = request->options.pattern ?: "*";
	size_t length = strcspn(rest, ":");

	if (request->target->kind == PROBE_KERNEL && rest[length] && rest[length + 1] != ':' &&
	    rest[0] != '%') {
		TRY(take_part(request, rest, length, &point->module, &point->module_span));
		rest += length + 1;
	}
	length = strcspn(rest, "@");
	TRY(take_part(request, rest, length, &point->name, &point->name_span));
	point->span = point->name_span;
	if (!length)
		point->name = "*";
	rest += length + strspn(rest + length, "@");
	if (*rest)
		TRY(take_part(request, rest, strlen(rest), &point->file, &point->file_span));
	request->wants_all = string_equals(point->name, "*");
	if (strpbrk(point->name, "!&|"))
		request->filter_error =
			name_filter_parse(point->name, &request->arena, &request->filter);
	return nullptr;
}

static bool wants(const struct request *request, const char *name)
{
	if (request->wants_all)
		return true;
	return request->filter && !request->filter_error
		       ? name_filter_matches(request->filter, name)
		       : glob_matches_function(request->point.name, name);
}

static struct sonde_error *check(void *context, uint64_t address, const char **reason)
{
	struct request *request = context;

	return request->target->ops->check_address(request->target, request->binary, address,
						   reason);
}

static struct sonde_error *pass_on(void *context, const struct sonde_function *function)
{
	struct request *request = context;
	struct sonde_function placed = *function;

	placed.module = request->module;
	request->listed++;
	return request->visit(request->context, &placed);
}

static struct sonde_error *pass_on_if_wanted(void *context, const struct sonde_function *function)
{
	const struct request *request = context;
	const char *file = request->point.file;

	if (!wants(request, function->name) ||
	    (file && (!function->file || !path_matches(file, function->file))))
		return nullptr;
	return pass_on(context, function);
}

/* A module's verdicts change when it is loaded, and kallsyms's with the reader's privilege. */
static bool has_lasting_verdicts(struct binary *binary)
{
	return binary_kind(binary) == BINARY_PROGRAM ||
	       (binary_kind(binary) == BINARY_KERNEL && binary_has_debuginfo(binary));
}

static struct sonde_error *list_functions(struct request *request)
{
	const char *name = request->point.name;
	struct catalog_query query = { .check = request->options.unchecked ? nullptr : check,
				       .check_context = request,
				       .visit = pass_on_if_wanted,
				       .context = request,
				       .only_symbols = request->options.only_symbols };
	AUTO_VEC struct function_list functions = {};
	size_t before = request->listed;

	if (is_glob(name) || request->filter || query.only_symbols)
		TRY(has_lasting_verdicts(request->binary)
			    ? catalog_walk_cached(request->binary, &query)
			    : catalog_walk(request->binary, &query));
	if (request->listed > before || query.only_symbols)
		return nullptr;
	query.visit = pass_on;
	TRY(functions_find(request->binary, name, request->point.file, ALL_COPIES, &functions));
	return catalog_describe(request->binary, &functions, &query);
}

static int compare_markers(const void *a, const void *b)
{
	const struct marker *left = a, *right = b;

	return strcmp(left->provider, right->provider) ?: strcmp(left->name, right->name);
}

/* A marker goes by "%provider:name", and without the % or the provider. */
static bool wants_marker(const struct request *request, const char *name)
{
	const char *pattern = request->point.name + (request->point.name[0] == '%');

	if (request->filter)
		return wants(request, name);
	return fnmatch(pattern, name + 1, 0) == 0 ||
	       fnmatch(pattern, strrchr(name, ':') + 1, 0) == 0;
}

static struct sonde_error *list_markers(struct request *request)
{
	AUTO_VEC struct marker_vec markers = {};

	TRY(markers_read(request->binary, &markers));
	VEC_SORT(&markers, compare_markers);
	for (size_t first = 0, end = 0; first < markers.count; first = end) {
		const struct marker *marker = &markers.items[first];
		struct sonde_function entry = { .is_marker = true };

		while (end < markers.count && !compare_markers(marker, &markers.items[end]))
			end++;
		entry.copies = (uint32_t)(end - first);
		entry.name =
			arena_printf(&request->arena, "%%%s:%s", marker->provider, marker->name);
		TRY_ALLOC(entry.name);
		if (wants_marker(request, entry.name))
			TRY(pass_on(request, &entry));
	}
	return nullptr;
}

static struct sonde_error *list_binary(struct request *request, struct binary *binary)
{
	request->binary = binary;
	request->module = nullptr;
	if (binary_kind(binary) == BINARY_MODULE) {
		TRY(module_own_name(binary, &request->arena, &request->module));
		/* One that is known only from kallsyms has its name for a path. */
		request->module = request->module ?: binary_path(binary);
	}
	if (binary_kind(binary) == BINARY_PROGRAM && !request->point.file &&
	    !request->options.only_symbols)
		TRY(list_markers(request));
	return request->point.name[0] == '%' ? nullptr : list_functions(request);
}

struct sonde_error *sonde_target_functions(struct sonde_target *target,
					   const struct sonde_function_options *options,
					   sonde_function_visitor *visit, void *context)
{
	AUTO(free_request)
	struct request request = { .target = target, .visit = visit, .context = context };
	AUTO_VEC struct binary_vec binaries = {};

	TRY(OPTIONS_COPY(&request.options, options));
	TRY(parse_pattern(&request));
	TRY(target->ops->find_binaries(target, &request.point, &binaries));
	VEC_FOR_EACH(binary, &binaries)
		TRY(list_binary(&request, *binary));
	if (request.listed || !binaries.count)
		return nullptr;
	if (request.filter_error)
		return TAKE(request.filter_error);
	if (request.point.name[0] == '%')
		return sonde_error_new(SONDE_ERROR_NOT_FOUND, "%s has no SDT marker '%s'",
				       path_basename(binary_path(binaries.items[0])),
				       request.point.name);
	return resolve_no_function(binaries.items[0], &request.point);
}
