#include "dwarf/values/contents.h"

#include "dwarf/instruction.h"
#include "dwarf/values/evaluate.h"

/* One to the stack, or through a pointer. */
struct store {
	uint64_t address;
	int64_t offset; /* from the stack pointer at the entry */
	uint8_t size;	/* 0 if it may go anywhere */
};
struct store_vec VEC_OF(struct store);

static struct frame moved_to(struct frame frame, uint64_t address, uint32_t view)
{
	frame.address = address;
	frame.view = view;
	frame.is_at_entry = frame.is_leaving = false;
	return frame;
}

static const struct expr *split_sum(const struct expr *sum, int64_t *term)
{
	bool has_term = sum->kind == EXPR_ADD && sum->operands[1]->kind == EXPR_CONSTANT;

	*term = has_term ? (int64_t)sum->operands[1]->value : 0;
	return has_term ? sum->operands[0] : sum;
}

/* Restates the register that the CFA counts from. Only those two can be it. */
static const struct expr *from_entry_stack(void *context, const struct expr *node)
{
	const struct frame *frame = context;
	const struct arch *arch = frame->memo->arch;
	const struct expr *cfa;
	int64_t height;

	if (node->value != arch->stack_pointer && node->value != arch->frame_pointer)
		return node;
	if (!(cfa = frame_cfa(frame)))
		return nullptr;
	if (!expr_equals(split_sum(cfa, &height), node))
		return node;
	return expr_offset(frame->arena,
			   expr_leaf(frame->arena, EXPR_ENTRY_REGISTER, arch->stack_pointer),
			   (int64_t)(arch->return_address_size - (uint64_t)height));
}

const struct expr *contents_at(struct frame frame, uint64_t address, uint32_t view,
			       const struct part *part)
{
	Dwarf_Die die = part->die;
	struct location location;
	struct sonde_error *error;

	frame = moved_to(frame, address, view);
	frame.keeps_entry_values = true;
	if ((error = evaluate_variable(&frame, &die, part->whole, &location)) ||
	    (error = location_slice(frame.arena, location, part->offset, part->bits, &location)))
		return frame_failure(&frame, error);
	return expr_substitute(frame.arena, location_read(frame.arena, location, part->bits),
			       (struct substitution){ EXPR_REGISTER, from_entry_stack, &frame });
}

const struct expr *contents_resolve(struct frame frame, const struct expr *contents)
{
	struct substitution resolution = frame_as_at_entry(&frame);

	resolution.kind = EXPR_ENTRY_REGISTER;
	return expr_substitute(frame.arena, contents, resolution);
}

static bool is_on_stack(const struct frame *frame, const struct expr *address, int64_t *offset)
{
	const struct expr *base = split_sum(address, offset);

	return base->kind == EXPR_ENTRY_REGISTER && base->value == frame->memo->arch->stack_pointer;
}

bool contents_are_in_frame(const struct frame *frame, const struct expr *contents)
{
	int64_t offset;

	while (contents->kind != EXPR_LOAD && contents->operands[0])
		contents = contents->operands[0];
	return contents->kind == EXPR_LOAD && is_on_stack(frame, contents->operands[0], &offset) &&
	       offset < 0;
}

static struct sonde_error *add_store(struct frame frame, const struct instruction *instruction,
				     struct store_vec *stores)
{
	struct store store = { instruction->address, .size = instruction->memory_size };
	struct memory_operand memory = instruction->memory;
	const struct expr *base;

	if (instruction->is_register_push) {
		store.size = frame.memo->arch->pointer_size;
		memory = (struct memory_operand){ (uint8_t)frame.memo->arch->stack_pointer,
						  NO_REGISTER, 1, -store.size };
	}
	if (memory.scale && memory.base == NO_REGISTER && memory.index == NO_REGISTER)
		return nullptr;
	if (memory.scale && memory.index == NO_REGISTER) {
		TRY_ALLOC(base = frame_register(&frame, memory.base));
		TRY_ALLOC(base = from_entry_stack(&frame, base));
		TRY_ALLOC(base = expr_offset(frame.arena, base, memory.displacement));
		if (is_on_stack(&frame, base, &store.offset))
			return VEC_PUSH(stores, store);
	}
	return VEC_PUSH(stores, (struct store){ .address = store.address });
}

struct sonde_error *stores_of(const struct frame *frame, const struct flow *flow,
			      const struct store_vec **kept)
{
	struct memo *memo = frame->memo;
	AUTO_VEC struct store_vec stores = {};
	struct instruction instruction;

	if ((*kept = memo_recall(memo, SHELF_STORES, &frame->subprogram)))
		return nullptr;
	for (const struct flow_step *step = flow->steps; step < flow->steps + flow->count; step++)
		if (step->writes_memory && !step_is_call(step) &&
		    instruction_at(memo->binary, step->address, &instruction))
			TRY(add_store(moved_to(*frame, step->address, LAST_VIEW), &instruction,
				      &stores));
	TRY_ALLOC(*kept = VEC_KEEP(&memo->arena, &stores));
	return memo_remember(memo, SHELF_STORES, &frame->subprogram, *kept);
}

static enum change change_to_slot(const struct store_vec *stores, const struct flow_step *step,
				  int64_t offset, uint64_t size)
{
	size_t count = COUNT_UP_TO(stores->items, stores->count, address, step->address);
	const struct store *store = count ? &stores->items[count - 1] : nullptr;

	if (!store || store->address != step->address)
		return CHANGE_NONE;
	if (!store->size)
		return CHANGE_POSSIBLE;
	return (uint64_t)store->offset - (uint64_t)offset < size ||
			       (uint64_t)offset - (uint64_t)store->offset < store->size
		       ? CHANGE_CERTAIN
		       : CHANGE_NONE;
}

enum change step_changes(const struct frame *frame, const struct store_vec *stores,
			 const struct flow_step *step, const struct expr *contents)
{
	enum change change = CHANGE_NONE;
	int64_t offset;

	if (contents->kind == EXPR_REGISTER && step_is_call(step))
		return contents->value == frame->memo->arch->result_registers[0] ? CHANGE_POSSIBLE
										 : CHANGE_NONE;
	if (contents->kind == EXPR_REGISTER)
		return step->writes >> (contents->value & 31) & 1 ? CHANGE_CERTAIN : CHANGE_NONE;
	if (contents->kind == EXPR_LOAD && is_on_stack(frame, contents->operands[0], &offset))
		return step->writes_memory ? change_to_slot(stores, step, offset, contents->value)
					   : CHANGE_NONE;
	if (contents->kind == EXPR_LOAD && (step->writes_memory || step_is_call(step)))
		change = CHANGE_POSSIBLE;
	for (size_t i = 0; i < ARRAY_SIZE(contents->operands) && contents->operands[i]; i++) {
		enum change inner = step_changes(frame, stores, step, contents->operands[i]);

		change = MAX(change, inner);
	}
	return change;
}
