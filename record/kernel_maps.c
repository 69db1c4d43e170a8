#include "record/kernel_maps.h"

#include "base/file.h"
#include "tracefs/kallsyms.h"
#include "tracefs/mount.h"
#include "tracefs/running.h"

/* Finding the image's true end would take reading all of kallsyms. */
enum { KERNEL_IMAGE_ROOM = 256 << 20, MAX_LIST_SIZE = 16 << 20 };

static struct sonde_error *add_map(struct arena *arena, const char *module, uint64_t start,
				   uint64_t size, struct kernel_map_vec *maps)
{
	struct kernel_map map = { .range = { start, start + MIN(size, UINT64_MAX - start) } };

	if (!start)
		return nullptr;
	map.name = KERNEL_IMAGE_NAME KERNEL_START_SYMBOL;
	if (module) {
		TRY_ALLOC(map.module = arena_strdup(arena, module));
		TRY_ALLOC(map.name = arena_printf(arena, "[%s]", module));
	}
	TRY(error_tolerate(running_build_id(module, arena, &map.build_id)));
	return VEC_PUSH(maps, map);
}

/* A line is "NAME SIZE USERS DEPENDANTS STATE 0xADDRESS". */
static struct sonde_error *add_modules(struct arena *arena, struct kernel_map_vec *maps)
{
	AUTO_TEXT struct text list = {};

	TRY(error_tolerate(file_read(AT_FDCWD, "/proc/modules", MAX_LIST_SIZE, &list)));
	text_string(&list);
	for (char *rest = list.bytes, *line; rest && (line = next_line(&rest));) {
		const char *address = strstr(line, " 0x"), *name = strsep(&line, " ");

		if (address)
			TRY(add_map(arena, name, strtoull(address + 1, nullptr, 16),
				    strtoull(line, nullptr, 10), maps));
	}
	return nullptr;
}

struct sonde_error *running_kernel_maps(struct arena *arena, struct kernel_map_vec *maps)
{
	uint64_t start = 0;

	TRY(error_tolerate(kallsyms_address_of(KERNEL_START_SYMBOL, &start)));
	TRY(add_map(arena, nullptr, start, KERNEL_IMAGE_ROOM, maps));
	TRY(add_modules(arena, maps));
	VEC_SORT(maps, compare_addresses);
	/* A module's size counts its data too, which newer kernels put elsewhere. */
	for (size_t i = 1; i < maps->count; i++)
		maps->items[i - 1].range.end =
			MIN(maps->items[i - 1].range.end, maps->items[i].range.start);
	return nullptr;
}

struct mmap_record kernel_map_record(const struct kernel_map *map)
{
	return (struct mmap_record){
		.pid = -1,
		.start = map->range.start,
		.length = map->range.end - map->range.start,
		.file_offset = map->module ? 0 : map->range.start,
		.path = map->name,
		.build_id = build_id_from_hex(map->build_id),
	};
}

struct sonde_error *running_printk_formats(struct arena *arena, const char **formats)
{
	AUTO_TEXT struct text text = {};
	AUTO_CLOSE int tracefs = -1;

	TRY(error_tolerate(tracefs_find(&tracefs)));
	if (tracefs >= 0)
		TRY(error_tolerate(file_read(tracefs, "printk_formats", MAX_LIST_SIZE, &text)));
	TRY_ALLOC(*formats = text_keep(&text, arena));
	return nullptr;
}
