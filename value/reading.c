/*
 * The kernel does not flag a failed read of a number: the field gets zeros, or keeps the bytes of
 * an earlier hit. So bytes that came through a pointer count only if
 *
 *	- the pointer counts, by these same rules, and is not NULL; and
 *	- their page is shown to be readable: by a witness that lies in it or, in a uprobe, where
 *	  the last read of a chain gives zeros when it fails, by a byte that is not zero.
 *
 * A string cannot be stale. It was read exactly if the next string starts after it; its own length
 * says nothing, as Linux 6.12 leaves that set when a pointer on the way fails.
 */
#include "value/reading.h"

#include "value/errno_names.h"

/* Where one hit found a reading. */
struct landing {
	const uint8_t *bytes;
	uint64_t pointer;
};

static inline struct locator locator_in(const struct raw_record *record, uint32_t field)
{
	const uint8_t *bytes = record_field(record, field, sizeof(uint32_t));

	return bytes ? locator_at(bytes) : (struct locator){};
}

static inline struct locator stored_string(const struct raw_record *record,
					   struct string_field string)
{
	struct locator own = locator_in(record, string.field);

	own.length = stored_length(record, own, locator_in(record, string.next));
	return own;
}

/* Whether the record had no room for anything from this string on. */
static bool is_past_full(const struct evaluation *evaluation, uint32_t field)
{
	struct locator last = locator_in(evaluation->record, evaluation->recipe->last_string);

	return !last.length && locator_in(evaluation->record, field).offset == last.offset;
}

static bool is_user_address(uint64_t pointer)
{
	return pointer >= SMALLEST_PAGE && pointer >> 56 == 0;
}

/* Some kernels store the same for a fault and for zeros: then is_certain is false. */
static const char *why_unreadable(const struct evaluation *evaluation, uint64_t pointer,
				  bool is_certain)
{
	if (!evaluation->recipe->in_kernel)
		return "unreadable memory";
	if (is_error_pointer(pointer))
		return "error pointer";
	/* A kprobe never waits for a page. */
	if (is_user_address(pointer))
		return is_certain ? "user memory not paged in or not mapped"
				  : "user memory not paged in or not mapped, or only zeros";
	return is_certain || pointer >> 56 != 0xff ? "unreadable memory"
						   : "unreadable memory, or only zeros";
}

static uint64_t page_of(uint64_t pointer, int64_t offset)
{
	return (pointer + (uint64_t)offset) / SMALLEST_PAGE;
}

static bool witness_lies_in(const struct witness *witness, uint64_t pointer, uint64_t page)
{
	return witness->size &&
	       (page_of(pointer, witness->offset) == page ||
		page_of(pointer, (int64_t)witness->offset + witness->size - 1) == page);
}

static bool has_data_in(const struct reading *reading, struct landing landing, uint64_t page)
{
	for (uint32_t i = 0; i < reading->size; i++)
		if (landing.bytes[i] &&
		    page_of(landing.pointer, (int64_t)reading->offset + i) == page)
			return true;
	return false;
}

static const char *check_page(const struct evaluation *evaluation, const struct reading *reading,
			      struct landing landing, uint64_t page)
{
	bool starved = false, is_certain = false;

	for (size_t i = 0; i < ARRAY_SIZE(reading->witnesses); i++) {
		const struct witness *witness = &reading->witnesses[i];

		if (!witness_lies_in(witness, landing.pointer, page))
			continue;
		if (stored_string(evaluation->record, witness->string).length)
			return nullptr;
		starved |= is_past_full(evaluation, witness->string.field);
		/* Only a failed load leaves a length behind. */
		is_certain |=
			witness->size == 1
				? !is_user_address(landing.pointer)
				: locator_in(evaluation->record, witness->string.field).length > 0;
	}
	if (!evaluation->recipe->in_kernel && has_data_in(reading, landing, page))
		return nullptr;
	return starved ? REASON_RECORD_FULL
		       : why_unreadable(evaluation, landing.pointer, is_certain);
}

/* The bytes from first to last, of the reading, span at most two pages. */
static const char *check_bytes(const struct evaluation *evaluation, const struct reading *reading,
			       struct landing landing, uint32_t first, uint32_t last)
{
	if (!reading->pointer)
		return nullptr;
	int64_t start = (int64_t)reading->offset + (first - first % reading->unit);
	int64_t end = (int64_t)reading->offset + (last - last % reading->unit + reading->unit - 1);
	uint64_t low = page_of(landing.pointer, start), high = page_of(landing.pointer, end);
	const char *reason = check_page(evaluation, reading, landing, low);

	return reason || low == high ? reason : check_page(evaluation, reading, landing, high);
}

static const char *follow_pointer(const struct evaluation *evaluation,
				  const struct reading *reading, uint64_t *pointer)
{
	*pointer = 0;
	if (!reading->pointer)
		return nullptr;
	const char *reason = evaluate_word(evaluation, reading->pointer, pointer);

	return reason || *pointer ? reason : REASON_NULL_POINTER;
}

static const char *land(const struct evaluation *evaluation, const struct reading *reading,
			struct landing *landing)
{
	landing->bytes = record_field(evaluation->record, reading->field, reading->size);
	if (!landing->bytes || !reading->size)
		return REASON_DAMAGED;
	return follow_pointer(evaluation, reading, &landing->pointer);
}

static const struct reading *reading_numbered(const struct evaluation *evaluation, uint64_t number)
{
	return number < evaluation->recipe->reading_count ? &evaluation->recipe->readings[number]
							  : nullptr;
}

static const char *reading_bits(const struct evaluation *evaluation, const struct reading *reading,
				uint64_t bit_offset, unsigned int bit_size, uint64_t *bits)
{
	struct landing landing;
	const char *reason = land(evaluation, reading, &landing);

	if (reason)
		return reason;
	if (bit_offset + bit_size > (uint64_t)reading->size * 8)
		return REASON_DAMAGED;
	uint32_t first = (uint32_t)(bit_offset / 8);
	uint32_t last = (uint32_t)((bit_offset + bit_size - 1) / 8);
	unsigned int shift = bit_offset % 8;

	*bits = little_endian(landing.bytes + first, MIN(last - first + 1, 8)) >> shift;
	if (last - first == 8)
		*bits |= (uint64_t)landing.bytes[last] << 1 << (63 - shift);
	*bits = low_bits(*bits, bit_size);
	return check_bytes(evaluation, reading, landing, first, last);
}

const char *evaluate_word(const struct evaluation *evaluation, const struct expr *expr,
			  uint64_t *word)
{
	const struct reading *reading;
	const char *reason;
	uint64_t right = 0;

	*word = expr->value;
	switch (expr->kind) {
	case EXPR_UNAVAILABLE:
		return expr->text;
	case EXPR_CONSTANT:
		return nullptr;
	case EXPR_FIELD:
		reading = reading_numbered(evaluation, expr->value);
		return reading ? reading_bits(evaluation, reading, 0, MIN(reading->size, 8) * 8,
					      word)
			       : REASON_DAMAGED;
	default:
		break;
	}
	if ((reason = evaluate_word(evaluation, expr->operands[0], word)))
		return reason;
	if (expr->kind == EXPR_SELECT)
		return evaluate_word(evaluation, expr->operands[*word ? 1 : 2], word);
	if (expr->kind == EXPR_SIGN_EXTEND) {
		*word = (uint64_t)sign_extend(*word, (unsigned int)expr->value);
		return nullptr;
	}
	if ((reason = evaluate_word(evaluation, expr->operands[1], &right)))
		return reason;
	return expr_apply(expr->kind, *word, right, word) ? nullptr
							  : "its location divides by zero";
}

static const char *chunk_bits(const struct evaluation *evaluation, const struct chunk *chunk,
			      uint64_t bit_offset, unsigned int bit_size, uint64_t *bits)
{
	const struct reading *reading = chunk->expr->kind == EXPR_FIELD
						? reading_numbered(evaluation, chunk->expr->value)
						: nullptr;

	bit_offset += chunk->bit_offset;
	if (reading && (reading->size > 8 || reading->size * 8 >= bit_offset + bit_size))
		return reading_bits(evaluation, reading, bit_offset, bit_size, bits);
	const char *reason = evaluate_word(evaluation, chunk->expr, bits);

	if (reason || bit_offset + bit_size > 64)
		return reason ? reason : REASON_DAMAGED;
	*bits = low_bits(*bits >> bit_offset, bit_size);
	return nullptr;
}

const char *evaluate_bits(const struct evaluation *evaluation, uint64_t bit_offset,
			  unsigned int bit_size, uint64_t *bits)
{
	const struct value_recipe *recipe = evaluation->recipe;
	unsigned int done = 0;

	*bits = 0;
	for (size_t i = 0; i < recipe->chunk_count && done < bit_size; i++) {
		const struct chunk *chunk = &recipe->chunks[i];
		uint64_t part = 0;

		if (bit_offset >= chunk->bit_size) {
			bit_offset -= chunk->bit_size;
			continue;
		}
		unsigned int size =
			(unsigned int)MIN(bit_size - done, chunk->bit_size - bit_offset);
		const char *reason = chunk_bits(evaluation, chunk, bit_offset, size, &part);

		if (reason)
			return reason;
		*bits |= part << done;
		done += size;
		bit_offset = 0;
	}
	return done == bit_size ? nullptr : REASON_DAMAGED;
}

static const char *text_of_string(const struct evaluation *evaluation,
				  const struct reading *reading, struct captured_text *text)
{
	const struct raw_record *record = evaluation->record;
	struct locator stored = stored_string(
		record, (struct string_field){ reading->field, reading->next_string });
	uint64_t pointer;

	if (stored.length) {
		text->bytes = (const char *)record->bytes + stored.offset;
		text->length = strnlen(text->bytes, stored.length);
		text->truncated = is_past_full(evaluation, reading->next_string);
		return nullptr;
	}
	const char *reason = follow_pointer(evaluation, reading, &pointer);

	if (reason)
		return reason;
	return is_past_full(evaluation, reading->field)
		       ? REASON_RECORD_FULL
		       : why_unreadable(evaluation, pointer, !is_user_address(pointer));
}

/* How many of the first bytes count, if the reading as a whole does not. */
static uint32_t sure_prefix(const struct evaluation *evaluation, const struct reading *reading,
			    struct landing landing)
{
	uint32_t room = SMALLEST_PAGE -
			(uint32_t)((landing.pointer + (uint64_t)reading->offset) % SMALLEST_PAGE);
	uint32_t sure = MIN(room - room % reading->unit, reading->size);

	if (sure && check_bytes(evaluation, reading, landing, 0, sure - 1))
		return 0;
	while (!evaluation->recipe->in_kernel && sure < reading->size && landing.bytes[sure])
		sure++;
	return sure;
}

static const char *text_of_bytes(const struct evaluation *evaluation, const struct reading *reading,
				 const uint64_t *length, struct captured_text *text)
{
	struct landing landing;
	const char *reason = land(evaluation, reading, &landing);

	if (reason)
		return reason;
	reason = check_bytes(evaluation, reading, landing, 0, reading->size - 1);
	uint32_t sure = reason ? sure_prefix(evaluation, reading, landing) : reading->size;

	if (!sure)
		return reason;
	text->bytes = (const char *)landing.bytes;
	text->length = length ? MIN(*length, sure) : strnlen(text->bytes, sure);
	text->truncated = length ? *length > sure : text->length == sure;
	return nullptr;
}

const char *evaluate_text(const struct evaluation *evaluation, uint32_t number,
			  const uint64_t *length, struct captured_text *text)
{
	const struct reading *reading = reading_numbered(evaluation, number);

	*text = (struct captured_text){ .bytes = "" };
	if (!reading)
		return REASON_DAMAGED;
	/* Empty text may have any pointer: Go's is nil and Rust's dangles. */
	if (length && !*length)
		return nullptr;
	return reading->size ? text_of_bytes(evaluation, reading, length, text)
			     : text_of_string(evaluation, reading, text);
}
