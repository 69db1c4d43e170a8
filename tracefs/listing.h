/* The kprobes and uprobes that are installed, whoever made them. */
#ifndef TRACEFS_LISTING_H
#define TRACEFS_LISTING_H

#include "base/hash.h"
#include "base/vec.h"
#include "tracefs/definition.h"

struct listed_site {
	struct listed_site *next; /* of the same event */
	struct listed_event *event;
	const char *line;
	struct definition definition;
};

struct listed_event {
	const char *full_name; /* GROUP:NAME */
	const char *group;
	const char *name;
	enum probe_kind kind;
	struct listed_site *sites, *last_site;
	/* Changes with any of its lines. */
	uint64_t digest;
	/* System-wide, since it was defined. Zero until a profile is read. */
	uint64_t hits;
	uint64_t missed;
	UT_hash_handle hh;
};

/* A zeroed one is empty. */
struct listing {
	struct listed_event *events; /* in the order in which they were defined */
	struct VEC_OF(struct listed_site *) sites;
	struct arena arena;
};

#define LISTING_FOR_EACH(event, listing) \
	for (struct listed_event * (event) = (listing)->events; (event); (event) = (event)->hh.next)

/* Reads the events anew. A kind of probe that the kernel lacks has none. */
struct sonde_error *listing_read(int tracefs, struct listing *listing);

/* Adds the counts of kprobe_profile and uprobe_profile. */
struct sonde_error *listing_read_counts(int tracefs, struct listing *listing);

/* The parsers behind those two. They cut up text, and pass over what they do not understand. */
struct sonde_error *listing_parse(struct listing *listing, enum probe_kind kind, char *text);
void listing_parse_counts(struct listing *listing, enum probe_kind kind, char *text);

struct listed_event *listing_find(const struct listing *listing, const char *group,
				  const char *name);

void listing_free(struct listing *listing);
#define AUTO_LISTING AUTO(listing_free)

#endif
