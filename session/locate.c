#include "session/locate.h"

#include "base/hash.h"
#include "probe/target.h"

struct opened_target {
	struct sonde_target *target; /* NULL if it could not be opened */
	UT_hash_handle hh;
	char path[]; /* empty for the kernel */
};

void locator_free(struct locator *locator)
{
	struct opened_target *next = locator->targets;

	HASH_CLEAR(hh, locator->targets);
	while (next) {
		AUTO_FREE struct opened_target *opened = next;

		next = opened->hh.next;
		sonde_target_close(opened->target);
	}
}

static struct sonde_error *target_of(struct locator *locator, const char *path,
				     struct sonde_target **target)
{
	struct sonde_target_options options = locator->search;
	const char *key = path ? path : "";
	struct opened_target *opened;

	HASH_FIND_STR(locator->targets, key, opened);
	if (!opened) {
		AUTO_FREE struct opened_target *new = calloc(1, sizeof(*new) + strlen(key) + 1);

		TRY_ALLOC(new);
		memcpy(new->path, key, strlen(key));
		HASH_ADD_STR(locator->targets, path, new);
		TRY_ALLOC(HASH_WAS_ADDED(new));
		opened = TAKE(new);
		options.program = path;
		options.vmlinux = path ? nullptr : options.vmlinux;
		options.module = nullptr;
		TRY(error_tolerate(sonde_target_open(&options, &opened->target)));
	}
	*target = opened->target;
	return nullptr;
}

static struct sonde_error *find_in_target(struct sonde_target *target,
					  const struct probe_place *place,
					  const struct sonde_source_place *planned,
					  struct arena *arena, struct sonde_location *location)
{
	struct code_point point;
	struct binary *binary;
	uint64_t address;

	TRY(target->ops->locate(target, place, &binary, &address));
	if (!binary)
		return nullptr;
	TRY(point_at(binary, address, &point));
	if (planned && planned->function &&
	    !string_equals(planned->function, point.place.function)) {
		TRY(point_prefer_function(binary, planned->function, &point));
		point.place = *planned;
	}
	if (!point.place.function)
		return nullptr;
	location->place = (struct sonde_source_place){
		.function = arena_strdup(arena, point.place.function),
		.file = point.place.file ? arena_strdup(arena, point.place.file) : nullptr,
		.line = point.place.line,
	};
	TRY_ALLOC(location->place.function && (location->place.file || !point.place.file));
	location->function_line = point.function_line;
	location->offset = address - point.entry_address;
	return nullptr;
}

struct sonde_error *locator_find(struct locator *locator, const struct probe_place *place,
				 const struct sonde_source_place *planned, struct arena *arena,
				 struct sonde_location *location)
{
	struct sonde_target *target;

	location->offset = place->offset;
	/* Such a path meant something only to the process that wrote it. */
	if (place->path && starts_with(place->path, "/proc/self/"))
		return nullptr;
	TRY(target_of(locator, place->path, &target));
	if (target)
		TRY(error_tolerate(find_in_target(target, place, planned, arena, location)));
	if (location->place.function || !place->symbol || string_equals(place->symbol, "_text") ||
	    string_equals(place->symbol, "_stext"))
		return nullptr;
	location->place.function = arena_strdup(arena, place->symbol);
	TRY_ALLOC(location->place.function);
	return nullptr;
}
