/*
 * Debug sections as libdw and the scanner need them: inflated and relocated.
 *
 * Those that need either are put one after another in a cached blob, and libelf's descriptors are
 * pointed there. libdw would inflate all of them again in each run, and does not know zstd.
 */
#include "dwarf/elf/decompress.h"
#include "dwarf/elf/file.h"
#include "dwarf/parallel.h"
#include "dwarf/prefault.h"

static constexpr uint64_t MAX_PREPARED_SIZE = UINT64_C(32) << 30;

enum { PREPARED_VERSION = 1 };
static constexpr uint64_t PREPARED_ALIGNMENT = 16;

struct pending_section {
	struct elf_section *section;
	enum section_compression compression;
	struct cursor stored;
	uint64_t size;
	size_t offset; /* in the blob */
};

struct preparation {
	struct elf_file *file;
	struct VEC_OF(struct pending_section) pending;
	size_t size;
	uint8_t *bytes;
};

/* "info" for .debug_info and for .zdebug_info; NULL for other kinds of section. */
static const char *debug_name(const char *name)
{
	if (starts_with(name, ".debug_"))
		return name + strlen(".debug_");
	return starts_with(name, ".zdebug_") ? name + strlen(".zdebug_") : nullptr;
}

/* Nothing reads these, and they can be large. */
static bool is_unused(const char *name)
{
	return starts_with(name, "mac") || strstr(name, "pub") || strcmp(name, "names") == 0;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (string_equals(debug_name(file->sections[i].name), "info") &&
		    file->sections[i].header.sh_type != SHT_NOBITS &&
		    file->sections[i].header.sh_size)
			return true;
	return false;
}

static struct sonde_error *read_compression(const struct elf_file *file,
					    struct pending_section *pending)
{
	const struct elf_section *section = pending->section;
	struct cursor *stored = &pending->stored;
	GElf_Chdr header = { .ch_type = SECTION_PLAIN, .ch_size = cursor_left(stored) };

	if (section->header.sh_flags & SHF_COMPRESSED) {
		stored->overrun = !gelf_getchdr(section->handle, &header);
		(void)cursor_bytes(stored, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
	} else if (starts_with(section->name, ".zdebug_")) {
		(void)cursor_bytes(stored, strlen("ZLIB"));
		header = (GElf_Chdr){ .ch_type = SECTION_ZLIB,
				      .ch_size = be64toh(cursor_u64(stored)) };
	}
	TRY(cursor_check(stored, "its header"));
	if (header.ch_type > SECTION_ZSTD)
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED,
				       "its compression (type %u) is unknown", header.ch_type);
	if (header.ch_size / MAX_COMPRESSION_RATIO > cursor_left(stored))
		return sonde_error_new(SONDE_ERROR_CORRUPT, "it claims an impossible size");
	pending->compression = header.ch_type;
	pending->size = header.ch_size;
	return nullptr;
}

static struct sonde_error *within_section(struct sonde_error *error, const struct elf_file *file,
					  const struct elf_section *section)
{
	return error_within(error, "%s of %s", section->name, file->path);
}

static int largest_first(const void *a, const void *b)
{
	const struct pending_section *left = a, *right = b;

	return COMPARE(right->size, left->size) ?: COMPARE(left->offset, right->offset);
}

static struct sonde_error *find_pending(struct preparation *preparation)
{
	struct elf_file *file = preparation->file;

	for (size_t i = 0; i < file->section_count; i++) {
		struct pending_section pending = { .section = &file->sections[i] };
		const char *name = debug_name(pending.section->name);

		if (!name || pending.section->header.sh_type == SHT_NOBITS)
			continue;
		pending.stored = elf_section_bytes(pending.section);
		TRY(within_section(read_compression(file, &pending), file, pending.section));
		if (!pending.compression && !pending.section->relocations)
			continue;
		if (is_unused(name))
			pending.size = 0;
		pending.offset = preparation->size;
		preparation->size += roundup(pending.size, PREPARED_ALIGNMENT);
		if (preparation->size > MAX_PREPARED_SIZE)
			return sonde_error_new(SONDE_ERROR_LIMIT,
					       "the debuginfo of %s is over the limit of 32 GiB",
					       file->path);
		TRY(VEC_PUSH(&preparation->pending, pending));
	}
	VEC_SORT(&preparation->pending, largest_first);
	return nullptr;
}

static struct sonde_error *fill_section(void *context, size_t, size_t piece)
{
	const struct preparation *preparation = context;
	const struct pending_section *pending = &preparation->pending.items[piece];
	uint8_t *bytes = preparation->bytes + pending->offset;

	prefault(bytes, pending->size);
	memset(bytes + pending->size, 0,
	       roundup(pending->size, PREPARED_ALIGNMENT) - pending->size);
	if (!pending->compression || !pending->size) {
		memcpy(bytes, pending->stored.next, pending->size);
		return nullptr;
	}
	return within_section(inflate_section(pending->compression, pending->stored.next,
					      cursor_left(&pending->stored), bytes, pending->size),
			      preparation->file, pending->section);
}

static struct sonde_error *build_sections(void *context, struct text *bytes)
{
	struct preparation *preparation = context;
	struct parallel_job job = {
		.work = fill_section,
		.context = preparation,
		.piece_count = preparation->pending.count,
		.bytes = preparation->size,
		.observer = &preparation->file->search->observer,
		.task = "inflating debuginfo",
	};

	preparation->bytes = (uint8_t *)text_reserve(bytes, preparation->size);
	TRY_ALLOC(preparation->bytes);
	TRY(parallel_run(&job));
	/* On one thread, as this goes through libelf. */
	VEC_FOR_EACH(pending, &preparation->pending)
		elf_relocate(preparation->file, pending->section,
			     preparation->bytes + pending->offset, pending->size);
	bytes->length = preparation->size;
	return nullptr;
}

static struct sonde_error *point_libelf_at(struct elf_file *file,
					   const struct pending_section *pending)
{
	struct elf_section *section = pending->section;
	Elf_Data *data = elf_getdata(section->handle, nullptr);

	section->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	if (!data || !gelf_update_shdr(section->handle, &section->header) ||
	    pending->offset + pending->size > file->prepared.size)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "it cannot be read");
	data->d_buf = file->prepared.bytes + pending->offset;
	data->d_size = pending->size;
	data->d_type = ELF_T_BYTE;
	return nullptr;
}

static void preparation_free(struct preparation *preparation)
{
	vec_free(&preparation->pending);
}

struct sonde_error *elf_file_prepare_dwarf(struct elf_file *file)
{
	AUTO(preparation_free) struct preparation preparation = { .file = file };
	struct blob_recipe recipe = {
		.key = { file->build_id, file->stamp, "sections", PREPARED_VERSION, file->path },
		.search = file->search,
		.build = build_sections,
		.context = &preparation,
	};

	if (file->prepared.bytes)
		return nullptr;
	TRY(find_pending(&preparation));
	if (preparation.pending.count)
		TRY(blob_load(&file->prepared, &recipe));
	VEC_FOR_EACH(pending, &preparation.pending)
		TRY(within_section(point_libelf_at(file, pending), file, pending->section));
	return nullptr;
}

Elf_Data *elf_debug_section(Elf *elf, const char *name)
{
	const char *wanted = debug_name(name);
	size_t names;

	if (!wanted || elf_getshdrstrndx(elf, &names))
		return nullptr;
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		/* Like libdw, this leaves out the groups in which objects keep their type units. */
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
		    header.sh_flags & (SHF_GROUP | SHF_COMPRESSED))
			continue;
		const char *found = debug_name(elf_strptr(elf, names, header.sh_name) ?: "");
		if (!found || !starts_with(found, wanted))
			continue;
		found += strlen(wanted);
		if (!*found || strcmp(found, ".dwo") == 0)
			return elf_getdata(section, nullptr);
	}
	return nullptr;
}

struct cursor elf_debug_bytes(Elf *elf, const char *name)
{
	return cursor_over_data(elf_debug_section(elf, name));
}
