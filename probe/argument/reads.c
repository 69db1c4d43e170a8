/*
 * Replaces what reads the target, in an expression, with readings. A read that can fail gets what
 * value/reading.c needs to tell: the pointer that it goes through, and a watch over its bytes.
 */
#include "probe/argument/reads.h"

enum {
	TEXT_ARRAY_WORDS = 32,
	LONGEST_TYPE = sizeof("ustring") - 1,
};

void value_readings_free(struct value_readings *value)
{
	vec_free(&value->readings);
	vec_free(&value->watches);
}

static struct sonde_error *unavailable(struct value_readings *value, const char *reason,
				       const struct expr **lowered)
{
	struct arena *arena = value->site->arena;

	TRY_ALLOC(*lowered = expr_unavailable(arena, arena_strdup(arena, reason)));
	return nullptr;
}

static struct sonde_error *add_reading(struct value_readings *value, struct request request,
				       struct reading reading, size_t watch,
				       const struct expr **lowered)
{
	struct site_requests *site = value->site;
	size_t number = 0;

	request.purpose = value->purpose;
	reading.field = (uint32_t)find_request(site, &request);
	reading.size = request.unit * request.count;
	reading.unit = MAX(request.unit, 1);
	if (reading.field == site->requests.count) {
		if (!spend_on(site, &request))
			return unavailable(value, REASON_NO_ROOM, lowered);
		TRY(VEC_PUSH(&site->requests, request));
	}
	while (number < value->readings.count &&
	       value->readings.items[number].field != reading.field)
		number++;
	if (number == value->readings.count) {
		TRY(VEC_PUSH(&value->readings, reading));
		TRY(VEC_PUSH(&value->watches, watch));
	}
	TRY_ALLOC(*lowered = expr_leaf(site->arena, EXPR_FIELD, number));
	return nullptr;
}

static struct sonde_error *is_frame_base(struct site_context *context, const struct expr *base,
					 bool *is_base)
{
	const struct arch *arch = context->target->arch;
	const struct expr *frame = nullptr;

	if (base->value == arch->frame_pointer)
		TRY(context_frame(context, &frame));
	*is_base = base->value == arch->stack_pointer ||
		   (frame && expr_equals(split_address(frame).base, base));
	return nullptr;
}

/* The stack, globals and the current task are always there. */
static struct sonde_error *is_always_readable(struct value_readings *value, const struct expr *base,
					      bool *is_readable)
{
	const struct object *object = value->object;

	*is_readable = base->kind == EXPR_SYMBOL || base->kind == EXPR_PER_CPU_OFFSET ||
		       expr_equals(base, object->sound_pointer) ||
		       (base->kind == EXPR_ADDRESS && !object->has_strayed);
	if (base->kind == EXPR_REGISTER && !object->has_strayed)
		return is_frame_base(value->site->context, base, is_readable);
	return nullptr;
}

/* Sets reading's pointer, unless the read cannot fail. */
static struct sonde_error *lower_pointer(struct value_readings *value, struct based_address place,
					 struct reading *reading)
{
	bool is_readable;

	TRY(is_always_readable(value, place.base, &is_readable));
	if (is_readable)
		return nullptr;
	reading->offset = (int32_t)place.offset;
	if (place.base->kind != EXPR_ADDRESS)
		return lower_word(value, place.base, sizeof(uint64_t), &reading->pointer);
	/* Only its place in a page matters, and loading does not change that. */
	TRY_ALLOC(reading->pointer = expr_constant(value->site->arena, place.base->value));
	return nullptr;
}

static enum memory_kind memory_at(const struct object *object, const struct expr *base)
{
	for (const struct followed_pointer *pointer = object->followed; pointer;
	     pointer = pointer->before)
		if (expr_equals(split_address(pointer->address).base, base))
			return pointer->memory;
	return MEMORY_TYPED;
}

static struct sonde_error *read_memory(struct value_readings *value, struct based_address place,
				       struct request request, enum memory_kind memory,
				       const struct expr **lowered)
{
	bool is_array = request.count > 1;
	struct reading reading = {};
	struct spelling spelling;
	size_t watch = 0;

	if (is_array && !value->site->context->target->features.arrays)
		return unavailable(value, "this kernel cannot fetch arrays", lowered);
	/* The kernel refuses the mark of user memory on an array. */
	TRY(spell_memory(value->speller, place, request.in_user_memory && !is_array, LONGEST_TYPE,
			 &spelling));
	if (!(request.text = spelling.text))
		return unavailable(value, spelling.reason, lowered);
	TRY(lower_pointer(value, place, &reading));
	if (reading.pointer && reading.pointer->kind == EXPR_UNAVAILABLE) {
		*lowered = reading.pointer;
		return nullptr;
	}
	if (reading.pointer && memory != MEMORY_UNWATCHED) {
		struct span_watch span = {
			.base = place.base,
			.cpu = value->speller.cpu,
			.start = place.offset,
			.end = place.offset + (int64_t)request.unit * request.count,
			.is_scalar = !is_array,
			.memory = memory,
			.purpose = value->purpose,
		};

		TRY(watch_span(value->site, span, request.text, &watch));
		if (!watch)
			return unavailable(value, REASON_NO_ROOM, lowered);
	}
	return add_reading(value, request, reading, watch, lowered);
}

struct sonde_error *lower_memory(struct value_readings *value, struct based_address place,
				 uint32_t unit, uint32_t count, const struct expr **lowered)
{
	struct request request = { .kind = REQUEST_MEMORY,
				   .unit = unit,
				   .count = count,
				   .in_user_memory = value->object->in_user_memory &&
						     value->object->style != STYLE_TEXT };

	return read_memory(value, place, request, memory_at(value->object, place.base), lowered);
}

/* A kprobe's record has room for one string of any length. perf's fields are strings regardless. */
static struct sonde_error *can_take_string(struct value_readings *value, struct based_address place,
					   struct request *request, bool *can)
{
	struct site_requests *site = value->site;
	struct spelling spelling;

	*can = true;
	/* Where records are small no string is safe, and a twin event counts the hits that it
	 * costs. */
	if (!has_symstr(site) || !site->context->target->features.large_records)
		return nullptr;
	request->most_bytes = LONGEST_STRING;
	TRY(spell_memory(value->speller, place, request->in_user_memory, LONGEST_TYPE, &spelling));
	request->text = spelling.text;
	if (!request->text || find_request(site, request) < site->requests.count ||
	    can_afford(site, request))
		return nullptr;
	request->most_bytes = 0;
	*can = site->context->options.perf_compatible;
	return nullptr;
}

struct sonde_error *lower_first_byte(struct value_readings *value, struct based_address place,
				     uint64_t string, const struct expr **lowered)
{
	const struct reading *reading = &value->readings.items[string];
	const struct followed_pointer *last = value->object->followed;
	struct request byte = { .kind = REQUEST_MEMORY, .unit = 1, .count = 1 };

	*lowered = nullptr;
	if (!has_symstr(value->site) || reading->size || !reading->pointer ||
	    (last && last->memory == MEMORY_KERNEL_STRUCT))
		return nullptr;
	TRY(read_memory(value, place, byte, MEMORY_DATA, lowered));
	if (*lowered && (*lowered)->kind == EXPR_UNAVAILABLE)
		*lowered = nullptr;
	return nullptr;
}

struct sonde_error *lower_text(struct value_readings *value, struct based_address place,
			       bool is_terminated, const struct expr **lowered)
{
	const struct site_context *context = value->site->context;
	bool in_kernel = context_in_kernel(context), can_take = false;
	struct request string = {
		.kind = REQUEST_STRING,
		.type = value->object->is_ustring && in_kernel &&
					context->target->features.user_memory
				? "ustring"
				: "string",
		.in_user_memory = value->object->in_user_memory,
	};
	struct request bytes = { .kind = REQUEST_MEMORY, .unit = 8, .count = TEXT_ARRAY_WORDS };

	if (place.base->kind == EXPR_FIELD && place.base->value == RAW_STRING && !place.offset) {
		string.text = place.base->text;
		string.most_bytes = (uint32_t)MAX(strlen(string.text), COMM_SIZE);
		return add_reading(value, string, (struct reading){}, 0, lowered);
	}
	if (is_terminated)
		TRY(can_take_string(value, place, &string, &can_take));
	/*
	 * In a uprobe the text is its own witness, as a failed read gives zeros. A string there
	 * would run on through all the literals that Rust and Go keep side by side.
	 */
	return read_memory(value, place, can_take ? string : bytes,
			   !can_take && in_kernel ? MEMORY_DATA : MEMORY_UNWATCHED, lowered);
}

static struct sonde_error *lower_leaf(struct value_readings *value, const struct expr *word,
				      uint32_t size, const struct expr **lowered)
{
	struct request request = { .kind = REQUEST_REGISTER, .unit = size, .count = 1 };
	struct spelling spelling = { .text = word->text };

	if (word->kind == EXPR_FIELD && word->value >= RAW_PID) {
		request.kind = REQUEST_OWN_FIELD;
		request.unit = word->value == RAW_PID ? sizeof(int32_t) : sizeof(uint64_t);
	} else {
		TRY(spell_word(value->speller, word, &spelling));
	}
	if (!(request.text = spelling.text))
		return unavailable(value, spelling.reason, lowered);
	return add_reading(value, request, (struct reading){}, 0, lowered);
}

/*
 * A binary is loaded a whole number of pages from where it was linked, and the kernel may put a
 * probe a few bytes from its site, so the distance between the two is rounded to pages.
 */
static struct sonde_error *lower_address(struct value_readings *value, uint64_t address,
					 const struct expr **lowered)
{
	const struct site *site = value->site->context->site;
	struct arena *arena = value->site->context->scratch;

	if (site->place.module)
		return unavailable(value, "a module's sections are placed only as it loads",
				   lowered);

	const struct expr *probe = raw_leaf(arena, RAW_PROBE_ADDRESS,
					    site->place.is_return ? "__probe_func" : "__probe_ip");
	const struct expr *slide = expr_with_constant(
		arena, EXPR_AND,
		expr_offset(arena, probe, (int64_t)(SMALLEST_PAGE / 2 - site->point.address)),
		-(uint64_t)SMALLEST_PAGE);
	const struct expr *word = expr_offset(arena, slide, (int64_t)address);

	TRY_ALLOC(word);
	return lower_word(value, word, sizeof(uint64_t), lowered);
}

static struct sonde_error *lower_load(struct value_readings *value, const struct expr *load,
				      uint32_t size, const struct expr **lowered)
{
	struct arena *arena = value->site->context->scratch;
	struct based_address place = split_address(load->operands[0]);
	const struct expr *const *choice = place.base->operands;
	struct request request = { .kind = REQUEST_MEMORY,
				   .unit = (uint32_t)MIN(load->value, size),
				   .count = 1 };

	if (request.unit & (request.unit - 1)) {
		request.count = request.unit;
		request.unit = 1;
	}
	if (place.base->kind != EXPR_SELECT)
		return read_memory(value, place, request, memory_at(value->object, place.base),
				   lowered);

	/* The kernel cannot choose between addresses, but it can read at both. */
	const struct expr *both = expr_select(
		arena, choice[0],
		expr_load(arena, expr_offset(arena, choice[1], place.offset), load->value),
		expr_load(arena, expr_offset(arena, choice[2], place.offset), load->value));

	TRY_ALLOC(both);
	return lower_word(value, both, size, lowered);
}

struct sonde_error *lower_word(struct value_readings *value, const struct expr *word, uint32_t size,
			       const struct expr **lowered)
{
	const struct expr *operands[3] = { nullptr };

	word = low_bits_source(word, (uint64_t)size * 8);
	switch (word->kind) {
	case EXPR_CONSTANT:
		TRY_ALLOC(*lowered = expr_constant(value->site->arena, word->value));
		return nullptr;
	case EXPR_ADDRESS:
		return lower_address(value, word->value, lowered);
	case EXPR_SYMBOL:
		return unavailable(value,
				   "the kernel reads at a symbol, but does not give its address",
				   lowered);
	case EXPR_LOAD:
		return lower_load(value, word, size, lowered);
	default:
		if (!word->operands[0])
			return lower_leaf(value, word, size, lowered);
	}
	for (size_t i = 0; i < ARRAY_SIZE(operands) && word->operands[i]; i++) {
		TRY(lower_word(value, word->operands[i], sizeof(uint64_t), &operands[i]));
		if (operands[i]->kind == EXPR_UNAVAILABLE && (!i || word->kind != EXPR_SELECT)) {
			*lowered = operands[i];
			return nullptr;
		}
	}
	TRY_ALLOC(*lowered = expr_rebuild(value->site->arena, word, operands));
	return nullptr;
}

struct sonde_error *value_readings_finish(struct value_readings *value, struct value_recipe *recipe)
{
	struct site_requests *site = value->site;
	struct open_recipe open = { recipe, VEC_COPY_TO(site->arena, &value->readings),
				    VEC_COPY_TO(site->context->scratch, &value->watches) };

	TRY_ALLOC(open.readings && open.watches);
	recipe->readings = open.readings;
	recipe->reading_count = value->readings.count;
	recipe->in_kernel = context_in_kernel(site->context);
	return VEC_PUSH(&site->recipes, open);
}
