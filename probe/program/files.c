/* Opening a target's files, with names resolved as a process under its root would resolve them. */
#include "probe/program/files.h"

#include <errno.h>
#include <limits.h>

enum { MAX_SYMBOLIC_LINKS = 40 };

void files_close(struct program_files *files)
{
	VEC_FOR_EACH(file, &files->opened) {
		linkage_free(&(*file)->linkage);
		binary_close((*file)->binary);
	}
	vec_free(&files->opened);
	vec_free(&files->loaded);
	text_free(&files->linker_cache);
	process_free(&files->process);
}

static void drop_component(struct text *path, size_t root_length)
{
	while (path->length > root_length && path->bytes[--path->length] != '/')
		;
}

/* The kernel would follow an absolute link, or "..", out of /proc/PID/root. */
static struct sonde_error *walk_under_root(struct arena *arena, const char *root, const char *rest,
					   const char **resolved)
{
	AUTO_TEXT struct text path = {};
	char link[PATH_MAX];
	int links = 0;

	text_add(&path, root);
	for (size_t length; (length = strcspn(rest += strspn(rest, "/"), "/"));) {
		const char *component = rest;

		rest += length;
		if (length <= 2 && strspn(component, ".") == length) {
			if (length == 2)
				drop_component(&path, strlen(root));
			continue;
		}
		text_printf(&path, "/%.*s", (int)length, component);
		ssize_t size = readlink(text_string(&path), link, sizeof(link));
		if (size < 0 && errno == EINVAL)
			continue;
		if (size <= 0 || ++links > MAX_SYMBOLIC_LINKS)
			return text_check(&path);
		drop_component(&path, strlen(root));
		if (link[0] == '/')
			path.length = MIN(path.length, strlen(root));
		TRY_ALLOC(rest = arena_printf(arena, "%.*s%s", (int)size, link, rest));
	}
	TRY_ALLOC(*resolved = text_keep(&path, arena));
	return nullptr;
}

struct sonde_error *files_resolve(struct program_files *files, const char *name,
				  const char **resolved)
{
	struct arena *arena = &files->target->arena;
	const char *path = nullptr;
	char real[PATH_MAX];
	struct stat status;

	*resolved = nullptr;
	if (*files->root)
		TRY(walk_under_root(arena, files->root, name, &path));
	else if (realpath(name, real))
		TRY_ALLOC(path = arena_strdup(arena, real));
	else if (errno == ENOMEM)
		return sonde_error_no_memory();
	if (path && !stat(path, &status) && S_ISREG(status.st_mode))
		*resolved = path + strlen(files->root);
	return nullptr;
}

static bool has_identity(const struct program_file *file, const struct stat *status)
{
	return file->device == status->st_dev && file->inode == status->st_ino;
}

bool file_is_at(const struct program_file *file, const char *path)
{
	struct stat status;

	return !stat(path, &status) && has_identity(file, &status);
}

struct sonde_error *files_open(struct program_files *files, const char *name, const char *path,
			       struct program_file **result)
{
	struct stat status;

	if (stat(path, &status))
		return sonde_error_from_errno(errno, "cannot open %s", path);
	VEC_FOR_EACH(known, &files->opened) {
		if (has_identity(*known, &status)) {
			*result = *known;
			return nullptr;
		}
	}

	struct program_file *file = ARENA_NEW(&files->target->arena, struct program_file);
	TRY_ALLOC(file);
	*file = (struct program_file){ name, path, status.st_dev, .inode = status.st_ino };
	TRY(VEC_RESERVE(&files->opened, 1));
	TRY(binary_open(path, &files->target->search, &file->binary));
	files->opened.items[files->opened.count++] = *result = file;
	return linkage_read(file->binary, &file->linkage);
}

struct sonde_error *files_open_resolved(struct program_files *files, const char *name,
					struct program_file **file)
{
	const char *path = arena_printf(&files->target->arena, "%s%s", files->root, name);
	struct stat here, there;

	TRY_ALLOC(path);
	/* A path through /proc ends with the process, so it is the last choice. */
	bool is_here_too = !stat(name, &here) && !stat(path, &there) &&
			   here.st_dev == there.st_dev && here.st_ino == there.st_ino;
	return files_open(files, name, is_here_too ? name : path, file);
}

struct sonde_error *files_open_mapped(struct program_files *files, const struct mapped_file *mapped,
				      struct program_file **file)
{
	const char *path;

	TRY(process_path_of(&files->process, mapped, &files->target->arena, &path));
	return files_open(files, mapped->name, path, file);
}

struct sonde_error *files_try(struct program_files *files, const char *name,
			      const struct arch *arch, struct program_file **file)
{
	struct program_file *found = nullptr;
	const char *resolved;

	TRY(files_resolve(files, name, &resolved));
	if (resolved)
		TRY(error_tolerate(files_open_resolved(files, resolved, &found)));
	*file = found && arch && binary_arch(found->binary) == arch ? found : nullptr;
	return nullptr;
}

const char *files_variable(const struct program_files *files, const char *name)
{
	return files->process.pid ? process_variable(&files->process, name) : getenv(name);
}
