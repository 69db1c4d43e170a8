/* The lines of /proc/PID/maps. */
#ifndef BASE_MAPPING_H
#define BASE_MAPPING_H

#include "base/util.h"

struct file_mapping {
	struct address_range range;
	uint64_t offset;
	uint64_t inode;
	uint32_t major;
	uint32_t minor;
	bool is_readable;
	bool is_writable;
	bool is_code;
	bool is_shared;
	const char *name; /* the rest of the line; "" for anonymous memory */
};

/* False for a line that is too short. Cuts line at its newline. */
bool file_mapping_parse(char *line, struct file_mapping *mapping);

#endif
