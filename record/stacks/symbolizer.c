/*
 * An address leads through a mapping to an offset in an image. What is found at an offset is kept
 * with the image, so it is looked up once however many processes map it, and wherever they do.
 */
#include "record/stacks/symbolizer.h"

#include "dwarf/demangle.h"
#include "dwarf/point.h"
#include "record/stacks/kernel_symbols.h"
#include "record/stacks/vdso.h"

/* An address as a binary knows it. binary is NULL if there is none. */
struct linked_address {
	struct binary *binary;
	uint64_t address;
};

struct code_location {
	uint64_t key;		      /* the offset in the image */
	struct linked_address linked; /* in the kernel, only once it has been needed */
	const char *symbol;
	uint64_t symbol_offset;
	bool has_sought_source;
	const struct sonde_source_place *places;
	size_t place_count;
	UT_hash_handle hh;
};

struct symbolizer {
	struct images images;
	struct kernel_symbols kernel_symbols;
	struct maps kernel;
	/* The symbol by which the kernel's mapping was placed, and where it was. */
	const char *kernel_anchor;
	uint64_t kernel_base;
	bool has_running_maps;
	struct arena arena;
};

struct sonde_error *symbolizer_open(const struct machine *machine,
				    const struct search_paths *search,
				    struct symbolizer **symbolizer)
{
	TRY_ALLOC(*symbolizer = malloc(sizeof(**symbolizer)));
	**symbolizer = (struct symbolizer){
		.images = { .machine = machine, .search = *search, .own_vdso = -1 },
		.kernel_symbols = { .machine = machine },
	};
	return nullptr;
}

void symbolizer_close(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	for (struct image *image = symbolizer->images.table; image; image = image->hh.next)
		HASH_CLEAR(hh, image->locations);
	images_free(&symbolizer->images);
	kernel_symbols_free(&symbolizer->kernel_symbols);
	vec_free(&symbolizer->kernel.sorted);
	arena_free(&symbolizer->arena);
	free(symbolizer);
}

static struct sonde_error *map_in_kernel(struct symbolizer *symbolizer,
					 const struct mmap_record *record)
{
	struct image wanted = { .kind = IMAGE_MODULE,
				.name = record->path,
				.build_id = record->build_id };
	struct mapping mapping = { .start = record->start,
				   .end = record->start +
					  MIN(record->length, UINT64_MAX - record->start) };

	if (starts_with(record->path, KERNEL_IMAGE_NAME)) {
		wanted.kind = IMAGE_KERNEL;
		wanted.name = KERNEL_IMAGE_NAME;
		symbolizer->kernel_base = record->file_offset;
		TRY_ALLOC(symbolizer->kernel_anchor = arena_strdup(
				  &symbolizer->arena, record->path + strlen(KERNEL_IMAGE_NAME)));
		/* Old versions of perf start it at 0, and so claim the user's addresses too. */
		mapping.start = MAX(mapping.start, record->file_offset);
	}
	TRY(images_get(&symbolizer->images, wanted, &mapping.image));
	return maps_add(&symbolizer->kernel, mapping);
}

static struct sonde_error *follow_ksymbol(struct symbolizer *symbolizer,
					  const struct ksymbol_record *record)
{
	struct mapping mapping = { .start = record->address,
				   .end = record->address + record->length };

	if (!(record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		TRY(images_get(&symbolizer->images,
			       (struct image){ .kind = IMAGE_GENERATED, .name = record->name },
			       &mapping.image));
	return maps_add(&symbolizer->kernel, mapping);
}

/* A live run has no records of the kernel's maps. They are read when first needed. */
static struct sonde_error *map_running_kernel(struct symbolizer *symbolizer)
{
	const struct kernel_map_vec *maps;

	if (!symbolizer->images.machine->is_live || symbolizer->has_running_maps)
		return nullptr;
	symbolizer->has_running_maps = true;
	TRY(kernel_symbols_maps(&symbolizer->kernel_symbols, &maps));
	VEC_FOR_EACH(map, maps) {
		struct mmap_record record = kernel_map_record(map);

		TRY(map_in_kernel(symbolizer, &record));
	}
	return nullptr;
}

/* A 32-bit process has a vDSO of its own under the same name. */
static const char *name_of_user_image(const struct mmap_record *mmap)
{
	return mmap->start <= UINT32_MAX && !strcmp(mmap->path, VDSO_NAME) ? "[vdso32]"
									   : mmap->path;
}

struct sonde_error *symbolizer_follow(struct symbolizer *symbolizer, struct tasks *tasks,
				      const struct side_record *record)
{
	const struct mmap_record *mmap = &record->mmap;
	uint16_t mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct image *image;

	if (record->header.type == PERF_RECORD_KSYMBOL) {
		TRY(map_running_kernel(symbolizer));
		return follow_ksymbol(symbolizer, &record->ksymbol);
	}
	if (mode == PERF_RECORD_MISC_KERNEL)
		return map_in_kernel(symbolizer, mmap);
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return nullptr;
	/* A heap comes and goes all the time, and each change would cost the unwinder its rules. */
	if (record->header.misc & PERF_RECORD_MISC_MMAP_DATA && starts_with(mmap->path, "//"))
		return nullptr;
	TRY(images_get(&symbolizer->images,
		       (struct image){ .kind = IMAGE_USER,
				       .name = name_of_user_image(mmap),
				       .build_id = mmap->build_id,
				       .inode = mmap->inode,
				       .generation = mmap->generation,
				       .pid = mmap->pid },
		       &image));
	return tasks_map(tasks, mmap, image);
}

uint64_t symbolizer_kernel_version(const struct symbolizer *symbolizer)
{
	return symbolizer->kernel.sorted.count + (symbolizer->kernel.replacements << 32);
}

static uint64_t offset_in_image(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->file_offset;
}

static struct sonde_error *link_by_offset(struct symbolizer *symbolizer, struct image *image,
					  uint64_t offset, struct linked_address *linked)
{
	TRY(image_binary(&symbolizer->images, image, &linked->binary));
	if (linked->binary && !binary_address_of(linked->binary, offset, &linked->address))
		linked->binary = nullptr;
	return nullptr;
}

/* By its distance from a symbol that the image's binary has once. */
static struct sonde_error *link_by_symbol(struct symbolizer *symbolizer, struct image *image,
					  const char *name, uint64_t distance,
					  struct linked_address *linked)
{
	struct symbol symbol = {};
	struct binary *binary;
	size_t matches = 0;

	TRY(image_binary(&symbolizer->images, image, &binary));
	if (binary)
		TRY(error_tolerate(symbol_called(binary, name, &symbol, &matches)));
	linked->address = symbol.address + distance;
	linked->binary = matches == 1 ? binary : nullptr;
	return nullptr;
}

static struct sonde_error *find_linked(struct symbolizer *symbolizer, const struct mapping *mapping,
				       uint64_t address, struct code_location *location)
{
	struct linked_address *linked = &location->linked;
	struct image *image = mapping->image;

	if (image->kind == IMAGE_USER)
		return link_by_offset(symbolizer, image, location->key, linked);
	if (image->kind == IMAGE_KERNEL)
		return link_by_symbol(symbolizer, image, symbolizer->kernel_anchor,
				      address - symbolizer->kernel_base, linked);
	/* The loader lays out a module's sections, so only kallsyms knows where they are. */
	if (image->kind == IMAGE_MODULE && location->symbol)
		return link_by_symbol(symbolizer, image, location->symbol, location->symbol_offset,
				      linked);
	return nullptr;
}

static struct sonde_error *name_from_binary(struct symbolizer *symbolizer,
					    const struct mapping *mapping, uint64_t address,
					    struct code_location *location)
{
	struct symbol symbol = {};

	TRY(find_linked(symbolizer, mapping, address, location));
	if (location->linked.binary)
		TRY(error_tolerate(binary_symbol_at(location->linked.binary,
						    location->linked.address, &symbol)));
	if (!symbol.name)
		return nullptr;
	location->symbol_offset = location->linked.address - symbol.address;
	TRY_ALLOC(location->symbol = demangle(&symbolizer->arena, symbol.name, DEMANGLE_NAME));
	return nullptr;
}

static struct sonde_error *name_from_kallsyms(struct symbolizer *symbolizer,
					      const struct mapping *mapping, uint64_t address,
					      struct code_location *location)
{
	bool is_module = mapping->image->kind == IMAGE_MODULE;
	struct symbol symbol;

	if (!is_module && strcmp(symbolizer->kernel_anchor, KERNEL_START_SYMBOL) &&
	    !symbolizer->images.machine->kallsyms)
		return nullptr;
	TRY(kernel_symbols_find(&symbolizer->kernel_symbols, mapping->image,
				is_module ? mapping->start - mapping->file_offset
					  : symbolizer->kernel_base,
				address, &symbol));
	location->symbol = symbol.name;
	location->symbol_offset = address - symbol.address;
	return nullptr;
}

/* kallsyms comes before a vmlinux that would have to be found, and perhaps downloaded. */
static struct sonde_error *find_symbol(struct symbolizer *symbolizer, const struct mapping *mapping,
				       uint64_t address, struct code_location *location)
{
	enum image_kind kind = mapping->image->kind;

	if (kind == IMAGE_GENERATED) {
		location->symbol = mapping->image->name;
		location->symbol_offset = location->key;
	} else if (kind == IMAGE_MODULE ||
		   (kind == IMAGE_KERNEL && !symbolizer->images.machine->vmlinux)) {
		TRY(name_from_kallsyms(symbolizer, mapping, address, location));
	}
	return location->symbol ? nullptr
				: name_from_binary(symbolizer, mapping, address, location);
}

static struct sonde_error *find_source(struct symbolizer *symbolizer, const struct mapping *mapping,
				       uint64_t address, struct code_location *location)
{
	AUTO_VEC struct place_vec places = {};

	location->has_sought_source = true;
	TRY(find_linked(symbolizer, mapping, address, location));
	if (!location->linked.binary || !binary_has_debuginfo(location->linked.binary))
		return nullptr;
	TRY(error_tolerate(places_at(location->linked.binary, location->linked.address, &places)));
	TRY_ALLOC(location->places = VEC_COPY_TO(&symbolizer->arena, &places));
	location->place_count = places.count;
	return nullptr;
}

static struct sonde_error *location_at(struct symbolizer *symbolizer, const struct mapping *mapping,
				       uint64_t address, struct code_location **found)
{
	uint64_t key = offset_in_image(mapping, address);
	unsigned int hash = hash_word(key);
	struct image *image = mapping->image;

	HASH_FIND_BYHASHVALUE(hh, image->locations, &key, sizeof(key), hash, *found);
	if (*found)
		return nullptr;

	struct code_location *location = ARENA_NEW(&symbolizer->arena, struct code_location);
	TRY_ALLOC(location);
	location->key = key;
	TRY(find_symbol(symbolizer, mapping, address, location));
	HASH_ADD_BYHASHVALUE(hh, image->locations, key, sizeof(key), hash, location);
	TRY_ALLOC(HASH_WAS_ADDED(location));
	*found = location;
	return nullptr;
}

struct sonde_error *symbolizer_binary_at(struct symbolizer *symbolizer, const struct thread *thread,
					 uint64_t address, struct binary **binary,
					 uint64_t *link_address)
{
	const struct mapping *mapping = maps_find(&thread->process->maps, address);
	struct code_location *location;

	*binary = nullptr;
	if (!mapping)
		return nullptr;
	TRY(location_at(symbolizer, mapping, address, &location));
	*binary = location->linked.binary;
	*link_address = location->linked.address;
	return nullptr;
}

/* An interrupt that skids gives an address of one side with the CPU mode of the other. */
static struct sonde_error *find_mapping(struct symbolizer *symbolizer,
					const struct address_query *query, uint64_t address,
					const struct mapping **mapping)
{
	*mapping = query->thread ? maps_find(&query->thread->process->maps, address) : nullptr;
	if (*mapping && !query->in_kernel)
		return nullptr;
	TRY(map_running_kernel(symbolizer));

	const struct mapping *in_kernel = maps_find(&symbolizer->kernel, address);
	if (in_kernel && in_kernel->image)
		*mapping = in_kernel;
	return nullptr;
}

/* Of a zeroed frame: all but its place in the source. */
static void describe_code(const struct address_query *query, const struct mapping *mapping,
			  const struct code_location *location, struct sonde_frame *frame)
{
	frame->address = frame->file_address = query->address;
	frame->in_kernel = mapping ? mapping->image->kind != IMAGE_USER : query->in_kernel;
	if (!mapping)
		return;
	frame->binary = mapping->image->name;
	if (!frame->in_kernel && !starts_with(frame->binary, "//"))
		frame->file_address = offset_in_image(mapping, query->address);
	if (location->symbol)
		frame->offset = location->symbol_offset + query->is_return_address;
}

struct sonde_error *symbolize(struct symbolizer *symbolizer, const struct address_query *query,
			      struct arena *arena, struct frame_span *span)
{
	uint64_t address = query->address - query->is_return_address;
	struct code_location *location = nullptr;
	const struct mapping *mapping;

	TRY(find_mapping(symbolizer, query, address, &mapping));
	if (mapping)
		TRY(location_at(symbolizer, mapping, address, &location));

	const char *symbol = location ? location->symbol : nullptr;
	if (symbol && query->wants_source && !location->has_sought_source)
		TRY(find_source(symbolizer, mapping, address, location));

	size_t place_count = symbol && query->wants_source ? location->place_count : 0;
	span->count = MAX(place_count, 1);
	TRY_ALLOC(span->frames = ARENA_ARRAY(arena, struct sonde_frame, span->count));
	for (size_t i = 0; i < span->count; i++) {
		struct sonde_frame *frame = &span->frames[i];

		describe_code(query, mapping, location, frame);
		if (place_count)
			frame->place = location->places[i];
		frame->inlined = i + 1 < span->count;
		if (frame->inlined)
			frame->caller = frame + 1;
		else
			frame->place.function = symbol;
	}
	return nullptr;
}
