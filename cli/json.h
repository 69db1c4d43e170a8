/* One JSON object a line, built with json-c. A failure is kept until the line is printed. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <sonde/plan.h>

struct json_node {
	struct json_object *object;
	bool *failed;
};

struct json_line {
	struct json_node root;
	bool failed;
};

/* Returns the line's object. */
struct json_node json_begin(struct json_line *line);

/* Prints the line on stdout and frees it. */
struct sonde_error *json_print(struct json_line *line);

/* key is NULL to append to an array. A NULL string is null. */
void json_put_string(struct json_node parent, const char *key, const char *value);
void json_put_number(struct json_node parent, const char *key, uint64_t value);
void json_put_bool(struct json_node parent, const char *key, bool value);
struct json_node json_put_object(struct json_node parent, const char *key);
struct json_node json_put_array(struct json_node parent, const char *key);

/* "function", "file" and "line"; what is unknown is null. */
void json_put_place(struct json_node parent, const struct sonde_source_place *place);

/* "event", "spec", "sites" and "skipped". */
void json_put_probe(struct json_node parent, const struct sonde_probe *probe);

#endif
