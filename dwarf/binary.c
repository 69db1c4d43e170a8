#include <limits.h>

#include "dwarf/binary_parts.h"
#include "dwarf/fast_hash.h"
#include "dwarf/search/debuginfod.h"

static struct sonde_error *new_binary(const char *path, const struct search_paths *search,
				      struct binary **binary)
{
	static const struct search_paths defaults;

	*binary = calloc(1, sizeof(**binary));
	TRY_ALLOC(*binary);
	(*binary)->search = search ?: &defaults;
	(*binary)->path = arena_strdup(&(*binary)->arena, path);
	TRY_ALLOC((*binary)->path);
	return nullptr;
}

static enum binary_kind kind_of(const struct elf_file *file)
{
	if (file->header.e_type == ET_REL)
		return BINARY_MODULE;
	return elf_section_named(file, ".init.text") && elf_section_named(file, "__param")
		       ? BINARY_KERNEL
		       : BINARY_PROGRAM;
}

static void describe_file(struct binary *binary)
{
	binary->kind = kind_of(binary->file);
	binary->build_id = binary->file->build_id;
	/* x32 and ILP32 programs have the machine numbers of their 64-bit relatives. */
	if (binary->file->header.e_ident[EI_CLASS] == ELFCLASS64)
		binary->arch = arch_of_machine(binary->file->header.e_machine);
}

struct sonde_error *binary_open(const char *path, const struct search_paths *search,
				struct binary **result)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;

	TRY(new_binary(path, search, &binary));
	TRY(elf_file_open(path, binary->search, &binary->file));
	describe_file(binary);
	*result = TAKE(binary);
	return nullptr;
}

struct sonde_error *binary_open_by_build_id(const char *build_id, const char *name,
					    const struct search_paths *search,
					    struct binary **result)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;

	TRY(new_binary(name, search, &binary));
	TRY(debug_file_of_build(build_id, name, binary->search, &binary->file));
	binary->path = binary->file->path;
	describe_file(binary);
	*result = TAKE(binary);
	return nullptr;
}

struct sonde_error *binary_from_symbols(const struct symbol_source *source,
					const struct search_paths *search, struct binary **result)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;

	TRY(new_binary(source->name, search, &binary));
	binary->kind = source->kind;
	binary->arch = source->arch;
	binary->build_id = source->build_id;
	TRY(arena_keep(&binary->arena, &binary->build_id));
	TRY(binary_adopt_symbols(binary, source));
	*result = TAKE(binary);
	return nullptr;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	for (size_t i = ATTACHMENT_COUNT; i--;)
		if (binary->attachments[i].release)
			binary->attachments[i].release(binary->attachments[i].data);
	VEC_FOR_EACH(blob, &binary->blobs)
		blob_free(blob);
	vec_free(&binary->blobs);
	dwarf_handles_free(binary->handles);
	blob_free(&binary->index.blob);
	blob_free(&binary->excerpt.blob);
	blob_free(&binary->symbols.blob);
	debug_files_close(&binary->debug);
	elf_file_close(binary->file);
	arena_free(&binary->arena);
	free(binary);
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

enum binary_kind binary_kind(const struct binary *binary)
{
	return binary->kind;
}

const struct arch *binary_arch(const struct binary *binary)
{
	return binary->arch;
}

const char *binary_build_id(const struct binary *binary)
{
	return binary->build_id;
}

const struct search_paths *binary_search_paths(const struct binary *binary)
{
	return binary->search;
}

Elf *binary_elf(struct binary *binary)
{
	return binary->file ? binary->file->elf : nullptr;
}

void *binary_attached(const struct binary *binary, enum binary_attachment which)
{
	return binary->attachments[which].data;
}

void binary_attach(struct binary *binary, enum binary_attachment which, void *data,
		   void (*release)(void *data))
{
	binary->attachments[which] = (struct attachment){ data, release };
}

bool binary_is_debug_file(const struct binary *binary)
{
	for (size_t i = 0; binary->file && i < binary->file->section_count; i++) {
		const GElf_Shdr *header = &binary->file->sections[i].header;

		if (header->sh_flags & SHF_EXECINSTR && header->sh_type == SHT_NOBITS &&
		    starts_with(binary->file->sections[i].name, ".text"))
			return true;
	}
	return false;
}

struct sonde_error *binary_find_debug_files(struct binary *binary)
{
	return binary->file ? debug_files_find(&binary->debug, binary->file) : nullptr;
}

struct sonde_error *binary_need_debuginfo(struct binary *binary)
{
	TRY(binary_find_debug_files(binary));
	if (binary->debug.dwarf)
		return nullptr;
	return debug_files_explain(&binary->debug, binary->path, binary->kind);
}

/* A failure is not lost: the search remembers it, and asking for symbols instead reports it. */
bool binary_has_debuginfo(struct binary *binary)
{
	sonde_error_free(binary_find_debug_files(binary));
	return binary->debug.dwarf != nullptr;
}

struct sonde_error *binary_fetch_source(struct binary *binary, const char *path,
					const char **local_path)
{
	struct download download = { .build_id = binary->build_id, .source = path };

	*local_path = nullptr;
	if (!binary->build_id)
		return nullptr;
	TRY(debuginfod_download(&download, &binary->search->observer, &binary->arena));
	*local_path = download.path;
	return nullptr;
}

struct sonde_error *binary_warm(struct binary *binary, size_t *symbol_count, size_t *function_count)
{
	*function_count = 0;
	if (binary_has_debuginfo(binary)) {
		TRY(debuginfo_prepare(binary));
		TRY(index_function_count(binary, function_count));
	}
	return binary_symbol_count(binary, symbol_count);
}

struct cache_key binary_cache_key(const struct binary *binary, const char *kind, uint32_t version)
{
	const struct debug_files *debug = &binary->debug;
	const uint64_t stamps[] = {
		binary->file ? binary->file->stamp : 0,
		debug->separate ? debug->separate->stamp : 0,
		debug->alternate ? debug->alternate->stamp : 0,
	};

	return (struct cache_key){ binary->build_id, fast_hash(stamps, sizeof(stamps)), kind,
				   version, binary->path };
}

struct deriving {
	const struct binary *binary;
	const struct derivation *derivation;
	struct blob *blob;
};

/* What comes from an index that is not kept is not kept either. */
static struct sonde_error *derive(void *context, struct text *bytes)
{
	const struct deriving *deriving = context;

	TRY(deriving->derivation->build(deriving->derivation->context, bytes));
	deriving->blob->is_transient = deriving->binary->index.blob.is_transient;
	return nullptr;
}

struct sonde_error *binary_cached_blob(struct binary *binary, const struct derivation *derivation,
				       const void **bytes, size_t *size)
{
	struct blob blob = {};

	TRY(binary_find_debug_files(binary));
	struct blob_recipe recipe = {
		.key = binary_cache_key(binary, derivation->kind, derivation->version),
		.search = binary->search,
		.build = derive,
		.context = &(struct deriving){ binary, derivation, &blob },
	};
	if (derivation->inputs)
		recipe.key.stamp = fast_hash_more(recipe.key.stamp, derivation->inputs,
						  strlen(derivation->inputs));
	struct sonde_error *error = blob_load(&blob, &recipe) ?: VEC_PUSH(&binary->blobs, blob);
	if (error)
		blob_free(&blob);
	*bytes = blob.bytes;
	*size = blob.size;
	return error;
}

static bool describe_section(const struct elf_section *found, struct section *section)
{
	if (found)
		*section = (struct section){
			.name = found->name,
			.address = found->header.sh_addr,
			.size = found->header.sh_size,
			.is_code = found->header.sh_flags & SHF_EXECINSTR,
		};
	return found != nullptr;
}

bool binary_section_named(struct binary *binary, const char *name, struct section *section)
{
	return binary->file && describe_section(elf_section_named(binary->file, name), section);
}

static struct elf_section *section_at(const struct binary *binary, uint64_t address)
{
	for (size_t i = 0; binary->file && i < binary->file->section_count; i++) {
		struct elf_section *section = &binary->file->sections[i];

		if (address - section->header.sh_addr < section->header.sh_size &&
		    elf_section_is_loaded(section))
			return section;
	}
	return nullptr;
}

bool binary_section_at(struct binary *binary, uint64_t address, struct section *section)
{
	return describe_section(section_at(binary, address), section);
}

static struct cursor relocated_bytes(const struct binary *binary, struct elf_section *section)
{
	struct cursor bytes = elf_section_bytes(section);

	if (section && elf_section_is_loaded(section)) {
		elf_relocate(binary->file, section, (uint8_t *)bytes.start, cursor_left(&bytes));
		section->relocations = nullptr;
	}
	return bytes;
}

const uint8_t *binary_section_bytes(struct binary *binary, const char *name, size_t *size)
{
	struct cursor bytes = relocated_bytes(
		binary, binary->file ? elf_section_named(binary->file, name) : nullptr);

	*size = cursor_left(&bytes);
	return *size ? bytes.start : nullptr;
}

/* The loaded segment whose bytes in the file cover place, which is an address or else an offset. */
static bool find_segment(const struct binary *binary, uint64_t place, bool is_address,
			 GElf_Phdr *segment)
{
	size_t count;

	if (!binary->file || elf_getphdrnum(binary->file->elf, &count))
		return false;
	for (int i = 0; (size_t)i < MIN(count, INT_MAX); i++)
		if (gelf_getphdr(binary->file->elf, i, segment) && segment->p_type == PT_LOAD &&
		    place - (is_address ? segment->p_vaddr : segment->p_offset) < segment->p_filesz)
			return !binary_is_debug_file(binary);
	return false;
}

/* For a program whose section headers have been stripped too. */
static const uint8_t *segment_bytes(const struct binary *binary, uint64_t address, size_t size)
{
	GElf_Phdr segment;
	size_t file_size = 0;

	if (!find_segment(binary, address, true, &segment))
		return nullptr;
	const char *file = elf_rawfile(binary->file->elf, &file_size);
	struct cursor whole = cursor_over(file, file_size);
	cursor_seek(&whole, segment.p_offset);
	struct cursor bytes = cursor_slice(&whole, segment.p_filesz);
	cursor_seek(&bytes, address - segment.p_vaddr);
	return bytes.overrun ? nullptr : cursor_bytes(&bytes, size);
}

const uint8_t *binary_bytes(struct binary *binary, uint64_t address, size_t size)
{
	struct elf_section *section = section_at(binary, address);

	if (!section)
		return segment_bytes(binary, address, size);
	struct cursor bytes = relocated_bytes(binary, section);
	cursor_seek(&bytes, address - section->header.sh_addr);
	return bytes.overrun ? nullptr : cursor_bytes(&bytes, size);
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	if (!find_segment(binary, address, true, &segment))
		return false;
	*offset = address - segment.p_vaddr + segment.p_offset;
	return true;
}

bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;

	if (!find_segment(binary, offset, false, &segment))
		return false;
	*address = offset - segment.p_offset + segment.p_vaddr;
	return true;
}
