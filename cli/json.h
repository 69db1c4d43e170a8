/*
 * One JSON object a line, written to stdout as it is put together, so that printing needs no
 * memory. Putting something into a node ends the objects and arrays that were begun inside it.
 */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <sonde/plan.h>

enum { MAX_JSON_DEPTH = 8 };

struct json_line {
	char closers[MAX_JSON_DEPTH]; /* the bracket that ends each open node */
	size_t depth;
	bool needs_comma;
};

struct json_node {
	struct json_line *line;
	size_t depth;
};

/* Returns the line's object. */
struct json_node json_begin(struct json_line *line);

/* Ends the line, and fails if stdout has. */
struct sonde_error *json_print(struct json_line *line);

/* key is NULL to append to an array. A NULL string is null. */
void json_put_string(struct json_node parent, const char *key, const char *value);
void json_put_number(struct json_node parent, const char *key, uint64_t value);
void json_put_bool(struct json_node parent, const char *key, bool value);
struct json_node json_put_object(struct json_node parent, const char *key);
struct json_node json_put_array(struct json_node parent, const char *key);

/* "file" and "line"; what is unknown is null. */
void json_put_position(struct json_node parent, const char *file, uint32_t line);

/* "function", and the position. */
void json_put_place(struct json_node parent, const struct sonde_source_place *place);

/* "event", "spec", "sites" and "skipped". */
void json_put_probe(struct json_node parent, const struct sonde_probe *probe);

#endif
