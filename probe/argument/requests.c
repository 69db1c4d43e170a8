#include "probe/argument/requests.h"

/* " NAME=" and ":TYPE", for a budget; the layout checks the real line. */
enum { FIELD_OVERHEAD = 20 };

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
		return (struct budget){ 0 };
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
