#include "dwarf/source.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/suggest.h"
#include "dwarf/debuginfo.h"

enum { LARGEST_SOURCE = 256 << 20 };

static bool ends_with_components(const char *path, const char *tail)
{
	size_t length = strlen(path), tail_length = strlen(tail);

	return ends_with(path, tail) &&
	       (length == tail_length || path[length - tail_length - 1] == '/');
}

bool path_matches(const char *pattern, const char *path)
{
	while (starts_with(pattern, "./") || starts_with(pattern, "../"))
		pattern = strchr(pattern, '/') + 1;
	/* A reproducible build records only the path below its top folder. */
	if (ends_with_components(path, pattern) ||
	    (pattern[0] == '/' && path[0] != '/' && ends_with_components(pattern, path)))
		return true;
	for (const char *rest = is_glob(pattern) ? path : nullptr; rest; rest = strchr(rest, '/')) {
		if (fnmatch(pattern, rest, 0) == 0)
			return true;
		if (*rest == '/' && fnmatch(pattern, ++rest, 0) == 0)
			return true;
	}
	return false;
}

struct sonde_error *source_files_find(struct binary *binary, const char *pattern,
				      struct string_vec *paths)
{
	const char *file_name = is_glob(pattern) ? nullptr : path_basename(pattern);
	AUTO_VEC struct string_vec files = {};

	if (!binary_has_debuginfo(binary) || (file_name && !index_may_have_file(binary, file_name)))
		return nullptr;
	TRY(index_files(binary, file_name, &files));
	VEC_FOR_EACH(path, &files)
		if (path_matches(pattern, *path))
			TRY(VEC_PUSH(paths, *path));
	return nullptr;
}

struct sonde_error *source_files_hint(struct binary *binary, const char *name,
				      struct sonde_error *error)
{
	struct suggestions suggestions = { .wanted = path_basename(name) };
	AUTO_VEC struct string_vec files = {};

	sonde_error_free(index_files(binary, nullptr, &files));
	VEC_FOR_EACH(path, &files) {
		if (string_equals(path_basename(*path), suggestions.wanted))
			return sonde_error_with_hint(error, "did you mean '%s'?", *path);
		suggestions_offer(&suggestions, path_basename(*path));
	}
	return suggestions_hint(&suggestions, error);
}

/* The debuginfo chose the path, so it may name a device or a pipe. */
static bool try_path(struct source *source, const char *folder, const char *path)
{
	struct stat status;

	source->path_text.length = 0;
	text_printf(&source->path_text, "%s%s%s", folder, *folder && *path != '/' ? "/" : "", path);
	source->path = text_string(&source->path_text);
	return stat(source->path, &status) == 0 && S_ISREG(status.st_mode);
}

/* The tree may have been built anywhere, so ever more of the path's start is left out. */
static bool find_below(struct source *source, const char *folder, const char *path)
{
	for (const char *rest = path; rest; rest = strchr(rest + 1, '/'))
		if (try_path(source, folder, rest))
			return true;
	return false;
}

/* place is a folder, or FROM=TO. */
static bool find_in(struct source *source, const char *place, const char *path)
{
	size_t length = strcspn(place, "=");
	const char *replacement = place + length + 1;

	if (!place[length])
		return find_below(source, place, path);
	while (length > 1 && place[length - 1] == '/')
		length--;
	if (strncmp(path, place, length) == 0 && (length <= 1 || path[length] == '/') &&
	    try_path(source, replacement, path + length))
		return true;
	return find_below(source, place, path);
}

static bool find_locally(const struct search_paths *search, const char *path, struct source *source)
{
	for (const char *const *place = search->source_dirs; place && *place; place++)
		if (find_in(source, *place, path))
			return true;
	return (search->root && try_path(source, search->root, path)) || try_path(source, "", path);
}

static struct sonde_error *split_lines(struct source *source)
{
	TRY_ALLOC(text_reserve(&source->bytes, 1));
	char *next = source->bytes.bytes, *end = next + source->bytes.length;

	next += byte_order_mark_length(next, source->bytes.length);
	while (next < end) {
		char *stop = memchr(next, '\n', (size_t)(end - next)) ?: end;

		for (char *nul = next; (nul = memchr(nul, '\0', (size_t)(stop - nul)));)
			*nul = ' ';
		*stop = '\0';
		if (stop > next && stop[-1] == '\r')
			stop[-1] = '\0';
		TRY(VEC_PUSH(&source->lines, next));
		next = stop + 1;
	}
	return nullptr;
}

struct sonde_error *source_read_from(const struct search_paths *search, const char *path,
				     struct source *source)
{
	bool found = find_locally(search, path, source);

	TRY(text_check(&source->path_text));
	if (!found) {
		source->path = nullptr;
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NOT_FOUND, "the source file %s is not here",
					path),
			"name its tree with -s DIR or -s FROM=TO, or set DEBUGINFOD_URLS");
	}
	TRY(file_read(AT_FDCWD, source->path, LARGEST_SOURCE, &source->bytes));
	return split_lines(source);
}

/* Only where it was built: a tree that was fetched later is always newer. */
static void warn_if_edited(struct binary *binary, const char *path, const struct source *source)
{
	struct stat text, code;

	if (path[0] == '/' && string_equals(source->path, path) && !stat(path, &text) &&
	    !stat(binary_path(binary), &code) && text.st_mtime > code.st_mtime)
		observer_warn(&binary_search_paths(binary)->observer,
			      "%s has changed since the build, so its lines may have moved", path);
}

struct sonde_error *source_read(struct binary *binary, const char *path, struct source *source)
{
	struct sonde_error *error = source_read_from(binary_search_paths(binary), path, source);
	const char *fetched = nullptr;

	if (!error)
		warn_if_edited(binary, path, source);
	if (!error_is(error, SONDE_ERROR_NOT_FOUND))
		return error;
	AUTO_POINTER(sonde_error_free) struct sonde_error *absence = error;
	TRY(binary_fetch_source(binary, path, &fetched));
	return fetched ? source_read_from(&(struct search_paths){}, fetched, source)
		       : TAKE(absence);
}

void source_free(struct source *source)
{
	vec_free(&source->lines);
	text_free(&source->bytes);
	text_free(&source->path_text);
}
