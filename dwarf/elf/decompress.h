/* The compressed forms in which modules, MiniDebugInfo and debug sections come. */
#ifndef DWARF_ELF_DECOMPRESS_H
#define DWARF_ELF_DECOMPRESS_H

#include "base/text.h"

/* zlib cannot pass 1032 to 1; zstd can, but not on code or DWARF. */
enum { MAX_COMPRESSION_RATIO = 4096 };

static constexpr uint64_t MAX_UNPACKED_FILE_SIZE = UINT64_C(2) << 30;

/* Whether bytes start like an xz, zstd or gzip file. */
bool is_packed_file(const void *bytes, size_t size);

/* what names the file in an error. */
struct sonde_error *unpack_file(const void *bytes, size_t size, const char *what,
				struct text *unpacked);

/* The values of ch_type. Older versions of <elf.h> lack the second. */
enum section_compression { SECTION_PLAIN, SECTION_ZLIB, SECTION_ZSTD };

/* Fails unless the bytes inflate to exactly inflated_size. */
struct sonde_error *inflate_section(enum section_compression compression, const void *bytes,
				    size_t size, void *inflated, size_t inflated_size);

#endif
