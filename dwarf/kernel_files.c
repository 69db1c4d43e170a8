#include "dwarf/kernel_files.h"

#include <fts.h>

#include "base/cursor.h"
#include "base/file.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define MODULES_DIR "/lib/modules/"

enum { MAX_LIST_SIZE = 64 << 20, BANNER_SIZE = 96 };

DEFINE_AUTO_POINTER(FTS, fts_close)

void kernel_files_free(struct kernel_files *files)
{
	vec_free(&files->modules);
}

const char *installation_root(struct arena *arena, const char *path)
{
	static const char *const marks[] = { (SYSTEM_DEBUG_DIR "/"), ("/usr" MODULES_DIR),
					     MODULES_DIR };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *mark = strstr(path, marks[i]);

		if (mark)
			return arena_strndup(arena, path, (size_t)(mark - path));
	}
	return "";
}

const char *module_name_from(struct arena *arena, const char *name, size_t length)
{
	char *copy = arena_strndup(arena, name, length);

	for (char *hyphen = copy; hyphen && (hyphen = strchr(hyphen, '-'));)
		*hyphen = '_';
	return copy;
}

struct sonde_error *symbol_called(struct binary *binary, const char *name, struct symbol *first,
				  size_t *count)
{
	AUTO_VEC struct symbol_vec symbols = {};

	*first = (struct symbol){};
	*count = 0;
	TRY(binary_symbols_named(binary, name, &symbols));
	VEC_FOR_EACH(symbol, &symbols) {
		if (!string_equals(symbol->name, name))
			continue;
		if (!(*count)++ || symbol->address < first->address)
			*first = *symbol;
	}
	return nullptr;
}

/* The first word after key in .modinfo, which is a list of KEY=VALUE strings. */
static struct sonde_error *read_module_info(struct binary *module, const char *key,
					    struct arena *arena, const char **word)
{
	struct section section;

	*word = nullptr;
	if (!binary_section_named(module, ".modinfo", &section))
		return nullptr;
	const uint8_t *bytes = binary_bytes(module, section.address, section.size);
	for (struct cursor info = cursor_over(bytes, bytes ? section.size : 0);
	     cursor_left(&info);) {
		const char *entry = cursor_string(&info);

		if (starts_with(entry, key)) {
			entry += strlen(key);
			TRY_ALLOC(*word = arena_strndup(arena, entry, strcspn(entry, " ")));
			break;
		}
	}
	return nullptr;
}

struct sonde_error *module_own_name(struct binary *module, struct arena *arena, const char **name)
{
	return read_module_info(module, "name=", arena, name);
}

struct sonde_error *release_of(struct binary *binary, struct arena *arena, const char **release)
{
	static const char prefix[] = "Linux version ";
	struct symbol symbol;

	if (binary_kind(binary) == BINARY_MODULE)
		return read_module_info(binary, "vermagic=", arena, release);
	*release = nullptr;
	TRY(binary_object_called(binary, "linux_banner", &symbol));
	const char *banner = (const char *)binary_bytes(binary, symbol.address, BANNER_SIZE);
	if (!symbol.name || !banner || memcmp(banner, prefix, strlen(prefix)))
		return nullptr;
	char *words = arena_strndup(arena, banner + strlen(prefix), BANNER_SIZE - strlen(prefix));
	TRY_ALLOC(words);
	*release = strsep(&words, " ");
	return nullptr;
}

/* The folders that stand for "/", those with debug files first. */
static struct sonde_error *list_trees(struct kernel_files *files, struct string_vec *trees)
{
	for (const char *const *dir = files->search->debug_dirs; dir && *dir; dir++)
		TRY(VEC_PUSH(trees, *dir));
	const char *debug = arena_printf(files->arena, "%s" SYSTEM_DEBUG_DIR, files->root);
	TRY_ALLOC(debug);
	TRY(VEC_PUSH(trees, debug));
	return VEC_PUSH(trees, files->root);
}

static struct sonde_error *check_build(struct kernel_files *files, struct binary *binary,
				       const char *build_id, const char **objection)
{
	const char *release;

	if (build_id) {
		if (!string_equals(binary_build_id(binary), build_id))
			*objection = "of another build";
		return nullptr;
	}
	TRY(release_of(binary, files->arena, &release));
	if (!string_equals(release, files->release))
		*objection = "of another release";
	return nullptr;
}

/* Some debug files keep their code and tables. One that does not cannot stand for the real one. */
static struct sonde_error *check_contents(struct binary *binary, enum binary_kind kind,
					  const char **objection)
{
	struct section section;
	size_t symbol_count = 1;

	if (binary_kind(binary) != kind) {
		*objection = "another kind of file";
	} else if (kind == BINARY_KERNEL) {
		/* Counting builds their table, which a module's probe may never need. */
		if (!binary_section_named(binary, ".symtab", &section))
			TRY(binary_symbol_count(binary, &symbol_count));
		if (!symbol_count)
			*objection = "stripped";
	} else if (!binary_section_named(binary, ".modinfo", &section) ||
		   !binary_bytes(binary, section.address, section.size)) {
		*objection = "without code";
	}
	return nullptr;
}

/* Sets *found if the file fits, and else says in report why not. */
static struct sonde_error *try_file(struct kernel_files *files, struct text *path,
				    enum binary_kind kind, const char *build_id,
				    struct text *report, struct binary **found)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;
	const char *objection = nullptr;

	TRY(text_check(path));
	if (access(text_string(path), F_OK))
		return nullptr;
	struct sonde_error *error = binary_open(text_string(path), files->search, &binary);
	if (!error)
		error = check_build(files, binary, build_id, &objection);
	if (!error && !objection)
		error = check_contents(binary, kind, &objection);
	if (!error && !objection)
		*found = TAKE(binary);
	else if (report && error)
		text_printf(report, "\n%s", sonde_error_message(error));
	else if (report)
		text_printf(report, "\n%s is %s", text_string(path), objection);
	return error_tolerate(error);
}

static struct sonde_error *try_build_id(struct kernel_files *files, const char *build_id,
					struct binary **binary)
{
	if (*binary || !build_id)
		return nullptr;
	return error_tolerate(binary_open_by_build_id(build_id, build_id, files->search, binary));
}

struct sonde_error *kernel_files_open_vmlinux(struct kernel_files *files, const char *build_id,
					      struct text *report, struct binary **binary)
{
	/* The release goes between the two parts. */
	static const char *const places[][2] = {
		{ "/boot/vmlinux-", "" },	   { MODULES_DIR, "/vmlinux" },
		{ "/boot/vmlinux-", ".debug" },	   { "/vmlinux-", "" },
		{ MODULES_DIR, "/build/vmlinux" }, { "/boot/vmlinux", nullptr },
		{ "/vmlinux", nullptr },
	};
	AUTO_VEC struct string_vec trees = {};
	AUTO_TEXT struct text path = {};

	*binary = nullptr;
	TRY(list_trees(files, &trees));
	VEC_FOR_EACH(tree, &trees) {
		for (size_t i = 0; i < ARRAY_SIZE(places) && !*binary; i++) {
			path.length = 0;
			text_printf(&path, "%s%s", *tree, places[i][0]);
			if (places[i][1])
				text_printf(&path, "%s%s", files->release, places[i][1]);
			TRY(try_file(files, &path, BINARY_KERNEL, build_id, report, binary));
		}
	}
	return try_build_id(files, build_id, binary);
}

/* path may go on after ".ko", with a suffix or the rest of a line of modules.dep. */
static struct sonde_error *add_module_file(struct kernel_files *files, const char *path)
{
	char *copy = arena_strndup(files->arena, path, strcspn(path, ":"));

	TRY_ALLOC(copy);
	char *name = copy + (path_basename(copy) - copy);
	char *suffix = strstr(name, ".ko");
	if (!suffix)
		return nullptr;
	suffix[strlen(".ko")] = '\0';
	struct module_file file = { .path = copy };
	TRY_ALLOC(file.name = module_name_from(files->arena, name, (size_t)(suffix - name)));
	return VEC_PUSH(&files->modules, file);
}

static struct sonde_error *walk_modules(struct kernel_files *files, const char *tree)
{
	char *folders[] = { arena_printf(files->arena, "%s" MODULES_DIR "%s", tree, files->release),
			    nullptr };

	TRY_ALLOC(folders[0]);
	AUTO_POINTER(fts_close)
	FTS *walk =
		fts_open(folders, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, nullptr);
	TRY_ALLOC(walk);
	for (FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_level > 0 &&
		    (entry->fts_info == FTS_F || entry->fts_info == FTS_NSOK))
			TRY(add_module_file(files, entry->fts_path + strlen(folders[0]) + 1));
	return nullptr;
}

/* Leaves contents empty if the file cannot be read. The release goes between before and after. */
static struct sonde_error *read_installed(struct kernel_files *files, const char *before,
					  const char *after, struct text *contents)
{
	char *path =
		arena_printf(files->arena, "%s%s%s%s", files->root, before, files->release, after);

	TRY_ALLOC(path);
	return error_tolerate(file_read(AT_FDCWD, path, MAX_LIST_SIZE, contents));
}

struct sonde_error *kernel_files_list_modules(struct kernel_files *files)
{
	AUTO_TEXT struct text list = {};
	AUTO_VEC struct string_vec trees = {};

	if (files->modules_listed)
		return nullptr;
	TRY(read_installed(files, MODULES_DIR, "/modules.dep", &list));
	for (char *rest = list.length ? list.bytes : nullptr, *line; (line = next_line(&rest));)
		TRY(add_module_file(files, line));
	/* A debug package that was only unpacked has no list. */
	TRY(list_trees(files, &trees));
	VEC_FOR_EACH(tree, &trees)
		if (!files->modules.count)
			TRY(walk_modules(files, *tree));
	files->modules_listed = true;
	return nullptr;
}

static struct sonde_error *open_module_in(struct kernel_files *files, const char *tree,
					  const char *name, const char *build_id,
					  struct binary **binary)
{
	static const char *const suffixes[] = { "", ".xz", ".zst", ".gz" };
	AUTO_TEXT struct text path = {};

	TRY(kernel_files_list_modules(files));
	VEC_FOR_EACH(file, &files->modules) {
		if (!string_equals(file->name, name))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(suffixes) && !*binary; i++) {
			path.length = 0;
			text_printf(&path, "%s" MODULES_DIR "%s/%s%s", tree, files->release,
				    file->path, suffixes[i]);
			TRY(try_file(files, &path, BINARY_MODULE, build_id, nullptr, binary));
		}
	}
	return nullptr;
}

struct sonde_error *kernel_files_open_installed_module(struct kernel_files *files, const char *name,
						       struct binary **binary)
{
	*binary = nullptr;
	return open_module_in(files, files->root, name, nullptr, binary);
}

static struct sonde_error *open_module_anywhere(struct kernel_files *files, const char *name,
						const char *build_id, struct binary **binary)
{
	AUTO_VEC struct string_vec trees = {};

	TRY(list_trees(files, &trees));
	VEC_FOR_EACH(tree, &trees)
		TRY(open_module_in(files, *tree, name, build_id, binary));
	return nullptr;
}

/* Debian's debug packages hold whole modules, which no build ID or debug link leads to. */
struct sonde_error *kernel_files_prefer_debuginfo(struct kernel_files *files, const char *name,
						  struct binary **module)
{
	AUTO_POINTER(binary_close) struct binary *twin = nullptr;

	if (!binary_build_id(*module) || binary_has_debuginfo(*module))
		return nullptr;
	TRY(open_module_anywhere(files, name, binary_build_id(*module), &twin));
	if (twin && binary_has_debuginfo(twin)) {
		binary_close(*module);
		*module = TAKE(twin);
	}
	return nullptr;
}

struct sonde_error *kernel_files_open_module(struct kernel_files *files, const char *name,
					     const char *build_id, struct binary **binary)
{
	/* Without a build ID to go by, only the file that will be loaded is sure to be right. */
	*binary = nullptr;
	if (!build_id)
		TRY(kernel_files_open_installed_module(files, name, binary));
	if (*binary)
		return kernel_files_prefer_debuginfo(files, name, binary);
	TRY(open_module_anywhere(files, name, build_id, binary));
	return try_build_id(files, build_id, binary);
}

struct sonde_error *kernel_files_find_exporter(struct kernel_files *files, const char *symbol,
					       const char **module)
{
	AUTO_TEXT struct text list = {};
	const char *key = arena_printf(files->arena, "\nalias symbol:%s ", symbol);

	TRY_ALLOC(key);
	TRY(read_installed(files, MODULES_DIR, "/modules.symbols", &list));
	*module = strstr(text_string(&list), key);
	if (*module) {
		const char *name = *module + strlen(key);

		TRY_ALLOC(*module = module_name_from(files->arena, name, strcspn(name, "\n")));
	}
	return nullptr;
}

struct sonde_error *kernel_files_config_has(struct kernel_files *files, const char *line, bool *has)
{
	AUTO_TEXT struct text config = {};

	TRY(read_installed(files, "/boot/config-", "", &config));
	*has = strstr(text_string(&config), line) != nullptr;
	return nullptr;
}
