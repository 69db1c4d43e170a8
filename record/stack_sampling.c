#include "record/stack_sampling.h"

#include <elf.h>

#include "base/arch.h"
#include "record/sample.h"

/* Enough to reach the return address of a function with a small frame. */
enum { STACK_TOP_SIZE = 128 };

/* perf's numbers for an architecture's registers. */
struct sampled_registers {
	uint16_t machine;
	uint8_t pc;
	uint8_t link; /* 0 if calls push the return address */
	uint8_t count;
	uint8_t by_dwarf_number[UNWIND_REGISTERS];
};

static const struct sampled_registers known_registers[] = {
	{ EM_X86_64, 8, 0, 16, { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23 } },
	{ EM_386, 8, 0, 8, { 0, 2, 3, 1, 7, 6, 4, 5 } },
	{ EM_AARCH64,
	  32,
	  30,
	  32,
	  { 0,	1,  2,	3,  4,	5,  6,	7,  8,	9,  10, 11, 12, 13, 14, 15,
	    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 } },
};

static const struct sampled_registers *registers_of(const struct arch *arch)
{
	for (size_t i = 0; arch && i < ARRAY_SIZE(known_registers); i++)
		if (known_registers[i].machine == arch->machine)
			return &known_registers[i];
	return nullptr;
}

/* Never both the registers and the stack: stock perf would take that for a call to unwind. */
void sample_frame_pointers(struct perf_event_attr *attr)
{
	const struct sampled_registers *registers = registers_of(arch_of_host());

	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (registers && registers->link) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = UINT64_C(1) << registers->link;
	} else if (registers) {
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = STACK_TOP_SIZE;
	}
}

void sample_for_unwinding(struct perf_event_attr *attr, uint32_t dump_size)
{
	const struct sampled_registers *registers = registers_of(arch_of_host());

	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (!registers)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_user = true;
	attr->sample_stack_user = roundup(dump_size, (uint32_t)sizeof(uint64_t));
	attr->sample_regs_user = UINT64_C(1) << registers->pc;
	for (size_t i = 0; i < registers->count; i++)
		attr->sample_regs_user |= UINT64_C(1) << registers->by_dwarf_number[i];
}

static bool user_register(const struct sample *sample, uint8_t number, uint64_t *value)
{
	uint64_t mask = sample->event->description.attr.sample_regs_user;

	if (!sample->user_registers || !(mask >> number & 1))
		return false;
	*value = word_at(sample->user_registers,
			 (size_t)__builtin_popcountll(low_bits(mask, number)));
	return true;
}

bool sampled_link_register(const struct sample *sample, const struct arch *arch, uint64_t *value)
{
	const struct sampled_registers *registers = registers_of(arch);

	return registers && registers->link && user_register(sample, registers->link, value);
}

bool sampled_snapshot(const struct sample *sample, const struct arch *arch,
		      struct thread_snapshot *snapshot)
{
	const struct sampled_registers *registers = registers_of(arch);

	if (!registers || !user_register(sample, registers->pc, &snapshot->pc))
		return false;

	uint64_t mask = sample->event->description.attr.sample_regs_user, values[64];
	for (size_t index = 0, left = mask; left; left &= left - 1)
		values[__builtin_ctzll(left)] = word_at(sample->user_registers, index++);
	snapshot->known_registers = 0;
	for (size_t i = 0; i < registers->count; i++) {
		if (!(mask >> registers->by_dwarf_number[i] & 1))
			continue;
		snapshot->registers[i] = values[registers->by_dwarf_number[i]];
		snapshot->known_registers |= 1U << i;
	}
	snapshot->stack = sample->user_stack;
	snapshot->stack_size = sample->user_stack_size;
	return snapshot->known_registers >> arch->stack_pointer & 1;
}
