/* What differs between architectures, chosen by the target's ELF header and never by the host. */
#ifndef BASE_ARCH_H
#define BASE_ARCH_H

#include <stddef.h>
#include <stdint.h>

/* Registers go by their DWARF numbers. */
struct arch {
	const char *name; /* as uname gives it */
	uint16_t machine; /* e_machine */
	uint8_t pointer_size;
	uint8_t instruction_alignment;
	bool char_is_signed;
	/* How far a call instruction moves the stack pointer. */
	uint8_t return_address_size;
	/* tracefs's names, without the %. Other registers cannot be fetched. */
	const char *const *register_names;
	uint16_t register_count;
	const char *program_counter_name;
	const char *flags_name;
	uint16_t stack_pointer;
	uint16_t frame_pointer;
	uint16_t first_vector_register;
	uint16_t argument_registers[8];
	uint8_t argument_register_count;
	uint16_t result_registers[2];
};

/* NULL for an architecture that sonde does not know. */
const struct arch *arch_of_machine(uint16_t machine);
const struct arch *arch_named(const char *name);
const struct arch *arch_of_host(void);

/* The condition flags, which not every architecture gives a DWARF number. */
enum { FLAGS_REGISTER = 0xffff };

/* NULL for a register that tracefs cannot fetch. */
const char *arch_register_name(const struct arch *arch, uint64_t number);

#endif
