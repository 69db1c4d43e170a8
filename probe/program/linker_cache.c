#include "probe/program/linker_cache.h"

enum { ENTRY_SIZE = 24, HEADER_REST_SIZE = 24 };

struct linker_cache linker_cache_over(const void *bytes, size_t size)
{
	static const char magic[] = "glibc-ld.so.cache1.1";
	/* Before glibc 2.32, a table in an older format comes first. */
	const char *start = size ? memmem(bytes, size, magic, strlen(magic)) : nullptr;
	struct cursor whole =
		cursor_over(start, start ? size - (size_t)(start - (char *)bytes) : 0);
	struct cursor header = whole;

	(void)cursor_bytes(&header, strlen(magic));
	uint64_t count = cursor_u32(&header);
	(void)cursor_bytes(&header, HEADER_REST_SIZE);
	return (struct linker_cache){ whole, cursor_slice(&header, count * ENTRY_SIZE) };
}

static const char *take_string(struct linker_cache *cache)
{
	cursor_seek(&cache->strings, cursor_u32(&cache->entries));
	return cursor_string(&cache->strings);
}

bool linker_cache_next(struct linker_cache *cache, const char **soname, const char **path)
{
	while (cursor_left(&cache->entries)) {
		(void)cursor_u32(&cache->entries); /* the ABI, which the file itself tells better */
		*soname = take_string(cache);
		*path = take_string(cache);
		(void)cursor_u32(&cache->entries);
		uint64_t cpu_features = cursor_u64(&cache->entries);
		if (!cpu_features)
			return true;
	}
	return false;
}
