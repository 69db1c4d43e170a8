/* How add and list show a probe as text. */
#ifndef CLI_PROBE_TEXT_H
#define CLI_PROBE_TEXT_H

#include <sonde/plan.h>

/* Its name and its spec, without a newline. */
void print_probe_heading(const struct sonde_probe *probe);

/* A line for each site; unless in_full, only for the first few. */
void print_probe_sites(const struct sonde_probe *probe, bool in_full);

#endif
