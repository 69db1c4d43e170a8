#include "base/arch.h"

#include <elf.h>
#include <sys/utsname.h>

#include "base/util.h"

static const char *const x86_64_registers[] = {
	"ax", "dx", "cx",  "bx",  "si",	 "di",	"bp",  "sp",
	"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
};

static const char *const arm64_registers[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",
};

static const struct arch architectures[] = {
	{
		.name = "x86_64",
		.machine = EM_X86_64,
		.pointer_size = 8,
		.instruction_alignment = 1,
		.char_is_signed = true,
		.return_address_size = 8,
		.register_names = x86_64_registers,
		.register_count = ARRAY_SIZE(x86_64_registers),
		.program_counter_name = "ip",
		.flags_name = "flags",
		.stack_pointer = 7,
		.frame_pointer = 6,
		.first_vector_register = 17,
		.argument_registers = { 5, 4, 1, 2, 8, 9 },
		.argument_register_count = 6,
		.result_registers = { 0, 1 },
	},
	{
		.name = "aarch64",
		.machine = EM_AARCH64,
		.pointer_size = 8,
		.instruction_alignment = 4,
		.register_names = arm64_registers,
		.register_count = ARRAY_SIZE(arm64_registers),
		.program_counter_name = "pc",
		.flags_name = "pstate",
		.stack_pointer = 31,
		.frame_pointer = 29,
		.first_vector_register = 64,
		.argument_registers = { 0, 1, 2, 3, 4, 5, 6, 7 },
		.argument_register_count = 8,
		.result_registers = { 0, 1 },
	},
};

const struct arch *arch_of_machine(uint16_t machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].machine == machine)
			return &architectures[i];
	return nullptr;
}

const struct arch *arch_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (string_equals(architectures[i].name, name))
			return &architectures[i];
	return nullptr;
}

const struct arch *arch_of_host(void)
{
	struct utsname host;

	return uname(&host) ? nullptr : arch_named(host.machine);
}

const char *arch_register_name(const struct arch *arch, uint64_t number)
{
	if (number == FLAGS_REGISTER)
		return arch->flags_name;
	return number < arch->register_count ? arch->register_names[number] : nullptr;
}
