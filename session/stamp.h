/* A uprobe is an offset into one inode. A stamp tells whether a path still leads to that code. */
#ifndef SESSION_STAMP_H
#define SESSION_STAMP_H

#include "probe/plan.h"

struct file_stamp {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	uint64_t modified_ns;
};

enum file_state {
	FILE_SAME,
	FILE_REPLACED,	  /* or deleted: the probe is in a file that only old processes have */
	FILE_OVERWRITTEN, /* the probe is at its old offset in new code, and could crash it */
};

/* The file that a probe's sites are in; NULL in the kernel. */
static inline const char *planned_probe_path(const struct planned_probe *probe)
{
	return probe->events[0].definitions[0].place.path;
}

/* All zero if there is no such file, or path is NULL. */
struct file_stamp file_stamp_of(const char *path);

enum file_state file_state_since(const char *path, struct file_stamp stamp);

#endif
