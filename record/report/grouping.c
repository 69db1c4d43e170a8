/* A key holds the values themselves, so only the rows that are shown are ever formatted. */
#include "record/report/grouping.h"

#include "value/format.h"

struct key_header {
	uint8_t kind;
	uint8_t display;
	uint8_t size;
	uint8_t flags;
	uint8_t bits[sizeof(uint64_t)];
};

/* With KEY_HAS_TEXT, the text's length and bytes follow the header. */
enum { KEY_HAS_TEXT = 1, KEY_TRUNCATED = 2 };

struct sonde_error *grouping_add_field(struct grouping *grouping, const char *name)
{
	if (grouping->field_count == MAX_GROUPING_FIELDS)
		return sonde_error_new(SONDE_ERROR_USAGE, "a report counts by at most %d fields",
				       MAX_GROUPING_FIELDS);
	grouping->fields[grouping->field_count++] = (struct grouping_field){
		.field = hit_field_named(name),
		.is_stack = string_equals(name, "stack"),
	};
	return nullptr;
}

static void add_header(struct text *key, const struct sonde_value *value, bool has_text)
{
	struct key_header header = {
		.kind = (uint8_t)value->kind,
		.display = (uint8_t)value->display,
		.size = (uint8_t)value->size,
		.flags = (has_text ? KEY_HAS_TEXT : 0) | (value->truncated ? KEY_TRUNCATED : 0),
	};

	if (value->kind != SONDE_VALUE_STRING && value->kind != SONDE_VALUE_UNAVAILABLE)
		memcpy(header.bits, &value->as, sizeof(header.bits));
	text_add_bytes(key, &header, sizeof(header));
}

/* Returns where the text starts. */
static size_t begin_text(struct text *key, const struct sonde_value *value)
{
	add_header(key, value, true);
	text_add_repeated(key, 0, sizeof(uint32_t));
	return key->length;
}

static void end_text(struct text *key, size_t start)
{
	uint32_t length = (uint32_t)(key->length - start);

	text_add_char(key, '\0');
	if (!key->failed)
		memcpy(key->bytes + start - sizeof(length), &length, sizeof(length));
}

static const struct sonde_value plain_text = { .kind = SONDE_VALUE_STRING };

static void add_value(struct text *key, const struct sonde_value *value)
{
	if (value->kind == SONDE_VALUE_STRUCT || value->kind == SONDE_VALUE_ARRAY) {
		size_t start = begin_text(key, &plain_text);

		value_format_text(value, key);
		end_text(key, start);
	} else if (value->text) {
		size_t start = begin_text(key, value);

		text_add_bytes(key, value->text, value_text_length(value));
		end_text(key, start);
	} else {
		add_header(key, value, false);
	}
}

/* Without a stack, the probe's own function is all that is known of it. */
static void add_stack(struct text *key, const struct sonde_hit *hit)
{
	size_t start = begin_text(key, &plain_text);

	for (const struct sonde_frame *frame = hit->stack; frame; frame = frame->caller) {
		if (frame->place.function)
			text_add(key, frame->place.function);
		else
			text_printf(key, "[%s]",
				    frame->binary ? path_basename(frame->binary) : "unknown");
		text_add_char(key, '\0');
	}
	if (!hit->stack) {
		text_add(key, hit->site && hit->site->function ? hit->site->function : hit->event);
		text_add_char(key, '\0');
	}
	end_text(key, start);
}

struct sonde_error *grouping_count(struct grouping *grouping, const struct sonde_hit *hit,
				   struct tally_row **row)
{
	static const struct sonde_value absent = { .kind = SONDE_VALUE_UNAVAILABLE,
						   .text = "not recorded" };
	struct text *key = &grouping->key;
	bool has_any = false;

	key->length = 0;
	for (size_t i = 0; i < grouping->field_count; i++) {
		const struct grouping_field *field = &grouping->fields[i];
		struct sonde_value spare;

		if (field->is_stack) {
			add_stack(key, hit);
			has_any = true;
			continue;
		}
		const struct sonde_value *value = hit_field_read(&field->field, hit, &spare);
		add_value(key, value ? value : &absent);
		has_any |= value != nullptr;
	}
	if (row)
		*row = nullptr;
	if (key->failed || !has_any)
		return text_check(key);
	grouping->hits++;
	return row ? tally_count(&grouping->tally, key, row)
		   : tally_count_soon(&grouping->tally, key);
}

struct sonde_value grouping_next_value(struct cursor *key)
{
	struct sonde_value value = { .kind = cursor_u8(key) };

	value.display = cursor_u8(key);
	value.size = cursor_u8(key);
	uint8_t flags = cursor_u8(key);
	value.as.bits = cursor_u64(key);
	value.truncated = flags & KEY_TRUNCATED;
	if (flags & KEY_HAS_TEXT) {
		value.length = cursor_u32(key);
		value.text = cursor_bytes(key, value.length + 1);
	}
	return value;
}

void grouping_free(struct grouping *grouping)
{
	tally_free(&grouping->tally);
	text_free(&grouping->key);
}
