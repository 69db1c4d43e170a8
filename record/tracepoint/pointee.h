/* The kernel's conversions that print what a pointer points to: %pI4, %pISpc, %pM, %pU, %ph, %pbl.
 */
#ifndef RECORD_TRACEPOINT_POINTEE_H
#define RECORD_TRACEPOINT_POINTEE_H

#include "base/cursor.h"
#include "base/text.h"

/* letters follow the p. False, with nothing added, if they are unknown or the bytes too few. */
bool text_add_pointee(struct text *text, const char *letters, size_t width, struct cursor bytes);

/* Those of the first most_bits that are set: "0,2-5". */
void text_add_bit_list(struct text *text, struct cursor bytes, size_t most_bits);

#endif
