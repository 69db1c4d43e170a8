#include "base/terminal.h"

/*
 * wcwidth() needs the program's locale, which a library must not set. The characters that take two
 * columns are those from U+3000 on, near enough, and UTF-8 tells them by their first byte.
 */
static size_t columns_of_byte(uint8_t byte)
{
	return (byte & 0xc0) == 0x80 ? 0 : byte >= 0xe3 ? 2 : 1;
}

size_t columns_of_text(const char *bytes, size_t length)
{
	size_t columns = 0;

	for (size_t i = 0; i < length; i++)
		columns += columns_of_byte((uint8_t)bytes[i]);
	return columns;
}

size_t text_add_fitted(struct text *text, const char *bytes, size_t length, size_t width)
{
	size_t columns = columns_of_text(bytes, length), kept = 0;

	if (columns <= width) {
		text_add_bytes(text, bytes, length);
		return columns;
	}
	for (columns = 0; columns + columns_of_byte((uint8_t)bytes[kept]) < width; kept++)
		columns += columns_of_byte((uint8_t)bytes[kept]);
	text_add_bytes(text, bytes, kept);
	text_add(text, "…");
	return columns + 1;
}
