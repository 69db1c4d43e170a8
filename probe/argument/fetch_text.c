#include "probe/argument/fetch_text.h"

#include <inttypes.h>

/* The kernel runs 16 steps for one fetch, and documents 12 loads as safe. */
enum { MAX_LOADS = 12 };

static const char reason_stale[] =
	"the probe had to go on a neighbouring instruction, where it may differ";

struct fetch_writer {
	struct fetch_speller speller;
	struct text text;
	size_t loads;
	const char *reason;
};

static void fetch_writer_free(struct fetch_writer *writer)
{
	text_free(&writer->text);
}

struct based_address split_address(const struct expr *address)
{
	if (address->kind == EXPR_ADD && address->operands[1]->kind == EXPR_CONSTANT)
		return (struct based_address){ address->operands[0],
					       (int64_t)address->operands[1]->value };
	return (struct based_address){ address, 0 };
}

static void write_entry_register(struct fetch_writer *writer, uint64_t number)
{
	const struct site_context *context = writer->speller.context;
	const struct arch *arch = context->target->arch;

	if (!context_in_kernel(context) || !context->site->place.is_return) {
		writer->reason = context->site->moment == MOMENT_AT_ADDRESS
					 ? REASON_OPTIMIZED_OUT
					 : "it was in a register only at the function's entry";
		return;
	}
	for (uint8_t i = 0; i < arch->argument_register_count; i++) {
		if (arch->argument_registers[i] == number &&
		    context->target->features.arguments_at_return) {
			text_printf(&writer->text, "$arg%d", i + 1);
			return;
		}
	}
	writer->reason = "this kernel does not keep it until the return";
}

static void write_register(struct fetch_writer *writer, uint64_t number)
{
	const struct arch *arch = writer->speller.context->target->arch;
	const char *name = arch_register_name(arch, number);

	if (number < arch->register_count &&
	    writer->speller.context->site->stale_registers >> number & 1)
		writer->reason = reason_stale;
	else if (name)
		text_printf(&writer->text, "%%%s", name);
	else
		writer->reason = number >= arch->first_vector_register
					 ? REASON_VECTOR_REGISTER
					 : "in a register that the kernel cannot fetch";
}

static struct sonde_error *write_memory(struct fetch_writer *writer, struct based_address place,
					bool in_user_memory);

static struct sonde_error *write_word(struct fetch_writer *writer, const struct expr *word)
{
	if (word->kind == EXPR_LOAD && word->value == sizeof(uint64_t))
		return write_memory(writer, split_address(word->operands[0]), false);
	if (word->kind == EXPR_REGISTER)
		write_register(writer, word->value);
	else if (word->kind == EXPR_ENTRY_REGISTER)
		write_entry_register(writer, word->value);
	else if (word->kind == EXPR_FIELD && word->value == RAW_WORD)
		text_add(&writer->text, word->text);
	else if (word->kind == EXPR_PER_CPU_OFFSET)
		text_printf(&writer->text, "@__per_cpu_offset+%" PRIu32, writer->speller.cpu * 8);
	else if (word->kind == EXPR_UNAVAILABLE)
		writer->reason = word->text;
	else if (word->kind == EXPR_FIELD)
		writer->reason = "the kernel gives it only as a whole";
	else
		writer->reason = "its address takes arithmetic that the kernel cannot do";
	return nullptr;
}

static struct sonde_error *write_memory(struct fetch_writer *writer, struct based_address place,
					bool in_user_memory)
{
	const struct site_context *context = writer->speller.context;
	uint64_t address = place.base->value + (uint64_t)place.offset;

	if (context->site->has_stale_memory) {
		writer->reason = reason_stale;
		return nullptr;
	}
	writer->loads++;
	if (place.base->kind == EXPR_ADDRESS)
		return context->target->ops->fetch_global(context->target, context->site, address,
							  &writer->text, &writer->reason);
	if (place.base->kind == EXPR_CONSTANT) {
		text_printf(&writer->text, "@0x%" PRIx64, address);
	} else if (place.offset != (int32_t)place.offset) {
		writer->reason = "its offset is too large for the kernel";
	} else if (place.base->kind == EXPR_SYMBOL) {
		text_printf(&writer->text, "@%s", place.base->text);
		if (place.offset)
			text_printf(&writer->text, "%+" PRId64, place.offset);
	} else {
		text_printf(&writer->text, "%c%s%" PRId64 "(", place.offset < 0 ? '-' : '+',
			    in_user_memory ? "u" : "", imaxabs(place.offset));
		TRY(write_word(writer, place.base));
		text_add_char(&writer->text, ')');
	}
	return nullptr;
}

static struct sonde_error *finish(struct fetch_writer *writer, size_t type_length,
				  struct spelling *spelling)
{
	*spelling = (struct spelling){ .reason = writer->reason };
	if (!spelling->reason &&
	    (writer->text.length + 1 + type_length > MAX_FETCH_TEXT || writer->loads > MAX_LOADS))
		spelling->reason = REASON_TOO_LONG;
	if (!spelling->reason)
		TRY_ALLOC(spelling->text =
				  text_keep(&writer->text, writer->speller.context->scratch));
	return nullptr;
}

struct sonde_error *spell_word(struct fetch_speller speller, const struct expr *word,
			       struct spelling *spelling)
{
	AUTO(fetch_writer_free) struct fetch_writer writer = { .speller = speller };

	TRY(write_word(&writer, word));
	return finish(&writer, strlen("x64"), spelling);
}

struct sonde_error *spell_memory(struct fetch_speller speller, struct based_address place,
				 bool in_user_memory, size_t type_length, struct spelling *spelling)
{
	AUTO(fetch_writer_free) struct fetch_writer writer = { .speller = speller };
	const struct site_context *context = speller.context;

	/* Without the mark, the kernel tells user memory from its own by the address. */
	TRY(write_memory(&writer, place,
			 in_user_memory && context_in_kernel(context) &&
				 context->target->features.user_memory));
	return finish(&writer, type_length, spelling);
}

const struct expr *low_bits_source(const struct expr *word, uint64_t bits)
{
	uint64_t mask = low_bits(UINT64_MAX, (unsigned int)MIN(bits, 64));

	while ((word->kind == EXPR_SIGN_EXTEND && word->value >= bits) ||
	       (word->kind == EXPR_AND && word->operands[1]->kind == EXPR_CONSTANT &&
		(word->operands[1]->value & mask) == mask))
		word = word->operands[0];
	return word;
}
