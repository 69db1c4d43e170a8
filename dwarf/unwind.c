/* libdwfl unwinds. It is told of each file when a frame first lands in it. */
#include "dwarf/unwind.h"

#include <elfutils/libdwfl.h>

#include "base/cursor.h"
#include "dwarf/debuginfo.h"
#include "dwarf/stack_frames.h"

/* libdwfl wants one, and only hands it back. */
enum { ANY_THREAD = 1 };

struct loaded_binary {
	const struct binary *binary;
	uint64_t bias;
};

struct unwinder {
	Dwfl *dwfl;
	const struct arch *arch;
	struct VEC_OF(struct loaded_binary) loaded;
	/* Of the unwinding in progress. */
	const struct thread_snapshot *snapshot;
	struct unwound_vec *frames;
	size_t most;
	struct sonde_error *error;
};

/* Where a call leaves the return address in a register, it is there until it is saved. */
static bool is_in_link_register(struct binary *binary, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = binary_frame_at(binary, address);
	Dwarf_Op room[3], *rule;
	size_t length;

	return frame &&
	       !dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), room, &rule,
				     &length) &&
	       !length && !rule;
}

struct return_slot return_slot_at(struct binary *binary, uint64_t address)
{
	const struct arch *arch = binary_arch(binary);
	struct frame_rule rule;

	if (arch && !arch->return_address_size && is_in_link_register(binary, address))
		return (struct return_slot){ RETURN_SLOT_LINK_REGISTER, 0 };
	if (arch && arch->return_address_size && frame_rule_at(binary, address, &rule) &&
	    rule.base == arch->stack_pointer)
		return (struct return_slot){ RETURN_SLOT_STACK,
					     rule.offset - arch->return_address_size };
	return (struct return_slot){ RETURN_SLOT_NONE, 0 };
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc;
	*found = NULL;
	return -1;
}

static pid_t next_thread(Dwfl *dwfl, void *unwinder, void **thread)
{
	bool is_first = !*thread;

	(void)dwfl;
	*thread = unwinder;
	return is_first ? ANY_THREAD : 0;
}

static bool read_stack(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct unwinder *unwinder = context;
	const struct thread_snapshot *snapshot = unwinder->snapshot;
	struct cursor cursor = cursor_over(snapshot->stack, snapshot->stack_size);

	(void)dwfl;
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
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED, "cannot unwind %s: %s",
				       binary_path(first), dwfl_errmsg(-1));
	}
	*unwinder = opened;
	return NULL;
}

void unwinder_close(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	dwfl_end(unwinder->dwfl);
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
		return NULL;

	struct loaded_binary added = { binary, address - link_address };
	VEC_FOR_EACH(loaded, &unwinder->loaded)
		if (loaded->binary == added.binary && loaded->bias == added.bias)
			return NULL;
	dwfl_report_begin_add(unwinder->dwfl);
	*is_known = dwfl_report_elf(unwinder->dwfl, binary_path(binary), binary_path(binary), -1,
				    added.bias, true);
	dwfl_report_end(unwinder->dwfl, NULL, NULL);
	return *is_known ? VEC_PUSH(&unwinder->loaded, added) : NULL;
}

static int take_frame(Dwfl_Frame *state, void *context)
{
	struct unwinder *unwinder = context;
	bool is_known = false, was_interrupted = false;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(state, &pc, NULL) ||
	    (unwinder->error = report_binary(unwinder, pc, &is_known)))
		return DWARF_CB_ABORT;
	/* This unwinds the next frame, so it has to wait until the file has been reported. */
	dwfl_frame_pc(state, &pc, &was_interrupted);
	unwinder->error =
		VEC_PUSH(unwinder->frames, (struct unwound_frame){ pc, !was_interrupted });

	bool goes_on = is_known && !unwinder->error && unwinder->frames->count < unwinder->most;
	return goes_on ? DWARF_CB_OK : DWARF_CB_ABORT;
}

struct sonde_error *unwind(struct unwinder *unwinder, const struct thread_snapshot *snapshot,
			   size_t most, struct unwound_vec *frames)
{
	unwinder->snapshot = snapshot;
	unwinder->frames = frames;
	unwinder->most = most;
	/* It fails at the end of the copied stack, which is the usual way for a stack to end. */
	(void)dwfl_getthread_frames(unwinder->dwfl, ANY_THREAD, take_frame, unwinder);
	return TAKE(unwinder->error);
}
