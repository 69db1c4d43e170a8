/* The options of the commands that read a recording. */
#ifndef CLI_RECORDING_OPTIONS_H
#define CLI_RECORDING_OPTIONS_H

#include <sonde/recording.h>

#include "command.h"
#include "words.h"

/* -i and -f, the selections, and where symbols come from. */
extern const struct option_entry recording_options[];

/* Start with a zeroed one. */
struct recording_request {
	struct sonde_recording_options options;
	struct sonde_selection selection;
	struct word_list debug_dirs;
};

void recording_request_free(struct recording_request *request);

/* Takes the options of the table, and refuses a bare word. */
struct sonde_error *recording_take_option(struct recording_request *request, int id,
					  const char *value);

/* Also makes request->selection ready for use. */
struct sonde_error *recording_request_open(struct recording_request *request,
					   struct sonde_recording **recording);

#endif
