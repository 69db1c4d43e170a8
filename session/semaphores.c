#include "session/semaphores.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/mapping.h"
#include "session/stamp.h"

DEFINE_AUTO_POINTER(FILE, fclose)

struct sonde_error *semaphores_add(struct semaphore_vec *semaphores,
				   const struct planned_probe *probe)
{
	const struct planned_event *event = &probe->events[0];

	for (size_t i = 0; i < event->recipe->site_count; i++) {
		const struct probe_place *place = &event->definitions[i].place;

		if (place->semaphore && event->recipe->sites[i].caveat)
			TRY(VEC_PUSH(semaphores,
				     (struct semaphore){ file_stamp_of(place->path).inode,
							 place->semaphore }));
	}
	return nullptr;
}

static void repair(const struct semaphore *semaphore, FILE *maps, int memory)
{
	char line[PATH_MAX + 128];
	struct file_mapping mapping;
	uint64_t copy = 0;
	uint16_t value;

	if (fseek(maps, 0, SEEK_SET))
		return;
	while (fgets(line, sizeof(line), maps)) {
		if (!file_mapping_parse(line, &mapping) || mapping.inode != semaphore->inode ||
		    !mapping.is_writable || mapping.is_shared)
			continue;

		uint64_t address = mapping.range.start + semaphore->offset - mapping.offset;
		if (!range_contains(mapping.range, address))
			continue;
		if (!copy)
			copy = address;
		else if (pread(memory, &value, sizeof(value), (off_t)copy) == sizeof(value))
			(void)!pwrite(memory, &value, sizeof(value), (off_t)address);
	}
}

void semaphores_repair(const struct semaphore_vec *semaphores, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	AUTO_POINTER(fclose) FILE *maps = fopen(path, "re");
	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	AUTO_CLOSE int memory = open(path, O_RDWR | O_CLOEXEC);

	VEC_FOR_EACH(semaphore, semaphores)
		if (maps && memory >= 0)
			repair(semaphore, maps, memory);
}
