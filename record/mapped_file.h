/* A file that is mapped whole, of which only the parts in use take memory. */
#ifndef RECORD_MAPPED_FILE_H
#define RECORD_MAPPED_FILE_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_RESIDENT_PARTS = 18 };

/* A zeroed one is not mapped. */
struct mapped_file {
	const uint8_t *bytes;
	size_t size;
	/* The numbers of the parts, the one that came in first first. */
	size_t resident[MAX_RESIDENT_PARTS];
	size_t resident_count;
};

/* Leaves it zeroed if the file cannot be mapped. */
void mapped_file_open(int fd, size_t size, struct mapped_file *file);
void mapped_file_close(struct mapped_file *file);

/* Tells of bytes that are read. Any can be read at any time, but only these are given back. */
void mapped_file_use(struct mapped_file *file, const uint8_t *bytes, size_t size);

#endif
