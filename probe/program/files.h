/*
 * The files of a program target. Each has a name, which is its path for the processes that run it,
 * and a path by which sonde and the kernel reach it. They differ in another mount namespace, and
 * for a file that has been deleted.
 */
#ifndef PROBE_PROGRAM_FILES_H
#define PROBE_PROGRAM_FILES_H

#include <sys/stat.h>

#include "dwarf/linkage.h"
#include "probe/program/process.h"
#include "probe/target.h"

struct program_file {
	const char *name;
	const char *path;
	dev_t device;
	ino_t inode;
	struct binary *binary;
	struct linkage linkage;
	/* The file that first needed it, whose RPATH it inherits; or NULL. */
	const struct program_file *loader;
};
struct file_vec VEC_OF(struct program_file *);

struct program_files {
	struct sonde_target *target;
	/* What names count from; "" for sonde's own root. */
	const char *root;
	struct process process; /* its pid is 0 if there is none */
	struct file_vec opened;
	/* The program that runs, then its libraries as the dynamic linker searches them. */
	struct file_vec loaded;
	struct text linker_cache;
};

void files_close(struct program_files *files);

/* The path of a regular file without symbolic links, as seen from the root; else NULL. */
struct sonde_error *files_resolve(struct program_files *files, const char *name,
				  const char **resolved);

/* A file is opened once, whatever it is called. */
struct sonde_error *files_open(struct program_files *files, const char *name, const char *path,
			       struct program_file **file);
struct sonde_error *files_open_resolved(struct program_files *files, const char *name,
					struct program_file **file);
struct sonde_error *files_open_mapped(struct program_files *files, const struct mapped_file *mapped,
				      struct program_file **file);

/* *file is NULL unless name is an ELF file for arch. */
struct sonde_error *files_try(struct program_files *files, const char *name,
			      const struct arch *arch, struct program_file **file);

bool file_is_at(const struct program_file *file, const char *path);

/* In the environment of the process, or else the one that a launched command inherits. */
const char *files_variable(const struct program_files *files, const char *name);

/* The file that the target's options mean. Sets the root and the process. */
struct sonde_error *files_find_target(struct program_files *files, struct program_file **file);

/* Fills in loaded for a program, without running anything. Missing libraries are left out. */
struct sonde_error *files_load(struct program_files *files, struct program_file *program);

/* The same, once, for the process or the command; without either, for otherwise if it is given. */
struct sonde_error *files_load_running(struct program_files *files, struct program_file *otherwise);

/* Appends the installed libraries that have a name such as "ssl", "libc" or "libz.so.1". */
struct sonde_error *files_libraries_named(struct program_files *files, const char *name,
					  const struct arch *arch, struct file_vec *libraries);

enum name_match { NAME_DIFFERS, NAME_HAS_RELEASE, NAME_IS_SHORT, NAME_IS_SAME };

/* How well a library's short name fits a file's name. */
enum name_match library_name_match(const char *wanted, const char *path);

#endif
