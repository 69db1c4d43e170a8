/*
 * A witness shows that a page can be read. It is a string field, as only those tell whether they
 * were filled, and neither kind of string will do alone:
 *
 *	string  is certain in a uprobe and in kernel memory. But it takes up to 4096 bytes where
 *	        the memory has no zero, and a kprobe stores nothing for an empty one in user memory.
 *	symstr  is short whatever the memory holds, and works in user memory. But only kprobes have
 *	        it, and updated kernels of any series (6.1.197, 6.12.124) store nothing for a word
 *	        of zeros. Nothing tells beforehand whether a kernel is one of those.
 *
 * So a kprobe chooses by what is known of the memory. Structs and numbers have a zero byte nearby
 * and get strings, with symstrs beside them if they could be a program's. Data that may be one long
 * text gets symstrs, and a string only if the record has room for one of any length. If strings
 * overflow a record all the same, session/twins.h counts the hit as lost.
 * tests/guest/test_failed_reads.py pins all this.
 */
#include "probe/argument/requests.h"

enum {
	/* SYMBOL+OFFSET/SIZE [MODULE], for any name in C. */
	USUAL_SYMSTR = 160,
	/* What is allowed for a string in a struct, until its first zero. */
	USUAL_STRING = 64,
};

struct witness_plan {
	struct witness witnesses[MAX_WITNESSES];
	size_t count;
};

static void plan_witness(struct witness_plan *plan, int64_t offset, uint32_t size)
{
	plan->witnesses[plan->count++] =
		(struct witness){ .offset = (int32_t)offset, .size = size };
}

/* The span is at most a page long, so a witness at each end covers it. */
static struct witness_plan plan_witnesses(const struct site_requests *site,
					  const struct span_watch *watch)
{
	bool in_kernel = context_in_kernel(site->context);
	struct witness_plan plan = {};

	if (has_symstr(site) && watch->memory != MEMORY_KERNEL_STRUCT) {
		/* A symstr loads a word. It ends with the span, if that keeps it behind the
		 * pointer. */
		plan_witness(&plan, MAX(watch->end - 8, MIN(watch->start, 0)), sizeof(uint64_t));
		if (watch->end - watch->start > 8)
			plan_witness(&plan, watch->start, sizeof(uint64_t));
	}
	if (has_symstr(site) && watch->memory == MEMORY_DATA)
		return plan;
	/* At the top byte of a number a string is mostly empty, which suits all but user memory. */
	bool avoids_empty = in_kernel && !has_symstr(site) && watch->memory != MEMORY_KERNEL_STRUCT;

	if (!watch->is_scalar || !avoids_empty)
		plan_witness(&plan, watch->end - 1, 1);
	if (!watch->is_scalar || avoids_empty)
		plan_witness(&plan, watch->start, 1);
	return plan;
}

static struct request request_for(const struct site_requests *site, const struct witness *witness,
				  const char *text)
{
	if (witness->size > 1)
		return (struct request){ .kind = REQUEST_WITNESS,
					 .text = text,
					 .type = "symstr",
					 .most_bytes = USUAL_SYMSTR };
	if (has_symstr(site))
		return (struct request){ .kind = REQUEST_WITNESS,
					 .text = text,
					 .type = "string",
					 .most_bytes = USUAL_STRING };
	return (struct request){ .kind = REQUEST_LONG_WITNESS, .text = text, .type = "string" };
}

/* Pays for the witnesses that a watch needs and did not need before. */
static bool pay_for_growth(struct site_requests *site, const struct span_watch *before,
			   const struct span_watch *after, const char *text)
{
	struct witness_plan paid = before ? plan_witnesses(site, before) : (struct witness_plan){};
	struct witness_plan needed = plan_witnesses(site, after);

	for (size_t i = 0; i < needed.count; i++) {
		struct request request = request_for(site, &needed.witnesses[i], text);
		size_t match = 0;

		while (match < paid.count && paid.witnesses[match].size != needed.witnesses[i].size)
			match++;
		if (match < paid.count)
			paid.witnesses[match].size = 0;
		else if (!spend_on(site, &request))
			return false;
	}
	return true;
}

struct sonde_error *watch_span(struct site_requests *site, struct span_watch wanted,
			       const char *text, size_t *number)
{
	*number = 0;
	VEC_FOR_EACH(watch, &site->watches) {
		struct span_watch both = *watch;

		both.start = MIN(watch->start, wanted.start);
		both.end = MAX(watch->end, wanted.end);
		both.is_scalar &= wanted.is_scalar && wanted.start == watch->start &&
				  wanted.end == watch->end;
		if (watch->cpu != wanted.cpu || watch->memory != wanted.memory ||
		    both.end - both.start > SMALLEST_PAGE || !expr_equals(watch->base, wanted.base))
			continue;
		if (pay_for_growth(site, watch, &both, text)) {
			*watch = both;
			*number = (size_t)(watch - site->watches.items) + 1;
		}
		return nullptr;
	}
	if (!pay_for_growth(site, nullptr, &wanted, text))
		return nullptr;
	TRY(VEC_PUSH(&site->watches, wanted));
	*number = site->watches.count;
	return nullptr;
}

/* A witness that the kernel cannot take is left out, and what it would show counts as unread. */
static struct sonde_error *request_witness(struct site_requests *site,
					   const struct span_watch *watch, bool is_extra,
					   struct witness *witness)
{
	struct spelling spelling;

	TRY(spell_memory((struct fetch_speller){ site->context, watch->cpu },
			 (struct based_address){ watch->base, witness->offset }, false,
			 strlen("string"), &spelling));

	struct request request = request_for(site, witness, spelling.text);

	request.purpose = watch->purpose;
	if (is_extra && witness->size == 1) {
		request.kind = REQUEST_LONG_WITNESS;
		request.most_bytes = LONGEST_STRING;
	}
	if (!request.text || (is_extra && !spend_on(site, &request))) {
		*witness = (struct witness){};
		return nullptr;
	}
	witness->string.field = (uint32_t)site->requests.count;
	return VEC_PUSH(&site->requests, request);
}

struct sonde_error *request_witnesses(struct site_requests *site)
{
	VEC_FOR_EACH(watch, &site->watches) {
		struct witness_plan plan = plan_witnesses(site, watch);
		size_t paid = plan.count;

		/* It settles the cases that symstrs leave open, if the event has room for it. */
		if (has_symstr(site) && watch->memory == MEMORY_DATA)
			plan_witness(&plan, watch->end - 1, 1);
		for (size_t i = 0; i < plan.count; i++)
			TRY(request_witness(site, watch, i >= paid, &plan.witnesses[i]));
		memcpy(watch->witnesses, plan.witnesses, sizeof(plan.witnesses));
	}
	return nullptr;
}
