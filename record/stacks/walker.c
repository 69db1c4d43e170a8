/*
 * A callchain is the kernel's walk of its own stack, and then of the user's frame pointers, each
 * after a marker. That walk misses the caller of a function that has not made its frame, as at an
 * entry probe, so the caller is taken from where the call frame information says it is.
 */
#include "record/stacks/walker.h"

#include "base/cursor.h"
#include "record/stack_sampling.h"
#include "record/trace_format.h"

enum { MOST_UNWOUND_FRAMES = 1024 };

/* What is known of the code at which a user's stack starts. */
struct frame_start {
	struct frame_start_key {
		const struct binary *binary;
		uint64_t address;
	} key;
	struct return_slot slot;
	bool looks_like_entry;
	UT_hash_handle hh;
};

/* A stack in the making. */
struct walk {
	struct stack_walker *walker;
	const struct sample *sample;
	struct arena *scratch;
	const struct sonde_frame **end;
	size_t room;
};

static struct sonde_error *add_frames(struct walk *walk, struct unwound_frame at, bool in_kernel)
{
	struct address_query query = { walk->sample->thread, at.address, in_kernel,
				       at.is_return_address, walk->walker->wants_source };
	struct frame_span span;

	if (!walk->room)
		return nullptr;
	walk->room--;
	TRY(symbolize(walk->sample->symbolizer, &query, walk->scratch, &span));
	*walk->end = span.frames;
	walk->end = &span.frames[span.count - 1].caller;
	return nullptr;
}

static struct sonde_error *binary_at(void *context, uint64_t address, struct binary **binary,
				     uint64_t *link_address)
{
	const struct sample *sample = ((struct walk *)context)->sample;

	return symbolizer_binary_at(sample->symbolizer, sample->thread, address, binary,
				    link_address);
}

/* The test by which newer x86 kernels decide to add the caller at a uprobe. */
static bool looks_like_entry(struct binary *binary, uint64_t address)
{
	static const uint8_t push_frame_pointer = 0x55, endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	const uint8_t *code = binary_bytes(binary, address, sizeof(endbr64));

	return code && (*code == push_frame_pointer || !memcmp(code, endbr64, sizeof(endbr64)));
}

static struct sonde_error *frame_start_at(struct stack_walker *walker, struct binary *binary,
					  uint64_t address, const struct frame_start **found)
{
	struct frame_start_key key = { binary, address };
	unsigned int hash = hash_word(address);
	struct frame_start *start;

	HASH_FIND_BYHASHVALUE(hh, walker->starts, &key, sizeof(key), hash, start);
	if (!start) {
		TRY_ALLOC(start = ARENA_NEW(&walker->arena, struct frame_start));
		start->key = key;
		start->slot = return_slot_at(binary, address);
		start->looks_like_entry = looks_like_entry(binary, address);
		HASH_ADD_BYHASHVALUE(hh, walker->starts, key, sizeof(key), hash, start);
		TRY_ALLOC(HASH_WAS_ADDED(start));
	}
	*found = start;
	return nullptr;
}

static bool read_return_address(const struct sample *sample, const struct arch *arch,
				struct return_slot slot, uint64_t *address)
{
	struct cursor stack = cursor_over(sample->user_stack, sample->user_stack_size);

	if (slot.kind != RETURN_SLOT_STACK)
		return slot.kind == RETURN_SLOT_LINK_REGISTER &&
		       sampled_link_register(sample, arch, address);
	cursor_seek(&stack, slot.offset);
	*address = cursor_unsigned(&stack, arch->pointer_size);
	return !stack.overrun;
}

static bool is_at_uprobe(const struct sample *sample)
{
	const struct trace_format *format = sample->event->format;

	return format && format->probe_address && !format->return_address &&
	       sample->cpu_mode == PERF_RECORD_MISC_USER;
}

/* A pending return probe has replaced the return address with that of its trampoline. */
static bool is_callers_code(const struct sample *sample, uint64_t address)
{
	const struct mapping *mapping = maps_find(&sample->thread->process->maps, address);

	return mapping && strcmp(mapping->image->name, "[uprobes]");
}

/*
 * next is the callchain's own next entry. If that is the caller, the kernel has added it, or this
 * is a recursion. They are told apart by whether the kernel has ever left one out at such a place.
 */
static struct sonde_error *add_missing_caller(struct walk *walk, uint64_t address, uint64_t next)
{
	const struct sample *sample = walk->sample;
	const struct frame_start *start;
	struct binary *binary;
	uint64_t link_address, caller;

	if (!sample->user_stack_size && !sample->user_registers)
		return nullptr;
	TRY(binary_at(walk, address, &binary, &link_address));
	if (!binary)
		return nullptr;
	TRY(frame_start_at(walk->walker, binary, link_address, &start));
	if (!read_return_address(sample, binary_arch(binary), start->slot, &caller) ||
	    !is_callers_code(sample, caller))
		return nullptr;
	if (start->looks_like_entry && is_at_uprobe(sample)) {
		walk->walker->kernel_omits_caller |= next != caller;
		if (!walk->walker->kernel_omits_caller)
			return nullptr;
	}
	return add_frames(walk, (struct unwound_frame){ caller, true }, false);
}

static struct sonde_error *walk_callchain(struct walk *walk)
{
	const struct sample *sample = walk->sample;
	bool in_kernel = sample->cpu_mode == PERF_RECORD_MISC_KERNEL, is_first = true;

	for (size_t i = 0; i < sample->callchain_count; i++) {
		uint64_t entry = word_at(sample->callchain, i);

		if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
			in_kernel = entry != (uint64_t)PERF_CONTEXT_USER;
			is_first = true;
			continue;
		}
		TRY(add_frames(walk, (struct unwound_frame){ entry, !is_first }, in_kernel));
		if (is_first && !in_kernel)
			TRY(add_missing_caller(walk, entry,
					       i + 1 < sample->callchain_count
						       ? word_at(sample->callchain, i + 1)
						       : 0));
		is_first = false;
	}
	return nullptr;
}

static struct sonde_error *unwinder_of(struct stack_walker *walker, const struct process *process,
				       struct binary *binary, struct unwinder **unwinder)
{
	struct kept_unwinder *kept = &walker->unwinders[process->serial % UNWINDERS_KEPT];

	if (kept->process_serial != process->serial ||
	    kept->replacements != process->maps.replacements) {
		unwinder_close(kept->unwinder);
		*kept = (struct kept_unwinder){ process->serial, process->maps.replacements,
						nullptr };
		TRY(error_tolerate(unwinder_open(binary, &kept->unwinder)));
	}
	*unwinder = kept->unwinder;
	return nullptr;
}

static struct sonde_error *walk_copied_stack(struct walk *walk)
{
	struct stack_walker *walker = walk->walker;
	struct thread_snapshot snapshot = { .binary_at = binary_at, .context = walk };
	struct unwinder *unwinder = nullptr;
	struct binary *binary;
	uint64_t link_address;

	if (!sampled_snapshot(walk->sample, walker->arch, &snapshot))
		return nullptr;
	TRY(binary_at(walk, snapshot.pc, &binary, &link_address));
	if (binary && binary_arch(binary) == walker->arch)
		TRY(unwinder_of(walker, walk->sample->thread->process, binary, &unwinder));
	if (!unwinder)
		return add_frames(walk, (struct unwound_frame){ snapshot.pc, false }, false);
	TRY(unwind(unwinder, &snapshot, MIN(walk->room, MOST_UNWOUND_FRAMES), &walker->addresses));
	VEC_FOR_EACH(frame, &walker->addresses)
		TRY(add_frames(walk, *frame, false));
	return nullptr;
}

struct sonde_error *stack_of_sample(struct stack_walker *walker, const struct sample *sample,
				    struct arena *scratch, const struct sonde_frame **stack)
{
	const struct perf_event_attr *attr = &sample->event->description.attr;
	struct walk walk = { walker, sample, scratch, stack, SIZE_MAX };

	if (attr->sample_max_stack)
		walk.room = attr->sample_max_stack;
	if (walker->max_stack)
		walk.room = MIN(walk.room, walker->max_stack);
	*stack = nullptr;
	TRY(walk_callchain(&walk));
	return attr->exclude_callchain_user ? walk_copied_stack(&walk) : nullptr;
}

void stack_walker_free(struct stack_walker *walker)
{
	for (size_t i = 0; i < UNWINDERS_KEPT; i++)
		unwinder_close(walker->unwinders[i].unwinder);
	HASH_CLEAR(hh, walker->starts);
	vec_free(&walker->addresses);
	arena_free(&walker->arena);
}
