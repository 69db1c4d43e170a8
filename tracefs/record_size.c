#include "tracefs/record_size.h"

#include <stdlib.h>

#include "base/util.h"

/* SYMBOL+OFFSET/SIZE [MODULE], with the longest names that the kernel allows. */
enum { LONGEST_SYMSTR = 512 + 2 * sizeof("+0xffffffffffffffff") + 64 };

static size_t text_at_most(const struct fetch *fetch, const char *type)
{
	if (string_equals(fetch->fetch, "$comm") || string_equals(fetch->fetch, "$COMM"))
		return COMM_SIZE;
	if (starts_with(fetch->fetch, "\\\""))
		return strlen(fetch->fetch);
	if (starts_with(type, "symstr"))
		return LONGEST_SYMSTR;
	return strstr(type, "string") || type[0] == '%' ? LONGEST_STRING : 0;
}

static size_t field_at_most(const struct fetch *fetch)
{
	const char *type = fetch->type ? fetch->type : "";
	const char *bracket = strchr(type, '[');
	size_t count = bracket ? MIN(strtoul(bracket + 1, nullptr, 0), MAX_ARRAY_FETCH) : 1;
	size_t text = text_at_most(fetch, type);
	size_t bits = type[0] && strchr("usx", type[0]) ? strtoul(type + 1, nullptr, 10) : 0;

	return count * (text ? sizeof(uint32_t) + text : bits && bits < 64 ? bits / 8 : 8);
}

size_t record_size_at_most(const struct definition *definition)
{
	size_t size = RECORD_HEADER_BYTES;

	for (size_t i = 0; i < definition->fetch_count; i++)
		size += field_at_most(&definition->fetches[i]);
	return size;
}
