/*
 * What makes an add all or nothing. Each step is appended to a file before it is taken, and the
 * file is removed when all are done. Whoever takes the lock on names and finds the file undoes its
 * steps: the failed command itself, its cleaner, or else the next command.
 */
#ifndef SESSION_JOURNAL_H
#define SESSION_JOURNAL_H

#include "session/store.h"

/* All of these need the lock on names. */
struct sonde_error *journal_begin(int store, int *journal);
struct sonde_error *journal_commit(int store);

/* Before events are made. */
struct sonde_error *journal_note_added(int journal, const struct installation *installation);

/* Before a probe of sonde's, or another tool's event, is deleted to make room. */
struct sonde_error *journal_note_replaced(int journal, const struct stored_probe *stored);
struct sonde_error *journal_note_replaced_event(int journal, const struct listed_event *event);

/*
 * Does nothing if there is no journal. It fails only for want of memory or descriptors, and can be
 * repeated after that, or after it has been killed.
 */
struct sonde_error *journal_undo(int store, int tracefs);

/* Puts back those events of a probe that have been deleted, and stores it anew. */
struct sonde_error *restore_probe(int store, int tracefs, struct stored_probe *stored,
				  struct arena *arena);

#endif
