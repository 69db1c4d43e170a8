/* The header of a line table: how to run its program, and the files that it names. */
#ifndef DWARF_LINE_HEADER_H
#define DWARF_LINE_HEADER_H

#include <libelf.h>

#include "base/cursor.h"
#include "base/text.h"
#include "base/vec.h"

struct line_file {
	const char *name; /* NULL for file 0 before DWARF 5 */
	uint64_t directory;
};

struct line_header {
	uint16_t version;
	uint8_t minimum_instruction_length;
	bool default_is_statement;
	int8_t line_base;
	uint8_t line_range; /* never 0 */
	uint8_t opcode_base;
	const uint8_t *opcode_lengths; /* of the opcodes from 1 to opcode_base - 1 */
	struct cursor program;
	const char *compile_directory; /* or NULL */
	/* Both by the numbers that the unit uses, in every version. */
	struct string_vec directories;
	struct VEC_OF(struct line_file) files;
};

struct line_sections {
	struct cursor line;
	struct cursor line_str;
	struct cursor str;
};

/* Of a file whose debug sections have been prepared. */
struct line_sections line_sections_of(Elf *elf);

/* header is zeroed, or has been used before. compile_directory may be NULL. */
struct sonde_error *line_header_read(const struct line_sections *sections, uint64_t offset,
				     const char *compile_directory, struct line_header *header);
void line_header_free(struct line_header *header);

/* Where the unit was compiled; "" if that is not known. */
const char *line_header_own_directory(const struct line_header *header);

/* Makes path that of a directory of the table, with "." and ".." resolved. */
void line_header_directory(const struct line_header *header, uint64_t directory, struct text *path);

/* Goes from the folder in path to name, which may be absolute. Resolves "." and "..". */
void path_walk(struct text *path, const char *name);

#endif
