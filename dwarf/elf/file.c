#include "dwarf/elf/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "dwarf/elf/decompress.h"
#include "dwarf/fast_hash.h"

/* Clear of 0, which stands for code that the linker left out. */
enum { FIRST_MODULE_ADDRESS = 0x10000, MAX_SECTION_ALIGNMENT = 1 << 21, MAX_BUILD_ID_SIZE = 64 };

enum { LARGE_FILE_SIZE = 32 << 20 };

static struct sonde_error *damaged(const struct elf_file *file)
{
	if (errno == ENOMEM)
		return sonde_error_no_memory();
	return sonde_error_new(SONDE_ERROR_CORRUPT, "%s is damaged: %s", file->path,
			       elf_errmsg(-1));
}

static struct sonde_error *read_sections(struct elf_file *file)
{
	size_t names;

	if (elf_getshdrnum(file->elf, &file->section_count) || elf_getshdrstrndx(file->elf, &names))
		return damaged(file);
	/* libelf takes a file whose section headers are cut off for one without sections. */
	if (file->header.e_shnum && !file->section_count)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "%s is truncated", file->path);
	file->sections = ARENA_ARRAY(&file->arena, struct elf_section, file->section_count);
	TRY_ALLOC(file->sections);
	for (size_t i = 0; i < file->section_count; i++) {
		struct elf_section *section = &file->sections[i];

		section->handle = elf_getscn(file->elf, i);
		if (!gelf_getshdr(section->handle, &section->header))
			return damaged(file);
		section->name = elf_strptr(file->elf, names, section->header.sh_name) ?: "";
		file->stamp =
			fast_hash_more(file->stamp, &section->header, sizeof(section->header));
	}
	return nullptr;
}

static void place_section(struct elf_section *section, uint64_t address)
{
	section->header.sh_addr = address;
	(void)gelf_update_shdr(section->handle, &section->header);
}

static void lay_out_module(struct elf_file *file)
{
	uint64_t next = FIRST_MODULE_ADDRESS;

	for (size_t i = 0; i < file->section_count; i++) {
		struct elf_section *section = &file->sections[i];
		struct elf_section *target = elf_section_numbered(file, section->header.sh_info);
		uint64_t alignment =
			MIN(MAX(section->header.sh_addralign, 1), MAX_SECTION_ALIGNMENT);

		if (section->header.sh_type == SHT_RELA && target)
			target->relocations = section;
		if (!(section->header.sh_flags & SHF_ALLOC))
			continue;
		place_section(section, roundup(next, alignment));
		/* With a gap, the end of one section is never the start of the next. */
		next = section->header.sh_addr + section->header.sh_size + 1;
	}
}

/* Stripping keeps the loaded sections and their order, though not their numbers. */
struct sonde_error *elf_file_follow_layout(struct elf_file *file, const struct elf_file *module)
{
	size_t next = 0;

	if (file->header.e_type != ET_REL)
		return nullptr;
	for (size_t i = 0; i < file->section_count; i++) {
		struct elf_section *section = &file->sections[i];

		if (!elf_section_is_loaded(section))
			continue;
		while (next < module->section_count &&
		       !elf_section_is_loaded(&module->sections[next]))
			next++;
		if (next == module->section_count ||
		    strcmp(section->name, module->sections[next].name))
			return sonde_error_new(
				SONDE_ERROR_MISMATCH,
				"its section %s is not in the same place in the module",
				section->name);
		place_section(section, module->sections[next++].header.sh_addr);
		file->stamp =
			fast_hash_more(file->stamp, &section->header.sh_addr, sizeof(uint64_t));
	}
	return nullptr;
}

static struct sonde_error *read_build_id(struct elf_file *file)
{
	AUTO_TEXT struct text hex = {};
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);

	if (size <= 0 || size > MAX_BUILD_ID_SIZE)
		return nullptr;
	text_add_hex_bytes(&hex, bytes, (size_t)size);
	file->build_id = text_keep(&hex, &file->arena);
	TRY_ALLOC(file->build_id);
	return nullptr;
}

static struct sonde_error *read_headers(struct elf_file *file)
{
	if (elf_kind(file->elf) != ELF_K_ELF)
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED, "%s is not an ELF file",
				       file->path);
	if (!gelf_getehdr(file->elf, &file->header))
		return damaged(file);
	if (file->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED,
				       "%s is for a big-endian machine, which is not supported",
				       file->path);
	TRY(read_sections(file));
	if (file->header.e_type == ET_REL)
		lay_out_module(file);
	return read_build_id(file);
}

struct packed_bytes {
	struct cursor bytes;
	const char *what;
};

static struct sonde_error *unpack(void *context, struct text *unpacked)
{
	const struct packed_bytes *packed = context;

	return unpack_file(packed->bytes.start, cursor_left(&packed->bytes), packed->what,
			   unpacked);
}

/* Replaces any handle on the packed bytes. kind is NULL if the result is not worth keeping. */
static struct sonde_error *begin_unpacked(struct elf_file *file, struct cursor bytes,
					  const char *kind)
{
	struct packed_bytes packed = { bytes, file->path };
	struct blob_recipe recipe = {
		.key = { .stamp = file->stamp, .kind = kind, .path = file->path },
		.search = file->search,
		.build = unpack,
		.context = &packed,
	};

	TRY(blob_load(&file->unpacked, &recipe));
	elf_end(file->elf);
	file->elf = elf_memory((char *)file->unpacked.bytes, file->unpacked.size);
	return file->elf ? nullptr : damaged(file);
}

static struct sonde_error *new_file(const char *path, const struct search_paths *search,
				    struct elf_file **file)
{
	*file = calloc(1, sizeof(**file));
	TRY_ALLOC(*file);
	(*file)->fd = -1;
	(*file)->search = search;
	(*file)->path = arena_strdup(&(*file)->arena, path);
	TRY_ALLOC((*file)->path);
	(void)elf_version(EV_CURRENT);
	return nullptr;
}

/* The same for a copy that keeps its times, so that a cache serves containers and other hosts. */
static uint64_t stamp_of_version(const struct stat *status)
{
	const int64_t facts[] = { status->st_size, status->st_mtim.tv_sec,
				  status->st_mtim.tv_nsec };

	return fast_hash(facts, sizeof(facts));
}

/* No write leaves this unchanged. It stands in for a build ID. */
static uint64_t stamp_of_inode(uint64_t stamp, const struct stat *status)
{
	const uint64_t facts[] = { status->st_dev, status->st_ino, (uint64_t)status->st_ctim.tv_sec,
				   (uint64_t)status->st_ctim.tv_nsec };

	return fast_hash_more(stamp, facts, sizeof(facts));
}

static struct sonde_error *map_file(struct elf_file *file, struct stat *status)
{
	size_t size = 0;

	/* Opening a device can have effects, and opening a FIFO waits. */
	if (stat(file->path, status) == 0 && !S_ISREG(status->st_mode))
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED, "%s is not a regular file",
				       file->path);
	file->fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (file->fd < 0 || fstat(file->fd, status))
		return sonde_error_from_errno(errno, "cannot open %s", file->path);
	file->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, nullptr);
	if (!file->elf)
		return damaged(file);
	file->stamp = stamp_of_version(status);
	const char *bytes = elf_rawfile(file->elf, &size);
	if (!bytes || !is_packed_file(bytes, size)) {
		file->mapping = cursor_over(bytes, bytes ? size : 0);
		return nullptr;
	}
	uint64_t stamp = file->stamp;
	file->stamp = stamp_of_inode(stamp, status);
	TRY(begin_unpacked(file, cursor_over(bytes, size), "unpacked"));
	file->stamp = stamp;
	return nullptr;
}

/*
 * Thousands of files can be open at once, so only two kinds keep theirs: large ones, for
 * elf_file_peek(), and those with a .debug_addr, whose .dwo files libdw may look for beside them.
 */
static bool keeps_descriptor(const struct elf_file *file)
{
	return cursor_left(&file->mapping) >= LARGE_FILE_SIZE ||
	       elf_section_named(file, ".debug_addr");
}

struct sonde_error *elf_file_open(const char *path, const struct search_paths *search,
				  struct elf_file **result)
{
	AUTO_POINTER(elf_file_close) struct elf_file *file = nullptr;
	struct stat status;

	TRY(new_file(path, search, &file));
	TRY(map_file(file, &status));
	TRY(read_headers(file));
	if (!file->build_id)
		file->stamp = stamp_of_inode(file->stamp, &status);
	if (!keeps_descriptor(file)) {
		file->mapping = cursor_over(nullptr, 0);
		(void)elf_cntl(file->elf, ELF_C_FDDONE);
		close(take_fd(&file->fd));
	}
	*result = TAKE(file);
	return nullptr;
}

struct sonde_error *elf_file_open_embedded(struct elf_file *outer, struct elf_section *section,
					   struct elf_file **result)
{
	AUTO_POINTER(elf_file_close) struct elf_file *file = nullptr;
	const char *path = arena_printf(&outer->arena, "%s of %s", section->name, outer->path);

	TRY_ALLOC(path);
	TRY(new_file(path, outer->search, &file));
	TRY(begin_unpacked(file, elf_section_bytes(section), nullptr));
	TRY(read_headers(file));
	*result = TAKE(file);
	return nullptr;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	close_if_open(&file->fd);
	blob_free(&file->unpacked);
	blob_free(&file->prepared);
	arena_free(&file->arena);
	free(file);
}

/* A module's bytes may have been relocated in place. */
static bool is_as_in_file(const struct elf_file *file, const void *bytes, size_t size)
{
	return file && file->header.e_type != ET_REL &&
	       (uintptr_t)bytes >= (uintptr_t)file->mapping.start &&
	       (uintptr_t)bytes + size <= (uintptr_t)file->mapping.end;
}

void elf_file_peek(const struct elf_file *file, const void *bytes, void *copy, size_t size)
{
	if (!is_as_in_file(file, bytes, size) ||
	    pread(file->fd, copy, size, (const uint8_t *)bytes - file->mapping.start) !=
		    (ssize_t)size)
		memcpy(copy, bytes, size);
}

void elf_file_release(const struct elf_file *file, const void *bytes, size_t size)
{
	uintptr_t page = (uintptr_t)getpagesize(), start = roundup((uintptr_t)bytes, page);
	uintptr_t end = ((uintptr_t)bytes + size) / page * page;

	if (is_as_in_file(file, bytes, size) && start < end)
		(void)madvise((void *)start, end - start, MADV_DONTNEED);
}

struct elf_section *elf_section_named(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (strcmp(file->sections[i].name, name) == 0)
			return &file->sections[i];
	return nullptr;
}

struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (file->sections[i].header.sh_type == type)
			return &file->sections[i];
	return nullptr;
}

struct elf_section *elf_section_numbered(const struct elf_file *file, size_t number)
{
	return number && number < file->section_count ? &file->sections[number] : nullptr;
}

bool elf_section_is_loaded(const struct elf_section *section)
{
	const GElf_Shdr *header = &section->header;

	/* .tbss has the addresses of whatever follows it. */
	return header->sh_flags & SHF_ALLOC &&
	       !(header->sh_flags & SHF_TLS && header->sh_type == SHT_NOBITS);
}

struct cursor elf_section_bytes(const struct elf_section *section)
{
	return cursor_over_data(section ? elf_rawdata(section->handle, nullptr) : nullptr);
}

struct elf_symbols elf_symbols_of(const struct elf_file *file, const struct elf_section *table)
{
	struct elf_symbols symbols = { .file = file };

	symbols.entries = table ? elf_getdata(table->handle, nullptr) : nullptr;
	if (!symbols.entries || !symbols.entries->d_buf)
		return symbols;
	const struct elf_section *numbers = elf_section_of_type(file, SHT_SYMTAB_SHNDX);
	if (numbers && elf_section_numbered(file, numbers->header.sh_link) == table)
		symbols.section_numbers = elf_getdata(numbers->handle, nullptr);
	symbols.names = elf_section_bytes(elf_section_numbered(file, table->header.sh_link));
	symbols.count = symbols.entries->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	symbols.count = MIN(symbols.count, INT_MAX);
	return symbols;
}

bool elf_symbol_get(const struct elf_symbols *symbols, size_t number, struct elf_symbol *symbol)
{
	Elf32_Word section;

	if (number >= symbols->count ||
	    !gelf_getsymshndx(symbols->entries, symbols->section_numbers, (int)number,
			      &symbol->entry, &section))
		return false;
	if (symbol->entry.st_shndx != SHN_XINDEX)
		section = symbol->entry.st_shndx < SHN_LORESERVE ? symbol->entry.st_shndx : 0;
	symbol->section = elf_section_numbered(symbols->file, section);
	if (symbol->section && symbols->file->header.e_type == ET_REL)
		symbol->entry.st_value += symbol->section->header.sh_addr;
	symbol->name = string_at(&symbols->names, symbol->entry.st_name) ?: "";
	return true;
}
