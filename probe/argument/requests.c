#include "probe/argument/requests.h"

enum {
	/* " NAME=" and ":TYPE", for a budget; the layout checks the real line. */
	FIELD_OVERHEAD = 20,
	/* For the names of the group and the event, which are not known yet. */
	NAMES_LENGTH = 2 * MAX_EVENT_NAME + 24,
};

size_t definition_head_length(const struct probe_place *place)
{
	const char *const parts[] = { place->path, place->module, place->symbol };
	size_t length = NAMES_LENGTH + 2 * sizeof("(0x0123456789)");

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		length += parts[i] ? MIN(strlen(parts[i]), MAX_DEFINITION_LINE / 4) : 0;
	return length;
}

static struct budget budget_of(const struct site_context *context, size_t percent)
{
	size_t line = MAX_DEFINITION_LINE - definition_head_length(&context->site->place) -
		      sizeof(" " SITE_FIELD "=\\9999999:u32 " LAST_STRING_FIELD "=$comm:string");
	size_t record = record_size_limit(&context->target->features);
	size_t spare = record / 2 - RECORD_HEADER_BYTES - 2 * COMM_SIZE;

	/* Half of the record stays for the one string that can be long. */
	return (struct budget){ (MAX_FIELDS - 2) * percent / 100,
				(MAX_FIXED_BYTES - 2 * sizeof(uint32_t)) * percent / 100,
				record / 2 + spare * percent / 100, line * percent / 100 };
}

struct site_requests site_requests_begin(struct site_context *context, struct arena *arena,
					 size_t percent)
{
	return (struct site_requests){ .context = context,
				       .arena = arena,
				       .left = budget_of(context, percent) };
}

void site_requests_free(struct site_requests *site)
{
	vec_free(&site->requests);
	vec_free(&site->watches);
	vec_free(&site->recipes);
}

struct site_requests_mark site_requests_mark(const struct site_requests *site)
{
	return (struct site_requests_mark){ site->left, site->requests.count, site->watches.count,
					    site->recipes.count };
}

void site_requests_undo(struct site_requests *site, struct site_requests_mark mark)
{
	site->left = mark.left;
	site->requests.count = mark.requests;
	site->watches.count = mark.watches;
	site->recipes.count = mark.recipes;
}

static struct budget cost_of(const struct request *request)
{
	size_t fixed = request->type ? sizeof(uint32_t) : (size_t)request->unit * request->count;

	if (request->kind == REQUEST_OWN_FIELD)
		return (struct budget){};
	return (struct budget){ 1, fixed, fixed + request->most_bytes,
				strlen(request->text) + FIELD_OVERHEAD };
}

static bool covers(struct budget left, struct budget cost)
{
	return cost.fields <= left.fields && cost.fixed_bytes <= left.fixed_bytes &&
	       cost.record_bytes <= left.record_bytes && cost.line_length <= left.line_length;
}

bool can_afford(const struct site_requests *site, const struct request *request)
{
	return covers(site->left, cost_of(request));
}

bool spend_on(struct site_requests *site, const struct request *request)
{
	struct budget cost = cost_of(request);

	if (!covers(site->left, cost))
		return false;
	site->left.fields -= cost.fields;
	site->left.fixed_bytes -= cost.fixed_bytes;
	site->left.record_bytes -= cost.record_bytes;
	site->left.line_length -= cost.line_length;
	return true;
}

bool has_room_for_text(const struct site_requests *site)
{
	return covers(site->left, (struct budget){ 24, 768, 1280, 1024 });
}

size_t find_request(const struct site_requests *site, const struct request *wanted)
{
	size_t index = 0;

	VEC_FOR_EACH(request, &site->requests) {
		if (request->kind == wanted->kind && request->unit == wanted->unit &&
		    request->count == wanted->count && string_equals(request->type, wanted->type) &&
		    string_equals(request->text, wanted->text))
			break;
		index++;
	}
	return index;
}
