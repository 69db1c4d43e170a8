/*
 * What sonde knows of the lasting probes that it added: one file a probe in /run/sonde, which ends
 * at a reboot as the probes do. Any tool may delete or redefine an event, so a file applies only
 * while the IDs and the definitions of its events are those that it recorded.
 */
#ifndef SESSION_STORE_H
#define SESSION_STORE_H

#include "session/install.h"
#include "session/stamp.h"
#include "tracefs/listing.h"

#define STORE_PATH "/run/sonde"

struct stored_probe {
	struct planned_probe probe;
	struct installation installation;
	struct file_stamp stamp;
	uint64_t ids[MAX_PROBE_EVENTS];
	uint64_t digests[MAX_PROBE_EVENTS];
};

/* Both refuse a folder that is a link or that others can write to. */
struct sonde_error *store_create(int *store);
/* *store is -1 if there is none, which the functions below take as an empty one. */
struct sonde_error *store_open(int *store);

/* Saves what has just been installed; listing has been read since. */
struct sonde_error *store_save(int store, int tracefs, const struct listing *listing,
			       const struct installation *installation, struct file_stamp stamp);

/* The probe that event is part of, in arena; NULL if it is not sonde's as it stands. */
struct sonde_error *store_find(int store, int tracefs, const struct listing *listing,
			       const struct listed_event *event, struct arena *arena,
			       struct stored_probe **stored);

/* False if the event cannot be one of the two of a %call. It reads nothing. */
bool store_may_have_partner(const struct listing *listing, const struct listed_event *event);

/* name is that of a probe's first event. */
void store_forget(int store, struct event_name name);

/* Forgets the probes that are not in listing. Only under the lock on names. */
void store_prune(int store, const struct listing *listing);

/* A file's contents. The events of a probe that has been read do not exist until checked. */
struct sonde_error *stored_probe_format(const struct stored_probe *stored, struct text *text);
struct sonde_error *stored_probe_parse(const char *bytes, size_t length, struct arena *arena,
				       struct stored_probe *stored);

static inline enum file_state stored_probe_state(const struct stored_probe *stored)
{
	return file_state_since(planned_probe_path(&stored->probe), stored->stamp);
}

#endif
