#include "session/store.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/json.h"

enum { STORE_VERSION = 1, MAX_STORED_SIZE = 1 << 30 };

#define RETURN_SUFFIX "__return"

struct sonde_error *store_create(int *store)
{
	struct sonde_error *error = folder_open_trusted(STORE_PATH, 0700, store);

	if (!error)
		return nullptr;
	return sonde_error_with_hint(error,
				     "lasting probes keep their types in " STORE_PATH
				     ", which must be a real folder that only root can write "
				     "to: remove what is there");
}

struct sonde_error *store_open(int *store)
{
	struct stat status;

	*store = -1;
	return lstat(STORE_PATH, &status) && errno == ENOENT ? nullptr : store_create(store);
}

struct file_name {
	char text[2 * MAX_EVENT_NAME + sizeof(":")];
};

static struct file_name file_name_of(struct event_name name)
{
	struct file_name file;

	snprintf(file.text, sizeof(file.text), "%s:%s", name.group, name.name);
	return file;
}

static void write_event(struct json_out events, const struct stored_probe *stored, size_t index)
{
	struct json_out event = json_out_object(events, nullptr);
	struct json_out refused = json_out_array(event, "refused");
	const char **refusals = stored->installation.events[index].refusals;

	json_out_number(event, "id", stored->ids[index]);
	json_out_number(event, "digest", stored->digests[index]);
	for (size_t i = 0; i < stored->probe.events[index].recipe->site_count; i++) {
		if (!refusals[i])
			continue;
		struct json_out refusal = json_out_object(refused, nullptr);
		json_out_number(refusal, "site", i);
		json_out_string(refusal, "reason", refusals[i]);
	}
}

struct sonde_error *stored_probe_format(const struct stored_probe *stored, struct text *text)
{
	AUTO_JSON struct json_object *json = nullptr;
	struct json_object *probe;
	bool failed = false;

	TRY(planned_probe_to_json(&stored->probe, &probe));
	struct json_out root = json_out_begin(&failed);
	json_out_number(root, "version", STORE_VERSION);
	json_out_child(root, "probe", probe);
	json_out_number(root, "device", stored->stamp.device);
	json_out_number(root, "inode", stored->stamp.inode);
	json_out_number(root, "size", stored->stamp.size);
	json_out_number(root, "modified_ns", stored->stamp.modified_ns);
	struct json_out events = json_out_array(root, "events");
	for (size_t i = 0; i < stored->probe.event_count; i++)
		write_event(events, stored, i);
	TRY(json_out_end(root, &json));
	return json_to_text(json, false, text);
}

static void read_event(struct json_reader *reader, struct json_object *event,
		       struct stored_probe *stored, size_t index)
{
	struct json_object *refused = json_in_child(reader, event, "refused", json_type_array);
	size_t last_site = stored->probe.events[index].recipe->site_count - 1;

	stored->ids[index] = json_in_number(reader, event, "id", UINT64_MAX);
	stored->digests[index] = json_in_number(reader, event, "digest", UINT64_MAX);
	for (size_t i = 0; refused && i < json_object_array_length(refused); i++) {
		struct json_object *refusal = json_object_array_get_idx(refused, i);
		uint64_t site = json_in_number(reader, refusal, "site", last_site);

		stored->installation.events[index].refusals[site] =
			json_in_required_string(reader, refusal, "reason");
	}
}

static struct sonde_error *read_stored(struct json_object *json, struct arena *arena,
				       struct stored_probe *stored)
{
	struct json_reader reader = { arena, nullptr };

	if (json_in_number(&reader, json, "version", UINT64_MAX) != STORE_VERSION)
		json_in_reject(&reader, "version");
	struct json_object *probe = json_in_child(&reader, json, "probe", json_type_object);
	struct json_object *events = json_in_child(&reader, json, "events", json_type_array);
	if (!probe || !events)
		json_in_reject(&reader, "probe");
	TRY(reader.error);
	TRY(planned_probe_from_json(probe, arena, &stored->probe));
	TRY(installation_init(&stored->probe, arena, &stored->installation));
	stored->stamp = (struct file_stamp){
		.device = json_in_number(&reader, json, "device", UINT64_MAX),
		.inode = json_in_number(&reader, json, "inode", UINT64_MAX),
		.size = json_in_number(&reader, json, "size", UINT64_MAX),
		.modified_ns = json_in_number(&reader, json, "modified_ns", UINT64_MAX),
	};
	for (size_t i = 0; i < stored->probe.event_count; i++)
		read_event(&reader, json_object_array_get_idx(events, i), stored, i);
	return reader.error;
}

struct sonde_error *stored_probe_parse(const char *bytes, size_t length, struct arena *arena,
				       struct stored_probe *stored)
{
	AUTO_JSON struct json_object *json = nullptr;

	TRY(json_from_text(bytes, length, &json));
	return read_stored(json, arena, stored);
}

/* Both are zero for an event that is not there. */
static struct sonde_error *identify(int tracefs, const struct listing *listing,
				    struct event_name name, uint64_t *id, uint64_t *digest)
{
	const struct listed_event *event = listing_find(listing, name.group, name.name);

	*id = 0;
	*digest = event ? event->digest : 0;
	return event ? event_read_id(tracefs, name, id) : nullptr;
}

struct sonde_error *store_save(int store, int tracefs, const struct listing *listing,
			       const struct installation *installation, struct file_stamp stamp)
{
	struct stored_probe stored = {
		.probe = *installation->probe,
		.installation = *installation,
		.stamp = stamp,
	};
	AUTO_TEXT struct text text = {};

	for (size_t i = 0; i < stored.probe.event_count; i++)
		TRY(identify(tracefs, listing, installation->events[i].name, &stored.ids[i],
			     &stored.digests[i]));
	TRY(stored_probe_format(&stored, &text));
	return error_within(file_replace(store, file_name_of(installation->events[0].name).text,
					 text.bytes, text.length, 0600),
			    STORE_PATH);
}

/* Sets *found only if the file is there and still tells the truth. */
static struct sonde_error *load(int store, int tracefs, const struct listing *listing,
				const char *file, struct arena *arena, struct stored_probe **found)
{
	AUTO_TEXT struct text text = {};
	uint64_t id, digest;

	TRY(file_read(store, file, MAX_STORED_SIZE, &text));
	struct stored_probe *stored = ARENA_NEW(arena, struct stored_probe);
	TRY_ALLOC(stored);
	TRY(stored_probe_parse(text.bytes, text.length, arena, stored));
	for (size_t i = 0; i < stored->probe.event_count; i++) {
		struct installed_event *event = &stored->installation.events[i];

		TRY(identify(tracefs, listing, event->name, &id, &digest));
		if (!id || id != stored->ids[i] || digest != stored->digests[i])
			return nullptr;
		event->exists = true;
	}
	*found = stored;
	return nullptr;
}

struct sonde_error *store_find(int store, int tracefs, const struct listing *listing,
			       const struct listed_event *event, struct arena *arena,
			       struct stored_probe **stored)
{
	struct file_name file = file_name_of((struct event_name){ event->group, event->name });

	*stored = nullptr;
	if (store < 0)
		return nullptr;
	TRY(error_tolerate(load(store, tracefs, listing, file.text, arena, stored)));
	if (*stored || !ends_with(event->name, RETURN_SUFFIX))
		return nullptr;
	file.text[strlen(file.text) - strlen(RETURN_SUFFIX)] = '\0';
	TRY(error_tolerate(load(store, tracefs, listing, file.text, arena, stored)));
	if (*stored && !string_equals((*stored)->installation.events[1].name.name, event->name))
		*stored = nullptr;
	return nullptr;
}

bool store_may_have_partner(const struct listing *listing, const struct listed_event *event)
{
	char partner[MAX_EVENT_NAME + sizeof(RETURN_SUFFIX)];

	/* The partner of a long name is shortened. */
	snprintf(partner, sizeof(partner), "%s" RETURN_SUFFIX, event->name);
	return strlen(partner) > MAX_EVENT_NAME || ends_with(event->name, RETURN_SUFFIX) ||
	       listing_find(listing, event->group, partner);
}

void store_forget(int store, struct event_name name)
{
	if (store >= 0)
		unlinkat(store, file_name_of(name).text, 0);
}

void store_prune(int store, const struct listing *listing)
{
	struct dirent **entries = nullptr;
	int count = store < 0 ? 0 : scandirat(store, ".", &entries, nullptr, nullptr);

	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		char *colon = strchr(entry->d_name, ':');

		if (!colon)
			continue;
		*colon = '\0';
		bool is_listed = listing_find(listing, entry->d_name, colon + 1);
		*colon = ':';
		if (!is_listed)
			unlinkat(store, entry->d_name, 0);
	}
	free(entries);
}
