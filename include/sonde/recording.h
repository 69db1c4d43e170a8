/* Recordings: perf.data files and pipes, written by sonde or by perf. */
#ifndef SONDE_RECORDING_H
#define SONDE_RECORDING_H

#include <sonde/hit.h>

struct sonde_recording;

/* Lists end with NULL. What the options point to must outlive the recording. */
struct sonde_recording_options {
	size_t size;
	/* "perf.data" by default; "-" is standard input. */
	const char *path;
	/* Read a file that belongs to neither this user nor root. */
	bool force;
	/* Where the symbols of stacks come from, beside the usual places. */
	const char *vmlinux;
	const char *kallsyms;
	const char *symfs;
	const char *const *debug_dirs;
	const char *cache_dir;
	struct sonde_observer observer;
};

/* Which hits to hand over. Those left out are counted as filtered. */
struct sonde_selection {
	size_t size;
	const char *filter;
	/* Lists with commas. That of CPUs may have ranges: "0,2-5". */
	const char *pids;
	const char *tids;
	const char *comms;
	const char *cpus;
	/* "START,STOP" in seconds, either of which may be empty; several, with spaces between. */
	const char *times;
	uint64_t max_hits;
	/* Cut stacks to this many frames. */
	uint32_t max_stack;
	/* Give a frame for each symbol only: no inlined frames, files or lines. */
	bool no_inlines;
	/* The enum sonde_record_class bits of the other records to hand over. */
	uint32_t records;
};

SONDE_API struct sonde_error *sonde_recording_open(const struct sonde_recording_options *options,
						   struct sonde_recording **recording);

/* Accepts NULL. */
SONDE_API void sonde_recording_close(struct sonde_recording *recording);

/* Writes where, when and how it was made, as lines that start with '#'. */
SONDE_API struct sonde_error *sonde_recording_describe(const struct sonde_recording *recording,
						       const struct sonde_writer *writer);

/* Hands every selected hit to consumer, in time order. A recording can be read once. */
SONDE_API struct sonde_error *sonde_recording_read(struct sonde_recording *recording,
						   const struct sonde_selection *selection,
						   const struct sonde_consumer *consumer,
						   struct sonde_summary *summary);

/* Instead of reading it: writes every record in the order of the file, as bytes and decoded. */
SONDE_API struct sonde_error *sonde_recording_dump(struct sonde_recording *recording,
						   const struct sonde_writer *writer);

#endif
