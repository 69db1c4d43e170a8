/*
 * Reads that can fail get what value/reading.c needs to tell: the pointer that they go through,
 * and witnesses. A witness is a string field, since only those show whether they were read.
 *
 * A kprobe's record must stay under 8192 bytes, and one string can take 4096. So there a witness
 * is a symstr, which is short whatever the memory holds, and every string but the first is fetched
 * as an array of fixed size. Uprobes have no symstr, nor have old kernels, and use strings for all.
 */
#include "probe/argument/requests.h"

enum {
	LONGEST_STRING = 4097,
	/* SYMBOL+OFFSET/SIZE [MODULE] */
	LONGEST_SYMSTR = 160,
	TEXT_ARRAY_WORDS = 32,
	/* " NAME=" and ":TYPE", for a budget; the layout checks the real line. */
	FIELD_OVERHEAD = 20,
	LONGEST_TYPE = sizeof("ustring") - 1,
};

void site_requests_free(struct site_requests *site)
{
	vec_free(&site->requests);
	vec_free(&site->watches);
	vec_free(&site->recipes);
}

struct site_requests_mark site_requests_mark(const struct site_requests *site)
{
	return (struct site_requests_mark){ site->left, site->requests.count, site->watches.count,
					    site->recipes.count };
}

void site_requests_undo(struct site_requests *site, struct site_requests_mark mark)
{
	site->left = mark.left;
	site->requests.count = mark.requests;
	site->watches.count = mark.watches;
	site->recipes.count = mark.recipes;
}

void value_readings_free(struct value_readings *value)
{
	vec_free(&value->readings);
	vec_free(&value->watches);
}

static bool has_short_witnesses(const struct site_requests *site)
{
	return context_in_kernel(site->context) && site->context->target->features.symstr;
}

static struct budget cost_of(const struct request *request)
{
	size_t fixed = request->type ? sizeof(uint32_t) : (size_t)request->unit * request->count;

	if (request->kind == REQUEST_OWN_FIELD)
		return (struct budget){ 0 };
	return (struct budget){ 1, fixed, fixed + request->most_bytes,
				strlen(request->text) + FIELD_OVERHEAD };
}

static bool can_afford(const struct site_requests *site, struct budget cost)
{
	return cost.fields <= site->left.fields && cost.fixed_bytes <= site->left.fixed_bytes &&
	       cost.record_bytes <= site->left.record_bytes &&
	       cost.line_length <= site->left.line_length;
}

static bool spend(struct site_requests *site, struct budget cost)
{
	if (!can_afford(site, cost))
		return false;
	site->left.fields -= cost.fields;
	site->left.fixed_bytes -= cost.fixed_bytes;
	site->left.record_bytes -= cost.record_bytes;
	site->left.line_length -= cost.line_length;
	return true;
}

bool has_room_for_text(const struct site_requests *site)
{
	return can_afford(site, (struct budget){ 24, 768, 1280, 1024 });
}

/* The count of requests if there is none like it. */
static size_t find_request(const struct site_requests *site, const struct request *wanted)
{
	size_t index = 0;

	VEC_FOR_EACH(request, &site->requests) {
		if (request->kind == wanted->kind && request->unit == wanted->unit &&
		    request->count == wanted->count && string_equals(request->type, wanted->type) &&
		    string_equals(request->text, wanted->text))
			break;
		index++;
	}
	return index;
}

static struct sonde_error *unavailable(struct value_readings *value, const char *reason,
				       const struct expr **lowered)
{
	struct arena *arena = value->site->arena;

	TRY_ALLOC(*lowered = expr_unavailable(arena, arena_strdup(arena, reason)));
	return NULL;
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
		if (!spend(site, cost_of(&request)))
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
	return NULL;
}

static struct sonde_error *is_frame_base(struct site_context *context, const struct expr *base,
					 bool *is_base)
{
	const struct arch *arch = context->target->arch;
	const struct expr *frame = NULL;

	if (base->value == arch->frame_pointer)
		TRY(context_frame(context, &frame));
	*is_base = base->value == arch->stack_pointer ||
		   (frame && expr_equals(split_address(frame).base, base));
	return NULL;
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
	return NULL;
}

/* Sets reading's pointer, unless the read cannot fail. */
static struct sonde_error *lower_pointer(struct value_readings *value, struct based_address place,
					 struct reading *reading)
{
	bool is_readable;

	TRY(is_always_readable(value, place.base, &is_readable));
	if (is_readable)
		return NULL;
	reading->offset = (int32_t)place.offset;
	if (place.base->kind != EXPR_ADDRESS)
		return lower_word(value, place.base, sizeof(uint64_t), &reading->pointer);
	/* Only its place in a page matters, and loading does not change that. */
	TRY_ALLOC(reading->pointer = expr_constant(value->site->arena, place.base->value));
	return NULL;
}

static struct request witness_request(const struct site_requests *site, const char *text)
{
	bool is_short = has_short_witnesses(site);

	return (struct request){ .kind = REQUEST_WITNESS,
				 .text = text,
				 .type = is_short ? "symstr" : "string",
				 .most_bytes = is_short ? LONGEST_SYMSTR : 0 };
}

static bool needs_two_witnesses(const struct site_requests *site, const struct span_watch *watch)
{
	return has_short_witnesses(site) ? watch->end - watch->start > 8 : !watch->is_scalar;
}

/* *number counts from 1, and is 0 if there is no room. text is about as long as a witness's. */
static struct sonde_error *watch_span(struct value_readings *value, struct span_watch wanted,
				      const char *text, size_t *number)
{
	struct site_requests *site = value->site;
	struct request witness = witness_request(site, text);

	*number = 0;
	VEC_FOR_EACH(watch, &site->watches) {
		struct span_watch both = *watch;

		both.start = MIN(watch->start, wanted.start);
		both.end = MAX(watch->end, wanted.end);
		both.is_scalar &= wanted.start == watch->start && wanted.end == watch->end;
		if (watch->cpu != wanted.cpu || both.end - both.start > SMALLEST_PAGE ||
		    !expr_equals(watch->base, wanted.base))
			continue;
		if (needs_two_witnesses(site, watch) || !needs_two_witnesses(site, &both) ||
		    spend(site, cost_of(&witness))) {
			*watch = both;
			*number = (size_t)(watch - site->watches.items) + 1;
		}
		return NULL;
	}
	if (!spend(site, cost_of(&witness)) ||
	    (needs_two_witnesses(site, &wanted) && !spend(site, cost_of(&witness))))
		return NULL;
	TRY(VEC_PUSH(&site->watches, wanted));
	*number = site->watches.count;
	return NULL;
}

static struct sonde_error *read_memory(struct value_readings *value, struct based_address place,
				       struct request request, bool wants_witness,
				       const struct expr **lowered)
{
	bool is_array = request.count > 1;
	struct reading reading = { 0 };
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
		return NULL;
	}
	if (reading.pointer && wants_witness) {
		struct span_watch span = {
			.base = place.base,
			.cpu = value->speller.cpu,
			.start = place.offset,
			.end = place.offset + (int64_t)request.unit * request.count,
			.is_scalar = !is_array,
			.purpose = value->purpose,
		};

		TRY(watch_span(value, span, request.text, &watch));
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

	return read_memory(value, place, request, true, lowered);
}

/* A string that is fetched already costs nothing more, and perf's fields are strings regardless. */
static struct sonde_error *can_take_string(struct value_readings *value, struct based_address place,
					   struct request *request, bool *can)
{
	struct site_requests *site = value->site;
	struct spelling spelling;

	*can = true;
	if (!has_short_witnesses(site) || site->context->options.perf_compatible)
		return NULL;
	request->most_bytes = LONGEST_STRING;
	TRY(spell_memory(value->speller, place, request->in_user_memory, LONGEST_TYPE, &spelling));
	request->text = spelling.text;
	*can = !request->text || find_request(site, request) < site->requests.count ||
	       can_afford(site, cost_of(request));
	return NULL;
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
		string.most_bytes = (uint32_t)MAX(strlen(string.text), COMM_BYTES);
		return add_reading(value, string, (struct reading){ 0 }, 0, lowered);
	}
	if (is_terminated)
		TRY(can_take_string(value, place, &string, &can_take));
	/*
	 * In a uprobe the text is its own witness, as a failed read gives zeros. A string there
	 * would run on through all the literals that Rust and Go keep side by side.
	 */
	return read_memory(value, place, can_take ? string : bytes, !can_take && in_kernel,
			   lowered);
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
	return add_reading(value, request, (struct reading){ 0 }, 0, lowered);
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
		return read_memory(value, place, request, true, lowered);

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
	const struct expr *operands[3] = { NULL };

	word = low_bits_source(word, (uint64_t)size * 8);
	switch (word->kind) {
	case EXPR_CONSTANT:
		TRY_ALLOC(*lowered = expr_constant(value->site->arena, word->value));
		return NULL;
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
			return NULL;
		}
	}
	TRY_ALLOC(*lowered = expr_rebuild(value->site->arena, word, operands));
	return NULL;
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

static struct sonde_error *add_witness(struct site_requests *site, const struct span_watch *watch,
				       int64_t offset, struct witness *witness)
{
	struct spelling spelling;

	TRY(spell_memory((struct fetch_speller){ site->context, watch->cpu },
			 (struct based_address){ watch->base, offset }, false, strlen("string"),
			 &spelling));
	if (!spelling.text)
		return NULL;

	struct request request = witness_request(site, spelling.text);

	request.purpose = watch->purpose;
	*witness = (struct witness){ .string.field = (uint32_t)site->requests.count,
				     .offset = (int32_t)offset,
				     .size = has_short_witnesses(site) ? sizeof(uint64_t) : 1 };
	return VEC_PUSH(&site->requests, request);
}

struct sonde_error *site_requests_close(struct site_requests *site)
{
	VEC_FOR_EACH(watch, &site->watches) {
		/*
		 * A string at the top byte of a number is mostly empty. A symstr loads a word,
		 * which ends with the span if that keeps it behind the pointer.
		 */
		int64_t last = has_short_witnesses(site) ? MAX(watch->end - 8, MIN(watch->start, 0))
							 : watch->end - 1;

		TRY(add_witness(site, watch, last, &watch->witnesses[0]));
		if (needs_two_witnesses(site, watch))
			TRY(add_witness(site, watch, watch->start, &watch->witnesses[1]));
	}
	return NULL;
}
