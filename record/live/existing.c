#include "record/live/existing.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/mapping.h"
#include "base/thread.h"
#include "dwarf/parallel.h"
#include "record/live/records.h"
#include "tracefs/running.h"

enum {
	/* A process takes about as long as this much of a file. */
	BYTES_PER_PROCESS = 32 * 1024,
	/* A process with very many maps, or one that keeps changing them, must not hold up the
	   rest. */
	MAPS_TIME_LIMIT_NS = 500 * NS_PER_MS,
	MAX_BUILD_ID_SIZE = 20,
	MAX_NOTES_SIZE = 4096,
};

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

struct worker {
	const struct pid_vec *pids;
	const struct existing_options *options;
	struct known_file *files;
	struct arena arena;
	struct text records;
	size_t late_count;
};

DEFINE_AUTO_POINTER(Elf, elf_end)
DEFINE_AUTO_POINTER(FILE, fclose)

static void read_build_id(int fd, struct build_id *build_id)
{
	AUTO_POINTER(elf_end) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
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
static struct sonde_error *find_build_id(struct worker *worker, const struct mmap2_body *map,
					 struct build_id *build_id)
{
	struct known_file *file;
	struct stat status;
	char path[96];

	HASH_FIND(hh, worker->files, &map->file, sizeof(map->file), file);
	if (file) {
		*build_id = file->build_id;
		return NULL;
	}
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->pid,
		 map->start, map->start + map->length);
	/* Opening a device could do something. */
	AUTO_CLOSE int fd = stat(path, &status) || !S_ISREG(status.st_mode)
				    ? -1
				    : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	read_build_id(fd, build_id);
	file = ARENA_NEW(&worker->arena, struct known_file);
	TRY_ALLOC(file);
	file->identity = map->file;
	file->build_id = *build_id;
	HASH_ADD(hh, worker->files, identity, sizeof(file->identity), file);
	TRY_ALLOC(HASH_WAS_ADDED(file));
	return NULL;
}

/* Gives the path, or NULL if it is not code. */
static const char *parse_map(char *line, struct mmap2_body *map)
{
	struct code_mapping mapping;

	if (!code_mapping_parse(line, &mapping) || strlen(mapping.name) >= PATH_MAX)
		return NULL;
	map->start = mapping.range.start;
	map->length = mapping.range.end - mapping.range.start;
	map->protection = PROT_EXEC | (mapping.is_readable ? PROT_READ : 0) |
			  (mapping.is_writable ? PROT_WRITE : 0);
	map->flags = mapping.is_shared ? MAP_SHARED : MAP_PRIVATE;
	map->offset = mapping.offset;
	map->file.major = mapping.major;
	map->file.minor = mapping.minor;
	map->file.inode = mapping.inode;
	return *mapping.name ? mapping.name : "//anon";
}

static void append(struct worker *worker, struct perf_event_header header, const void *body,
		   size_t size, const char *name)
{
	record_append(&worker->records, header, body, size, name,
		      (struct record_trailer){ .id = worker->options->tracker_id });
}

static struct sonde_error *describe_map(struct worker *worker, pid_t pid, char *line)
{
	struct perf_event_header header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0 };
	struct mmap2_body map = { .pid = pid, .tid = pid };
	struct build_id build_id = { 0 };
	const char *path = parse_map(line, &map);

	if (!path)
		return NULL;
	if (map.file.inode)
		TRY(find_build_id(worker, &map, &build_id));
	if (build_id.size) {
		map.build_id = build_id;
		header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	}
	append(worker, header, &map, sizeof(map), path);
	return NULL;
}

static struct sonde_error *describe_maps(struct worker *worker, pid_t pid, pid_t tid)
{
	uint64_t deadline = monotonic_ns() + MAPS_TIME_LIMIT_NS;
	char line[PATH_MAX + 128];

	snprintf(line, sizeof(line), "/proc/%d/task/%d/maps", pid, tid);
	AUTO_POINTER(fclose) FILE *maps = fopen(line, "re");
	while (maps && fgets(line, sizeof(line), maps)) {
		TRY(describe_map(worker, pid, line));
		if (monotonic_ns() > deadline) {
			worker->late_count++;
			break;
		}
	}
	return NULL;
}

static struct sonde_error *describe_process(void *workers, size_t thread, size_t index)
{
	struct worker *worker = (struct worker *)workers + thread;
	pid_t pid = worker->pids->items[index];
	AUTO_VEC struct pid_vec tids = { 0 };
	char comm[COMM_SIZE];

	TRY(error_tolerate(proc_list_threads(pid, &tids)));
	VEC_FOR_EACH(tid, &tids) {
		const int32_t ids[] = { pid, *tid };

		if (proc_read_comm(pid, *tid, comm))
			append(worker, (struct perf_event_header){ .type = PERF_RECORD_COMM }, ids,
			       sizeof(ids), comm);
	}
	/* A thread that has exited shows no maps, and the first one may have. */
	size_t before = worker->records.length;
	for (size_t i = 0; worker->options->with_maps && i < MIN(tids.count, 2); i++)
		if (worker->records.length == before)
			TRY(describe_maps(worker, pid, tids.items[i]));
	return text_check(&worker->records);
}

struct sonde_error *describe_existing(const struct pid_vec *pids,
				      const struct existing_options *options, struct text *records)
{
	struct worker workers[MAX_THREADS];
	const struct parallel_job job = {
		.work = describe_process,
		.context = workers,
		.piece_count = pids->count,
		.bytes = pids->count * BYTES_PER_PROCESS,
	};
	size_t late_count = 0;

	elf_version(EV_CURRENT);
	for (size_t i = 0; i < MAX_THREADS; i++)
		workers[i] = (struct worker){ .pids = pids, .options = options };
	struct sonde_error *error = parallel_run(&job);
	for (struct worker *worker = workers; worker < workers + MAX_THREADS; worker++) {
		text_add_bytes(records, worker->records.bytes, worker->records.length);
		late_count += worker->late_count;
		text_free(&worker->records);
		HASH_CLEAR(hh, worker->files);
		arena_free(&worker->arena);
	}
	if (late_count)
		observer_warn(options->observer,
			      "reading the maps of %zu processes took too long: some of their "
			      "addresses will have no symbols",
			      late_count);
	return error ? error : text_check(records);
}
