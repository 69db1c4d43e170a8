/* What --help prints. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "command.h"

void print_overview(FILE *stream);
void print_command_help(const struct command *command);

#endif
