#include "probe/program/process.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/mapping.h"

enum { MAX_PROC_FILE_SIZE = 256 << 20, PROC_PATH_SIZE = 96 };

static const char deleted_suffix[] = " (deleted)";

struct proc_path {
	char text[PROC_PATH_SIZE];
};

static struct proc_path proc_path(pid_t pid, const char *file)
{
	struct proc_path path;

	(void)snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, file);
	return path;
}

static struct sonde_error *cannot_look(pid_t pid, int number)
{
	if (number == ENOENT || number == ESRCH)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NOT_FOUND,
					"process %d does not exist, or runs no program", pid),
			"check the number with 'ps -p %d'", pid);
	return sonde_error_with_hint(
		sonde_error_from_errno(number, "cannot look at the files of process %d", pid),
		"run sonde as root, or as the owner of the process");
}

/* maps writes a newline in a name as \012, and nothing else specially. */
static char *unescaped(struct arena *arena, const char *name)
{
	char *copy = arena_strdup(arena, name);

	for (char *escape = copy; escape && (escape = strstr(escape, "\\012"));) {
		*escape++ = '\n';
		memmove(escape, escape + 3, strlen(escape + 3) + 1);
	}
	return copy;
}

static struct sonde_error *take_mapping(struct process *process, char *line, const char *program,
					struct arena *arena)
{
	struct file_mapping mapping;

	if (!file_mapping_parse(line, &mapping) || !mapping.is_code || *mapping.name != '/')
		return nullptr;

	struct mapped_file file = { .range = mapping.range, .inode = mapping.inode };
	char *name = unescaped(arena, mapping.name);
	TRY_ALLOC(file.name = name);
	file.is_executable = string_equals(name, program);
	file.is_deleted = ends_with(name, deleted_suffix);
	if (file.is_deleted)
		name[strlen(name) - strlen(deleted_suffix)] = '\0';
	VEC_FOR_EACH(known, &process->files)
		if (known->inode == file.inode && string_equals(known->name, name))
			return nullptr;
	return VEC_PUSH(&process->files, file);
}

struct sonde_error *process_read(pid_t pid, struct arena *arena, struct process *process)
{
	AUTO_TEXT struct text maps = {};
	char program[PATH_MAX] = "";

	process->pid = pid;
	if (readlink(proc_path(pid, "exe").text, program, sizeof(program) - 1) < 0)
		return cannot_look(pid, errno);
	TRY(file_read(AT_FDCWD, proc_path(pid, "maps").text, MAX_PROC_FILE_SIZE, &maps));
	for (char *rest = maps.bytes, *line; (line = next_line(&rest));)
		TRY(take_mapping(process, line, program, arena));
	return error_tolerate(file_read(AT_FDCWD, proc_path(pid, "environ").text,
					MAX_PROC_FILE_SIZE, &process->environment));
}

void process_free(struct process *process)
{
	vec_free(&process->files);
	text_free(&process->environment);
}

const char *process_variable(const struct process *process, const char *name)
{
	const struct text *all = &process->environment;

	for (size_t offset = 0; offset < all->length; offset += strlen(all->bytes + offset) + 1) {
		const char *entry = all->bytes + offset;

		if (starts_with(entry, name) && entry[strlen(name)] == '=')
			return entry + strlen(name) + 1;
	}
	return nullptr;
}

static bool is_same_file(const char *path, const struct stat *file)
{
	struct stat status;

	return !stat(path, &status) && status.st_dev == file->st_dev &&
	       status.st_ino == file->st_ino;
}

struct sonde_error *process_root(pid_t pid, struct arena *arena, const char **root)
{
	struct proc_path path = proc_path(pid, "root");
	struct stat folder, mounts;

	if (stat(path.text, &folder) || stat(proc_path(pid, "ns/mnt").text, &mounts))
		return cannot_look(pid, errno);
	bool is_ours = is_same_file("/", &folder) && is_same_file("/proc/self/ns/mnt", &mounts);
	TRY_ALLOC(*root = is_ours ? "" : arena_strdup(arena, path.text));
	return nullptr;
}

/* Following a link in map_files takes a capability. Without it, only the inode number is known. */
static bool leads_to(const char *path, const char *link, const struct mapped_file *file)
{
	struct stat status;

	if (!stat(link, &status))
		return is_same_file(path, &status);
	return !file->is_deleted && !stat(path, &status) && status.st_ino == file->inode;
}

struct sonde_error *process_path_of(const struct process *process, const struct mapped_file *file,
				    struct arena *arena, const char **path)
{
	const char *in_root = arena_printf(arena, "/proc/%d/root%s", process->pid, file->name);
	const char *link = file->is_executable
				   ? arena_printf(arena, "/proc/%d/exe", process->pid)
				   : arena_printf(arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						  process->pid, file->range.start, file->range.end);

	TRY_ALLOC(in_root && link);
	if (leads_to(file->name, link, file))
		*path = file->name;
	else
		*path = leads_to(in_root, link, file) ? in_root : link;
	return nullptr;
}
