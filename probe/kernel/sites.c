/* From points in the code to kprobes and return probes, each checked and given its place. */
#include "dwarf/flow.h"
#include "dwarf/instruction.h"
#include "probe/kernel/tables.h"

/*
 * A return probe holds a slot for each call in progress, and misses the returns beyond them. The
 * kernel's default is a handful, which tasks that sleep soon use up. Slots are allocated
 * beforehand, so the return probes of one spec share a budget.
 */
enum {
	MOST_SLOTS = 4096, /* the kernel's limit */
	ENOUGH_SLOTS = 512,
	FEWEST_SLOTS = 64,
	SLOT_BYTES = 64,
	SLOT_BYTES_PER_CPU = 8,
	BUDGET_FOR_MOST = 2 << 20,
	BUDGET_FOR_ENOUGH = 64 << 20,
};

static uint32_t slots_for(size_t return_probes, uint32_t cpus)
{
	size_t cost = return_probes * (SLOT_BYTES + SLOT_BYTES_PER_CPU * (size_t)cpus);
	size_t slots = MAX(BUDGET_FOR_MOST / cost, MIN(BUDGET_FOR_ENOUGH / cost, ENOUGH_SLOTS));

	return (uint32_t)MIN(MAX(slots, MAX(FEWEST_SLOTS, 2 * cpus)), MOST_SLOTS);
}

static bool needs_slots(const struct site *site)
{
	return site->place.is_return && !site->skipped;
}

static void share_slots(struct site *sites, size_t count, uint32_t cpus)
{
	size_t return_probes = 0;

	for (size_t i = 0; i < count; i++)
		return_probes += needs_slots(&sites[i]);
	for (size_t i = 0; i < count; i++)
		if (needs_slots(&sites[i]))
			sites[i].place.max_active = slots_for(return_probes, cpus);
}

struct finder {
	struct kernel_target *kernel;
	const struct spec_point *spec;
	struct arena *arena;
	struct site_vec *sites;
};

/* *next is the first later instruction of the site's statement that can be probed, or 0. */
static struct sonde_error *find_next_in_statement(struct finder *finder, struct image *image,
						  const struct site *site, uint64_t *next,
						  bool *passes_jump_label)
{
	struct instruction instruction;
	uint64_t address = site->point.address;

	*next = 0;
	*passes_jump_label = false;
	for (const char *reason = site->skipped; reason;) {
		if (!instruction_at(image->binary, address, &instruction) ||
		    !instruction_falls_through(&instruction))
			return nullptr;
		*passes_jump_label |= string_equals(reason, JUMP_LABEL_REASON);
		address = instruction_end(&instruction);
		if (address >= site->point.statement_end)
			return nullptr;
		TRY(kprobe_check_instruction(finder->kernel, image, address, &reason));
	}
	*next = address;
	return nullptr;
}

/*
 * *previous is the instruction before the site if that runs exactly as often, or else 0. Ahead of a
 * store, no value in memory can be trusted, so that is the last resort.
 */
static struct sonde_error *find_only_way_in(struct finder *finder, struct image *image,
					    const struct site *site, bool is_last_resort,
					    uint64_t *previous)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_VEC struct range_vec ranges = {};
	const struct code_point *point = &site->point;
	struct address_range here = { point->address, point->address + 1 };
	enum answer by_jump_label, by_fault;
	struct instruction before;
	struct flow *flow;
	const char *reason;

	*previous = 0;
	TRY(image_table_has(image, TABLE_JUMP_TARGETS, here, &by_jump_label));
	TRY(image_table_has(image, TABLE_FIXUPS, here, &by_fault));
	if (point->early_for || by_jump_label != ANSWER_NO || by_fault != ANSWER_NO)
		return nullptr;
	TRY(point_function_ranges(image->binary, point, &ranges));
	TRY(flow_build(image->binary, ranges.items, ranges.count, point->entry_address, &arena,
		       &flow));
	const struct flow_step *step = flow_step_at(flow, point->address);
	if (!step || !flow_only_falls_into(flow, step) ||
	    !instruction_at(image->binary, step[-1].address, &before) ||
	    (before.kind != INSTRUCTION_PLAIN && before.kind != INSTRUCTION_NOP) ||
	    (before.writes_memory && !is_last_resort))
		return nullptr;
	TRY(kprobe_check_instruction(finder->kernel, image, before.address, &reason));
	if (!reason)
		*previous = before.address;
	return nullptr;
}

/*
 * A site whose instruction is refused moves along its statement. A jump label may jump past the
 * rest of that, so there the instruction before is better, where it keeps the count exact.
 */
static struct sonde_error *move_site(struct finder *finder, struct image *image, struct site *site)
{
	struct code_point *point = &site->point;
	uint64_t next, previous = 0;
	bool may_be_jumped;

	TRY(find_next_in_statement(finder, image, site, &next, &may_be_jumped));
	if (!next || may_be_jumped)
		TRY(find_only_way_in(finder, image, site, !next, &previous));
	if (previous) {
		point->early_for = point->address;
		point->address = previous;
	} else if (next) {
		point->address = next;
		point->view = 0;
		if (may_be_jumped && !point->caveat)
			point->caveat =
				"it is probed after a jump label, and is missed while that jumps";
	}
	if (previous || next)
		site->skipped = nullptr;
	return nullptr;
}

/* In a glob, an alias would count each call of its function a second time. */
static struct sonde_error *leave_alias_to_kernel(struct finder *finder, struct image *image,
						 struct site *site)
{
	bool may_be_alias = false;

	if (string_equals(site->skipped, UNLISTED_REASON) && !spec_point_is_glob(finder->spec))
		TRY(kprobe_may_be_alias(finder->kernel, image, site->point.address, &may_be_alias));
	if (may_be_alias) {
		site->skipped = nullptr;
		finder->kernel->unchecked |= UNCHECKED_ALIAS;
	}
	return nullptr;
}

static struct sonde_error *check_site(struct finder *finder, struct image *image, struct site *site)
{
	struct kernel_target *kernel = finder->kernel;
	bool is_return = site->moment == MOMENT_AFTER_RETURN;
	bool is_exact = finder->spec->kind == POINT_OFFSET || finder->spec->kind == POINT_ADDRESS;

	TRY(kprobe_check_function(kernel, image, site->point.address, &site->skipped));
	TRY(leave_alias_to_kernel(finder, image, site));
	if (!site->skipped && is_return)
		TRY(kprobe_check_return(kernel, image, site->point.address, &site->skipped));
	if (!site->skipped && is_exact)
		TRY(kprobe_check_boundary(image, site->point.address, finder->arena,
					  &site->skipped));
	if (site->skipped)
		return nullptr;
	TRY(kprobe_check_instruction(kernel, image, site->point.address, &site->skipped));
	if (site->skipped && !is_return && !is_exact)
		TRY(move_site(finder, image, site));
	if (site->skipped)
		return nullptr;
	return kprobe_place(kernel, image, site->point.address, is_return, &site->place,
			    &site->skipped);
}

static struct sonde_error *add_site(struct finder *finder, const struct found_point *found,
				    enum site_role role)
{
	struct site site = { .binary = found->image->binary, .point = found->point, .role = role };

	if (role != ROLE_POINT && site.point.is_inlined) {
		site.skipped = "an inlined copy has no return of its own";
		return VEC_PUSH(finder->sites, site);
	}
	if (role == ROLE_RETURN || role == ROLE_CALL_RETURN) {
		site.moment = MOMENT_AFTER_RETURN;
		/* Any other place stays where it is, to be refused. */
		if (site.point.is_entry && site.point.address != site.point.entry_address) {
			site.point.address = site.point.entry_address;
			site.point.view = 0;
		}
	}
	TRY(check_site(finder, found->image, &site));
	site_mind_early_probe(&site);
	return VEC_PUSH(finder->sites, site);
}

static struct sonde_error *add_sites(struct finder *finder, const struct found_point *found)
{
	switch (finder->spec->timing) {
	case TIMING_RETURN:
		return add_site(finder, found, ROLE_RETURN);
	case TIMING_CALL:
		TRY(add_site(finder, found, ROLE_CALL_ENTRY));
		return add_site(finder, found, ROLE_CALL_RETURN);
	default:
		return add_site(finder, found, ROLE_POINT);
	}
}

/* The linker keeps the code and DWARF of an overridden weak function, but nothing reaches it. */
static void drop_dead_code(struct site_vec *sites, size_t first)
{
	size_t kept = first;

	for (size_t i = first; i < sites->count; i++)
		if (!string_equals(sites->items[i].skipped, OVERRIDDEN_REASON))
			sites->items[kept++] = sites->items[i];
	if (kept > first)
		sites->count = kept;
}

struct sonde_error *kernel_find_sites(struct sonde_target *target, const struct spec_point *point,
				      struct arena *arena, struct site_vec *sites)
{
	struct finder finder = { kernel_of(target), point, arena, sites };
	AUTO_VEC struct found_vec found = {};
	size_t first = sites->count;

	if (point->kind == POINT_MARKER)
		return error_at(
			sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_USAGE, "a kernel has no SDT markers"),
				"name a program with -x, or record a tracepoint with -e GROUP:NAME"),
			point->text, point->span);
	TRY(kernel_find_points(finder.kernel, point, arena, &found));
	VEC_FOR_EACH(each, &found) {
		if (each->image->module && !each->image->is_loaded)
			finder.kernel->unchecked |= UNCHECKED_MODULE;
		TRY(add_sites(&finder, each));
	}
	drop_dead_code(sites, first);
	share_slots(sites->items + first, sites->count - first, target->features.possible_cpus);
	return nullptr;
}
