/* A thread that writes one buffer while the next is being filled. */
#ifndef RECORD_PRINT_RELAY_H
#define RECORD_PRINT_RELAY_H

#include "base/text.h"

struct relay;

/* *relay stays NULL if the system has no thread to spare. */
struct sonde_error *relay_open(const struct sonde_writer *writer, struct relay **relay);

/* Takes the bytes of text and leaves it empty. A failure to write them comes from the next call. */
struct sonde_error *relay_send(struct relay *relay, struct text *text);

/* Returns when all that was sent has been written. */
struct sonde_error *relay_wait(struct relay *relay);

void relay_close(struct relay *relay);

#endif
