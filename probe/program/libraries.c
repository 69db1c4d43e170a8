/*
 * The dynamic linker's search, done on paper: asking ld.so itself would run the target's choice of
 * interpreter with sonde's privileges. A running process has already searched, so what it maps
 * comes first. Otherwise the order is RPATH, LD_LIBRARY_PATH, RUNPATH, ld.so.cache and the system's
 * folders, and libraries load breadth first after those of LD_PRELOAD.
 */
#include <elf.h>

#include "base/file.h"
#include "base/lexer.h"
#include "probe/program/files.h"
#include "probe/program/linker_cache.h"

enum { MAX_LIBRARIES = 4096, MAX_LINKER_FILE_SIZE = 64 << 20 };

struct search {
	struct program_files *files;
	const struct arch *arch;
	const char *name;
	struct program_file *found;
};

enum name_match library_name_match(const char *wanted, const char *path)
{
	const char *name = path_basename(path);

	if (string_equals(name, wanted))
		return NAME_IS_SAME;
	if (starts_with(name, "lib") && starts_with(name + 3, wanted))
		name += 3;
	if (!starts_with(name, wanted))
		return NAME_DIFFERS;

	const char *rest = name + strlen(wanted);
	if (starts_with(rest, ".so") || (strstr(wanted, ".so") && (!*rest || *rest == '.')))
		return NAME_IS_SHORT;
	bool has_release =
		(*rest == '-' || *rest == '.') && is_digit(rest[1]) && strstr(rest, ".so");
	return has_release ? NAME_HAS_RELEASE : NAME_DIFFERS;
}

/* glibc prefers a copy in glibc-hwcaps/x86-64-vN, for the highest N that the CPU has. */
static int x86_level_of_host(void)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
		return 4;
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
		return 3;
	if (__builtin_cpu_supports("sse4.2"))
		return 2;
#endif
	return 1;
}

static struct sonde_error *search_folder(struct search *search, const char *folder)
{
	int level = search->arch->machine == EM_X86_64 ? x86_level_of_host() : 1;

	for (; level && !search->found; level--) {
		AUTO_TEXT struct text path = {};

		text_add(&path, folder);
		if (level > 1)
			text_printf(&path, "/glibc-hwcaps/x86-64-v%d", level);
		text_printf(&path, "/%s", search->name);
		TRY(text_check(&path));
		TRY(files_try(search->files, text_string(&path), search->arch, &search->found));
	}
	return nullptr;
}

static void add_folder_of(struct text *text, const char *path)
{
	text_add_bytes(text, path, (size_t)(path_basename(path) - path));
}

/* Cuts the next entry off a list of paths. An empty entry is the current folder. */
static bool next_entry(const char **list, const char *separators, const struct program_file *owner,
		       struct text *entry)
{
	struct lexer lexer = { .text = *list };

	if (!*list)
		return false;
	entry->length = 0;
	while (lexer_peek(&lexer) && !strchr(separators, lexer_peek(&lexer))) {
		if (owner &&
		    (lexer_take_word(&lexer, "$ORIGIN") || lexer_take(&lexer, "${ORIGIN}")))
			add_folder_of(entry, owner->name);
		else
			text_add_char(entry, lexer.text[lexer.position++]);
	}
	*list = lexer_peek(&lexer) ? lexer_rest(&lexer) + 1 : nullptr;
	if (!entry->length)
		text_add_char(entry, '.');
	return true;
}

static struct sonde_error *search_list(struct search *search, const char *list,
				       const struct program_file *owner)
{
	AUTO_TEXT struct text folder = {};

	if (!list || !*list)
		return nullptr;
	while (!search->found && next_entry(&list, ":;", owner, &folder))
		TRY(search_folder(search, text_string(&folder)));
	return text_check(&folder);
}

/* Leaves text empty if there is no such file. */
static struct sonde_error *read_under_root(struct program_files *files, const char *name,
					   struct text *text)
{
	AUTO_TEXT struct text path = {};
	const char *resolved;

	TRY(files_resolve(files, name, &resolved));
	if (!resolved)
		return nullptr;
	text_printf(&path, "%s%s", files->root, resolved);
	TRY(text_check(&path));
	return error_tolerate(file_read(AT_FDCWD, text_string(&path), MAX_LINKER_FILE_SIZE, text));
}

static struct sonde_error *open_linker_cache(struct program_files *files,
					     struct linker_cache *cache)
{
	if (!files->linker_cache.length)
		TRY(read_under_root(files, "/etc/ld.so.cache", &files->linker_cache));
	*cache = linker_cache_over(files->linker_cache.bytes, files->linker_cache.length);
	return nullptr;
}

static struct sonde_error *search_linker_cache(struct search *search)
{
	struct linker_cache cache;
	const char *soname, *path;

	TRY(open_linker_cache(search->files, &cache));
	while (!search->found && linker_cache_next(&cache, &soname, &path)) {
		AUTO_TEXT struct text folder = {};

		if (!string_equals(soname, search->name))
			continue;
		add_folder_of(&folder, path);
		TRY(text_check(&folder));
		TRY(search_folder(search, text_string(&folder)));
	}
	return nullptr;
}

/* Debian's layout, Fedora's, then musl's. NULL if memory ran out. */
static const char *system_folders(struct program_files *files, const struct arch *arch)
{
	return arena_printf(&files->target->arena,
			    "/lib/%s-linux-gnu:/usr/lib/%s-linux-gnu:/lib64:/usr/lib64:"
			    "/lib:/usr/local/lib:/usr/lib",
			    arch->name, arch->name);
}

static struct sonde_error *search_mapped(struct search *search)
{
	VEC_FOR_EACH(mapped, &search->files->process.files) {
		struct program_file *file = nullptr;

		TRY(error_tolerate(files_open_mapped(search->files, mapped, &file)));
		if (file &&
		    (string_equals(file->linkage.soname, search->name) ||
		     string_equals(path_basename(file->name), path_basename(search->name)))) {
			search->found = file;
			break;
		}
	}
	return nullptr;
}

static struct sonde_error *search_for(struct search *search, const struct program_file *user)
{
	struct program_files *files = search->files;

	VEC_FOR_EACH(file, &files->loaded)
		if (string_equals((*file)->linkage.soname, search->name))
			return nullptr;
	TRY(search_mapped(search));
	if (search->found)
		return nullptr;
	if (strchr(search->name, '/'))
		return files_try(files, search->name, search->arch, &search->found);
	for (const struct program_file *file = user; file && !user->linkage.runpath;
	     file = file->loader)
		TRY(search_list(search, file->linkage.rpath, file));
	TRY(search_list(search, files_variable(files, "LD_LIBRARY_PATH"), files->loaded.items[0]));
	TRY(search_list(search, user->linkage.runpath, user));
	if (!search->found)
		TRY(search_linker_cache(search));
	if (search->found)
		return nullptr;

	const char *folders = system_folders(files, search->arch);
	TRY_ALLOC(folders);
	return search_list(search, folders, nullptr);
}

static bool holds_file(const struct file_vec *files, const struct program_file *wanted)
{
	VEC_FOR_EACH(file, files)
		if (*file == wanted)
			return true;
	return false;
}

static struct sonde_error *load_library(struct program_files *files, const char *name,
					const struct program_file *user)
{
	struct search search = { files, binary_arch(user->binary), .name = name };

	if (files->loaded.count == MAX_LIBRARIES)
		return sonde_error_new(SONDE_ERROR_LIMIT, "%s needs more than %d libraries",
				       files->loaded.items[0]->name, MAX_LIBRARIES);
	TRY(search_for(&search, user));
	if (!search.found || holds_file(&files->loaded, search.found))
		return nullptr;
	search.found->loader = user;
	return VEC_PUSH(&files->loaded, search.found);
}

static struct sonde_error *preload(struct program_files *files, const char *list)
{
	const struct program_file *program = files->loaded.items[0];
	AUTO_TEXT struct text name = {};

	while (next_entry(&list, ": \t\n", program, &name))
		if (!string_equals(text_string(&name), "."))
			TRY(load_library(files, text_string(&name), program));
	return text_check(&name);
}

/* Those that came through dlopen(). */
static struct sonde_error *load_other_mapped(struct program_files *files)
{
	VEC_FOR_EACH(mapped, &files->process.files) {
		struct program_file *file = nullptr;

		TRY(error_tolerate(files_open_mapped(files, mapped, &file)));
		if (file && !holds_file(&files->loaded, file))
			TRY(VEC_PUSH(&files->loaded, file));
	}
	return nullptr;
}

struct sonde_error *files_load(struct program_files *files, struct program_file *program)
{
	AUTO_TEXT struct text preloads = {};

	files->loaded.count = 0;
	TRY(VEC_PUSH(&files->loaded, program));
	if (!binary_arch(program->binary))
		return nullptr;
	if (program->linkage.interpreter) {
		TRY(read_under_root(files, "/etc/ld.so.preload", &preloads));
		TRY(preload(files, files_variable(files, "LD_PRELOAD")));
		TRY(preload(files, text_string(&preloads)));
	}
	for (size_t i = 0; i < files->loaded.count; i++) {
		const struct program_file *user = files->loaded.items[i];

		VEC_FOR_EACH(name, &user->linkage.needed)
			TRY(load_library(files, *name, user));
	}
	if (program->linkage.interpreter)
		TRY(load_library(files, program->linkage.interpreter, program));
	return load_other_mapped(files);
}

/* The files that fit a name best so far. */
struct choice {
	struct search search;
	enum name_match match;
	struct file_vec *libraries;
};

static struct sonde_error *offer(struct choice *choice, const char *folder, const char *name)
{
	enum name_match match = library_name_match(choice->search.name, name);
	struct search search = { choice->search.files, choice->search.arch, .name = name };

	if (match == NAME_DIFFERS || match < choice->match)
		return nullptr;
	TRY(search_folder(&search, folder));
	if (!search.found)
		return nullptr;
	if (match > choice->match)
		choice->libraries->count = 0;
	choice->match = match;
	/* Of two files with one soname, programs get the first. */
	VEC_FOR_EACH(known, choice->libraries)
		if (*known == search.found ||
		    (search.found->linkage.soname &&
		     string_equals((*known)->linkage.soname, search.found->linkage.soname)))
			return nullptr;
	return VEC_PUSH(choice->libraries, search.found);
}

static struct sonde_error *offer_folders(struct choice *choice, const char *list)
{
	AUTO_TEXT struct text folder = {}, path = {};

	while (list && *list && !choice->libraries->count &&
	       next_entry(&list, ":;", nullptr, &folder)) {
		path.length = 0;
		text_printf(&path, "%s%s", choice->search.files->root, text_string(&folder));
		AUTO_POINTER(closedir) DIR *entries = opendir(text_string(&path));

		for (const struct dirent *entry; entries && (entry = readdir(entries));)
			TRY(offer(choice, text_string(&folder), entry->d_name));
	}
	TRY(text_check(&path));
	return text_check(&folder);
}

static struct sonde_error *offer_linker_cache(struct choice *choice)
{
	struct linker_cache cache;
	const char *soname, *path;

	TRY(open_linker_cache(choice->search.files, &cache));
	while (linker_cache_next(&cache, &soname, &path)) {
		AUTO_TEXT struct text folder = {};

		if (library_name_match(choice->search.name, soname) == NAME_DIFFERS)
			continue;
		add_folder_of(&folder, path);
		TRY(text_check(&folder));
		TRY(offer(choice, text_string(&folder), soname));
	}
	return nullptr;
}

struct sonde_error *files_libraries_named(struct program_files *files, const char *name,
					  const struct arch *arch, struct file_vec *libraries)
{
	struct choice choice = { { files, arch, .name = name }, NAME_DIFFERS, libraries };
	const char *folders = system_folders(files, arch);

	TRY_ALLOC(folders);
	TRY(offer_folders(&choice, files_variable(files, "LD_LIBRARY_PATH")));
	if (!libraries->count)
		TRY(offer_linker_cache(&choice));
	return offer_folders(&choice, folders);
}
