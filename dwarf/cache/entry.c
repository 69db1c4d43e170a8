/* The form of one file in the cache. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "dwarf/cache/cache.h"
#include "dwarf/fast_hash.h"

#define ENTRY_MAGIC UINT64_C(0x3165646e6f73) /* "sonde1", in this machine's byte order */

struct footer {
	uint64_t payload_size;
	uint64_t magic;
	/* Of all that lies between the payload and this field, and of the entry's name. */
	uint64_t checksum;
};

static size_t block_count(size_t size)
{
	return howmany(size, CACHE_BLOCK_SIZE);
}

static uint64_t block_checksum(const void *payload, size_t size, size_t block)
{
	size_t start = block * CACHE_BLOCK_SIZE;

	return fast_hash((const uint8_t *)payload + start, MIN(size - start, CACHE_BLOCK_SIZE));
}

/* With the name in it, an entry that is moved over another does not pass for that one. */
static uint64_t trailer_checksum(const char *name, const void *trailer, size_t size)
{
	return fast_hash_more(fast_hash(name, strlen(name)), trailer, size);
}

void cache_name(const struct cache_key *key, char name[static MAX_CACHE_NAME])
{
	const uint64_t parts[] = { key->stamp, key->version, hash_string(sonde_version()) };
	uint64_t stamp = fast_hash(parts, sizeof(parts));

	snprintf(name, MAX_CACHE_NAME, "%.128s-%016" PRIx64 ".%.32s" CACHE_SUFFIX,
		 key->build_id ? key->build_id : "none", stamp, key->kind);
}

static bool read_trailer(struct cache_entry *entry, const char *name)
{
	size_t footer_offset = entry->file_size - sizeof(struct footer);
	struct cursor cursor = cursor_over(entry->payload, footer_offset);
	struct footer footer;

	memcpy(&footer, entry->payload + footer_offset, sizeof(footer));
	cursor_seek(&cursor, footer.payload_size);
	entry->size = footer.payload_size;
	entry->checksums = cursor_array(&cursor, block_count(entry->size), sizeof(uint64_t));
	entry->path = cursor_string(&cursor);
	return footer.magic == ENTRY_MAGIC && !cursor.overrun &&
	       footer.checksum ==
		       trailer_checksum(name, entry->checksums,
					entry->file_size - entry->size - sizeof(footer.checksum));
}

bool cache_entry_open(int folder, const char *name, struct cache_entry *entry)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || !file_is_trusted(fd) || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    (size_t)status.st_size < sizeof(struct footer))
		return false;
	void *mapping =
		mmap(nullptr, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (mapping == MAP_FAILED)
		return false;
	*entry = (struct cache_entry){ .payload = mapping, .file_size = (size_t)status.st_size };
	if (read_trailer(entry, name))
		entry->checked_blocks = calloc(block_count(entry->size) / 64 + 1, sizeof(uint64_t));
	if (!entry->checked_blocks)
		cache_entry_close(entry);
	return entry->payload != nullptr;
}

void cache_entry_close(struct cache_entry *entry)
{
	if (entry->payload)
		munmap(entry->payload, entry->file_size);
	free(entry->checked_blocks);
	*entry = (struct cache_entry){};
}

bool cache_entry_check(struct cache_entry *entry, size_t offset, size_t size)
{
	for (size_t block = offset / CACHE_BLOCK_SIZE; block < block_count(offset + size);
	     block++) {
		uint64_t bit = UINT64_C(1) << (block % 64), stored;

		if (entry->checked_blocks[block / 64] & bit)
			continue;
		memcpy(&stored, entry->checksums + block * sizeof(stored), sizeof(stored));
		if (stored != block_checksum(entry->payload, entry->size, block))
			return false;
		entry->checked_blocks[block / 64] |= bit;
	}
	return true;
}

size_t payload_size(const struct payload *payload)
{
	size_t size = 0;

	for (size_t i = 0; i < MAX_PAYLOAD_PARTS; i++)
		size += payload->parts[i].length;
	return size;
}

static void add_checksums(const struct payload *payload, struct text *trailer)
{
	size_t left = payload_size(payload), filled = 0;
	uint8_t block[CACHE_BLOCK_SIZE];

	for (size_t i = 0; i < MAX_PAYLOAD_PARTS; i++) {
		const struct text *part = &payload->parts[i];

		for (size_t done = 0, size; done < part->length; done += size) {
			size = MIN(part->length - done, sizeof(block) - filled);
			memcpy(block + filled, part->bytes + done, size);
			filled += size;
			left -= size;
			if (filled < sizeof(block) && left)
				continue;
			uint64_t checksum = block_checksum(block, filled, 0);
			text_add_bytes(trailer, &checksum, sizeof(checksum));
			filled = 0;
		}
	}
}

static struct sonde_error *make_trailer(const struct payload *payload, const char *name,
					const char *path, struct text *trailer)
{
	AUTO_FREE char *absolute = realpath(path, nullptr);
	struct footer footer = { .payload_size = payload_size(payload), .magic = ENTRY_MAGIC };

	add_checksums(payload, trailer);
	text_add(trailer, absolute ? absolute : path);
	text_add_char(trailer, '\0');
	text_add_bytes(trailer, &footer, offsetof(struct footer, checksum));
	TRY(text_check(trailer));
	footer.checksum = trailer_checksum(name, trailer->bytes, trailer->length);
	text_add_bytes(trailer, &footer.checksum, sizeof(footer.checksum));
	return text_check(trailer);
}

/* A write past RLIMIT_FSIZE does not just fail: its signal ends the process. */
static uint64_t largest_file_size(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) ? UINT64_MAX : limit.rlim_cur;
}

struct sonde_error *cache_store(int folder, const struct cache_key *key,
				const struct payload *payload)
{
	AUTO_TEXT struct text trailer = {};
	struct sonde_cache_totals removed = {};
	struct iovec parts[MAX_PAYLOAD_PARTS + 1];
	char name[MAX_CACHE_NAME];
	uint64_t limit;

	cache_name(key, name);
	TRY(cache_size_limit(&limit));
	TRY(make_trailer(payload, name, key->path, &trailer));
	size_t size = payload_size(payload) + trailer.length;
	if (size > MIN(limit, largest_file_size()))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_LIMIT,
					"an entry of %zu bytes is over the limit", size),
			"raise SONDE_CACHE_SIZE, or 'ulimit -f'");
	for (size_t i = 0; i < MAX_PAYLOAD_PARTS; i++)
		parts[i] = (struct iovec){ payload->parts[i].bytes, payload->parts[i].length };
	parts[MAX_PAYLOAD_PARTS] = (struct iovec){ trailer.bytes, trailer.length };
	TRY(file_replace_with_parts(folder, name, parts, ARRAY_SIZE(parts), S_IRUSR | S_IWUSR));
	/* Afterwards, so that the last of several writers sees what all of them have added. */
	return cache_shrink(folder, limit, &removed);
}
