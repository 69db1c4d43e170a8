/*
 * Stored forms through json-c. Writer and reader both remember their first failure and go on
 * harmlessly, so a whole document is checked once, at its end.
 */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <json-c/json.h>

#include "base/text.h"

DEFINE_AUTO_POINTER(struct json_object, json_object_put)
#define AUTO_JSON AUTO_POINTER(json_object_put)

struct json_out {
	struct json_object *node;
	bool *failed;
};

/* A new object, which json_out_end() hands over or frees. */
struct json_out json_out_begin(bool *failed);
struct sonde_error *json_out_end(struct json_out root, struct json_object **json);

/* key is NULL to append to an array. An object leaves out a NULL string, a zero and a false. */
void json_out_string(struct json_out parent, const char *key, const char *value);
void json_out_number(struct json_out parent, const char *key, uint64_t value);
void json_out_bool(struct json_out parent, const char *key, bool value);
struct json_out json_out_object(struct json_out parent, const char *key);
struct json_out json_out_array(struct json_out parent, const char *key);
/* Takes over child; NULL is a failure. */
void json_out_child(struct json_out parent, const char *key, struct json_object *child);

/* Appends the document, on one line or indented. */
struct sonde_error *json_to_text(struct json_object *json, bool indented, struct text *text);

/* SONDE_ERROR_CORRUPT unless the bytes are one document, after any byte order mark. */
struct sonde_error *json_from_text(const char *bytes, size_t length, struct json_object **json);

struct json_reader {
	struct arena *arena;
	struct sonde_error *error; /* the first failure; the caller returns it */
};

/* A missing key gives NULL, 0 or false. One of another type is a failure. */
struct json_object *json_in_child(struct json_reader *reader, struct json_object *parent,
				  const char *key, enum json_type type);
const char *json_in_string(struct json_reader *reader, struct json_object *parent, const char *key);
uint64_t json_in_number(struct json_reader *reader, struct json_object *parent, const char *key,
			uint64_t most);
bool json_in_bool(struct json_reader *reader, struct json_object *parent, const char *key);

/* With a NULL key, the functions above read parent itself: an element of an array. */

/* Never NULL: "" after a failure. */
const char *json_in_required_string(struct json_reader *reader, struct json_object *parent,
				    const char *key);

/* Zeroed room for the elements of an array that may be NULL. *count is 0 after a failure. */
void *json_in_room(struct json_reader *reader, struct json_object *array, size_t item_size,
		   size_t *count);

/* Makes it a failure that the value of key is not valid. */
void json_in_reject(struct json_reader *reader, const char *key);

#endif
