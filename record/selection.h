/* --pid, --tid, --comm, --cpu and --time. */
#ifndef RECORD_SELECTION_H
#define RECORD_SELECTION_H

#include "record/sample.h"

struct interval {
	uint64_t first;
	uint64_t last;
};
struct interval_vec VEC_OF(struct interval);

/* An empty list selects everything, so a zeroed selection does. */
struct selection {
	struct interval_vec pids;
	struct interval_vec tids;
	struct interval_vec cpus;
	struct interval_vec times;
	const char *comms;
	bool is_narrowed;
};

/* SONDE_ERROR_USAGE for a list that does not parse. Free the selection whatever the outcome. */
struct sonde_error *selection_parse(const struct sonde_selection *given,
				    struct selection *selection);
void selection_free(struct selection *selection);

bool selection_has(const struct selection *selection, const struct origin *origin,
		   const char *comm);

static inline bool selection_has_hit(const struct selection *selection, const struct sonde_hit *hit)
{
	struct origin origin = origin_of_hit(hit);

	return selection_has(selection, &origin, hit->comm);
}

#endif
