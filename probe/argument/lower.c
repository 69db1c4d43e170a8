/* An object's location becomes the chunks of a recipe, once for each CPU if it is per CPU. */
#include "probe/argument/lower.h"

#include "probe/argument/shapes.h"
#include "probe/argument/text_types.h"

enum {
	/* What is captured of one struct or array: named on its own, or as one of $vars. */
	MOST_BYTES = 2048,
	MOST_BYTES_LISTED = 512,
};

static void lowering_free(struct lowering *lowering)
{
	value_readings_free(&lowering->value);
}

struct chunk_vec VEC_OF(struct chunk);

bool is_array_of_numbers(const struct object *object)
{
	const struct type *array = type_underlying(object->type);

	if (array->kind != TYPE_ARRAY || array->length < 2 || array->length > MAX_ARRAY_FETCH)
		return false;
	const struct type *element = type_underlying(array->target);

	return element->kind != TYPE_ARRAY && element->kind != TYPE_FLOAT &&
	       element->kind != TYPE_OPAQUE && !type_is_aggregate(element) && element->size &&
	       element->size <= 8 && !(element->size & (element->size - 1));
}

/* An array of numbers is read by elements, to be a field of its own; but bytes are slow that way.
 */
static uint32_t widest_read(const struct lowering *lowering)
{
	if (!is_array_of_numbers(lowering->object))
		return sizeof(uint64_t);
	uint32_t size = (uint32_t)type_underlying(lowering->object->type)->target->size;

	return size == 1 && context_of(lowering)->options.generic_fields ? sizeof(uint64_t) : size;
}

/* No byte past the end is read: it could lie in a page that is not mapped. */
static struct sonde_error *add_memory(struct lowering *lowering, const struct piece *piece,
				      struct chunk_vec *chunks)
{
	struct based_address place = split_address(piece->expr);
	uint64_t lead = piece->bit_offset, left = piece->bit_size;

	while (left) {
		uint32_t size = (uint32_t)MIN(howmany(lead + left, 8), MAX_READING_SIZE);
		uint32_t unit = 1U << __builtin_ctz(size | widest_read(lowering));
		struct chunk chunk = { .bit_offset = (uint32_t)lead };

		if (size / unit > MAX_ARRAY_FETCH) {
			unit = 8;
			size -= size % unit;
		}
		TRY(lower_memory(&lowering->value, place, unit, size / unit, &chunk.expr));
		chunk.bit_size = (uint32_t)MIN(left, size * 8 - lead);
		TRY(VEC_PUSH(chunks, chunk));
		place.offset += size;
		left -= chunk.bit_size;
		lead = 0;
	}
	return nullptr;
}

static struct sonde_error *add_words(struct lowering *lowering, const struct piece *piece,
				     struct chunk_vec *chunks)
{
	struct arena *scratch = context_of(lowering)->scratch;
	struct location whole = { .pieces = piece, .count = 1 }, part;

	for (uint64_t done = 0; done < piece->bit_size;) {
		uint64_t left = piece->bit_size - done;
		bool is_missing = piece->kind == PIECE_UNAVAILABLE;
		struct chunk chunk = { .bit_size = (uint32_t)(is_missing ? left : MIN(left, 64)) };
		uint32_t size = 1;

		while (size < sizeof(uint64_t) && size * 8 < chunk.bit_size)
			size *= 2;
		TRY(location_slice(scratch, whole, done, chunk.bit_size, &part));

		const struct expr *word = location_read(scratch, part, MIN(chunk.bit_size, 64));

		TRY_ALLOC(word);
		TRY(lower_word(&lowering->value, low_bits_source(word, chunk.bit_size), size,
			       &chunk.expr));
		TRY(VEC_PUSH(chunks, chunk));
		done += chunk.bit_size;
	}
	return nullptr;
}

static struct sonde_error *lower_chunks(struct lowering *lowering, struct value_recipe *recipe)
{
	AUTO_VEC struct chunk_vec chunks = {};
	struct location location;

	if (!lowering->captured_bits)
		return nullptr;
	TRY(location_slice(context_of(lowering)->scratch, lowering->object->location, 0,
			   lowering->captured_bits, &location));
	for (size_t i = 0; i < location.count; i++) {
		const struct piece *piece = &location.pieces[i];

		if (piece->kind == PIECE_MEMORY &&
		    split_address(piece->expr).base->kind != EXPR_SELECT)
			TRY(add_memory(lowering, piece, &chunks));
		else
			TRY(add_words(lowering, piece, &chunks));
	}
	TRY_ALLOC(recipe->chunks = VEC_COPY_TO(lowering->arena, &chunks));
	recipe->chunk_count = chunks.count;
	return nullptr;
}

static bool is_compound(const struct object *object)
{
	enum type_kind kind = object_kind(object);

	return kind == TYPE_ARRAY || kind == TYPE_OPAQUE || type_is_aggregate(object->type);
}

/* A scalar needs all of its chunks, anything else one. */
static const char *why_chunks_fail(const struct object *object, const struct value_recipe *recipe)
{
	const char *reason = nullptr;

	if (recipe->chunk_count > MAX_CHUNKS)
		return "its location is too complex";
	for (size_t i = 0; i < recipe->chunk_count; i++) {
		const struct expr *expr = recipe->chunks[i].expr;

		if (expr->kind != EXPR_UNAVAILABLE && is_compound(object))
			return nullptr;
		if (expr->kind == EXPR_UNAVAILABLE &&
		    (!reason || string_equals(reason, REASON_OPTIMIZED_OUT)))
			reason = expr->text;
	}
	return reason;
}

static uint64_t bits_to_capture(const struct lowering *lowering, bool is_listed)
{
	const struct object *object = lowering->object;
	const struct type *type = type_underlying(object->type);
	bool is_text = type->kind == TYPE_ARRAY && shows_text(lowering) &&
		       is_plain_char(type_underlying(type->target));
	uint64_t most = is_listed || is_text ? MOST_BYTES_LISTED : MOST_BYTES;
	const struct budget *left = &lowering->value.site->left;
	/* What is left over is for the pointer on the way and its witnesses. */
	uint64_t room = MIN(left->fixed_bytes, left->record_bytes) / 4 * 3 / 8 * 8;

	if (!is_compound(object))
		return MIN(object_bits(object), 128);
	return MIN(type->size, MIN(most, MAX(room, 8))) * 8;
}

static struct sonde_error *lower_object(struct lowering *lowering, bool is_listed,
					struct value_recipe *recipe, struct shape *shape)
{
	const struct object *object = lowering->object;
	const char *reason = location_why_unavailable(object->location);
	bool is_text;

	if (reason)
		return shape_unavailable(lowering, reason, shape);
	TRY(shape_whole_text(lowering, shape, &is_text));
	if (is_text)
		return nullptr;
	lowering->captured_bits = bits_to_capture(lowering, is_listed);
	TRY(lower_chunks(lowering, recipe));
	if ((reason = why_chunks_fail(object, recipe)))
		return shape_unavailable(lowering, reason, shape);
	return shape_captured(lowering, shape);
}

static struct sonde_error *lower_for_cpu(struct site_requests *site,
					 const struct bound_value *value, uint32_t cpu,
					 struct value_recipe *recipe)
{
	AUTO(lowering_free)
	struct lowering lowering = {
		.value = { .site = site,
			   .object = &value->object,
			   .purpose = value->field_name,
			   .speller = { site->context, cpu } },
		.object = &value->object,
		.arena = site->arena,
	};
	struct shape *shape = ARENA_NEW(site->arena, struct shape);

	TRY_ALLOC(recipe->shape = shape);
	TRY(lower_object(&lowering, value->variable != nullptr, recipe, shape));
	if (shape->kind != SHAPE_UNAVAILABLE)
		return value_readings_finish(&lowering.value, recipe);
	*recipe = (struct value_recipe){ .shape = shape };
	return nullptr;
}

static bool is_per_cpu(struct location location)
{
	for (size_t i = 0; i < location.count; i++)
		if (location.pieces[i].expr &&
		    expr_contains(location.pieces[i].expr, EXPR_PER_CPU_OFFSET))
			return true;
	return false;
}

/* The kernel cannot be asked for this CPU's copy, so it fetches them all and the hit picks one. */
static struct sonde_error *lower_per_cpu(struct site_requests *site,
					 const struct bound_value *value,
					 struct value_recipe *recipe)
{
	size_t count = MAX(site->context->target->features.possible_cpus, 1);
	struct value_recipe *copies = ARENA_ARRAY(site->arena, struct value_recipe, count);

	TRY_ALLOC(copies);
	for (uint32_t cpu = 0; cpu < count; cpu++) {
		TRY(lower_for_cpu(site, value, cpu, &copies[cpu]));
		if (recipe_why_unavailable(&copies[cpu])) {
			*recipe = copies[cpu];
			return nullptr;
		}
	}
	*recipe = (struct value_recipe){ .per_cpu = copies, .cpu_count = count };
	return nullptr;
}

struct sonde_error *lower_value(struct site_requests *site, const struct bound_value *value,
				struct value_recipe **recipe)
{
	struct site_requests_mark mark = site_requests_mark(site);

	TRY_ALLOC(*recipe = ARENA_NEW(site->arena, struct value_recipe));
	TRY(is_per_cpu(value->object.location) ? lower_per_cpu(site, value, *recipe)
					       : lower_for_cpu(site, value, 0, *recipe));
	if (recipe_why_unavailable(*recipe))
		site_requests_undo(site, mark);
	return nullptr;
}

const char *recipe_why_unavailable(const struct value_recipe *recipe)
{
	return recipe->shape && recipe->shape->kind == SHAPE_UNAVAILABLE ? recipe->shape->reason
									 : nullptr;
}
