/* What probes go into: a kernel with its modules, or a program or library. */
#ifndef SONDE_TARGET_H
#define SONDE_TARGET_H

#include <sonde/error.h>
#include <sys/types.h>

struct sonde_target;

/* All zero means the running kernel and its modules. Lists end with NULL. Strings are copied. */
struct sonde_target_options {
	size_t size;
	/* A kernel image. Another kernel's can be explored and planned for, but not probed. */
	const char *vmlinux;
	/* Only this module, by its name or its file. */
	const char *module;
	/* Not the kernel but this path, command on PATH or library's short name. */
	const char *program;
	/* program means the file that this process maps; without program, its executable. */
	pid_t pid;
	/* program means the file that this command will map. */
	const char *command;
	/* Paths are looked up in the mount namespace of this process. */
	pid_t namespace_pid;
	const char *const *debug_dirs;
	/* A root under which binaries and debuginfo are looked up. */
	const char *symfs;
	/* Where source files are: DIR, or FROM=TO to replace the start of a path. */
	const char *const *source_dirs;
	const char *cache_dir;
	struct sonde_observer observer;
};

/* Files are opened once, when first needed, however many questions the target is asked. */
SONDE_API struct sonde_error *sonde_target_open(const struct sonde_target_options *options,
						struct sonde_target **target);

/* Accepts NULL. */
SONDE_API void sonde_target_close(struct sonde_target *target);

#endif
