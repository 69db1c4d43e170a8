/* Keeping a hit past the call that handed it over. */
#ifndef RECORD_HIT_COPY_H
#define RECORD_HIT_COPY_H

#include "record/stage.h"

/*
 * One block to free(), of *size bytes; NULL if memory ran out. Its arguments may be changed. Names,
 * the event, the site and the strings of frames are not copied: they last as long as the run.
 */
struct hit *hit_copy(const struct hit *hit, size_t *size);

#endif
