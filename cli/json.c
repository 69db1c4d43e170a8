#include "json.h"

#include <inttypes.h>

#include "output.h"

static void end_nodes_inside(struct json_line *line, size_t depth)
{
	for (; line->depth > depth; line->needs_comma = true)
		putchar_unlocked(line->closers[--line->depth]);
}

/* Keys are the program's own, and need no escapes. */
static void begin_value(struct json_node parent, const char *key)
{
	end_nodes_inside(parent.line, parent.depth);
	if (parent.line->needs_comma)
		putchar_unlocked(',');
	parent.line->needs_comma = true;
	if (!key)
		return;
	putchar_unlocked('"');
	fputs_unlocked(key, stdout);
	fputs_unlocked("\":", stdout);
}

static struct json_node begin_node(struct json_node parent, const char *key, const char brackets[2])
{
	struct json_line *line = parent.line;

	begin_value(parent, key);
	putchar_unlocked(brackets[0]);
	line->closers[line->depth++] = brackets[1];
	line->needs_comma = false;
	return (struct json_node){ line, line->depth };
}

struct json_node json_begin(struct json_line *line)
{
	*line = (struct json_line){};
	return json_put_object((struct json_node){ line, 0 }, nullptr);
}

struct sonde_error *json_print(struct json_line *line)
{
	end_nodes_inside(line, 0);
	putchar_unlocked('\n');
	return check_output();
}

void json_put_string(struct json_node parent, const char *key, const char *value)
{
	const struct sonde_writer writer = stream_writer(stdout);

	begin_value(parent, key);
	/* A failed write stays on the stream. */
	if (value)
		sonde_error_free(sonde_write_json_string(&writer, value));
	else
		fputs_unlocked("null", stdout);
}

void json_put_number(struct json_node parent, const char *key, uint64_t value)
{
	begin_value(parent, key);
	printf("%" PRIu64, value);
}

void json_put_bool(struct json_node parent, const char *key, bool value)
{
	begin_value(parent, key);
	fputs_unlocked(value ? "true" : "false", stdout);
}

struct json_node json_put_object(struct json_node parent, const char *key)
{
	return begin_node(parent, key, "{}");
}

struct json_node json_put_array(struct json_node parent, const char *key)
{
	return begin_node(parent, key, "[]");
}

void json_put_position(struct json_node parent, const char *file, uint32_t line)
{
	json_put_string(parent, "file", file);
	if (line)
		json_put_number(parent, "line", line);
	else
		json_put_string(parent, "line", nullptr);
}

void json_put_place(struct json_node parent, const struct sonde_source_place *place)
{
	json_put_string(parent, "function", place->function);
	json_put_position(parent, place->file, place->line);
}

static void put_sites(struct json_node array, const struct sonde_site *site)
{
	for (; site; site = site->next) {
		struct json_node object = json_put_object(array, nullptr);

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
