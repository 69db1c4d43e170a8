#include "record/perfdata/tracing_data.h"

#include "base/cursor.h"

[[gnu::nonstring]] static const char magic[10] = "\x17\x08\x44tracing";

/* A recording has no pages of ftrace's, but perf takes the size of a long from their commit field.
 */
static const char header_page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				  "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				  "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				  "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";

struct format_vec VEC_OF(struct stored_format);

bool is_tracing_data(const void *bytes, size_t size)
{
	return size >= sizeof(magic) && !memcmp(bytes, magic, sizeof(magic));
}

static struct sonde_error *read_text(struct cursor *cursor, uint64_t size, struct arena *arena,
				     const char **text)
{
	const char *bytes = cursor_bytes(cursor, size);

	TRY(cursor_check(cursor, "the tracing data"));
	TRY_ALLOC(*text = arena_strndup(arena, bytes, size));
	return nullptr;
}

static struct sonde_error *read_group(struct cursor *cursor, const char *name, struct arena *arena,
				      struct format_vec *formats)
{
	struct stored_format format = { .group = arena_strdup(arena, name) };

	TRY_ALLOC(format.group);
	for (uint32_t count = cursor_u32(cursor); count; count--) {
		TRY(read_text(cursor, cursor_u64(cursor), arena, &format.text));
		const char *id = strstr(format.text, "\nID: ");
		format.id = id ? strtoull(id + strlen("\nID: "), nullptr, 10) : 0;
		TRY(VEC_PUSH(formats, format));
	}
	return cursor_check(cursor, "the tracing data");
}

struct sonde_error *tracing_data_parse(const void *bytes, size_t size, struct arena *arena,
				       struct tracing_data *data)
{
	struct cursor cursor = cursor_over(bytes, size);
	AUTO_VEC struct format_vec formats = {};

	if (!is_tracing_data(bytes, size))
		return sonde_error_new(SONDE_ERROR_CORRUPT, "the tracing data has no signature");
	cursor_bytes(&cursor, sizeof(magic));
	cursor_string(&cursor);		  /* its version */
	cursor_bytes(&cursor, 1 + 1 + 4); /* byte order, size of long, size of a page */
	cursor_string(&cursor);		  /* "header_page" */
	cursor_bytes(&cursor, cursor_u64(&cursor));
	cursor_string(&cursor); /* "header_event" */
	TRY(read_text(&cursor, cursor_u64(&cursor), arena, &data->extension));
	TRY(read_group(&cursor, "ftrace", arena, &formats));
	for (uint32_t count = cursor_u32(&cursor); count; count--)
		TRY(read_group(&cursor, cursor_string(&cursor), arena, &formats));
	cursor_bytes(&cursor, cursor_u32(&cursor)); /* kallsyms */
	TRY(read_text(&cursor, cursor_u32(&cursor), arena, &data->printk_formats));
	VEC_SORT(&formats, compare_addresses);
	TRY_ALLOC(data->formats = VEC_COPY_TO(arena, &formats));
	data->format_count = formats.count;
	return nullptr;
}

const struct stored_format *tracing_data_format(const struct tracing_data *data, uint64_t id)
{
	size_t count = COUNT_UP_TO(data->formats, data->format_count, id, id);

	return count && data->formats[count - 1].id == id ? &data->formats[count - 1] : nullptr;
}

static void add_sized(struct text *text, const char *string)
{
	text_add_u64(text, strlen(string));
	text_add(text, string);
}

void text_add_tracing_data(struct text *text, const struct tracing_data *data)
{
	text_add_bytes(text, magic, sizeof(magic));
	text_add_terminated(text, "0.6");
	text_add_char(text, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	text_add_char(text, sizeof(long));
	text_add_u32(text, (uint32_t)getpagesize());
	text_add_terminated(text, "header_page");
	add_sized(text, header_page);
	text_add_terminated(text, "header_event");
	add_sized(text, data->extension);
	text_add_u32(text, 0); /* ftrace's own formats */
	/* A group may come more than once, so each format gets its own. */
	text_add_u32(text, (uint32_t)data->format_count);
	for (size_t i = 0; i < data->format_count; i++) {
		text_add_terminated(text, data->formats[i].group);
		text_add_u32(text, 1);
		add_sized(text, data->formats[i].text);
	}
	text_add_u32(text, 0); /* kallsyms */
	text_add_u32(text, (uint32_t)strlen(data->printk_formats));
	text_add(text, data->printk_formats);
	text_add_u64(text, 0); /* saved command lines */
}
