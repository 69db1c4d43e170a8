#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

enum { READ_SIZE = 16 * 1024 };

struct sonde_error *file_read(int dir, const char *path, size_t limit, struct text *text)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return sonde_error_from_errno(errno, "cannot open %s", path);
	for (size_t start = text->length; text->length - start <= limit;) {
		char *end = text_reserve(text, READ_SIZE);

		TRY_ALLOC(end);
		ssize_t count =
			TEMP_FAILURE_RETRY(read(fd, end, text->capacity - text->length - 1));
		if (count < 0)
			return sonde_error_from_errno(errno, "cannot read %s", path);
		text->length += (size_t)count;
		text->bytes[text->length] = '\0';
		if (count == 0)
			return nullptr;
	}
	return sonde_error_new(SONDE_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path,
			       limit);
}

struct sonde_error *file_write_all(int fd, const void *bytes, size_t size, const char *what)
{
	for (size_t done = 0; done < size;) {
		ssize_t count =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (count < 0)
			return sonde_error_from_errno(errno, "cannot write %s", what);
		done += (size_t)count;
	}
	return nullptr;
}

struct sonde_error *file_replace(int dir, const char *path, const void *bytes, size_t size,
				 mode_t mode)
{
	return file_replace_with_parts(dir, path, &(struct iovec){ (void *)bytes, size }, 1, mode);
}

struct new_file {
	int dir;
	const char *path;
	const struct iovec *parts;
	size_t part_count;
	mode_t mode;
};

static struct sonde_error *write_parts(int fd, const struct new_file *file)
{
	for (size_t i = 0; i < file->part_count; i++)
		TRY(file_write_all(fd, file->parts[i].iov_base, file->parts[i].iov_len,
				   file->path));
	return nullptr;
}

/* A kill leaves nothing of a file without a name. *fd stays -1 where there are none, as on NFS. */
static struct sonde_error *write_unnamed(const struct new_file *file, int *fd)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%.*s.", (int)(path_basename(file->path) - file->path),
		 file->path);
	*fd = openat(file->dir, folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, file->mode);
	return *fd < 0 ? nullptr : write_parts(*fd, file);
}

static bool give_name(int fd, int dir, const char *path)
{
	char link[sizeof("/proc/self/fd/-2147483648")];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return fd >= 0 && linkat(AT_FDCWD, link, dir, path, AT_SYMLINK_FOLLOW) == 0;
}

static struct sonde_error *write_named(const struct new_file *file, const char *name)
{
	AUTO_CLOSE int fd =
		openat(file->dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode);

	return fd < 0 ? sonde_error_from_errno(errno, "cannot create %s", file->path)
		      : write_parts(fd, file);
}

struct sonde_error *file_replace_with_parts(int dir, const char *path, const struct iovec *parts,
					    size_t count, mode_t mode)
{
	const struct new_file file = { dir, path, parts, count, mode };
	unsigned int unique = (unsigned int)gettid();
	AUTO_CLOSE int unnamed = -1;
	char temporary[PATH_MAX];

	TRY(write_unnamed(&file, &unnamed));
	if (give_name(unnamed, dir, path))
		return nullptr;
	/* Only a rename replaces a file. Thread IDs alone repeat across PID namespaces. */
	(void)!getrandom(&unique, sizeof(unique), GRND_NONBLOCK);
	if (snprintf(temporary, sizeof(temporary), "%s.%08x.tmp", path, unique) >= PATH_MAX)
		return sonde_error_from_errno(ENAMETOOLONG, "cannot create %s", path);
	struct sonde_error *error =
		give_name(unnamed, dir, temporary) ? nullptr : write_named(&file, temporary);
	if (!error && renameat(dir, temporary, dir, path))
		error = sonde_error_from_errno(errno, "cannot replace %s", path);
	if (error)
		unlinkat(dir, temporary, 0);
	return error;
}

struct sonde_error *file_save(const char *path, const void *bytes, size_t size)
{
	struct stat status;

	if (lstat(path, &status) || S_ISREG(status.st_mode))
		return file_replace(AT_FDCWD, path, bytes, size, 0666);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return sonde_error_from_errno(errno, "cannot open %s", path);
	return file_write_all(fd, bytes, size, path);
}

bool file_is_trusted(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0) &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* A failure shows when the folder is opened. */
static struct sonde_error *make_folders(const char *path, mode_t mode)
{
	AUTO_FREE char *copy = strdup(path);

	TRY_ALLOC(copy);
	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		(void)mkdir(copy, mode);
		*slash = '/';
	}
	(void)mkdir(copy, mode);
	return nullptr;
}

struct sonde_error *folder_open_trusted(const char *path, mode_t mode, int *fd)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW;
	AUTO_CLOSE int folder = open(path, flags);

	if (folder < 0 && errno == ENOENT) {
		TRY(make_folders(path, mode));
		folder = open(path, flags);
	}
	if (folder < 0)
		return sonde_error_from_errno(errno, "cannot open the folder %s", path);
	if (!file_is_trusted(folder))
		return sonde_error_new(SONDE_ERROR_PERMISSION, "another user can write to %s",
				       path);
	*fd = take_fd(&folder);
	return nullptr;
}

char *next_line(char **rest)
{
	return *rest && **rest ? strsep(rest, "\n") : nullptr;
}
