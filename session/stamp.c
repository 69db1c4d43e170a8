#include "session/stamp.h"

#include <sys/stat.h>

struct file_stamp file_stamp_of(const char *path)
{
	struct stat status;

	if (!path || stat(path, &status))
		return (struct file_stamp){};
	return (struct file_stamp){
		.device = status.st_dev,
		.inode = status.st_ino,
		.size = (uint64_t)status.st_size,
		.modified_ns = nanoseconds_of(status.st_mtim),
	};
}

/* The probe keeps its inode alive, so no new file can have the same number. */
enum file_state file_state_since(const char *path, struct file_stamp stamp)
{
	struct file_stamp now = file_stamp_of(path);

	if (now.device != stamp.device || now.inode != stamp.inode)
		return FILE_REPLACED;
	return now.size == stamp.size && now.modified_ns == stamp.modified_ns ? FILE_SAME
									      : FILE_OVERWRITTEN;
}
