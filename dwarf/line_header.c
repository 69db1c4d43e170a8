#include "dwarf/line_header.h"

#include <dwarf.h>

#include "dwarf/elf/file.h"
#include "dwarf/index/form.h"

struct entry_field {
	uint64_t content;
	enum encoding encoding;
	const struct cursor *strings; /* where its value points, or NULL */
};

/* What each entry of a DWARF 5 table of directories or files holds. */
struct entry_format {
	struct entry_field fields[UINT8_MAX];
	size_t field_count;
	uint64_t entry_count;
};

static struct sonde_error *read_format(struct cursor *cursor, const struct line_sections *sections,
				       struct form_sizes sizes, struct entry_format *format)
{
	format->field_count = cursor_u8(cursor);
	for (size_t i = 0; i < format->field_count; i++) {
		struct entry_field *field = &format->fields[i];

		field->content = cursor_uleb128(cursor);
		uint64_t form = cursor_uleb128(cursor);
		field->encoding = encoding_of_form(form, sizes);
		field->strings = form == DW_FORM_line_strp ? &sections->line_str
				 : form == DW_FORM_strp	   ? &sections->str
							   : nullptr;
		if (field->encoding > ENCODING_BLOCK || field->encoding == ENCODING_NONE ||
		    (field->content == DW_LNCT_path && !field->strings && form != DW_FORM_string))
			return sonde_error_new(SONDE_ERROR_UNSUPPORTED,
					       "a line table's header uses form %#zx",
					       (size_t)form);
	}
	format->entry_count = cursor_uleb128(cursor);
	if (format->entry_count > (format->field_count ? cursor_left(cursor) : 0))
		return sonde_error_new(SONDE_ERROR_CORRUPT, "a line table claims too many files");
	return nullptr;
}

static struct line_file read_entry(struct cursor *cursor, const struct entry_format *format)
{
	struct line_file entry = { .name = "" };

	for (size_t i = 0; i < format->field_count; i++) {
		const struct entry_field *field = &format->fields[i];
		uint64_t value = read_encoded(cursor, field->encoding);

		if (field->content == DW_LNCT_directory_index)
			entry.directory = value;
		else if (field->content == DW_LNCT_path)
			entry.name = string_at(field->strings ?: cursor, value) ?: "";
	}
	return entry;
}

static struct sonde_error *read_tables(struct cursor *cursor, const struct line_sections *sections,
				       struct form_sizes sizes, struct line_header *header)
{
	struct entry_format format = {};

	TRY(read_format(cursor, sections, sizes, &format));
	for (uint64_t i = 0; i < format.entry_count && !cursor->overrun; i++)
		TRY(VEC_PUSH(&header->directories, read_entry(cursor, &format).name));
	TRY(read_format(cursor, sections, sizes, &format));
	for (uint64_t i = 0; i < format.entry_count && !cursor->overrun; i++)
		TRY(VEC_PUSH(&header->files, read_entry(cursor, &format)));
	return nullptr;
}

static struct sonde_error *read_old_tables(struct cursor *cursor, struct line_header *header)
{
	TRY(VEC_PUSH(&header->directories, header->compile_directory ?: ""));
	for (const char *name; *(name = cursor_string(cursor));)
		TRY(VEC_PUSH(&header->directories, name));
	TRY(VEC_PUSH(&header->files, (struct line_file){}));
	for (const char *name; *(name = cursor_string(cursor));) {
		TRY(VEC_PUSH(&header->files, (struct line_file){ name, cursor_uleb128(cursor) }));
		(void)cursor_uleb128(cursor); /* time */
		(void)cursor_uleb128(cursor); /* size */
	}
	return nullptr;
}

struct line_sections line_sections_of(Elf *elf)
{
	return (struct line_sections){
		.line = elf_debug_bytes(elf, ".debug_line"),
		.line_str = elf_debug_bytes(elf, ".debug_line_str"),
		.str = elf_debug_bytes(elf, ".debug_str"),
	};
}

struct sonde_error *line_header_read(const struct line_sections *sections, uint64_t offset,
				     const char *compile_directory, struct line_header *header)
{
	struct cursor section = sections->line;
	struct form_sizes sizes = {};

	header->compile_directory = compile_directory;
	header->directories.count = header->files.count = 0;
	cursor_seek(&section, offset);
	struct cursor table = cursor_slice(&section, read_initial_length(&section, &sizes.offset));
	header->version = sizes.version = cursor_u16(&table);
	TRY(cursor_check(&table, "a line table"));
	if (header->version < 2 || header->version > 5)
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED, "a line table has version %u",
				       header->version);
	if (header->version >= 5) {
		sizes.address = cursor_u8(&table);
		(void)cursor_u8(&table); /* the size of segment selectors */
	}
	struct cursor fields = cursor_slice(&table, cursor_unsigned(&table, sizes.offset));
	header->program = cursor_slice(&table, cursor_left(&table));
	header->minimum_instruction_length = cursor_u8(&fields);
	if (header->version >= 4)
		(void)cursor_u8(&fields); /* operations per instruction, for VLIW machines */
	header->default_is_statement = cursor_u8(&fields);
	header->line_base = (int8_t)cursor_u8(&fields);
	header->line_range = cursor_u8(&fields);
	header->opcode_base = cursor_u8(&fields);
	if (!header->line_range || !header->opcode_base)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "a line table's header is damaged");
	header->opcode_lengths = cursor_bytes(&fields, header->opcode_base - 1U);
	TRY(header->version >= 5 ? read_tables(&fields, sections, sizes, header)
				 : read_old_tables(&fields, header));
	return cursor_check(&fields, "a line table's header");
}

void line_header_free(struct line_header *header)
{
	vec_free(&header->directories);
	vec_free(&header->files);
}

/*
 * -fdebug-prefix-map=ROOT=. and ROOT/= make absolute paths relative to ROOT, with or without a
 * leading "./", the unit's own folder among them. Folders of the same form are not below that one.
 */
static bool is_beside(const char *own, const char *folder)
{
	return *own != '/' && (starts_with(own, "./") ? starts_with(folder, "./") : *folder != '.');
}

const char *line_header_own_directory(const struct line_header *header)
{
	if (header->directories.count && *header->directories.items[0])
		return header->directories.items[0];
	return header->compile_directory ?: "";
}

void line_header_directory(const struct line_header *header, uint64_t directory, struct text *path)
{
	const struct string_vec *folders = &header->directories;
	const char *own = line_header_own_directory(header);
	const char *folder =
		directory && directory < folders->count ? folders->items[directory] : ".";

	path->length = 0;
	if (!is_beside(own, folder))
		path_walk(path, own);
	path_walk(path, folder);
}

/* False if there is nothing to leave: the path is empty, or itself leads upwards. */
static bool leave_folder(struct text *path)
{
	if (!path->length)
		return false;
	const char *slash = memrchr(path->bytes, '/', path->length);
	size_t start = slash ? (size_t)(slash - path->bytes) + 1 : 0;

	if (path->length - start == 2 && memcmp(path->bytes + start, "..", 2) == 0)
		return false;
	path->length = start > 1 ? start - 1 : start;
	return true;
}

void path_walk(struct text *path, const char *name)
{
	if (*name == '/') {
		path->length = 0;
		text_add_char(path, '/');
	}
	for (const char *end; *name; name = *end ? end + 1 : end) {
		end = strchrnul(name, '/');
		size_t length = (size_t)(end - name);

		if (!length || (length == 1 && *name == '.') ||
		    (length == 2 && starts_with(name, "..") && leave_folder(path)))
			continue;
		if (path->length && path->bytes[path->length - 1] != '/')
			text_add_char(path, '/');
		text_add_bytes(path, name, length);
	}
}
