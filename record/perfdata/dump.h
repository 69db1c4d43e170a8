/* script -D: every record as it is stored. */
#ifndef RECORD_PERFDATA_DUMP_H
#define RECORD_PERFDATA_DUMP_H

#include "record/perfdata/reader.h"

struct sonde_error *perfdata_dump(struct perfdata_reader *reader,
				  const struct sonde_writer *writer);

#endif
