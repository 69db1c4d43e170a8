/* What /proc says of a running process's files. */
#ifndef PROBE_PROGRAM_PROCESS_H
#define PROBE_PROGRAM_PROCESS_H

#include <sys/types.h>

#include "base/text.h"
#include "base/vec.h"

struct mapped_file {
	const char *name; /* without " (deleted)" */
	struct address_range range;
	uint64_t inode;
	bool is_deleted;
	bool is_executable; /* the process's own program */
};

struct process {
	pid_t pid;
	/* The files of which it maps code, each once. */
	struct VEC_OF(struct mapped_file) files;
	struct text environment;
};

struct sonde_error *process_read(pid_t pid, struct arena *arena, struct process *process);
void process_free(struct process *process);

/* A variable of the environment that it was started with, or NULL. */
const char *process_variable(const struct process *process, const char *name);

/* "/proc/PID/root", or "" if that is sonde's own root in sonde's own mount namespace. */
struct sonde_error *process_root(pid_t pid, struct arena *arena, const char **root);

/* The plainest path that leads to the very file that is mapped. */
struct sonde_error *process_path_of(const struct process *process, const struct mapped_file *file,
				    struct arena *arena, const char **path);

#endif
