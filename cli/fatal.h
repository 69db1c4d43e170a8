/* The failures that come as signals, where no error can be returned. */
#ifndef CLI_FATAL_H
#define CLI_FATAL_H

/* Makes each of them a message and a status of 1. The cleaner then removes any probes. */
void explain_fatal_signals(void);

#endif
