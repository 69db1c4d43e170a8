/* Where and how the program prints: data on stdout, everything else on stderr. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <sonde/hit.h>
#include <sonde/plan.h>
#include <stdio.h>

/* Prints warnings, and progress on a terminal. */
extern const struct sonde_observer stderr_observer;

/* A closed pipe gives SONDE_ERROR_STOPPED, which ends a command quietly. */
struct sonde_writer stream_writer(FILE *stream);

/* fprintf whose result is escaped, all but a final newline: for text that holds a target's names.
 */
void print_safely(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));

void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The message, a caret under the part at fault, and the next step. */
void print_error(const struct sonde_error *error);

/* The closing line of a run, on stderr. */
void print_summary(const struct sonde_summary *summary);

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW };

/* On a terminal, or the pager in front of one, unless NO_COLOR is set. */
bool wants_colour(FILE *stream);
void set_style(FILE *stream, enum style style);

/* The terminal's columns; 0 when the stream does not lead to one. */
unsigned int terminal_width(FILE *stream);

/* Sends stdout through $PAGER if it is a terminal. Call it once there is something to print. */
void start_pager(void);

/* The monotonic clock, for pacing what is drawn. */
uint64_t now_ns(void);

/* Fails if a write to stdout has, so that a listing can stop early. */
struct sonde_error *check_output(void);

/* Flushes stdout and waits for the pager. */
struct sonde_error *finish_output(void);

#endif
