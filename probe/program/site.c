/* From a point in the code to a place for a uprobe. */
#include "dwarf/stack_frames.h"
#include "probe/program/go.h"
#include "probe/program/placement.h"
#include "probe/program/program.h"
#include "value/abi.h"

struct site site_of_point(const struct site_search *search, const struct code_point *point,
			  enum site_role role)
{
	return (struct site){
		.binary = search->file->binary,
		.point = *point,
		.role = role,
		.place = { .kind = PROBE_USER, .path = search->file->path },
	};
}

/* The stack pointer from before the call. NULL if memory ran out. */
static const struct expr *site_frame_address(const struct site *site, struct arena *arena)
{
	const struct arch *arch = binary_arch(site->binary);
	struct frame_rule rule;

	if (site->moment != MOMENT_AT_ADDRESS)
		return abi_frame_at_entry(arch, arena);
	if (frame_rule_at(site->binary, site->point.address, &rule))
		return expr_offset(arena, expr_leaf(arena, EXPR_REGISTER, rule.base),
				   (int64_t)rule.offset);
	/* Without DWARF, an entry is never past the prologue. */
	if (site->point.is_entry && !site->point.subprogram)
		return abi_frame_at_entry(arch, arena);
	return expr_unavailable(arena, "no call frame information covers this address");
}

static struct sonde_error *set_goroutine_frame(const struct site_search *search, struct site *site)
{
	const struct expr *frame = site_frame_address(site, search->arena);

	TRY_ALLOC(frame);
	TRY(go_make_frame(site->binary, site->point.entry_address, search->arena, &frame));
	if (frame && frame->kind != EXPR_UNAVAILABLE)
		site->process_wide_frame = frame;
	return nullptr;
}

struct sonde_error *site_add(struct site_search *search, struct site site)
{
	bool needs_frame =
		search->spec->timing == TIMING_CALL || search->spec->kind == POINT_EVERY_LINE;
	struct placement placement;

	if (site.skipped)
		return VEC_PUSH(search->sites, site);
	TRY(placement_find(&search->program->code, site.binary, &site.point, &placement));
	site.skipped = placement.refusal;
	/* These two look at the very instruction. */
	if (placement.address != site.point.address && (site.condition || site.place.is_return))
		site.skipped = "uprobes cannot go on the instruction there";
	if (search->spec->is_temporary && search->spec->kind == POINT_ENTRY &&
	    !site.place.is_return && placement.address == site.point.entry_address &&
	    !site.point.is_inlined)
		placement_pass_landing_pad(site.binary, &placement);
	site.stale_registers |= placement.stale_registers;
	site.has_stale_memory = placement.has_stale_memory;
	site_mind_early_probe(&site);
	if (!site.skipped && !binary_offset_of(site.binary, placement.address, &site.place.offset))
		site.skipped = "the file holds no code there";
	if (!site.skipped && needs_frame && is_go_binary(site.binary))
		TRY(set_goroutine_frame(search, &site));
	return VEC_PUSH(search->sites, site);
}
