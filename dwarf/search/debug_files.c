/*
 * A file is taken only if it proves to be of the same build: by its build ID or, where the binary
 * has none, by the checksum in .gnu_debuglink. Its name only says where to look.
 */
#include "dwarf/search/debug_files.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>

#include "dwarf/search/debuginfod.h"
#include "dwarf/search/package.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

struct search {
	const struct search_paths *paths;
	const char *build_id;
	bool has_checksum;
	uint32_t checksum;
	/* The binary that a debug file must match; NULL when an alternate file is sought. */
	const struct elf_file *binary;
	struct string_vec folders;
	struct string_vec seen;
	struct text *tried;
	struct elf_file *found;
	struct arena arena;
};

static void search_free(struct search *search)
{
	vec_free(&search->folders);
	vec_free(&search->seen);
	elf_file_close(search->found);
	arena_free(&search->arena);
}

static struct sonde_error *list_folders(struct search *search)
{
	const struct search_paths *paths = search->paths;

	for (size_t i = 0; paths->debug_dirs && paths->debug_dirs[i]; i++)
		TRY(VEC_PUSH(&search->folders, paths->debug_dirs[i]));
	if (paths->root) {
		const char *folder = arena_printf(&search->arena, "%s" SYSTEM_FOLDER, paths->root);

		TRY_ALLOC(folder);
		TRY(VEC_PUSH(&search->folders, folder));
	}
	return VEC_PUSH(&search->folders, SYSTEM_FOLDER);
}

static bool has_checksum(const struct elf_file *file, uint32_t checksum)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(file->elf, &size);

	return bytes && libdeflate_crc32(0, bytes, size) == checksum;
}

static struct sonde_error *check_candidate(const struct search *search, struct elf_file *file)
{
	bool is_same_build = search->build_id && file->build_id
				     ? strcmp(search->build_id, file->build_id) == 0
				     : search->has_checksum && has_checksum(file, search->checksum);

	if (!is_same_build)
		return sonde_error_new(SONDE_ERROR_MISMATCH, "it belongs to another build");
	if (!search->binary)
		return nullptr;
	if (!elf_file_has_dwarf(file))
		return sonde_error_new(SONDE_ERROR_NO_DEBUGINFO, "it has no DWARF");
	return elf_file_follow_layout(file, search->binary);
}

static struct sonde_error *open_candidate(struct search *search, const char *path)
{
	AUTO_POINTER(elf_file_close) struct elf_file *file = nullptr;

	TRY(elf_file_open(path, search->paths, &file));
	TRY(check_candidate(search, file));
	search->found = TAKE(file);
	return nullptr;
}

/* Does nothing once a file has been found. */
__attribute__((format(printf, 2, 3))) static struct sonde_error *try_path(struct search *search,
									  const char *format, ...)
{
	AUTO_FREE char *path = nullptr;
	va_list list;

	if (search->found)
		return nullptr;
	va_start(list, format);
	if (vasprintf(&path, format, list) < 0)
		path = nullptr;
	va_end(list);
	TRY_ALLOC(path);
	VEC_FOR_EACH(seen, &search->seen)
		if (strcmp(*seen, path) == 0)
			return nullptr;
	const char *kept = arena_strdup(&search->arena, path);
	TRY_ALLOC(kept);
	TRY(VEC_PUSH(&search->seen, kept));
	struct sonde_error *error = open_candidate(search, path);
	if (!error)
		return nullptr;
	text_printf(search->tried, "\n  %s", path);
	if (sonde_error_errno(error) != ENOENT && sonde_error_errno(error) != ENOTDIR)
		text_printf(search->tried, " (refused: %s)", sonde_error_message(error));
	return error_tolerate(error);
}

static struct sonde_error *try_build_id(struct search *search)
{
	if (!search->build_id || strlen(search->build_id) <= 2)
		return nullptr;
	VEC_FOR_EACH(folder, &search->folders)
		TRY(try_path(search, "%s/.build-id/%.2s/%s.debug", *folder, search->build_id,
			     search->build_id + 2));
	return nullptr;
}

static struct sonde_error *try_debuginfod(struct search *search)
{
	struct download download = { .build_id = search->build_id };

	if (search->found || !search->build_id)
		return nullptr;
	TRY(debuginfod_download(&download, &search->paths->observer, &search->arena));
	if (download.failure)
		text_printf(search->tried, "\n  debuginfod (%s)", download.failure);
	return download.path ? try_path(search, "%s", download.path) : nullptr;
}

/* With symbolic links resolved; but the kernel's links into another mount namespace cannot be. */
static const char *real_path(struct search *search, const char *path)
{
	AUTO_FREE char *real = starts_with(path, "/proc/") ? nullptr : realpath(path, nullptr);

	return arena_strdup(&search->arena, real ?: path);
}

static const char *folder_of(struct search *search, const char *path)
{
	const char *slash = path ? strrchr(path, '/') : nullptr;

	if (!slash)
		return path ? "." : nullptr;
	return arena_strndup(&search->arena, path, (size_t)(slash - path));
}

/* Where a folder is on the system that the binary is from. */
static const char *without_root(const struct search *search, const char *folder)
{
	const char *root = search->paths->root;
	AUTO_FREE char *real_root = root ? realpath(root, nullptr) : nullptr;
	const char *const roots[] = { root, real_root };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (roots[i] && starts_with(folder, roots[i]) && folder[strlen(roots[i])] == '/')
			return folder + strlen(roots[i]);
	return folder;
}

/* Debug folders mirror the tree of files, but need not know that /lib is now /usr/lib. */
static struct sonde_error *try_mirrors(struct search *search, const char *folder, const char *name)
{
	const char *inside = without_root(search, folder);

	VEC_FOR_EACH(mirror, &search->folders) {
		if (*inside == '/')
			TRY(try_path(search, "%s%s/%s", *mirror, inside, name));
		if (starts_with(inside, "/usr/lib"))
			TRY(try_path(search, "%s%s/%s", *mirror, inside + strlen("/usr"), name));
	}
	for (size_t i = 0; search->paths->debug_dirs && search->paths->debug_dirs[i]; i++)
		TRY(try_path(search, "%s/%s", search->paths->debug_dirs[i], name));
	return nullptr;
}

/* NULL if the binary has no .gnu_debuglink. */
static const char *read_debug_link(struct search *search)
{
	struct cursor link = elf_section_bytes(elf_section_named(search->binary, ".gnu_debuglink"));
	const char *name = path_basename(cursor_string(&link));

	cursor_seek(&link, roundup(cursor_offset(&link), sizeof(uint32_t)));
	search->checksum = cursor_u32(&link);
	search->has_checksum = !link.overrun;
	return search->has_checksum && *name ? name : nullptr;
}

/* Debian's debug file of a module has the module's own name, less the .xz. */
static struct sonde_error *try_module_name(struct search *search, const char *folder,
					   const char *name)
{
	const char *suffix = strstr(name, ".ko.");

	name = suffix ? arena_strndup(&search->arena, name, (size_t)(suffix - name) + strlen(".ko"))
		      : name;
	TRY_ALLOC(name);
	return try_mirrors(search, folder, name);
}

static struct sonde_error *try_names(struct search *search, const char *link)
{
	const char *path = real_path(search, search->binary->path);
	const char *folder = folder_of(search, path);

	TRY_ALLOC(folder);
	if (search->binary->header.e_type == ET_REL && search->build_id)
		TRY(try_module_name(search, folder, path_basename(path)));
	if (!link && !search->build_id)
		return nullptr;
	const char *name = link ?: arena_printf(&search->arena, "%s.debug", path_basename(path));
	TRY_ALLOC(name);
	if (strcmp(name, path_basename(path)))
		TRY(try_path(search, "%s/%s", folder, name));
	TRY(try_path(search, "%s/.debug/%s", folder, name));
	return try_mirrors(search, folder, name);
}

static struct sonde_error *find_separate(struct debug_files *files, const struct elf_file *binary)
{
	AUTO(search_free)
	struct search search = {
		.paths = binary->search,
		.build_id = binary->build_id,
		.binary = binary,
		.tried = &files->tried,
	};
	const char *link = read_debug_link(&search);

	TRY(list_folders(&search));
	if (search.paths->debug_file)
		TRY(try_path(&search, "%s", search.paths->debug_file));
	TRY(try_build_id(&search));
	if (!search.found)
		TRY(try_names(&search, link));
	TRY(try_debuginfod(&search));
	files->separate = TAKE(search.found);
	return nullptr;
}

static struct sonde_error *try_alternate_name(struct search *search, const struct elf_file *dwarf,
					      const char *name)
{
	const char *folder = folder_of(search, real_path(search, dwarf->path));

	TRY_ALLOC(folder);
	if (starts_with(name, SYSTEM_FOLDER "/"))
		VEC_FOR_EACH(mirror, &search->folders)
			TRY(try_path(search, "%s%s", *mirror, name + strlen(SYSTEM_FOLDER)));
	if (*name == '/') {
		TRY(try_path(search, "%s%s", search->paths->root ?: "", name));
		TRY(try_path(search, "%s", name));
	} else {
		TRY(try_path(search, "%s/%s", folder, name));
	}
	TRY(try_path(search, "%s/%s", folder, path_basename(name)));
	return try_mirrors(search, "", path_basename(name));
}

static struct sonde_error *find_alternate(struct debug_files *files, const struct elf_file *dwarf)
{
	struct cursor link = elf_section_bytes(elf_section_named(dwarf, ".gnu_debugaltlink"));
	AUTO(search_free) struct search search = { .paths = dwarf->search, .tried = &files->tried };
	AUTO_TEXT struct text build_id = {};
	const char *name = cursor_string(&link);

	if (link.overrun)
		return nullptr;
	text_add_hex_bytes(&build_id, link.next, cursor_left(&link));
	search.build_id = text_keep(&build_id, &search.arena);
	TRY_ALLOC(search.build_id);
	files->tried.length = 0;
	TRY(list_folders(&search));
	TRY(try_alternate_name(&search, dwarf, name));
	TRY(try_build_id(&search));
	TRY(try_debuginfod(&search));
	files->alternate = TAKE(search.found);
	files->lacks_alternate = !files->alternate;
	return nullptr;
}

static struct sonde_error *find_all(struct debug_files *files, struct elf_file *binary)
{
	struct elf_file *dwarf = binary;

	if (!elf_file_has_dwarf(binary)) {
		TRY(find_separate(files, binary));
		dwarf = files->separate;
	}
	if (dwarf)
		TRY(find_alternate(files, dwarf));
	if (!files->lacks_alternate)
		files->dwarf = dwarf;
	return nullptr;
}

struct sonde_error *debug_files_find(struct debug_files *files, struct elf_file *binary)
{
	if (!files->was_sought) {
		struct sonde_error *error = find_all(files, binary);

		files->was_sought = true;
		files->ran_out_of_memory = error != nullptr;
		sonde_error_free(error);
	}
	return files->ran_out_of_memory ? sonde_error_no_memory() : nullptr;
}

struct sonde_error *debug_files_explain(struct debug_files *files, const char *path,
					enum binary_kind kind)
{
	if (!files->advice.length) {
		advise_debug_package(path, kind, &files->advice);
		if (files->tried.length)
			text_printf(&files->advice, "\nlooked in:%s", text_string(&files->tried));
	}
	TRY(text_check(&files->tried));
	TRY(text_check(&files->advice));
	return sonde_error_with_hint(
		sonde_error_new(
			SONDE_ERROR_NO_DEBUGINFO, "%s %s", path,
			files->lacks_alternate
				? "lacks the part of its debuginfo that dwz moved to another file"
				: "has no debuginfo"),
		"%s", text_string(&files->advice));
}

void debug_files_close(struct debug_files *files)
{
	elf_file_close(files->separate);
	elf_file_close(files->alternate);
	text_free(&files->tried);
	text_free(&files->advice);
}

struct sonde_error *debug_file_of_build(const char *build_id, const char *name,
					const struct search_paths *paths, struct elf_file **file)
{
	AUTO_TEXT struct text tried = {};
	AUTO(search_free) struct search search = { paths, build_id, .tried = &tried };

	if (build_id[strspn(build_id, "0123456789abcdef")])
		return sonde_error_new(SONDE_ERROR_USAGE, "'%s' is not a build ID", build_id);
	TRY(list_folders(&search));
	TRY(try_build_id(&search));
	TRY(try_debuginfod(&search));
	TRY(text_check(&tried));
	*file = TAKE(search.found);
	if (*file)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NO_DEBUGINFO, "no debug file of %s was found", name),
		"looked in:%s", text_string(&tried));
}
