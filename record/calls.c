/*
 * Each thread has a stack of the calls that it has entered. A return belongs to the newest of them
 * that has the same copy of the function and the same frame address, and to no other. That alone
 * keeps pairs right through recursion, interrupts and signals.
 *
 * A call that longjmp or an exception has left is known to be over when a call around it returns,
 * or when its frame is entered again. A frame that merely lies below a new one proves nothing,
 * since interrupts and signal handlers have stacks of their own; it only stops counting as depth.
 */
#include "record/calls.h"

#include "base/hash.h"
#include "base/vec.h"
#include "record/hit_copy.h"

enum { MAX_HELD_BYTES = 48 << 20, MAX_IDLE_STACKS = 1024, GOROUTINE_FRAME_BITS = 25 };

struct open_call {
	struct hit *entry;
	size_t size;
};

struct stack_key {
	int64_t task;
	uint64_t instance; /* the CPU of an idle task, or a goroutine */
};

struct call_stack {
	struct stack_key key;
	struct VEC_OF(struct open_call) calls;
	UT_hash_handle hh;
};

/* See go_make_frame(). A stack of over 32 MB counts as several, which only restarts the depth. */
static uint64_t goroutine_of(const struct hit *hit)
{
	if (!hit->site || !hit->site->frame_is_process_wide || !hit->has_frame)
		return 0;
	return (hit->frame >> GOROUTINE_FRAME_BITS) + 1;
}

static struct stack_key key_of(const struct hit *hit)
{
	if (goroutine_of(hit))
		return (struct stack_key){ -(int64_t)hit->public.pid - 2, goroutine_of(hit) };
	/* Every CPU's idle task has ID 0. */
	return (struct stack_key){ hit->public.tid,
				   hit->public.tid > 0 ? 0 : (uint64_t)hit->public.cpu };
}

static struct call_stack *find_stack(struct calls *calls, struct stack_key key)
{
	struct call_stack *stack = calls->latest;

	if (!stack || stack->key.task != key.task || stack->key.instance != key.instance)
		HASH_FIND(hh, calls->stacks, &key, sizeof(key), stack);
	if (stack)
		calls->latest = stack;
	return stack;
}

static struct call_stack *add_stack(struct calls *calls, struct stack_key key)
{
	struct call_stack *stack = calloc(1, sizeof(*stack));

	if (!stack)
		return nullptr;
	stack->key = key;
	HASH_ADD(hh, calls->stacks, key, sizeof(key), stack);
	if (HASH_WAS_ADDED(stack))
		return stack;
	free(stack);
	return nullptr;
}

static void remove_stack(struct calls *calls, struct call_stack *stack)
{
	VEC_FOR_EACH(call, &stack->calls) {
		calls->held_bytes -= call->size;
		free(call->entry);
	}
	HASH_DEL(calls->stacks, stack);
	calls->latest = nullptr;
	vec_free(&stack->calls);
	free(stack);
}

static struct hit *take_call(struct calls *calls, struct call_stack *stack, size_t index)
{
	struct open_call *call = &stack->calls.items[index];
	struct hit *entry = call->entry;

	calls->held_bytes -= call->size;
	memmove(call, call + 1, (--stack->calls.count - index) * sizeof(*call));
	return entry;
}

/* Fills in the arguments of a copied half that the other half has, or else says why not. */
static void complete_arguments(struct hit *half, const struct hit *other, const char *reason)
{
	struct sonde_value *args = (struct sonde_value *)half->public.args;

	for (size_t i = 0; i < half->public.arg_count && i < half->site->argument_count; i++) {
		if (half->site->arguments[i].value)
			continue;
		if (other && i < other->public.arg_count)
			args[i] = other->public.args[i];
		else
			set_unavailable(&args[i], reason);
	}
}

/* Takes over half. */
static struct sonde_error *deliver_unfinished(struct calls *calls, struct hit *half,
					      const char *reason)
{
	AUTO_FREE struct hit *owned = half;

	TRY_ALLOC(half);
	half->public.kind = SONDE_HIT_UNFINISHED_CALL;
	complete_arguments(half, nullptr, reason);
	return calls->deliver(calls->context, owned);
}

/* Kernel and user frames are on different stacks. */
static bool is_below(const struct hit *inner, const struct hit *outer)
{
	return inner->has_frame && outer->has_frame && inner->frame < outer->frame &&
	       (inner->frame ^ outer->frame) >> 63 == 0;
}

static bool same_call(const struct hit *entry, const struct hit *hit)
{
	return entry->site->pair_number == hit->site->pair_number &&
	       (!entry->has_frame || !hit->has_frame || entry->frame == hit->frame);
}

/* The call at index is over, and so are the calls that it made. */
static struct sonde_error *end_inner_calls(struct calls *calls, struct call_stack *stack,
					   size_t index)
{
	const struct hit *outer = stack->calls.items[index].entry;

	for (size_t i = stack->calls.count - 1; i > index; i--) {
		const struct hit *inner = stack->calls.items[i].entry;

		if (is_below(inner, outer) || !inner->has_frame)
			TRY(deliver_unfinished(calls, take_call(calls, stack, i),
					       "the call did not return"));
	}
	return nullptr;
}

static struct sonde_error *end_call_in_same_frame(struct calls *calls, struct call_stack *stack,
						  const struct hit *hit)
{
	for (size_t i = stack->calls.count; hit->has_frame && i--;) {
		const struct hit *entry = stack->calls.items[i].entry;

		if (!entry->has_frame || is_below(hit, entry))
			break;
		if (same_call(entry, hit)) {
			TRY(end_inner_calls(calls, stack, i));
			return deliver_unfinished(calls, take_call(calls, stack, i),
						  "the call did not return");
		}
	}
	return nullptr;
}

static uint32_t depth_of(const struct call_stack *stack, const struct hit *hit)
{
	for (size_t i = stack ? stack->calls.count : 0; i--;) {
		const struct hit *entry = stack->calls.items[i].entry;
		bool in_kernel = entry->frame >> 63;

		/* Nothing unwinds the kernel's stack, so a call below is an interrupted one. */
		if (in_kernel || !is_below(entry, hit))
			return entry->public.depth + 1;
	}
	return 0;
}

static struct sonde_error *enter(struct calls *calls, const struct hit *hit)
{
	struct open_call call;

	if (calls->held_bytes > MAX_HELD_BYTES)
		TRY(calls_end_all(calls));
	struct call_stack *stack = find_stack(calls, key_of(hit));
	if (!stack)
		TRY_ALLOC(stack = add_stack(calls, key_of(hit)));
	TRY(end_call_in_same_frame(calls, stack, hit));
	TRY(VEC_RESERVE(&stack->calls, 1));
	TRY_ALLOC(call.entry = hit_copy(hit, &call.size));
	call.entry->public.depth = depth_of(stack, hit);
	call.entry->public.goroutine = goroutine_of(hit);
	calls->held_bytes += call.size;
	stack->calls.items[stack->calls.count++] = call;
	return nullptr;
}

static struct sonde_error *finish_call(struct calls *calls, struct call_stack *stack, size_t index,
				       const struct hit *hit)
{
	TRY(end_inner_calls(calls, stack, index));
	AUTO_FREE struct hit *call = take_call(calls, stack, index);
	if (!stack->calls.count && HASH_COUNT(calls->stacks) > MAX_IDLE_STACKS)
		remove_stack(calls, stack);
	call->public.kind = SONDE_HIT_CALL;
	call->public.duration_ns =
		hit->public.time_ns - MIN(call->public.time_ns, hit->public.time_ns);
	complete_arguments(call, hit, "the return did not record it");
	return calls->deliver(calls->context, call);
}

static struct sonde_error *leave(struct calls *calls, const struct hit *hit)
{
	struct call_stack *stack = find_stack(calls, key_of(hit));
	size_t size;

	for (size_t i = stack ? stack->calls.count : 0; i--;)
		if (same_call(stack->calls.items[i].entry, hit))
			return finish_call(calls, stack, i, hit);
	struct hit *half = hit_copy(hit, &size);
	if (half) {
		half->public.depth = depth_of(stack, hit);
		half->public.goroutine = goroutine_of(hit);
	}
	return deliver_unfinished(calls, half, "the call's entry was not seen");
}

struct sonde_error *calls_take(struct calls *calls, const struct hit *hit)
{
	if (hit->site && hit->site->role == ROLE_CALL_ENTRY)
		return enter(calls, hit);
	if (hit->site && hit->site->role == ROLE_CALL_RETURN)
		return leave(calls, hit);
	if (!calls->stacks)
		return calls->deliver(calls->context, hit);

	struct hit nested = *hit;
	nested.public.depth = depth_of(find_stack(calls, key_of(hit)), hit);
	return calls->deliver(calls->context, &nested);
}

static struct sonde_error *end_stack(struct calls *calls, struct call_stack *stack,
				     const char *reason)
{
	while (stack->calls.count)
		TRY(deliver_unfinished(calls, take_call(calls, stack, stack->calls.count - 1),
				       reason));
	remove_stack(calls, stack);
	return nullptr;
}

struct sonde_error *calls_end_thread(struct calls *calls, int32_t tid)
{
	struct call_stack *stack = find_stack(calls, (struct stack_key){ tid, 0 });

	return stack ? end_stack(calls, stack, "the call did not return") : nullptr;
}

struct sonde_error *calls_end_all(struct calls *calls)
{
	while (calls->stacks)
		TRY(end_stack(calls, calls->stacks, "the call's return was not seen"));
	return nullptr;
}

void calls_free(struct calls *calls)
{
	while (calls->stacks)
		remove_stack(calls, calls->stacks);
}
