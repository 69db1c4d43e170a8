/* What --help prints, and the man pages. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "command.h"

extern const char overview_summary[];
extern const char overview_examples[];

void print_overview(FILE *stream);
void print_command_options(FILE *stream, const struct command *command);
void print_command_help(const struct command *command);

/* The same as man pages, on stdout. */
void print_overview_manual(void);
void print_command_manual(const struct command *command);

#endif
