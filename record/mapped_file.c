#include "record/mapped_file.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "base/util.h"

/* What one page table maps. A fault brings in neighbours of its page, but none from beyond. */
enum { PART_SIZE = 2 << 20 };

void mapped_file_open(int fd, size_t size, struct mapped_file *file)
{
	void *bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes != MAP_FAILED)
		*file = (struct mapped_file){ .bytes = bytes, .size = size };
}

void mapped_file_close(struct mapped_file *file)
{
	if (file->bytes)
		munmap((void *)file->bytes, file->size);
}

static void give_back_oldest(struct mapped_file *file)
{
	size_t start = file->resident[0] * PART_SIZE;

	madvise((void *)(file->bytes + start), MIN(file->size - start, PART_SIZE), MADV_DONTNEED);
	memmove(file->resident, file->resident + 1,
		--file->resident_count * sizeof(*file->resident));
}

static void use_part(struct mapped_file *file, size_t part)
{
	for (size_t i = file->resident_count; i--;)
		if (file->resident[i] == part)
			return;
	if (file->resident_count == MAX_RESIDENT_PARTS)
		give_back_oldest(file);
	file->resident[file->resident_count++] = part;
}

void mapped_file_use(struct mapped_file *file, const uint8_t *bytes, size_t size)
{
	size_t offset = (size_t)(bytes - file->bytes);

	for (size_t part = offset / PART_SIZE; part * PART_SIZE < offset + size; part++)
		use_part(file, part);
}
