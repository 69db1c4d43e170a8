/*
 * A return is probed at the function's own exits, which harms nothing and works at any depth. The
 * kernel's return probe is used in two cases only: to see the result after a tail call, where it is
 * shown to be exact, and when the exits cannot be found, where it is shown to be harmless.
 */
#include "probe/program/exits.h"
#include "probe/program/program.h"
#include "probe/program/return_probe.h"

/* The exits of a function, with those of the pieces that it ends in. */
struct returns {
	struct site_search *search;
	enum site_role role;
	struct function_code code;
	struct site_vec sites;
	struct address_vec followed;
	bool has_tail_call;
};

static void returns_free(struct returns *returns)
{
	code_free(&returns->code);
	vec_free(&returns->sites);
	vec_free(&returns->followed);
}

/* In the function that is left, even where the instruction comes from one inlined into it. */
static struct sonde_error *move_to_exit(struct binary *binary, uint64_t address,
					struct code_point *point)
{
	AUTO_VEC struct place_vec places = {};

	point->address = point->statement_end = address;
	point->view = LAST_VIEW;
	point->is_entry = false;
	if (point->subprogram)
		TRY(places_at(binary, address, &places));
	if (places.count && places.items[places.count - 1].line) {
		point->place.file = places.items[places.count - 1].file;
		point->place.line = places.items[places.count - 1].line;
	}
	return nullptr;
}

static struct sonde_error *add_exit(struct returns *returns, const struct code_point *function,
				    const struct function_exit *way_out,
				    const struct expr *provided)
{
	struct site site = site_of_point(returns->search, function, returns->role);
	bool is_tail_call = way_out->kind == EXIT_TAIL_CALL;

	site.moment = is_tail_call ? MOMENT_BEFORE_TAIL_CALL : MOMENT_BEFORE_RETURN;
	site.condition = way_out->condition ? way_out->condition : provided;
	if (way_out->condition && provided)
		TRY_ALLOC(site.condition = expr_binary(returns->search->arena, EXPR_AND,
						       way_out->condition, provided));
	if (site.condition && site.condition->kind == EXPR_UNAVAILABLE)
		site.skipped = site.condition->text;
	/* An epilogue that several functions share is still to come. */
	if (way_out->has_live_frame)
		site.stale_registers = UINT64_C(1) << binary_arch(site.binary)->stack_pointer;
	returns->has_tail_call |= is_tail_call;
	TRY(move_to_exit(site.binary, way_out->address, &site.point));
	return VEC_PUSH(&returns->sites, site);
}

static struct sonde_error *point_of_piece(struct binary *binary, const struct code_point *head,
					  uint64_t address, struct code_point *piece)
{
	TRY(point_at(binary, address, piece));
	piece->function = piece->subprogram;
	piece->is_inlined = false;
	piece->place = head->place;
	piece->function_line = head->function_line;
	piece->caveat = head->caveat;
	return nullptr;
}

static struct sonde_error *follow_tail_call(struct returns *returns, const struct code_point *head,
					    uint64_t address, bool *is_followed)
{
	struct site_search *search = returns->search;
	AUTO(code_free) struct function_code code = {};
	AUTO_VEC struct exit_vec exits = {};
	const struct expr *came_from_head;
	struct code_point piece;

	*is_followed = true;
	VEC_FOR_EACH(known, &returns->followed)
		if (*known == address)
			return nullptr;
	TRY(piece_follow(&search->program->pieces, &returns->code, address, search->arena,
			 is_followed, &came_from_head));
	if (!*is_followed)
		return nullptr;
	TRY(point_of_piece(search->file->binary, head, address, &piece));
	TRY(code_read(&code, search->file->binary, &piece));
	TRY(exits_find(&code, search->arena, &exits));
	*is_followed = code.is_understood && code.entry == address;
	/* A piece that starts the function again would be taken for its return twice. */
	VEC_FOR_EACH(way_out, &exits)
		*is_followed &= way_out->target != returns->code.entry;
	if (!*is_followed)
		return nullptr;
	VEC_FOR_EACH(way_out, &exits)
		TRY(add_exit(returns, &piece, way_out, came_from_head));
	return VEC_PUSH(&returns->followed, address);
}

static struct sonde_error *find_exits(struct returns *returns, const struct code_point *entry)
{
	AUTO_VEC struct exit_vec exits = {};

	TRY(exits_find(&returns->code, returns->search->arena, &exits));
	VEC_FOR_EACH(way_out, &exits) {
		bool is_followed = false;

		if (way_out->target)
			TRY(follow_tail_call(returns, entry, way_out->target, &is_followed));
		if (!is_followed)
			TRY(add_exit(returns, entry, way_out, nullptr));
	}
	return nullptr;
}

static struct site return_probe_site(const struct returns *returns, const struct code_point *entry)
{
	struct site site = site_of_point(returns->search, entry, returns->role);

	site.point.address = entry->entry_address;
	site.moment = MOMENT_AFTER_RETURN;
	site.place.is_return = true;
	return site;
}

static struct sonde_error *add_without_exits(struct returns *returns,
					     const struct code_point *entry)
{
	struct site site = return_probe_site(returns, entry);
	bool is_harmless;

	TRY(return_probe_is_harmless(returns->search->file, &is_harmless));
	site.point.caveat = "its exits cannot be decoded, so the kernel's return probe is used, "
			    "which misses returns more than 64 calls deep";
	if (!is_harmless || frame_is_live(&returns->code, entry->entry_address))
		site.skipped = "its exits cannot be decoded, and the kernel's return probe could "
			       "crash the program";
	return site_add(returns->search, site);
}

/* Compilers keep the code of functions apart. Assembly does not always. */
static struct sonde_error *set_caveat(const struct function_code *code, struct code_point *function)
{
	const char *file = function->subprogram ? function->place.file : nullptr;
	bool is_shared = false;

	if (string_equals(function->caveat, CAVEAT_LOOP_AT_ENTRY))
		function->caveat = nullptr;
	if (!file || ends_with(file, ".S") || ends_with(file, ".s"))
		TRY(code_is_entered_sideways(code, &is_shared));
	if (is_shared)
		function->caveat =
			"another function ends in this one's code, so its returns are counted too";
	return nullptr;
}

struct sonde_error *sites_add_returns(struct site_search *search, const struct code_point *entry,
				      enum site_role role)
{
	AUTO(returns_free) struct returns returns = { .search = search, .role = role };
	struct code_point function = *entry;
	bool is_exact = false;

	TRY(code_read(&returns.code, search->file->binary, entry));
	if (!returns.code.is_understood)
		return add_without_exits(&returns, entry);
	TRY(set_caveat(&returns.code, &function));
	TRY(find_exits(&returns, &function));
	if (returns.has_tail_call)
		TRY(return_probe_is_exact(search->file, &returns.code, &is_exact));
	if (is_exact)
		return site_add(search, return_probe_site(&returns, entry));
	if (!returns.sites.count) {
		struct site site = site_of_point(search, entry, role);

		site.skipped = "the function never returns";
		return site_add(search, site);
	}
	VEC_FOR_EACH(site, &returns.sites)
		TRY(site_add(search, *site));
	return nullptr;
}
