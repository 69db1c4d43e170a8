/*
 * libdwfl unwinds, and is told of each file when a frame first lands in it. But it runs the call
 * frame program anew for every frame of every stack. So the rule of each address is kept, and a
 * stack whose rules all need only the stack and frame pointers is walked by those.
 */
#include "dwarf/unwind.h"

#include <elfutils/libdwfl.h>
#include <errno.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "dwarf/debuginfo.h"
#include "dwarf/unwind_rule.h"

/* libdwfl wants one, and only hands it back. */
enum { ANY_THREAD = 1 };

struct loaded_binary {
	const struct binary *binary;
	uint64_t bias;
};

struct known_rule {
	uint64_t address;
	struct unwind_rule rule;
	UT_hash_handle hh;
};

struct unwinder {
	Dwfl *dwfl;
	struct arena arena;
	struct known_rule *rules;
	const struct arch *arch;
	struct VEC_OF(struct loaded_binary) loaded;
	/* Of the unwinding in progress. */
	const struct thread_snapshot *snapshot;
	struct unwound_vec *frames;
	size_t most;
	struct sonde_error *error;
};

struct return_slot return_slot_at(struct binary *binary, uint64_t address)
{
	struct unwind_rule rule = unwind_rule_at(binary, address);
	const struct arch *arch = binary_arch(binary);

	if (!rule.is_plain || rule.frame.base != arch->stack_pointer)
		return (struct return_slot){ RETURN_SLOT_NONE, 0 };
	if (!arch->return_address_size && rule.return_address.how == SAVED_IN_PLACE)
		return (struct return_slot){ RETURN_SLOT_LINK_REGISTER, 0 };
	if (arch->return_address_size && rule.return_address.how == SAVED_ON_STACK)
		return (struct return_slot){ RETURN_SLOT_STACK,
					     rule.frame.offset + rule.return_address.offset };
	return (struct return_slot){ RETURN_SLOT_NONE, 0 };
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc;
	*found = nullptr;
	return -1;
}

static pid_t next_thread(Dwfl *, void *unwinder, void **thread)
{
	bool is_first = !*thread;

	*thread = unwinder;
	return is_first ? ANY_THREAD : 0;
}

static bool read_stack(Dwfl *, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct unwinder *unwinder = context;
	const struct thread_snapshot *snapshot = unwinder->snapshot;
	struct cursor cursor = cursor_over(snapshot->stack, snapshot->stack_size);

	cursor_seek(&cursor, address - snapshot->registers[unwinder->arch->stack_pointer]);
	*word = cursor_unsigned(&cursor, unwinder->arch->pointer_size);
	return !cursor.overrun;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct thread_snapshot *snapshot = ((struct unwinder *)context)->snapshot;

	for (int number = 0; number < UNWIND_REGISTERS; number++)
		if (snapshot->known_registers >> number & 1 &&
		    !dwfl_thread_state_registers(thread, number, 1, &snapshot->registers[number]))
			return false;
	dwfl_thread_state_register_pc(thread, snapshot->pc);
	return true;
}

struct sonde_error *unwinder_open(struct binary *first, struct unwinder **unwinder)
{
	static const Dwfl_Callbacks files = { .find_debuginfo = no_debug_file };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .memory_read = read_stack,
						       .set_initial_registers = set_registers };
	struct unwinder *opened = calloc(1, sizeof(*opened));

	TRY_ALLOC(opened);
	opened->arch = binary_arch(first);
	opened->dwfl = dwfl_begin(&files);
	if (!opened->dwfl ||
	    !dwfl_attach_state(opened->dwfl, binary_elf(first), ANY_THREAD, &threads, opened)) {
		unwinder_close(opened);
		if (errno == ENOMEM)
			return sonde_error_no_memory();
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED, "cannot unwind %s: %s",
				       binary_path(first), dwfl_errmsg(-1));
	}
	*unwinder = opened;
	return nullptr;
}

void unwinder_close(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	dwfl_end(unwinder->dwfl);
	HASH_CLEAR(hh, unwinder->rules);
	arena_free(&unwinder->arena);
	vec_free(&unwinder->loaded);
	free(unwinder);
}

/* *is_known is false for code without a binary, in which libdwfl would go on by guessing. */
static struct sonde_error *report_binary(struct unwinder *unwinder, uint64_t address,
					 bool *is_known)
{
	const struct thread_snapshot *snapshot = unwinder->snapshot;
	struct binary *binary;
	uint64_t link_address;

	TRY(snapshot->binary_at(snapshot->context, address, &binary, &link_address));
	if (!(*is_known = binary))
		return nullptr;

	struct loaded_binary added = { binary, address - link_address };
	VEC_FOR_EACH(loaded, &unwinder->loaded)
		if (loaded->binary == added.binary && loaded->bias == added.bias)
			return nullptr;
	dwfl_report_begin_add(unwinder->dwfl);
	*is_known = dwfl_report_elf(unwinder->dwfl, binary_path(binary), binary_path(binary), -1,
				    added.bias, true);
	dwfl_report_end(unwinder->dwfl, nullptr, nullptr);
	return *is_known ? VEC_PUSH(&unwinder->loaded, added) : nullptr;
}

static int take_frame(Dwfl_Frame *state, void *context)
{
	struct unwinder *unwinder = context;
	bool is_known = false, was_interrupted = false;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(state, &pc, nullptr) ||
	    (unwinder->error = report_binary(unwinder, pc, &is_known)))
		return DWARF_CB_ABORT;
	/* This unwinds the next frame, so it has to wait until the file has been reported. */
	dwfl_frame_pc(state, &pc, &was_interrupted);
	unwinder->error =
		VEC_PUSH(unwinder->frames, (struct unwound_frame){ pc, !was_interrupted });

	bool goes_on = is_known && !unwinder->error && unwinder->frames->count < unwinder->most;
	return goes_on ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static struct sonde_error *rule_at(struct unwinder *unwinder, uint64_t address,
				   const struct known_rule **found)
{
	const struct thread_snapshot *snapshot = unwinder->snapshot;
	unsigned int hash = hash_word(address);
	struct known_rule *known;
	struct binary *binary;
	uint64_t link_address;

	HASH_FIND_BYHASHVALUE(hh, unwinder->rules, &address, sizeof(address), hash, known);
	if ((*found = known))
		return nullptr;
	TRY(snapshot->binary_at(snapshot->context, address, &binary, &link_address));
	if (!binary)
		return nullptr;
	TRY_ALLOC(*found = known = ARENA_NEW(&unwinder->arena, struct known_rule));
	known->address = address;
	known->rule = unwind_rule_at(binary, link_address);
	HASH_ADD_BYHASHVALUE(hh, unwinder->rules, address, sizeof(address), hash, known);
	TRY_ALLOC(HASH_WAS_ADDED(known));
	return nullptr;
}

struct plain_frame {
	struct unwound_frame at;
	uint64_t stack_pointer;
	uint64_t frame_pointer;
};

enum step { STEP_TAKEN, STEP_END, STEP_NOT_PLAIN };

static enum step step_to_caller(struct unwinder *unwinder, const struct unwind_rule *rule,
				struct plain_frame *frame)
{
	bool is_from_stack = rule->frame.base == unwinder->arch->stack_pointer;
	uint64_t address =
		(is_from_stack ? frame->stack_pointer : frame->frame_pointer) + rule->frame.offset;

	if (rule->is_plain && rule->return_address.how == SAVED_NOWHERE)
		return STEP_END;
	if (!rule->is_plain || rule->return_address.how != SAVED_ON_STACK)
		return STEP_NOT_PLAIN;
	if (!read_stack(nullptr, address + rule->return_address.offset, &frame->at.address,
			unwinder) ||
	    !frame->at.address)
		return STEP_END;
	frame->at.is_return_address = true;
	frame->stack_pointer = address;
	if (rule->frame_pointer.how == SAVED_ON_STACK &&
	    read_stack(nullptr, address + rule->frame_pointer.offset, &frame->frame_pointer,
		       unwinder))
		return STEP_TAKEN;
	return rule->frame_pointer.how == SAVED_IN_PLACE ? STEP_TAKEN : STEP_NOT_PLAIN;
}

static struct sonde_error *unwind_by_rules(struct unwinder *unwinder, enum step *step)
{
	const struct thread_snapshot *snapshot = unwinder->snapshot;
	const struct arch *arch = unwinder->arch;
	struct plain_frame frame = { { snapshot->pc, false },
				     snapshot->registers[arch->stack_pointer],
				     snapshot->registers[arch->frame_pointer] };

	*step = snapshot->known_registers >> arch->frame_pointer & 1 ? STEP_TAKEN : STEP_NOT_PLAIN;
	while (*step == STEP_TAKEN && unwinder->frames->count < unwinder->most) {
		const struct known_rule *known;

		TRY(VEC_PUSH(unwinder->frames, frame.at));
		TRY(rule_at(unwinder, frame.at.address - frame.at.is_return_address, &known));
		*step = known ? step_to_caller(unwinder, &known->rule, &frame) : STEP_END;
	}
	return nullptr;
}

struct sonde_error *unwind(struct unwinder *unwinder, const struct thread_snapshot *snapshot,
			   size_t most, struct unwound_vec *frames)
{
	enum step step;

	unwinder->snapshot = snapshot;
	unwinder->frames = frames;
	unwinder->most = most;
	frames->count = 0;
	TRY(unwind_by_rules(unwinder, &step));
	if (step != STEP_NOT_PLAIN)
		return nullptr;
	frames->count = 0;
	/* It fails at the end of the copied stack, which is the usual way for a stack to end. */
	(void)dwfl_getthread_frames(unwinder->dwfl, ANY_THREAD, take_frame, unwinder);
	return TAKE(unwinder->error);
}
