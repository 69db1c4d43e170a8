#include "dwarf/instruction.h"

#include <elf.h>

#include "dwarf/instruction_sets.h"

enum { MAX_INSTRUCTION_LENGTH = 15 };

bool instruction_decode(const struct arch *arch, const uint8_t *bytes, size_t size,
			uint64_t address, struct instruction *instruction)
{
	*instruction = (struct instruction){
		.address = address,
		.memory = { .base = NO_REGISTER, .index = NO_REGISTER },
		.target_register = NO_REGISTER,
	};
	if (!arch || address % arch->instruction_alignment)
		return false;
	return arch->machine == EM_X86_64 ? decode_x86_64(bytes, size, instruction)
					  : decode_arm64(bytes, size, instruction);
}

bool instruction_at(struct binary *binary, uint64_t address, struct instruction *instruction)
{
	for (size_t size = MAX_INSTRUCTION_LENGTH; size; size--) {
		const uint8_t *bytes = binary_bytes(binary, address, size);

		if (bytes)
			return instruction_decode(binary_arch(binary), bytes, size, address,
						  instruction);
	}
	return false;
}

struct sonde_error *instructions_in(struct binary *binary, struct address_range range,
				    struct instruction_vec *instructions)
{
	size_t size = range.end > range.start ? range.end - range.start : 0;
	const uint8_t *bytes = binary_bytes(binary, range.start, size);
	const struct arch *arch = binary_arch(binary);

	for (size_t done = 0; bytes && done < size;) {
		TRY(VEC_RESERVE(instructions, 1));
		struct instruction *next = &instructions->items[instructions->count];
		if (!instruction_decode(arch, bytes + done, size - done, range.start + done, next))
			break;
		done += next->length;
		instructions->count++;
	}
	return nullptr;
}

const struct instruction *instruction_covering(const struct instruction_vec *instructions,
					       uint64_t address)
{
	size_t count = COUNT_UP_TO(instructions->items, instructions->count, address, address);
	const struct instruction *last = count ? &instructions->items[count - 1] : nullptr;

	return last && address < instruction_end(last) ? last : nullptr;
}
