/* KASLR moves the kernel and each module at every boot, but keeps the distances within them. */
#include "record/stacks/kernel_symbols.h"

#include <sys/utsname.h>

#include "base/file.h"

enum { MAX_KALLSYMS_SIZE = 1 << 30 };

struct sonde_error *kernel_symbols_maps(struct kernel_symbols *symbols,
					const struct kernel_map_vec **maps)
{
	*maps = &symbols->running;
	if (symbols->has_read_maps)
		return nullptr;
	symbols->has_read_maps = true;
	return running_kernel_maps(&symbols->arena, &symbols->running);
}

/* Of the names of one address, the last is the best: global, and with the fewest underscores. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if ((a->type == 'T') != (b->type == 'T'))
		return a->type == 'T' ? 1 : -1;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
	return COMPARE(strlen(a->name), strlen(b->name));
}

/* The kernel's own come in order already, but for the names of one address. */
static void sort_symbols(struct kernel_symbol *symbols, size_t count)
{
	size_t rising = 0;

	while (rising + 1 < count && symbols[rising].address <= symbols[rising + 1].address)
		rising++;
	for (size_t i = rising; i < count; i++)
		while (rising && symbols[rising - 1].address >= symbols[i].address)
			rising--;
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1;
		     end < count &&
		     (first >= rising || symbols[end].address == symbols[first].address);)
			end++;
		if (end - first > 1)
			qsort(symbols + first, end - first, sizeof(*symbols), compare_symbols);
	}
}

static struct sonde_error *read_symbols(struct kernel_symbols *symbols)
{
	struct kallsyms *kallsyms = &symbols->kallsyms;

	if (symbols->has_read_symbols)
		return nullptr;
	symbols->has_read_symbols = true;
	if (symbols->machine->kallsyms) {
		TRY(file_read(AT_FDCWD, symbols->machine->kallsyms, MAX_KALLSYMS_SIZE,
			      &kallsyms->text));
		TRY(kallsyms_parse(kallsyms));
	} else {
		TRY(error_tolerate(kallsyms_read(kallsyms)));
	}
	sort_symbols(kallsyms->symbols.items, kallsyms->symbols.count);
	return nullptr;
}

static bool is_image_of(const struct image *image, const char *module)
{
	if (!module || image->kind == IMAGE_KERNEL)
		return !module && image->kind == IMAGE_KERNEL;

	return image->name[0] == '[' && starts_with(image->name + 1, module) &&
	       image->name[1 + strlen(module)] == ']';
}

static bool is_this_release(const char *release)
{
	struct utsname host;

	return !uname(&host) && string_equals(release, host.release);
}

/* *now is 0 unless the same build is loaded. Without a build ID, it must be at the same place. */
static struct sonde_error *find_running_base(struct kernel_symbols *symbols,
					     const struct image *image, uint64_t base,
					     uint64_t *now)
{
	const struct kernel_map_vec *maps;
	const char *id = image->build_id.hex;

	*now = 0;
	TRY(kernel_symbols_maps(symbols, &maps));
	VEC_FOR_EACH(map, maps) {
		bool is_same = *id ? string_equals(id, map->build_id)
				   : map->range.start == base &&
					       is_this_release(symbols->machine->release);

		if (is_same && is_image_of(image, map->module))
			*now = map->range.start;
	}
	return nullptr;
}

struct sonde_error *kernel_symbols_find(struct kernel_symbols *symbols, const struct image *image,
					uint64_t base, uint64_t address, struct symbol *symbol)
{
	uint64_t now = base;

	*symbol = (struct symbol){};
	if (!symbols->machine->kallsyms) {
		TRY(find_running_base(symbols, image, base, &now));
		if (!now)
			return nullptr;
	}
	TRY(read_symbols(symbols));

	const struct kernel_symbol *all = symbols->kallsyms.symbols.items;
	size_t total = symbols->kallsyms.symbols.count;
	size_t count = COUNT_UP_TO(all, total, address, address - base + now);

	if (!count || !is_image_of(image, all[count - 1].module))
		return nullptr;
	/* The kernel's last symbol only marks its end. */
	if (image->kind == IMAGE_KERNEL && (count == total || all[count].module))
		return nullptr;
	symbol->name = all[count - 1].name;
	symbol->address = all[count - 1].address - now + base;
	return nullptr;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	kallsyms_free(&symbols->kallsyms);
	vec_free(&symbols->running);
	arena_free(&symbols->arena);
}
