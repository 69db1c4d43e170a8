/* The parts of the spec parser. Each starts at its first character and stops after its last. */
#ifndef PROBE_SPEC_PARTS_H
#define PROBE_SPEC_PARTS_H

#include "base/lexer.h"
#include "probe/spec.h"

/* [GROUP:]EVENT=, if that comes next. */
struct sonde_error *parse_event_name(struct lexer *lexer, struct spec *spec);

struct sonde_error *parse_point(struct lexer *lexer, struct spec_dialect dialect,
				struct spec_point *point);

struct sonde_error *parse_argument(struct lexer *lexer, struct spec_argument *argument);

#endif
