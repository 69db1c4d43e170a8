/* From a sample's raw data to a hit's site and values, through its event's recipe or format. */
#ifndef RECORD_DECODER_H
#define RECORD_DECODER_H

#include "record/sample.h"

/* Sets event->decoder, and declares the event's arguments to stage. */
struct sonde_error *decoder_prepare(struct event *event, struct stage *stage, struct arena *arena);

/* Sets the kind, event, site, arguments and frame of a hit. They last until the next.
 * *is_hit is false for a sample whose site has a condition that did not hold. */
struct sonde_error *decode_sample(const struct sample *sample, struct arena *scratch,
				  struct hit *hit, bool *is_hit);

#endif
