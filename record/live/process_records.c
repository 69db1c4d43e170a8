#include "record/live/process_records.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/mapping.h"
#include "record/live/proc.h"
#include "record/live/records.h"
#include "tracefs/running.h"

enum { MAX_BUILD_ID_SIZE = 20, MAX_NOTES_SIZE = 4096 };

struct build_id {
	uint8_t size;
	uint8_t reserved[3];
	uint8_t bytes[MAX_BUILD_ID_SIZE];
};

struct file_identity {
	uint32_t major, minor;
	uint64_t inode;
	uint64_t generation;
};

struct mmap2_body {
	int32_t pid, tid;
	uint64_t start, length, offset;
	union {
		struct file_identity file;
		struct build_id build_id;
	};
	uint32_t protection, flags;
};

struct known_file {
	struct file_identity identity;
	struct build_id build_id;
	UT_hash_handle hh;
};

DEFINE_AUTO_POINTER(Elf, elf_end)
DEFINE_AUTO_POINTER(FILE, fclose)

static void read_build_id(int fd, struct build_id *build_id)
{
	AUTO_POINTER(elf_end) Elf *elf = elf_begin(fd, ELF_C_READ, nullptr);
	uint8_t notes[MAX_NOTES_SIZE];
	GElf_Phdr segment;

	for (int i = 0; !build_id->size && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_NOTE)
			continue;
		ssize_t size = pread(fd, notes, MIN(segment.p_filesz, sizeof(notes)),
				     (off_t)segment.p_offset);
		struct cursor id = build_id_in_notes(cursor_over(notes, (size_t)MAX(size, 0)));
		if (cursor_left(&id) > MAX_BUILD_ID_SIZE)
			continue;
		build_id->size = (uint8_t)cursor_left(&id);
		memcpy(build_id->bytes, id.next, build_id->size);
	}
}

/* map_files leads to the very file that is mapped: in a container, or deleted since. */
static struct sonde_error *find_build_id(struct process_describer *describer,
					 const struct mmap2_body *map, struct build_id *build_id)
{
	struct known_file *file;
	struct stat status;
	char path[96];

	HASH_FIND(hh, describer->files, &map->file, sizeof(map->file), file);
	if (file) {
		*build_id = file->build_id;
		return nullptr;
	}
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->pid,
		 map->start, map->start + map->length);
	/* Opening a device could do something. */
	AUTO_CLOSE int fd = stat(path, &status) || !S_ISREG(status.st_mode)
				    ? -1
				    : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return nullptr;
	read_build_id(fd, build_id);
	file = ARENA_NEW(&describer->arena, struct known_file);
	TRY_ALLOC(file);
	file->identity = map->file;
	file->build_id = *build_id;
	HASH_ADD(hh, describer->files, identity, sizeof(file->identity), file);
	TRY_ALLOC(HASH_WAS_ADDED(file));
	return nullptr;
}

/* Gives the path, or NULL if it is not wanted. */
static const char *parse_map(char *line, bool with_data, struct mmap2_body *map)
{
	struct file_mapping mapping;

	if (!file_mapping_parse(line, &mapping) ||
	    !(mapping.is_code || (with_data && mapping.inode)) || strlen(mapping.name) >= PATH_MAX)
		return nullptr;
	map->start = mapping.range.start;
	map->length = mapping.range.end - mapping.range.start;
	map->protection = (mapping.is_code ? PROT_EXEC : 0) |
			  (mapping.is_readable ? PROT_READ : 0) |
			  (mapping.is_writable ? PROT_WRITE : 0);
	map->flags = mapping.is_shared ? MAP_SHARED : MAP_PRIVATE;
	map->offset = mapping.offset;
	map->file.major = mapping.major;
	map->file.minor = mapping.minor;
	map->file.inode = mapping.inode;
	return *mapping.name ? mapping.name : "//anon";
}

static void append(struct process_describer *describer, struct perf_event_header header,
		   const void *body, size_t size, const char *name)
{
	record_append(&describer->records, header, body, size, name,
		      (struct record_trailer){ .id = describer->tracker_id });
}

static struct sonde_error *describe_map(struct process_describer *describer, pid_t pid, char *line)
{
	struct perf_event_header header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0 };
	struct mmap2_body map = { .pid = pid, .tid = pid };
	struct build_id build_id = {};
	const char *path = parse_map(line, describer->with_data, &map);

	if (!path)
		return nullptr;
	if (!(map.protection & PROT_EXEC))
		header.misc |= PERF_RECORD_MISC_MMAP_DATA;
	if (map.file.inode)
		TRY(find_build_id(describer, &map, &build_id));
	if (build_id.size) {
		map.build_id = build_id;
		header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	}
	append(describer, header, &map, sizeof(map), path);
	return nullptr;
}

static struct sonde_error *describe_maps_through(struct process_describer *describer, pid_t pid,
						 pid_t tid)
{
	char line[PATH_MAX + 128];

	snprintf(line, sizeof(line), "/proc/%d/task/%d/maps", pid, tid);
	AUTO_POINTER(fclose) FILE *maps = fopen(line, "re");
	while (maps && fgets(line, sizeof(line), maps))
		TRY(describe_map(describer, pid, line));
	return text_check(&describer->records);
}

struct sonde_error *describe_maps(struct process_describer *describer, pid_t pid)
{
	AUTO_VEC struct pid_vec tids = {};
	size_t before = describer->records.length;

	elf_version(EV_CURRENT);
	TRY(describe_maps_through(describer, pid, pid));
	if (describer->records.length > before)
		return nullptr;
	/* A thread that has exited shows no maps, and the first one may have. */
	TRY(error_tolerate(proc_list_threads(pid, &tids)));
	return tids.count > 1 ? describe_maps_through(describer, pid, tids.items[1]) : nullptr;
}

struct sonde_error *describe_names(struct process_describer *describer, pid_t pid)
{
	AUTO_VEC struct pid_vec tids = {};
	char comm[COMM_SIZE];

	TRY(error_tolerate(proc_list_threads(pid, &tids)));
	VEC_FOR_EACH(tid, &tids) {
		const int32_t ids[] = { pid, *tid };

		if (proc_read_comm(pid, *tid, comm))
			append(describer, (struct perf_event_header){ .type = PERF_RECORD_COMM },
			       ids, sizeof(ids), comm);
	}
	return text_check(&describer->records);
}

void process_describer_free(struct process_describer *describer)
{
	text_free(&describer->records);
	HASH_CLEAR(hh, describer->files);
	arena_free(&describer->arena);
}
