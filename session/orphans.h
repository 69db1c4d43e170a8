/* The temporary probes of sessions that died together with their cleaners. */
#ifndef SESSION_ORPHANS_H
#define SESSION_ORPHANS_H

#include "tracefs/listing.h"

/* How many events of listing are orphans. */
size_t orphans_count(int tracefs, const struct listing *listing);

/* Removes those that are not in use, and takes them out of listing by reading it again. */
struct sonde_error *orphans_remove(int tracefs, struct listing *listing);

#endif
