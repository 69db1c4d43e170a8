/* One walk both measures and copies, so the two cannot disagree. */
#include "record/hit_copy.h"

#include "value/hit_field.h"

struct block {
	char *bytes; /* NULL while measuring */
	size_t used;
};

static void *place(struct block *block, const void *bytes, size_t size, size_t room)
{
	char *copy = block->bytes ? block->bytes + block->used : nullptr;

	block->used += roundup(room, sizeof(uint64_t));
	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}

static const char *place_text(struct block *block, const char *text, size_t length)
{
	char *copy = text ? place(block, text, length, length + 1) : nullptr;

	if (copy)
		copy[length] = '\0';
	return copy;
}

static const struct sonde_value *place_values(struct block *block, const struct sonde_value *values,
					      size_t count)
{
	size_t size = count * sizeof(*values);
	struct sonde_value *copies = place(block, values, size, size);

	for (size_t i = 0; i < count; i++) {
		const struct sonde_value *value = &values[i];
		struct sonde_value unused, *copy = copies ? &copies[i] : &unused;

		if (value->kind == SONDE_VALUE_STRUCT || value->kind == SONDE_VALUE_ARRAY)
			copy->as.members = place_values(block, value->as.members, value->length);
		else if (value->text)
			copy->text = place_text(block, value->text, value_text_length(value));
	}
	return copies;
}

static const struct sonde_frame *place_stack(struct block *block, const struct sonde_frame *frame)
{
	const struct sonde_frame *first = nullptr, **link = &first;

	for (; frame; frame = frame->caller) {
		struct sonde_frame *placed = place(block, frame, sizeof(*frame), sizeof(*frame));

		if (placed) {
			*link = placed;
			link = &placed->caller;
		}
	}
	return first;
}

static void place_hit(struct block *block, const struct hit *hit, struct hit *copy)
{
	*copy = *hit;
	copy->sample = nullptr;
	copy->public.comm =
		hit->public.comm ? place(block, hit->public.comm, COMM_SIZE, COMM_SIZE) : nullptr;
	copy->public.args = place_values(block, hit->public.args, hit->public.arg_count);
	copy->public.stack = place_stack(block, hit->public.stack);
}

struct hit *hit_copy(const struct hit *hit, size_t *size)
{
	struct block block = { .used = sizeof(*hit) };
	struct hit unused;

	place_hit(&block, hit, &unused);
	*size = block.used;
	struct hit *copy = malloc(block.used);
	if (copy)
		place_hit(&(struct block){ (char *)copy, sizeof(*hit) }, hit, copy);
	return copy;
}
