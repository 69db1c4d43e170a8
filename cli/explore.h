/* The command line that funcs and lines share: a target, --json, and one word. */
#ifndef CLI_EXPLORE_H
#define CLI_EXPLORE_H

#include "targets.h"

/* Start with a zeroed one. */
struct exploration {
	struct targets targets;
	struct sonde_target *target;
	const char *word; /* NULL if an optional one is left out */
	bool json;
};

/* Parses the options and opens the target. what names the word in an error. */
struct sonde_error *exploration_open(struct exploration *exploration, struct option_parser *parser,
				     const char *what, bool is_optional);
void exploration_close(struct exploration *exploration);
#define AUTO_EXPLORATION __attribute__((cleanup(exploration_close)))

#endif
