#include "base/escape.h"

#include <stdio.h>

/* The length of the valid multi-byte UTF-8 character at bytes, or 0. */
static size_t decode_utf8(const uint8_t *bytes, size_t available, uint32_t *code)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > available)
		return 0;
	*code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
	return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

/* C1 controls, line separators, and the marks that reorder what a terminal shows. */
static bool is_wide_control(uint32_t code)
{
	return code < 0xa0 || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

enum dialect { DIALECT_BARE, DIALECT_QUOTED, DIALECT_JSON };

/* Bytes that can be written as they are, and the escape for the character that ends them. */
struct run {
	size_t clean;
	size_t length; /* with that character, if there is one */
	char escape[sizeof("\\u0000")];
};

static void escape_byte(uint8_t byte, enum dialect dialect, struct run *run)
{
	static const char letters[UINT8_MAX + 1] = {
		['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\t'] = 't', ['\r'] = 'r',
	};

	if (letters[byte])
		snprintf(run->escape, sizeof(run->escape), "\\%c", letters[byte]);
	else if (dialect == DIALECT_JSON)
		snprintf(run->escape, sizeof(run->escape), "\\u%04x", byte < 0x80 ? byte : 0xfffdU);
	else
		snprintf(run->escape, sizeof(run->escape), "\\x%02x", byte);
}

static inline bool is_plain(uint8_t byte, enum dialect dialect)
{
	return byte >= ' ' && byte < 0x7f &&
	       (dialect == DIALECT_BARE || (byte != '"' && byte != '\\'));
}

static inline struct run next_run(const char *string, size_t length, enum dialect dialect)
{
	const uint8_t *bytes = (const uint8_t *)string;

	for (size_t i = 0; i < length;) {
		uint8_t byte = bytes[i];
		uint32_t code = 0;

		if (is_plain(byte, dialect)) {
			i++;
			continue;
		}
		size_t width = decode_utf8(bytes + i, length - i, &code);
		if (width && !is_wide_control(code)) {
			i += width;
			continue;
		}
		struct run run = { .clean = i, .length = i + MAX(width, 1) };
		if (width)
			snprintf(run.escape, sizeof(run.escape), "\\u%04x", (uint16_t)code);
		else
			escape_byte(byte, dialect, &run);
		return run;
	}
	return (struct run){ .clean = length, .length = length };
}

static void add_runs(struct text *text, const char *bytes, size_t length, enum dialect dialect)
{
	for (struct run run; length; bytes += run.length, length -= run.length) {
		run = next_run(bytes, length, dialect);
		text_add_bytes(text, bytes, run.clean);
		if (run.escape[0])
			text_add(text, run.escape);
	}
}

/* Most text is a word or two with nothing to escape, and is copied as it is checked. */
static inline void add_escaped(struct text *text, const char *bytes, size_t length,
			       enum dialect dialect)
{
	char *end = text_reserve(text, length);
	size_t plain = 0;

	if (!end)
		return;
	for (; plain < length && is_plain((uint8_t)bytes[plain], dialect); plain++)
		end[plain] = bytes[plain];
	text->length += plain;
	if (plain < length)
		add_runs(text, bytes + plain, length - plain, dialect);
}

/* Eight bytes at a time: a byte from 0x20 to 0x7e sets no top bit in either sum. */
static bool is_plain_ascii(const char *bytes, size_t length)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word, faults = 0;

	for (size_t done = 0; done < length; done += sizeof(word)) {
		word = ones * ' ';
		if (length >= sizeof(word))
			memcpy(&word, bytes + MIN(done, length - sizeof(word)), sizeof(word));
		else
			memcpy(&word, bytes, length);
		faults |= word | (word + ones) | (word - ones * ' ');
	}
	return !(faults & ones * 0x80);
}

void text_add_printable(struct text *text, const char *bytes, size_t length)
{
	if (length > 2 * sizeof(uint64_t) && is_plain_ascii(bytes, length))
		text_add_bytes(text, bytes, length);
	else
		add_escaped(text, bytes, length, DIALECT_BARE);
}

void text_add_quoted(struct text *text, const char *bytes, size_t length)
{
	text_add_char(text, '"');
	add_escaped(text, bytes, length, DIALECT_QUOTED);
	text_add_char(text, '"');
}

void text_add_json_string(struct text *text, const char *bytes, size_t length)
{
	text_add_char(text, '"');
	add_escaped(text, bytes, length, DIALECT_JSON);
	text_add_char(text, '"');
}

/* Allocates nothing: what a command has done must be told even when memory has run out. */
static struct sonde_error *write_escaped(const struct sonde_writer *writer, const char *bytes,
					 size_t length, enum dialect dialect)
{
	for (struct run run; length; bytes += run.length, length -= run.length) {
		run = next_run(bytes, length, dialect);
		if (run.clean)
			TRY(writer->write(writer->context, bytes, run.clean));
		if (run.escape[0])
			TRY(writer->write(writer->context, run.escape, strlen(run.escape)));
	}
	return nullptr;
}

struct sonde_error *sonde_write_printable(const struct sonde_writer *writer, const char *text)
{
	size_t length = strlen(text);

	if (length && is_plain_ascii(text, length))
		return writer->write(writer->context, text, length);
	return write_escaped(writer, text, length, DIALECT_BARE);
}

struct sonde_error *sonde_write_json_string(const struct sonde_writer *writer, const char *text)
{
	TRY(writer->write(writer->context, "\"", 1));
	TRY(write_escaped(writer, text, strlen(text), DIALECT_JSON));
	return writer->write(writer->context, "\"", 1);
}
