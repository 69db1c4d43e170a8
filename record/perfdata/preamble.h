/* The bytes of a recording other than its samples. */
#ifndef RECORD_PERFDATA_PREAMBLE_H
#define RECORD_PERFDATA_PREAMBLE_H

#include "record/perfdata/layout.h"
#include "record/perfdata/writer.h"

/* No COMPRESSED record unpacks to more. perf sizes its buffer by it. */
enum { MOST_UNPACKED_SIZE = 1 << 20 };

/* All that comes before a file's data. tracing_data says where that is within it. */
struct sonde_error *text_add_file_start(struct text *text, const struct perfdata_options *options,
					struct file_header *header,
					struct file_section *tracing_data);

/* All that comes after it. Sets the features of header, whose data must have its size. */
struct sonde_error *text_add_file_end(struct text *text, const struct perfdata_options *options,
				      struct file_header *header, struct file_section tracing_data);

/* A pipe has all of that at its start, as records. */
struct sonde_error *text_add_pipe_start(struct text *text, const struct perfdata_options *options);

/* MMAP2 records of the running kernel and its modules. */
struct sonde_error *text_add_kernel_maps(struct text *text, const struct perfdata_options *options);

#endif
