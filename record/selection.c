#include "record/selection.h"

#include <ctype.h>

enum { NS_PER_SECOND = 1000000000 };

/* Each reads what it can from *text, and is false if that is not what it is for. */
static bool read_number(const char **text, uint64_t most, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, 10);
	*text = end;
	return *number <= most;
}

static bool read_number_range(const char **text, struct interval *range)
{
	if (!read_number(text, INT32_MAX, &range->first))
		return false;
	range->last = range->first;
	if (**text != '-')
		return true;
	++*text;
	return read_number(text, INT32_MAX, &range->last);
}

/* Leaves *time as it is if there is none. */
static bool read_seconds(const char **text, uint64_t *time)
{
	if (!isdigit((unsigned char)**text))
		return true;
	if (!read_number(text, UINT64_MAX / NS_PER_SECOND - 1, time))
		return false;
	*time *= NS_PER_SECOND;
	if (**text != '.')
		return true;
	for (uint64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)*++*text) && unit;
	     unit /= 10)
		*time += unit * (uint64_t)(**text - '0');
	return true;
}

static bool read_time_range(const char **text, struct interval *range)
{
	*range = (struct interval){ 0, UINT64_MAX };
	if (!read_seconds(text, &range->first))
		return false;
	if (**text != ',')
		return true;
	++*text;
	return read_seconds(text, &range->last);
}

struct list_syntax {
	bool (*read)(const char **text, struct interval *range);
	char separator;
	const char *example;
};

static struct sonde_error *parse_list(const char *list, const char *what,
				      const struct list_syntax *syntax, struct interval_vec *ranges)
{
	for (const char *next = list; next; next = *next ? next + 1 : nullptr) {
		struct interval range;
		const char *start = next;

		if (!syntax->read(&next, &range) || next == start || range.first > range.last ||
		    (*next && *next != syntax->separator))
			return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_USAGE,
								     "'%s' is not a list of %s",
								     list, what),
						     "write it like %s", syntax->example);
		TRY(VEC_PUSH(ranges, range));
	}
	return nullptr;
}

struct sonde_error *selection_parse(const struct sonde_selection *given,
				    struct selection *selection)
{
	static const struct list_syntax numbers = { read_number_range, ',', "1,4-7" };
	static const struct list_syntax times = {
		read_time_range, ' ', "'19.5,20.25' (seconds, as hits show them), '19.5,' or ',20'"
	};

	selection->comms = given->comms;
	selection->is_narrowed =
		given->pids || given->tids || given->cpus || given->times || given->comms;
	TRY(parse_list(given->pids, "process IDs", &numbers, &selection->pids));
	TRY(parse_list(given->tids, "thread IDs", &numbers, &selection->tids));
	TRY(parse_list(given->cpus, "CPUs", &numbers, &selection->cpus));
	return parse_list(given->times, "time ranges", &times, &selection->times);
}

void selection_free(struct selection *selection)
{
	vec_free(&selection->pids);
	vec_free(&selection->tids);
	vec_free(&selection->cpus);
	vec_free(&selection->times);
}

static bool has_number(const struct interval_vec *ranges, uint64_t number)
{
	VEC_FOR_EACH(range, ranges)
		if (number >= range->first && number <= range->last)
			return true;
	return !ranges->count;
}

static bool has_name(const char *list, const char *name)
{
	for (size_t length = strlen(name);; list++) {
		const char *end = strchrnul(list, ',');

		if ((size_t)(end - list) == length && !memcmp(list, name, length))
			return true;
		if (!*(list = end))
			return false;
	}
}

bool selection_has(const struct selection *selection, const struct origin *origin, const char *comm)
{
	return has_number(&selection->pids, (uint32_t)origin->pid) &&
	       has_number(&selection->tids, (uint32_t)origin->tid) &&
	       has_number(&selection->cpus, (uint32_t)origin->cpu) &&
	       has_number(&selection->times, origin->time) &&
	       (!selection->comms || has_name(selection->comms, comm));
}
