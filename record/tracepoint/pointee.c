#include "record/tracepoint/pointee.h"

#include <arpa/inet.h>
#include <ctype.h>

enum { MAC_SIZE = 6, UUID_SIZE = 16 };

static bool add_grouped(struct text *text, const uint8_t *bytes, size_t size, size_t group,
			const char *separator)
{
	for (size_t at = 0; bytes && at < size; at += group) {
		text_add(text, at ? separator : "");
		text_add_hex_bytes(text, bytes + at, group);
	}
	return bytes;
}

static bool add_address(struct text *text, int family, const void *bytes, bool is_shortened)
{
	char address[INET6_ADDRSTRLEN];

	if (family == AF_INET6 && !is_shortened)
		return add_grouped(text, bytes, sizeof(struct in6_addr), 2, ":");
	if (bytes)
		text_add(text, inet_ntop(family, bytes, address, sizeof(address)));
	return bytes;
}

static bool add_socket_address(struct text *text, const char *letters, struct cursor bytes)
{
	uint16_t family = cursor_u16(&bytes), port = ntohs(cursor_u16(&bytes));
	bool has_port = strchr(letters, 'p'), is_long = family == AF_INET6;

	if (is_long)
		cursor_u32(&bytes); /* the flow */

	const void *address =
		cursor_bytes(&bytes, is_long ? sizeof(struct in6_addr) : sizeof(struct in_addr));
	if (!address || (!is_long && family != AF_INET))
		return false;
	text_add(text, has_port && is_long ? "[" : "");
	add_address(text, family, address, strchr(letters, 'c'));
	if (has_port)
		text_printf(text, "%s:%u", is_long ? "]" : "", port);
	return true;
}

/* l or L has the first three groups little-endian, and a capital gives capitals. */
static bool add_uuid(struct text *text, char style, const uint8_t *bytes)
{
	static const uint8_t little_endian[UUID_SIZE] = { 3, 2, 1,  0,	5,  4,	7,  6,
							  8, 9, 10, 11, 12, 13, 14, 15 };

	for (size_t i = 0; bytes && i < UUID_SIZE; i++) {
		text_add(text, i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "");
		text_printf(text, isupper((unsigned char)style) ? "%02X" : "%02x",
			    bytes[tolower(style) == 'l' ? little_endian[i] : i]);
	}
	return bytes;
}

void text_add_bit_list(struct text *text, struct cursor bytes, size_t most_bits)
{
	size_t count = MIN(most_bits, 8 * cursor_left(&bytes)), start = text->length;

	for (size_t first = 0, end; first < count; first = end + 1) {
		for (end = first; end < count && isset(bytes.next, end);)
			end++;
		if (end > first)
			text_printf(text, "%s%zu", text->length > start ? "," : "", first);
		if (end > first + 1)
			text_printf(text, "-%zu", end - 1);
	}
}

bool text_add_pointee(struct text *text, const char *letters, size_t width, struct cursor bytes)
{
	if (!strcmp(letters, "bl")) {
		text_add_bit_list(text, bytes, width);
		return true;
	}
	if (!strcmp(letters, "I4"))
		return add_address(text, AF_INET, cursor_bytes(&bytes, sizeof(struct in_addr)),
				   true);
	if (starts_with(letters, "I6"))
		return add_address(text, AF_INET6, cursor_bytes(&bytes, sizeof(struct in6_addr)),
				   letters[2] == 'c');
	if (starts_with(letters, "IS"))
		return add_socket_address(text, letters, bytes);
	if (!strcmp(letters, "M") || !strcmp(letters, "m"))
		return add_grouped(text, cursor_bytes(&bytes, MAC_SIZE), MAC_SIZE, 1,
				   *letters == 'M' ? ":" : "");
	if (*letters == 'U')
		return add_uuid(text, letters[1], cursor_bytes(&bytes, UUID_SIZE));
	if (*letters != 'h')
		return false;
	return add_grouped(text, cursor_bytes(&bytes, width), width, 1,
			   letters[1] == 'C'   ? ":"
			   : letters[1] == 'D' ? "-"
			   : letters[1] == 'N' ? ""
					       : " ");
}
