/* Whole-file reads and writes, and folders that only their owner can change. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <dirent.h>
#include <fcntl.h>
#include <sys/uio.h>

#include "base/text.h"

DEFINE_AUTO_POINTER(DIR, closedir)

/* Appends a file to text; it may be in /proc, with no size. dir may be AT_FDCWD. */
struct sonde_error *file_read(int dir, const char *path, size_t limit, struct text *text);

/* what names the file in an error. */
struct sonde_error *file_write_all(int fd, const void *bytes, size_t size, const char *what);

/* Readers see the old file or the whole new one, and a symbolic link at path is not followed. */
struct sonde_error *file_replace(int dir, const char *path, const void *bytes, size_t size,
				 mode_t mode);
struct sonde_error *file_replace_with_parts(int dir, const char *path, const struct iovec *parts,
					    size_t count, mode_t mode);

/* Writes a file that the user named: replaces a plain one, and writes through any other kind. */
struct sonde_error *file_save(const char *path, const void *bytes, size_t size);

/* Whether only this user or root can have written the file or folder. */
bool file_is_trusted(int fd);

/* Opens a folder, made with its parents if need be, and refuses one that is not trusted. */
struct sonde_error *folder_open_trusted(const char *path, mode_t mode, int *fd);

/* Cuts the next line off *rest, in place; NULL at the end. */
char *next_line(char **rest);

#endif
