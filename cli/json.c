#include "json.h"

#include <errno.h>
#include <json-c/json.h>

#include "output.h"

struct json_node json_begin(struct json_line *line)
{
	line->root = (struct json_node){ json_object_new_object(), &line->failed };
	line->failed = !line->root.object;
	return line->root;
}

struct sonde_error *json_print(struct json_line *line)
{
	const struct sonde_writer writer = stream_writer(stdout);
	struct sonde_error *error = sonde_error_no_memory();
	size_t length;

	/* json-c leaves out what it has no room for, and only errno tells. */
	errno = 0;
	const char *text =
		line->failed ? NULL
			     : json_object_to_json_string_length(
				       line->root.object, JSON_C_TO_STRING_NOSLASHESCAPE, &length);
	if (text && errno != ENOMEM) {
		error = writer.write(writer.context, text, length);
		putchar('\n');
	}
	json_object_put(line->root.object);
	return error;
}

/* child is NULL for JSON's null. */
static struct json_node put(struct json_node parent, const char *key, struct json_object *child)
{
	if (*parent.failed || (key ? json_object_object_add(parent.object, key, child)
				   : json_object_array_add(parent.object, child))) {
		json_object_put(child);
		child = NULL;
		*parent.failed = true;
	}
	return (struct json_node){ child, parent.failed };
}

static struct json_node put_new(struct json_node parent, const char *key, struct json_object *child)
{
	*parent.failed |= !child;
	return put(parent, key, child);
}

static struct sonde_error *append_to_buffer(void *buffer, const char *bytes, size_t length)
{
	return printbuf_memappend(buffer, bytes, (int)length) < 0 ? sonde_error_no_memory() : NULL;
}

/* json-c would pass on bytes that are not UTF-8, which no JSON reader has to accept. */
static int serialize_string(struct json_object *string, struct printbuf *buffer, int level,
			    int flags)
{
	const struct sonde_writer writer = { append_to_buffer, buffer };
	struct sonde_error *error =
		sonde_write_json_string(&writer, json_object_get_string(string));
	int result = error ? -1 : 0;

	(void)level, (void)flags;
	sonde_error_free(error);
	return result;
}

void json_put_string(struct json_node parent, const char *key, const char *value)
{
	struct json_object *string =
		value ? put_new(parent, key, json_object_new_string(value)).object
		      : put(parent, key, NULL).object;

	if (string)
		json_object_set_serializer(string, serialize_string, NULL, NULL);
}

void json_put_number(struct json_node parent, const char *key, uint64_t value)
{
	put_new(parent, key, json_object_new_uint64(value));
}

void json_put_bool(struct json_node parent, const char *key, bool value)
{
	put_new(parent, key, json_object_new_boolean(value));
}

struct json_node json_put_object(struct json_node parent, const char *key)
{
	return put_new(parent, key, json_object_new_object());
}

struct json_node json_put_array(struct json_node parent, const char *key)
{
	return put_new(parent, key, json_object_new_array());
}

void json_put_place(struct json_node parent, const struct sonde_source_place *place)
{
	json_put_string(parent, "function", place->function);
	json_put_string(parent, "file", place->file);
	if (place->line)
		json_put_number(parent, "line", place->line);
	else
		put(parent, "line", NULL);
}

static void put_sites(struct json_node array, const struct sonde_site *site)
{
	for (; site; site = site->next) {
		struct json_node object = json_put_object(array, NULL);

		json_put_place(object, &site->place);
		if (site->definition)
			json_put_string(object, "definition", site->definition);
		if (site->reason)
			json_put_string(object, site->definition ? "caveat" : "reason",
					site->reason);
	}
}

void json_put_probe(struct json_node parent, const struct sonde_probe *probe)
{
	json_put_string(parent, "event", probe->event);
	json_put_string(parent, "spec", probe->spec);
	put_sites(json_put_array(parent, "sites"), probe->sites);
	put_sites(json_put_array(parent, "skipped"), probe->skipped);
}
