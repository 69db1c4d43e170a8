#include "record/print/steps.h"

#include "dwarf/source.h"
#include "value/format.h"

/* Returns are not seen, so the calls that have been quiet for longest are forgotten. */
enum { CALLS_KEPT = 4096 };

/* Narrow, to leave room for the variables. */
enum { TAB_WIDTH = 2 };

struct known_value {
	const char *name;
	struct text text;
};

struct call_values {
	struct call_key {
		uint64_t frame;
		int32_t tid;
		uint32_t spec_number;
	} key;
	struct VEC_OF(struct known_value) values;
	UT_hash_handle hh;
};

struct source_file {
	struct source source; /* it has no lines if it was not found */
	UT_hash_handle hh;
};

struct steps {
	struct call_values *calls; /* the least recent first */
	struct source_file *files;
};

/* NULL if memory ran out. */
static struct steps *steps_of(struct sonde_printer *printer)
{
	if (!printer->steps)
		printer->steps = calloc(1, sizeof(*printer->steps));
	return printer->steps;
}

static struct sonde_error *find_file(struct sonde_printer *printer, const char *path,
				     struct source_file **file)
{
	const struct search_paths search = { .source_dirs = printer->options.source_dirs };
	struct steps *steps = steps_of(printer);

	TRY_ALLOC(steps);
	HASH_FIND_STR(steps->files, path, *file);
	if (*file)
		return nullptr;

	struct source_file *added = ARENA_NEW(&printer->arena, struct source_file);
	TRY_ALLOC(*file = added);
	HASH_ADD_KEYPTR(hh, steps->files, path, (unsigned int)strlen(path), added);
	TRY_ALLOC(HASH_WAS_ADDED(added));
	return error_tolerate(source_read_from(&search, path, &added->source));
}

struct sonde_error *steps_add_source(struct sonde_printer *printer,
				     const struct sonde_source_place *place, struct text *text)
{
	struct source_file *file;

	if (!place->file)
		return nullptr;
	TRY(find_file(printer, place->file, &file));
	if (place->line > file->source.lines.count)
		return nullptr;
	for (const char *next = file->source.lines.items[place->line - 1]; *next;) {
		size_t length = strcspn(next, "\t");

		text_add_printable(text, next, length);
		next += length;
		if (*next && *++next)
			text_add_repeated(text, ' ', TAB_WIDTH);
	}
	return nullptr;
}

static void forget_values(struct call_values *call)
{
	VEC_FOR_EACH(value, &call->values)
		text_free(&value->text);
	call->values.count = 0;
}

static void free_call(struct call_values *call)
{
	forget_values(call);
	vec_free(&call->values);
	free(call);
}

static void forget_oldest_call(struct steps *steps)
{
	struct call_values *oldest = steps->calls;

	HASH_DEL(steps->calls, oldest);
	free_call(oldest);
}

struct sonde_error *steps_find_call(struct sonde_printer *printer, const struct hit *hit,
				    struct call_values **found)
{
	struct call_key key = { hit->has_frame ? hit->frame : 0,
				hit->has_frame && hit->site->frame_is_process_wide
					? hit->public.pid
					: hit->public.tid,
				hit->site->spec_number };
	unsigned int hash = hash_word(key.frame + (uint32_t)key.tid);
	struct call_values *call;
	struct steps *steps = steps_of(printer);

	TRY_ALLOC(steps);
	HASH_FIND_BYHASHVALUE(hh, steps->calls, &key, sizeof(key), hash, call);
	if (call)
		HASH_DEL(steps->calls, call);
	else
		TRY_ALLOC(call = calloc(1, sizeof(*call)));
	if (HASH_COUNT(steps->calls) == CALLS_KEPT)
		forget_oldest_call(steps);
	call->key = key;
	HASH_ADD_BYHASHVALUE(hh, steps->calls, key, sizeof(key), hash, call);
	if (!HASH_WAS_ADDED(call)) {
		free_call(call);
		return sonde_error_no_memory();
	}
	if (hit->site->begins_call)
		forget_values(call);
	*found = call;
	return nullptr;
}

struct sonde_error *steps_note_value(struct sonde_printer *printer, struct call_values *call,
				     const struct sonde_value *value, bool *has_changed)
{
	struct text *now = &printer->scratch;
	size_t index = 0;

	*has_changed = false;
	if (value->kind == SONDE_VALUE_UNAVAILABLE)
		return nullptr;
	while (index < call->values.count && strcmp(call->values.items[index].name, value->name))
		index++;
	if (index == call->values.count)
		TRY(VEC_PUSH(&call->values, (struct known_value){ .name = value->name }));

	struct text *before = &call->values.items[index].text;
	value_format_text(value, now);
	*has_changed = strcmp(text_string(now), text_string(before));
	before->length = 0;
	text_add_bytes(before, now->bytes, now->length);
	now->length = 0;
	TRY(text_check(now));
	return text_check(before);
}

void steps_close(struct steps *steps)
{
	if (!steps)
		return;
	while (steps->calls)
		forget_oldest_call(steps);
	for (struct source_file *file = steps->files; file; file = file->hh.next)
		source_free(&file->source);
	HASH_CLEAR(hh, steps->files);
	free(steps);
}
