#include "base/json.h"

#include <errno.h>
#include <limits.h>
#include <locale.h>

#include "base/lexer.h"

enum { DEEPEST_NESTING = 256, MOST_CONTAINERS = 4 << 20, MOST_VALUES = 32 << 20 };

struct json_out json_out_begin(bool *failed)
{
	struct json_out root = { json_object_new_object(), failed };

	*failed = !root.node;
	return root;
}

struct sonde_error *json_out_end(struct json_out root, struct json_object **json)
{
	if (*root.failed) {
		json_object_put(root.node);
		return sonde_error_no_memory();
	}
	*json = root.node;
	return nullptr;
}

static struct json_out attach(struct json_out parent, const char *key, struct json_object *child)
{
	if (*parent.failed || !child ||
	    (key ? json_object_object_add(parent.node, key, child)
		 : json_object_array_add(parent.node, child))) {
		json_object_put(child);
		child = nullptr;
		*parent.failed = true;
	}
	return (struct json_out){ child, parent.failed };
}

void json_out_child(struct json_out parent, const char *key, struct json_object *child)
{
	attach(parent, key, child);
}

void json_out_string(struct json_out parent, const char *key, const char *value)
{
	if (value || !key)
		attach(parent, key, json_object_new_string(value ? value : ""));
}

void json_out_number(struct json_out parent, const char *key, uint64_t value)
{
	if (value || !key)
		attach(parent, key, json_object_new_uint64(value));
}

void json_out_bool(struct json_out parent, const char *key, bool value)
{
	if (value || !key)
		attach(parent, key, json_object_new_boolean(value));
}

struct json_out json_out_object(struct json_out parent, const char *key)
{
	return attach(parent, key, json_object_new_object());
}

struct json_out json_out_array(struct json_out parent, const char *key)
{
	return attach(parent, key, json_object_new_array_ext(4));
}

struct sonde_error *json_to_text(struct json_object *json, bool indented, struct text *text)
{
	int layout = indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;
	size_t length;

	/* json-c leaves out what it has no room for, and only errno tells. */
	errno = 0;
	const char *bytes = json_object_to_json_string_length(
		json, layout | JSON_C_TO_STRING_NOSLASHESCAPE, &length);
	TRY_ALLOC(bytes && errno != ENOMEM);
	text_add_bytes(text, bytes, length);
	return text_check(text);
}

DEFINE_AUTO_POINTER(struct json_tokener, json_tokener_free)

/* json-c takes some 800 bytes for the two of "{}". Counting inside strings too does no harm. */
static struct sonde_error *check_size(const char *bytes, size_t length)
{
	size_t containers = 0, values = 0;

	for (size_t i = 0; length > MOST_CONTAINERS && i < length; i++) {
		containers += bytes[i] == '{' || bytes[i] == '[';
		values += bytes[i] == ',';
	}
	if (length <= INT_MAX && containers <= MOST_CONTAINERS && values <= MOST_VALUES)
		return nullptr;
	return sonde_error_new(SONDE_ERROR_LIMIT,
			       "the JSON has more than 2 GB, %d objects and arrays, or %d values",
			       MOST_CONTAINERS, MOST_VALUES);
}

/* Up to the next colon, or what may be a number. */
static size_t piece_length(const char *bytes, size_t length)
{
	for (size_t i = 1; i < length; i++) {
		char before = bytes[i - 1];

		if (bytes[i] == ':' || ((is_digit(bytes[i]) || bytes[i] == '-') &&
					(before == ',' || before == '[' || is_blank(before))))
			return i;
	}
	return length;
}

/*
 * When memory runs out, json-c cuts a string short, drops a member, or goes on to crash on a key
 * that it lacks. Only errno tells, and each number clears that: so it is fed a piece at a time.
 */
static struct sonde_error *parse_in_pieces(struct json_tokener *tokener, const char *bytes,
					   size_t length, size_t *done, struct json_object **json)
{
	do {
		errno = 0;
		*json = json_tokener_parse_ex(tokener, bytes + *done,
					      (int)piece_length(bytes + *done, length - *done));
		TRY_ALLOC(errno != ENOMEM);
		*done += json_tokener_get_parse_end(tokener);
	} while (*done < length && json_tokener_get_error(tokener) == json_tokener_continue);
	return nullptr;
}

/* json-c makes itself a locale for each piece. From "C", glibc does that without any work. */
static struct sonde_error *parse_in_c_locale(struct json_tokener *tokener, const char *bytes,
					     size_t length, size_t *done, struct json_object **json)
{
	locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);

	TRY_ALLOC(c_locale);
	locale_t previous = uselocale(c_locale);
	struct sonde_error *error = parse_in_pieces(tokener, bytes, length, done, json);
	uselocale(previous);
	freelocale(c_locale);
	return error;
}

struct sonde_error *json_from_text(const char *bytes, size_t length, struct json_object **json)
{
	size_t done = byte_order_mark_length(bytes, length);
	AUTO_JSON struct json_object *parsed = nullptr;

	TRY(check_size(bytes, length));
	AUTO_POINTER(json_tokener_free)
	struct json_tokener *tokener = json_tokener_new_ex(DEEPEST_NESTING);
	TRY_ALLOC(tokener);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	TRY(parse_in_c_locale(tokener, bytes, length, &done, &parsed));
	if (parsed && (done == length || !bytes[done])) {
		*json = TAKE(parsed);
		return nullptr;
	}
	enum json_tokener_error problem =
		parsed ? json_tokener_error_parse_unexpected : json_tokener_get_error(tokener);
	return sonde_error_new(SONDE_ERROR_CORRUPT, "not valid JSON at byte %zu: %s", done,
			       problem == json_tokener_continue ? "it ends too early"
								: json_tokener_error_desc(problem));
}

void json_in_reject(struct json_reader *reader, const char *key)
{
	if (!reader->error)
		reader->error = sonde_error_new(SONDE_ERROR_CORRUPT, "'%s' is missing or not valid",
						key ? key : "an element");
}

struct json_object *json_in_child(struct json_reader *reader, struct json_object *parent,
				  const char *key, enum json_type type)
{
	struct json_object *child = key ? json_object_object_get(parent, key) : parent;

	if (!child || json_object_is_type(child, type))
		return child;
	json_in_reject(reader, key);
	return nullptr;
}

const char *json_in_string(struct json_reader *reader, struct json_object *parent, const char *key)
{
	struct json_object *child = json_in_child(reader, parent, key, json_type_string);

	if (!child)
		return nullptr;
	const char *copy = arena_strdup(reader->arena, json_object_get_string(child));
	if (!copy && !reader->error)
		reader->error = sonde_error_no_memory();
	return copy;
}

const char *json_in_required_string(struct json_reader *reader, struct json_object *parent,
				    const char *key)
{
	const char *string = json_in_string(reader, parent, key);

	if (!string)
		json_in_reject(reader, key);
	return string ? string : "";
}

uint64_t json_in_number(struct json_reader *reader, struct json_object *parent, const char *key,
			uint64_t most)
{
	struct json_object *child = json_in_child(reader, parent, key, json_type_int);

	if (json_object_get_int64(child) >= 0 && json_object_get_uint64(child) <= most)
		return json_object_get_uint64(child);
	json_in_reject(reader, key);
	return 0;
}

bool json_in_bool(struct json_reader *reader, struct json_object *parent, const char *key)
{
	return json_object_get_boolean(json_in_child(reader, parent, key, json_type_boolean));
}

void *json_in_room(struct json_reader *reader, struct json_object *array, size_t item_size,
		   size_t *count)
{
	size_t length = array ? json_object_array_length(array) : 0;
	void *room = arena_alloc(reader->arena, length, item_size);

	if (!room && !reader->error)
		reader->error = sonde_error_no_memory();
	*count = reader->error ? 0 : length;
	return room;
}
