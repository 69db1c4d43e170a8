#include "dwarf/elf/decompress.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

enum outcome { DECODED, NEEDS_MORE_ROOM, DAMAGED, OUT_OF_MEMORY };

/* xz -9 needs 65 MiB. */
enum { XZ_MEMORY_LIMIT = 256 << 20 };

struct buffers {
	const void *input;
	size_t input_size;
	void *output;
	size_t room;
	size_t produced;
};

/* lzma_stream_buffer_decode() asks for more room also when it is the input that has ended. */
static enum outcome decode_xz(struct buffers *buffers)
{
	AUTO(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);

	stream.next_in = buffers->input;
	stream.avail_in = buffers->input_size;
	stream.next_out = buffers->output;
	stream.avail_out = buffers->room;
	if (result == LZMA_OK)
		result = lzma_code(&stream, LZMA_FINISH);
	buffers->produced = stream.total_out;
	if (result == LZMA_STREAM_END)
		return DECODED;
	if (result == LZMA_MEM_ERROR)
		return OUT_OF_MEMORY;
	return result == LZMA_OK && !stream.avail_out ? NEEDS_MORE_ROOM : DAMAGED;
}

static enum outcome decode_zstd(struct buffers *buffers)
{
	buffers->produced = ZSTD_decompress(buffers->output, buffers->room, buffers->input,
					    buffers->input_size);
	switch (ZSTD_getErrorCode(buffers->produced)) {
	case ZSTD_error_no_error:
		return DECODED;
	case ZSTD_error_dstSize_tooSmall:
		return NEEDS_MORE_ROOM;
	case ZSTD_error_memory_allocation:
		return OUT_OF_MEMORY;
	default:
		return DAMAGED;
	}
}

DEFINE_AUTO_POINTER(struct libdeflate_decompressor, libdeflate_free_decompressor)

static enum outcome decode_deflate(struct buffers *buffers,
				   typeof(libdeflate_zlib_decompress) *decompress)
{
	AUTO_POINTER(libdeflate_free_decompressor)
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();

	if (!state)
		return OUT_OF_MEMORY;
	switch (decompress(state, buffers->input, buffers->input_size, buffers->output,
			   buffers->room, &buffers->produced)) {
	case LIBDEFLATE_SUCCESS:
		return DECODED;
	case LIBDEFLATE_INSUFFICIENT_SPACE:
		return NEEDS_MORE_ROOM;
	default:
		return DAMAGED;
	}
}

static enum outcome decode_gzip(struct buffers *buffers)
{
	return decode_deflate(buffers, libdeflate_gzip_decompress);
}

static const struct packing {
	const char *magic;
	enum outcome (*decode)(struct buffers *buffers);
} packings[] = {
	{ "\3757zXZ", decode_xz },
	{ "\x28\xb5\x2f\xfd", decode_zstd },
	{ "\x1f\x8b", decode_gzip },
};

static const struct packing *packing_of(const void *bytes, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(packings); i++)
		if (size >= strlen(packings[i].magic) &&
		    memcmp(bytes, packings[i].magic, strlen(packings[i].magic)) == 0)
			return &packings[i];
	return nullptr;
}

bool is_packed_file(const void *bytes, size_t size)
{
	return packing_of(bytes, size) != nullptr;
}

struct sonde_error *unpack_file(const void *bytes, size_t size, const char *what,
				struct text *unpacked)
{
	const struct packing *packing = packing_of(bytes, size);
	struct buffers buffers = { .input = bytes, .input_size = size, .room = size };
	enum outcome outcome = packing ? NEEDS_MORE_ROOM : DAMAGED;
	size_t most = MIN(size * MAX_COMPRESSION_RATIO, MAX_UNPACKED_FILE_SIZE);

	/* Room that is not written costs nothing, so the first guess is nearly always enough. */
	while (outcome == NEEDS_MORE_ROOM) {
		if (buffers.room >= most)
			return sonde_error_new(
				SONDE_ERROR_LIMIT,
				"%s unpacks to more than the limit of 2 GiB, or of %d times its size",
				what, MAX_COMPRESSION_RATIO);
		buffers.room = MIN(buffers.room * 16, most);
		buffers.output = text_reserve(unpacked, buffers.room);
		buffers.produced = 0;
		outcome = buffers.output ? packing->decode(&buffers) : OUT_OF_MEMORY;
	}
	if (outcome == OUT_OF_MEMORY)
		return sonde_error_no_memory();
	if (outcome == DAMAGED)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "cannot unpack %s: it is damaged",
				       what);
	unpacked->length += buffers.produced;
	return nullptr;
}

struct sonde_error *inflate_section(enum section_compression compression, const void *bytes,
				    size_t size, void *inflated, size_t inflated_size)
{
	struct buffers buffers = { bytes, size, inflated, inflated_size, 0 };
	enum outcome outcome = compression == SECTION_ZSTD
				       ? decode_zstd(&buffers)
				       : decode_deflate(&buffers, libdeflate_zlib_decompress);

	if (outcome == OUT_OF_MEMORY)
		return sonde_error_no_memory();
	if (outcome != DECODED || buffers.produced != inflated_size)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "its compressed data is damaged");
	return nullptr;
}
