/* Hits and their typed values, from a live session or a recording. */
#ifndef SONDE_HIT_H
#define SONDE_HIT_H

#include <sonde/error.h>

enum sonde_value_kind {
	SONDE_VALUE_UNAVAILABLE, /* text is the reason */
	SONDE_VALUE_SIGNED,	 /* as.integer */
	SONDE_VALUE_UNSIGNED,	 /* as.bits */
	SONDE_VALUE_BOOL,	 /* as.bits */
	SONDE_VALUE_FLOAT,	 /* as.real; text, if set, has the digits that a double lacks */
	SONDE_VALUE_POINTER,	 /* as.bits */
	SONDE_VALUE_ENUM,	 /* as.integer; text is its name, or NULL if it has none */
	SONDE_VALUE_STRING,	 /* length bytes at text; text is NULL for a NULL pointer */
	SONDE_VALUE_STRUCT,	 /* length values at as.members */
	SONDE_VALUE_ARRAY,	 /* length values at as.members */
};

/* How a number is best shown. */
enum sonde_display {
	SONDE_DISPLAY_NATURAL,
	SONDE_DISPLAY_HEX,
	SONDE_DISPLAY_CHAR,
	SONDE_DISPLAY_ERRNO,   /* a small negative value is an errno, in a pointer too */
	SONDE_DISPLAY_SYMBOL,  /* text is SYMBOL+OFFSET, if the address has one */
	SONDE_DISPLAY_ADDRESS, /* a string that is an IP address, and needs no quotes */
};

/* This struct comes in arrays, so it never grows. text is not always terminated. */
struct sonde_value {
	const char *name; /* NULL for an element of an array */
	enum sonde_value_kind kind;
	enum sonde_display display;
	union {
		int64_t integer;
		uint64_t bits;
		double real;
		const struct sonde_value *members;
	} as;
	const char *text;
	size_t length;
	uint32_t size;	/* bytes of a number in the target */
	bool truncated; /* a string or array goes on past what was captured */
};

struct sonde_frame {
	const struct sonde_frame *caller;
	uint64_t address;
	struct sonde_source_place place; /* place.function is NULL when no symbol covers it */
	uint64_t offset;		 /* from the start of the symbol */
	const char *binary;
	bool inlined; /* into the next frame, which has the same address */
	bool in_kernel;
	/* The offset in binary; address itself in the kernel and in anonymous memory. */
	uint64_t file_address;
};

enum sonde_hit_kind {
	SONDE_HIT_POINT,
	SONDE_HIT_RETURN,
	SONDE_HIT_CALL,		   /* entry and return as one; time_ns is the entry's */
	SONDE_HIT_UNFINISHED_CALL, /* one half of a call; the other's values are unavailable */
};

/* A hit and all that it points to are valid during the call that hands it over. */
struct sonde_hit {
	enum sonde_hit_kind kind;
	uint64_t time_ns;
	uint64_t duration_ns; /* of a SONDE_HIT_CALL */
	const char *event;    /* GROUP:NAME */
	const char *comm;
	int32_t pid;
	int32_t tid;
	int32_t cpu; /* -1 when it was not recorded */
	/* How many calls of %call probes were open around it in its thread. */
	uint32_t depth;
	/* NULL for an event that is not a probe. The pointer is the same for all hits of a site. */
	const struct sonde_source_place *site;
	const struct sonde_value *args;
	size_t arg_count;
	const struct sonde_frame *stack; /* innermost first; NULL when there is none */
	/* For a call in Go, a number for its goroutine, which depth then counts in; else 0. */
	uint64_t goroutine;
};

/* hits + filtered + lost is what happened in scope. */
struct sonde_summary {
	uint64_t hits;
	uint64_t filtered;
	uint64_t lost;
	/* Kprobes that the kernel skipped: a system-wide upper bound. */
	uint64_t missed;
	/* The hits that are unfinished calls. */
	uint64_t unfinished;
	/* The recording ends in the middle. */
	bool cut;
};

enum sonde_record_class {
	SONDE_RECORDS_TASK = 1, /* a task starts, ends or changes its name */
	SONDE_RECORDS_MMAP = 2,
	SONDE_RECORDS_LOST = 4,
	SONDE_RECORDS_SWITCH = 8,
	SONDE_RECORDS_BPF = 16, /* a BPF program or its code comes or goes */
};

/* A record that is not a hit. */
struct sonde_record {
	uint64_t time_ns;
	const char *comm;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	const char *text; /* as perf words it: "PERF_RECORD_EXIT(812:812):(811:811)" */
};

/* Takes hits in time order. Only hit is required. An error stops the run and is returned by it. */
struct sonde_consumer {
	struct sonde_error *(*hit)(void *context, const struct sonde_hit *hit);
	/* A live session has no more hits for now. Called at least ten times a second. */
	struct sonde_error *(*idle)(void *context);
	/* After the last hit. */
	struct sonde_error *(*end)(void *context, const struct sonde_summary *summary);
	void *context;
	/* Takes the other records that were asked for, in order with the hits. */
	struct sonde_error *(*record)(void *context, const struct sonde_record *record);
	/* To save work. An argument that is not wanted may come as unavailable. NULL wants all.
	 * It is asked before the first hit, and also of "$duration" if there are calls. */
	bool (*wants_argument)(void *context, const char *name);
	bool ignores_stacks;
	bool ignores_tracepoint_fields; /* the arguments of events that are not probes */
};

/* The argument called name, or NULL. */
SONDE_API const struct sonde_value *sonde_hit_arg(const struct sonde_hit *hit, const char *name);

enum sonde_value_notation {
	SONDE_NOTATION_TEXT, /* as `sonde trace` shows it: -2 (ENOENT), {id=7, name="x"} */
	SONDE_NOTATION_JSON,
};

/* Writes a value without its name or a newline. Text from the target is escaped. */
SONDE_API struct sonde_error *sonde_value_write(const struct sonde_value *value,
						enum sonde_value_notation notation,
						const struct sonde_writer *writer);

#endif
