/* From the bits of one hit to a typed value. */
#include "value/recipe.h"

#include <arpa/inet.h>

#include "value/errno_names.h"
#include "value/reading.h"
#include "value/wide_number.h"

const struct site_recipe *recipe_site(const struct event_recipe *recipe,
				      const struct raw_record *record)
{
	uint64_t index = 0;

	if (recipe->site_field) {
		size_t size = MIN(record->fields[recipe->site_field_number].size, sizeof(index));
		const uint8_t *bytes = record_field(record, recipe->site_field_number, size);

		if (!bytes || !size)
			return nullptr;
		index = little_endian(bytes, size);
	}
	return index < recipe->site_count ? &recipe->sites[index] : nullptr;
}

void recipe_prepare(struct value_recipe *recipe)
{
	const struct chunk *chunk = recipe->chunks;

	recipe->is_plain = recipe->chunk_count == 1 && recipe->reading_count == 1 &&
			   is_small_number(recipe->shape) && !recipe->shape->bit_offset &&
			   chunk->expr->kind == EXPR_FIELD && !chunk->expr->value &&
			   !chunk->bit_offset && !recipe->readings->pointer &&
			   recipe->readings->size <= 8;
}

bool recipe_plain_field(const struct value_recipe *recipe, struct plain_field *field)
{
	if (!recipe->is_plain || !recipe->is_named || recipe->shape->kind == SHAPE_BIG_ENDIAN)
		return false;
	*field = (struct plain_field){ recipe->readings->field, recipe->readings->size,
				       recipe->shape->is_signed };
	return true;
}

static const struct shape *shape_of(const struct value_recipe *recipe)
{
	return recipe->cpu_count ? recipe->per_cpu->shape : recipe->shape;
}

static bool find_enumerator(const struct shape *shape, const char *name, int64_t *value)
{
	for (size_t i = 0; i < shape->enumerator_count; i++) {
		if (string_equals(shape->enumerators[i].name, name)) {
			*value = shape->enumerators[i].value;
			return true;
		}
	}
	for (size_t i = 0; i < shape->member_count; i++)
		if (find_enumerator(&shape->members[i], name, value))
			return true;
	return false;
}

bool recipe_enumerator(const struct value_recipe *recipe, const char *name, int64_t *value)
{
	return find_enumerator(shape_of(recipe), name, value);
}

static bool may_give_text(const struct shape *shape)
{
	for (size_t i = 0; i < shape->member_count; i++)
		if (may_give_text(&shape->members[i]))
			return true;
	return shape->kind == SHAPE_STRING || shape->kind == SHAPE_CHARACTERS ||
	       shape->kind == SHAPE_IP_ADDRESS || shape->display == SONDE_DISPLAY_SYMBOL;
}

bool recipe_may_give_text(const struct value_recipe *recipe)
{
	return may_give_text(shape_of(recipe));
}

bool recipe_gives_only_text(const struct value_recipe *recipe)
{
	return shape_of(recipe)->kind == SHAPE_STRING || shape_of(recipe)->kind == SHAPE_CHARACTERS;
}

static void name_enum(const struct shape *shape, struct sonde_value *value)
{
	/* An enum's number is signed, which would misstate a flag in the top bit. */
	if (shape->is_signed || value->as.integer >= 0)
		value->kind = SONDE_VALUE_ENUM;
	for (size_t i = 0; i < shape->enumerator_count; i++) {
		if (shape->enumerators[i].value == value->as.integer) {
			value->kind = SONDE_VALUE_ENUM;
			value->text = shape->enumerators[i].name;
			value->length = strlen(value->text);
			return;
		}
	}
}

void shape_set_number(const struct shape *shape, uint64_t bits, struct sonde_value *value)
{
	*value = (struct sonde_value){
		.name = value->name,
		.kind = shape->is_signed ? SONDE_VALUE_SIGNED : SONDE_VALUE_UNSIGNED,
		.display = shape->display,
		.as.bits = shape->is_signed ? (uint64_t)sign_extend(bits, shape->bit_size)
					    : low_bits(bits, shape->bit_size),
		.size = howmany(shape->bit_size, 8),
	};
	if (shape->kind == SHAPE_POINTER)
		value->kind = SONDE_VALUE_POINTER;
	else if (shape->kind == SHAPE_ENUM)
		name_enum(shape, value);
	else if (shape->kind == SHAPE_BIG_ENDIAN)
		value->as.bits = __builtin_bswap64(bits) >> (64 - shape->bit_size);
	/* A bool that holds anything else is neither true nor false, and shows as the number. */
	else if (shape->kind == SHAPE_BOOL && value->as.bits <= 1)
		value->kind = SONDE_VALUE_BOOL;
}

static void set_text(struct sonde_value *value, struct captured_text text)
{
	value->kind = SONDE_VALUE_STRING;
	value->text = text.bytes;
	value->length = text.length;
	value->truncated = text.truncated;
}

static struct sonde_error *set_ip_address(struct wide_bits bits, unsigned int bit_size,
					  struct arena *scratch, struct sonde_value *value)
{
	uint64_t words[] = { htole64(bits.low), htole64(bits.high) };
	char *text = arena_alloc(scratch, INET6_ADDRSTRLEN, 1);

	TRY_ALLOC(text);
	inet_ntop(bit_size == 32 ? AF_INET : AF_INET6, words, text, INET6_ADDRSTRLEN);
	set_text(value, (struct captured_text){ text, strlen(text), false });
	value->display = SONDE_DISPLAY_ADDRESS;
	return nullptr;
}

static struct sonde_error *finish_scalar(const struct evaluation *evaluation,
					 const struct shape *shape, uint64_t bit_offset,
					 struct sonde_value *value)
{
	struct wide_bits bits = {};
	const char *reason =
		evaluate_bits(evaluation, bit_offset, MIN(shape->bit_size, 64), &bits.low);

	if (!reason && shape->bit_size > 64)
		reason = evaluate_bits(evaluation, bit_offset + 64, shape->bit_size - 64,
				       &bits.high);
	value->size = howmany(shape->bit_size, 8);
	if (reason)
		set_unavailable(value, reason);
	else if (is_small_number(shape))
		shape_set_number(shape, bits.low, value);
	else if (shape->kind == SHAPE_FLOAT)
		return value_from_float(bits, shape->bit_size, evaluation->scratch, value);
	else if (shape->kind == SHAPE_IP_ADDRESS)
		return set_ip_address(bits, shape->bit_size, evaluation->scratch, value);
	else
		return value_from_wide_integer(bits, shape->bit_size, shape->is_signed,
					       evaluation->scratch, value);
	return nullptr;
}

static struct sonde_error *finish_characters(const struct evaluation *evaluation,
					     const struct shape *shape, uint64_t bit_offset,
					     struct sonde_value *value)
{
	size_t size = shape->bit_size / 8, length = 0;
	char *bytes = arena_alloc(evaluation->scratch, size + sizeof(uint64_t), 1);
	const char *reason = nullptr;

	TRY_ALLOC(bytes);
	for (size_t step = 8; length < size;) {
		uint64_t word = 0;

		step = MIN(step, size - length);
		reason = evaluate_bits(evaluation, bit_offset + length * 8, (unsigned int)step * 8,
				       &word);
		if (reason && step == 1)
			break;
		if (reason) {
			step = 1;
			continue;
		}
		word = htole64(word);
		memcpy(bytes + length, &word, sizeof(word));
		size_t added = strnlen(bytes + length, step);
		length += added;
		if (added < step)
			break;
	}
	if (reason && !length)
		set_unavailable(value, reason);
	else
		set_text(value,
			 (struct captured_text){ bytes, length,
						 reason || (shape->truncated && length == size) });
	return nullptr;
}

/* A pointer that is NULL or an error is a value of its own, and not a failure to read one. */
static void explain_missing_string(const struct evaluation *evaluation, const struct shape *shape,
				   const char *reason, struct sonde_value *value)
{
	static const struct shape error_pointer = { .kind = SHAPE_POINTER,
						    .display = SONDE_DISPLAY_ERRNO,
						    .bit_size = 64 };
	uint64_t pointer = 0;
	bool has_pointer = shape->pointer && !evaluate_word(evaluation, shape->pointer, &pointer);

	if (has_pointer && !pointer)
		set_text(value, (struct captured_text){});
	else if (has_pointer && evaluation->recipe->in_kernel && is_error_pointer(pointer))
		shape_set_number(&error_pointer, pointer, value);
	else
		set_unavailable(value, reason);
}

static void finish_string(const struct evaluation *evaluation, const struct shape *shape,
			  struct sonde_value *value)
{
	struct captured_text text = { .bytes = "" };
	uint64_t length = 0;
	const char *reason = shape->text_length
				     ? evaluate_word(evaluation, shape->text_length, &length)
				     : nullptr;

	if (!reason)
		reason = evaluate_text(evaluation, shape->reading,
				       shape->text_length ? &length : nullptr, &text);
	if (reason && shape->first_byte && !string_equals(reason, REASON_RECORD_FULL)) {
		uint64_t byte = 0;
		const char *why = evaluate_word(evaluation, shape->first_byte, &byte);

		/* With a first byte that is not zero, the text runs into a page that cannot be
		 * read. */
		reason = why || !byte ? why : "its end cannot be read";
	}
	if (reason)
		explain_missing_string(evaluation, shape, reason, value);
	else
		set_text(value, text);
}

static struct sonde_error *finish(const struct evaluation *evaluation, const struct shape *shape,
				  uint64_t bit_offset, struct sonde_value *value);

/* One reason for the whole says more than the same one for each part. */
static const char *shared_reason(const struct sonde_value *parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (parts[i].kind != SONDE_VALUE_UNAVAILABLE)
			return nullptr;
	return count ? parts->text : nullptr;
}

static struct sonde_error *finish_parts(const struct evaluation *evaluation,
					const struct shape *shape, uint64_t bit_offset,
					struct sonde_value *value)
{
	bool repeats = shape->kind == SHAPE_ARRAY;
	size_t count = repeats ? shape->length : shape->member_count;
	struct sonde_value *parts = ARENA_ARRAY(evaluation->scratch, struct sonde_value, count);

	TRY_ALLOC(parts);
	for (size_t i = 0; i < count; i++) {
		const struct shape *part = &shape->members[repeats ? 0 : i];

		parts[i].name = part->name;
		TRY(finish(evaluation, part, bit_offset + (repeats ? i * shape->bit_size : 0),
			   &parts[i]));
	}
	value->kind = shape->kind == SHAPE_STRUCT ? SONDE_VALUE_STRUCT : SONDE_VALUE_ARRAY;
	value->as.members = parts;
	value->length = count;
	value->truncated = shape->truncated;

	const char *reason = shared_reason(parts, count);
	if (reason)
		set_unavailable(value, reason);
	return nullptr;
}

static struct sonde_error *finish(const struct evaluation *evaluation, const struct shape *shape,
				  uint64_t bit_offset, struct sonde_value *value)
{
	*value = (struct sonde_value){ .name = value->name };
	bit_offset += shape->bit_offset;
	switch (shape->kind) {
	case SHAPE_UNAVAILABLE:
		set_unavailable(value, shape->reason);
		return nullptr;
	case SHAPE_CHARACTERS:
		return finish_characters(evaluation, shape, bit_offset, value);
	case SHAPE_STRING:
		finish_string(evaluation, shape, value);
		return nullptr;
	case SHAPE_STRUCT:
	case SHAPE_ARRAY:
	case SHAPE_LIST:
		return finish_parts(evaluation, shape, bit_offset, value);
	default:
		return finish_scalar(evaluation, shape, bit_offset, value);
	}
}

void shape_set_characters(const struct shape *shape, const char *bytes, struct sonde_value *value)
{
	size_t size = shape->bit_size / 8, length = strnlen(bytes, size);

	*value = (struct sonde_value){ .name = value->name };
	set_text(value,
		 (struct captured_text){ bytes, length, shape->truncated && length == size });
}

/* Out of line, so that a plain number needs no frame. */
static __attribute__((noinline)) struct sonde_error *
evaluate_checked(const struct value_recipe *recipe, const struct raw_record *record,
		 struct arena *scratch, struct sonde_value *value)
{
	if (!recipe->cpu_count)
		return finish(&(struct evaluation){ recipe, record, scratch }, recipe->shape, 0,
			      value);
	if (record->cpu < recipe->cpu_count)
		return recipe_evaluate(&recipe->per_cpu[record->cpu], record, scratch, value);
	set_unavailable(value, "it is per CPU, and the hit's CPU is not one that was planned for");
	return nullptr;
}

struct sonde_error *recipe_evaluate(const struct value_recipe *recipe,
				    const struct raw_record *record, struct arena *scratch,
				    struct sonde_value *value)
{
	const struct reading *reading = recipe->readings;
	const uint8_t *bytes =
		recipe->is_plain ? record_field(record, reading->field, reading->size) : nullptr;

	if (!bytes)
		return evaluate_checked(recipe, record, scratch, value);
	shape_set_number(recipe->shape, little_endian(bytes, reading->size), value);
	return nullptr;
}
