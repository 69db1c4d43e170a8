#include "probe/program/pieces.h"

#include "dwarf/demangle.h"
#include "probe/program/jump_condition.h"

enum { MAX_CALLERS = 48 };

static const char *const text_sections[] = { ".text", ".text.hot", ".text.unlikely",
					     ".text.startup", ".text.exit" };

void piece_references_free(struct piece_references *references)
{
	vec_free(&references->sorted);
	references->binary = nullptr;
}

static bool is_part(const char *name)
{
	return name && strstr(name, ".part.") && !strstr(name, ".cold");
}

static struct sonde_error *scan_section(struct piece_references *references, struct binary *binary,
					struct section section, const struct address_vec *pieces)
{
	struct address_range range = { section.address, section.address + section.size };
	struct branch_scan scan = branch_scan_over(binary, range);
	struct branch_candidate candidate;

	while (branch_scan_next(&scan, &candidate))
		if (bsearch(&candidate.target, pieces->items, pieces->count,
			    sizeof(candidate.target), compare_addresses))
			TRY(VEC_PUSH(&references->sorted, candidate));
	return nullptr;
}

static struct sonde_error *find_references(struct piece_references *references,
					   struct binary *binary)
{
	AUTO_VEC struct address_vec pieces = {};
	struct section section;
	size_t count;

	piece_references_free(references);
	TRY(binary_symbol_count(binary, &count));
	for (size_t i = 0; i < count; i++) {
		struct symbol symbol = binary_symbol(binary, i);

		if (is_part(symbol.name))
			TRY(VEC_PUSH(&pieces, symbol.address));
	}
	for (size_t i = 0; pieces.count && i < ARRAY_SIZE(text_sections); i++)
		if (binary_section_named(binary, text_sections[i], &section))
			TRY(scan_section(references, binary, section, &pieces));
	VEC_SORT(&references->sorted, compare_addresses);
	references->binary = binary;
	return nullptr;
}

static struct sonde_error *is_piece_of(const struct function_code *head, uint64_t address,
				       bool *is_piece)
{
	struct symbol piece, whole;

	TRY(binary_symbol_at(head->binary, address, &piece));
	TRY(binary_symbol_at(head->binary, head->entry, &whole));
	*is_piece = is_part(piece.name) && piece.address == address && whole.name &&
		    !symbol_is_piece(whole.name);
	if (!*is_piece)
		return nullptr;

	/* By address, since the head may have aliases. */
	AUTO_VEC struct symbol_vec heads = {};
	AUTO_FREE char *stem = strndup(piece.name, symbol_stem_length(piece.name));
	TRY_ALLOC(stem);
	TRY(binary_symbols_named(head->binary, stem, &heads));
	*is_piece = false;
	VEC_FOR_EACH(symbol, &heads)
		*is_piece |= symbol->address == head->entry;
	return nullptr;
}

/* Appends the addresses to which the piece's calls return. Fails to follow if another jumps to it.
 */
static struct sonde_error *find_callers(const struct piece_references *references,
					const struct function_code *head, uint64_t piece,
					struct address_vec *returns, bool *can_follow)
{
	const struct branch_candidate *all = references->sorted.items;
	AUTO(code_free) struct function_code user = {};
	bool has_head = false;

	for (size_t i = COUNT_UP_TO(all, references->sorted.count, target, piece);
	     *can_follow && i-- && all[i].target == piece;) {
		const struct instruction *at;

		TRY(branch_confirm(&user, head->binary, all[i], &at));
		if (!at && user.is_understood)
			continue;
		if (at && at->kind == INSTRUCTION_CALL)
			TRY(VEC_PUSH(returns, instruction_end(at)));
		else if (code_holds(head, all[i].last_byte))
			has_head = true;
		else
			*can_follow = user.entry == piece;
		*can_follow &= returns->count <= MAX_CALLERS;
	}
	*can_follow &= has_head;
	return nullptr;
}

struct sonde_error *piece_follow(struct piece_references *references,
				 const struct function_code *head, uint64_t address,
				 struct arena *arena, bool *can_follow,
				 const struct expr **condition)
{
	const struct arch *arch = binary_arch(head->binary);
	AUTO_VEC struct address_vec returns = {};

	*condition = nullptr;
	TRY(is_piece_of(head, address, can_follow));
	if (!*can_follow)
		return nullptr;
	if (references->binary != head->binary)
		TRY(find_references(references, head->binary));
	TRY(find_callers(references, head, address, &returns, can_follow));
	if (!returns.count)
		return nullptr;

	const struct expr *return_address =
		arch->return_address_size
			? expr_load(arena, expr_leaf(arena, EXPR_REGISTER, arch->stack_pointer),
				    arch->return_address_size)
			: expr_leaf(arena, EXPR_REGISTER, ARM64_LINK_REGISTER);
	const struct expr *was_called = expr_constant(arena, 0);
	VEC_FOR_EACH(caller, &returns)
		was_called = expr_binary(arena, EXPR_OR, was_called,
					 expr_binary(arena, EXPR_EQUAL, return_address,
						     expr_leaf(arena, EXPR_ADDRESS, *caller)));
	TRY_ALLOC(*condition = condition_negated(arena, was_called));
	return nullptr;
}
