/* The control flow of one function, instruction by instruction. */
#ifndef DWARF_FLOW_H
#define DWARF_FLOW_H

#include "dwarf/binary.h"

enum step_kind {
	STEP_PLAIN,
	STEP_NOP,
	STEP_CALL,
	STEP_BRANCH, /* goes to target, or on */
	STEP_JUMP,
	STEP_TAIL_CALL,
	STEP_LEAVE, /* a return, or a jump through a register or memory */
};

struct flow_step {
	uint64_t address;
	uint64_t target;
	uint32_t visit; /* the last search that came by */
	/* Masks of general registers. Those that a callee changes are not among them. */
	uint32_t reads;
	uint32_t writes;
	uint8_t length;
	enum step_kind kind : 8;
	bool is_trap : 1; /* its kind is STEP_NOP */
	bool is_copy : 1; /* of all of one register to another */
	bool writes_memory : 1;
	bool stores : 1;    /* to memory other than the stack, where it may only spill a register */
	bool is_target : 1; /* of a direct jump in this function */
};

static inline bool step_is_call(const struct flow_step *step)
{
	return step->kind == STEP_CALL || step->kind == STEP_TAIL_CALL;
}

static inline bool step_has_effect(const struct flow_step *step)
{
	return step_is_call(step) || step->kind == STEP_BRANCH || step->stores;
}

struct flow_edge {
	uint64_t target; /* 0 if the jump is indirect */
	size_t from;
};

struct flow {
	struct flow_step *steps; /* by address; code that cannot be decoded has none */
	size_t count;
	const struct flow_edge *edges; /* by target */
	size_t edge_count;
	uint64_t entry;
	size_t *pending; /* room for a search */
	uint32_t visit;
};

struct sonde_error *flow_build(struct binary *binary, const struct address_range *ranges,
			       size_t range_count, uint64_t entry, struct arena *arena,
			       struct flow **flow);

/* The instruction that starts at address, or NULL. */
const struct flow_step *flow_step_at(const struct flow *flow, uint64_t address);

/* The one that holds the byte at address, or NULL. */
const struct flow_step *flow_step_covering(const struct flow *flow, uint64_t address);

/* Whether control can come to step from the instruction before it. */
bool flow_falls_into(const struct flow *flow, const struct flow_step *step);

static inline bool flow_only_falls_into(const struct flow *flow, const struct flow_step *step)
{
	return !step->is_target && flow_falls_into(flow, step);
}

/* No instruction is seen to lead to it: it is a case of a switch, a landing pad or a patch. */
bool flow_is_orphan(const struct flow *flow, const struct flow_step *step);

enum flow_ways { BY_FALLING = 1, BY_JUMPING = 2, BY_ANY_WAY = BY_FALLING | BY_JUMPING };
enum flow_verdict { FLOW_GO_ON, FLOW_BLOCKED, FLOW_FOUND };
typedef enum flow_verdict flow_judge(const void *context, const struct flow_step *step);

/*
 * Follows backwards each path that comes to address in one of these ways, until judge blocks it.
 * True if one leads to what judge seeks. judge must not start another search.
 */
bool flow_search_back(struct flow *flow, uint64_t address, enum flow_ways ways, flow_judge *judge,
		      const void *context);

/* The same forwards, from the instruction at address, which is not judged. Indirect jumps end it.
 */
bool flow_search_on(struct flow *flow, uint64_t address, flow_judge *judge, const void *context);

#endif
