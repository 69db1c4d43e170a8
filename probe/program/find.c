/*
 * What -x NAME means. A process or a launched command decides first: the file is the one that it
 * maps, or will map. Then come a file in the current folder, a command on PATH, and a library.
 */
#include <errno.h>
#include <limits.h>

#include "base/file.h"
#include "probe/program/files.h"

enum { MAX_SCRIPT_LINE = 256 };

static const char default_path[] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

static bool is_executable(struct program_files *files, const char *name)
{
	const char *path = arena_printf(&files->target->arena, "%s%s", files->root, name);

	return !path || !access(path, X_OK);
}

/* As execvp() does. *resolved is NULL if there is none. */
static struct sonde_error *find_command(struct program_files *files, const char *name,
					const char **resolved)
{
	const char *list = files_variable(files, "PATH");

	if (strchr(name, '/'))
		return files_resolve(files, name, resolved);
	for (const char *folder = list ? list : default_path, *end;; folder = end + 1) {
		end = strchrnul(folder, ':');
		const char *path =
			arena_printf(&files->target->arena, "%.*s%s/%s", (int)(end - folder),
				     folder, end == folder ? "." : "", name);

		TRY_ALLOC(path);
		TRY(files_resolve(files, path, resolved));
		if (*resolved && !is_executable(files, *resolved))
			*resolved = nullptr;
		if (*resolved || !*end)
			return nullptr;
	}
}

/* The command after "#!", looking through env; NULL if the file is no script. */
static struct sonde_error *interpreter_of(struct program_files *files, const char *name,
					  const char **interpreter)
{
	struct arena *arena = &files->target->arena;
	const char *path = arena_printf(arena, "%s%s", files->root, name);
	char line[MAX_SCRIPT_LINE] = "", *rest;

	TRY_ALLOC(path);
	*interpreter = nullptr;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 || !starts_with(line, "#!"))
		return nullptr;
	line[strcspn(line, "\r\n")] = '\0';
	*interpreter = strtok_r(line + 2, " \t", &rest);
	if (*interpreter && string_equals(path_basename(*interpreter), "env"))
		do
			*interpreter = strtok_r(nullptr, " \t", &rest);
		while (*interpreter && (**interpreter == '-' || strchr(*interpreter, '=')));
	return arena_keep(arena, interpreter);
}

/* The program that runs in the process or for the command; NULL if there is none to be known. */
static struct sonde_error *find_running(struct program_files *files, struct program_file **file)
{
	const char *command = files->target->options.command, *resolved = nullptr;

	*file = nullptr;
	VEC_FOR_EACH(mapped, &files->process.files)
		if (mapped->is_executable)
			return files_open_mapped(files, mapped, file);
	if (command && !*files->root)
		TRY(find_command(files, command, &resolved));
	if (resolved)
		TRY(interpreter_of(files, resolved, &command));
	if (resolved && command)
		TRY(find_command(files, command, &resolved));
	return resolved ? error_tolerate(files_open_resolved(files, resolved, file)) : nullptr;
}

struct sonde_error *files_load_running(struct program_files *files, struct program_file *otherwise)
{
	struct program_file *program;

	if (files->loaded.count)
		return nullptr;
	TRY(find_running(files, &program));
	return program || otherwise ? files_load(files, program ? program : otherwise) : nullptr;
}

static struct sonde_error *choose_one(const char *name, const struct file_vec *candidates,
				      struct program_file **file)
{
	AUTO_TEXT struct text names = {};

	*file = candidates->count ? candidates->items[0] : nullptr;
	if (candidates->count < 2)
		return nullptr;
	VEC_FOR_EACH(candidate, candidates)
		text_printf(&names, "%s%s", names.length ? ", " : "", (*candidate)->name);
	TRY(text_check(&names));
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_USAGE, "several libraries are called '%s'", name),
		"name one of %s", text_string(&names));
}

/* A process keeps the file that it mapped, whatever has the name now. */
static struct sonde_error *find_mapped(struct program_files *files, const char *name,
				       struct program_file **file)
{
	VEC_FOR_EACH(mapped, &files->process.files)
		if (string_equals(mapped->name, name))
			return files_open_mapped(files, mapped, file);
	return nullptr;
}

static struct sonde_error *open_program(struct program_files *files, const char *resolved,
					struct program_file **file)
{
	const char *interpreter;

	TRY(find_mapped(files, resolved, file));
	if (*file)
		return nullptr;
	TRY(interpreter_of(files, resolved, &interpreter));
	if (interpreter)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNSUPPORTED, "%s is a script, not a program",
					resolved),
			"probe the program that it starts, or its interpreter with -x %s",
			interpreter);
	return files_open_resolved(files, resolved, file);
}

static struct sonde_error *find_among_loaded(struct program_files *files, const char *name,
					     struct program_file **file)
{
	const char *command = files->target->options.command;
	AUTO_VEC struct file_vec best = {};
	enum name_match best_match = NAME_HAS_RELEASE;
	const char *resolved = nullptr;

	if (command && !files->process.pid && string_equals(path_basename(command), name))
		TRY(find_command(files, command, &resolved));
	if (resolved)
		return open_program(files, resolved, file);
	TRY(files_load_running(files, nullptr));
	VEC_FOR_EACH(loaded, &files->loaded) {
		const char *soname = (*loaded)->linkage.soname;
		enum name_match match = MAX(library_name_match(name, (*loaded)->name),
					    library_name_match(name, soname ? soname : ""));

		if (match > best_match)
			best.count = 0;
		best_match = MAX(match, best_match);
		if (match == best_match)
			TRY(VEC_PUSH(&best, *loaded));
	}
	return choose_one(name, &best, file);
}

/* The file is gone, but its folder may be there to resolve. */
static struct sonde_error *find_deleted(struct program_files *files, const char *name,
					struct program_file **file)
{
	const char *base = path_basename(name);
	const char *folder = arena_strndup(&files->target->arena, name, (size_t)(base - name));
	char real[PATH_MAX];

	TRY_ALLOC(folder);
	TRY(find_mapped(files, name, file));
	if (*file || !realpath(folder, real))
		return nullptr;
	TRY_ALLOC(name = arena_printf(&files->target->arena, "%s/%s", real, base));
	return find_mapped(files, name, file);
}

static struct sonde_error *find_by_path(struct program_files *files, const char *name,
					struct program_file **file)
{
	const char *resolved;
	struct stat status;

	/* Its links lead to files that may have no other name here. */
	if (starts_with(name, "/proc/") && !stat(name, &status) && S_ISREG(status.st_mode)) {
		AUTO_FREE char *real = realpath(name, nullptr);

		TRY(files_open(files, name, name, file));
		if (real && file_is_at(*file, real))
			TRY_ALLOC((*file)->name = (*file)->path =
					  arena_strdup(&files->target->arena, real));
		return nullptr;
	}
	TRY(files_resolve(files, name, &resolved));
	return resolved ? open_program(files, resolved, file) : find_deleted(files, name, file);
}

static struct sonde_error *find_installed(struct program_files *files, const char *name,
					  struct program_file **file)
{
	const struct arch *arch = arch_of_host();
	AUTO_VEC struct file_vec libraries = {};
	const char *resolved = nullptr;

	if (!*files->root)
		TRY(files_resolve(files, name, &resolved));
	if (resolved)
		TRY(error_tolerate(open_program(files, resolved, file)));
	if (*file)
		return nullptr;

	const char *local = resolved;
	TRY(find_command(files, name, &resolved));
	if (resolved)
		return open_program(files, resolved, file);
	if (arch)
		TRY(files_libraries_named(files, name, arch, &libraries));
	TRY(choose_one(name, &libraries, file));
	/* With nothing else to mean, say what is wrong with the file that has the name. */
	return !*file && local ? open_program(files, local, file) : nullptr;
}

static struct sonde_error *find_named(struct program_files *files, const char *name,
				      struct program_file **file)
{
	if (strchr(name, '/'))
		return find_by_path(files, name, file);
	TRY(find_among_loaded(files, name, file));
	return *file ? nullptr : find_installed(files, name, file);
}

static struct sonde_error *not_found(const struct program_files *files, const char *name)
{
	struct stat status;

	if (!strchr(name, '/'))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NOT_FOUND,
					"there is no file, command or library called '%s'", name),
			"give -x a path, a command on PATH, or a library that 'ldconfig -p' lists");
	if (*files->root)
		return sonde_error_new(SONDE_ERROR_NOT_FOUND, "there is no file %s under %s", name,
				       files->root);
	if (stat(name, &status))
		return sonde_error_from_errno(errno, "cannot open %s", name);
	return sonde_error_new(SONDE_ERROR_UNSUPPORTED, "%s is not a regular file", name);
}

static void warn_if_unmapped(struct program_files *files, const struct program_file *file)
{
	VEC_FOR_EACH(mapped, &files->process.files)
		if (mapped->inode == file->inode || string_equals(mapped->name, file->name))
			return;
	if (files->process.pid)
		observer_warn(&files->target->search.observer, "process %d does not map %s now",
			      files->process.pid, file->name);
}

struct sonde_error *files_find_target(struct program_files *files, struct program_file **file)
{
	struct sonde_target *target = files->target;
	const struct sonde_target_options *options = &target->options;
	pid_t owner = options->namespace_pid ? options->namespace_pid : options->pid;

	*file = nullptr;
	files->root = "";
	if (owner)
		TRY(process_root(owner, &target->arena, &files->root));
	if (*files->root && !target->search.root)
		target->search.root = files->root;
	if (options->pid)
		TRY(process_read(options->pid, &target->arena, &files->process));
	if (!options->program) {
		TRY(find_running(files, file));
		return *file ? nullptr
			     : sonde_error_new(SONDE_ERROR_NOT_FOUND, "process %d maps no program",
					       options->pid);
	}
	TRY(find_named(files, options->program, file));
	if (!*file && options->symfs) {
		/* A lasting probe's path must mean the same in any folder. */
		char root[PATH_MAX];

		files->root = realpath(options->symfs, root) ? root : options->symfs;
		TRY(arena_keep(&target->arena, &files->root));
		files->linker_cache.length = 0;
		TRY(find_named(files, options->program, file));
	}
	if (!*file)
		return not_found(files, options->program);
	warn_if_unmapped(files, *file);
	return nullptr;
}
