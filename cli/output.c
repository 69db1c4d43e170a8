#include "output.h"

#include <errno.h>
#include <inttypes.h>
#include <sonde/report.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static FILE *pager;
static bool progress_is_shown;
static bool output_has_gap; /* for want of memory */

static struct sonde_error *write_failure(int number)
{
	if (number == EPIPE)
		return sonde_error_new(SONDE_ERROR_STOPPED, "the output was closed");
	return sonde_error_from_errno(number, "cannot write the output");
}

static struct sonde_error *write_to_stream(void *stream, const char *bytes, size_t length)
{
	return fwrite(bytes, 1, length, stream) == length ? nullptr : write_failure(errno);
}

struct sonde_writer stream_writer(FILE *stream)
{
	return (struct sonde_writer){ write_to_stream, stream };
}

__attribute__((format(printf, 2, 0))) static void
print_list_safely(FILE *stream, const char *format, va_list list)
{
	struct sonde_writer writer = stream_writer(stream);
	size_t format_length = strlen(format);
	bool ends_line = format_length && format[format_length - 1] == '\n';
	/* What `add` has installed must be told even when memory has run out. */
	char room[8192], *text = room;
	va_list again;

	va_copy(again, list);
	int length = vsnprintf(room, sizeof(room), format, list);
	if (length >= (int)sizeof(room))
		length = vasprintf(&text, format, again);
	va_end(again);
	if (length < 0) {
		fputs("(out of memory)\n", stream);
		output_has_gap |= stream != stderr;
		return;
	}
	text[length - ends_line] = '\0';
	/* A failed write stays on the stream, for finish_output(). */
	sonde_error_free(sonde_write_printable(&writer, text));
	if (ends_line)
		fputc('\n', stream);
	if (text != room)
		free(text);
}

void print_safely(FILE *stream, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	print_list_safely(stream, format, list);
	va_end(list);
}

static void clear_progress(void)
{
	if (progress_is_shown)
		fputs("\r\033[K", stderr);
	progress_is_shown = false;
}

static void print_label(enum style style, const char *label)
{
	clear_progress();
	set_style(stderr, style);
	fputs(label, stderr);
	set_style(stderr, STYLE_PLAIN);
}

void print_warning(const char *format, ...)
{
	va_list list;

	print_label(STYLE_YELLOW, "warning: ");
	va_start(list, format);
	print_list_safely(stderr, format, list);
	va_end(list);
	fputc('\n', stderr);
}

static struct sonde_error *count_columns(void *columns, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		*(size_t *)columns += (bytes[i] & 0xc0) != 0x80;
	return nullptr;
}

/* The columns that the first length bytes of text take, once escaped. */
static size_t columns_of(const char *text, size_t length)
{
	size_t columns = 0;
	const struct sonde_writer counter = { count_columns, &columns };
	char *start = strndup(text, length);

	if (start)
		sonde_error_free(sonde_write_printable(&counter, start));
	free(start);
	return columns;
}

static void print_caret(const char *text, size_t start, size_t length)
{
	size_t first = columns_of(text, start), end = columns_of(text, start + length);

	print_safely(stderr, "  %s\n", text);
	fprintf(stderr, "  %*s", (int)first, "");
	print_label(STYLE_RED, "^");
	set_style(stderr, STYLE_RED);
	for (size_t column = first + 1; column < end; column++)
		fputc('~', stderr);
	set_style(stderr, STYLE_PLAIN);
	fputc('\n', stderr);
}

void print_error(const struct sonde_error *error)
{
	size_t start, length;
	const char *text = sonde_error_text(error, &start, &length);
	const char *hint = sonde_error_hint(error);

	print_label(STYLE_RED, "error: ");
	if (sonde_error_get_code(error) == SONDE_ERROR_NO_MEMORY)
		fputs("out of memory\n", stderr);
	else
		print_safely(stderr, "%s\n", sonde_error_message(error));
	if (text)
		print_caret(text, start, length);
	for (const char *label = "hint: "; hint && *hint; label = "      ") {
		int line = (int)strcspn(hint, "\n");

		print_label(STYLE_BOLD, label);
		print_safely(stderr, "%.*s\n", line, hint);
		hint += line + (hint[line] == '\n');
	}
}

void print_summary(const struct sonde_summary *summary)
{
	const struct sonde_writer writer = stream_writer(stderr);

	fflush(stdout);
	clear_progress();
	set_style(stderr, summary->lost || summary->missed || summary->cut ? STYLE_RED : STYLE_DIM);
	sonde_error_free(sonde_summary_write(summary, &writer));
	set_style(stderr, STYLE_PLAIN);
	fputc('\n', stderr);
}

static void observe_warning(void *, const char *message)
{
	print_warning("%s", message);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Quick tasks pass in silence, and slow ones are not drawn more often than can be read. */
static bool progress_is_due(const char *task)
{
	enum { SILENT_MS = 500, REDRAW_MS = 90 };
	static uint64_t due_ms;
	uint64_t now_ms = now_ns() / 1000000;
	bool is_due = task && due_ms && now_ms >= due_ms;
	if (!task)
		due_ms = 0;
	else if (!due_ms || is_due)
		due_ms = now_ms + (is_due ? REDRAW_MS : SILENT_MS);
	return is_due;
}

static void observe_progress(void *, const char *task, uint64_t done, uint64_t total)
{
	if (!task)
		clear_progress();
	if (!progress_is_due(task) || !isatty(STDERR_FILENO))
		return;
	clear_progress();
	print_safely(stderr, "%s", task);
	if (total)
		fprintf(stderr, " %.0f%%", 100 * (double)done / (double)total);
	progress_is_shown = true;
}

const struct sonde_observer stderr_observer = { observe_warning, observe_progress, nullptr };

bool wants_colour(FILE *stream)
{
	static bool known, stdout_is_terminal;
	const char *no_colour = getenv("NO_COLOR");

	/* Listings ask once a line, and the pager takes the terminal's place. */
	if (!known)
		stdout_is_terminal = isatty(STDOUT_FILENO);
	known = true;
	return (!no_colour || !*no_colour) &&
	       (stream == stdout ? stdout_is_terminal : isatty(fileno(stream)));
}

void set_style(FILE *stream, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "0",  [STYLE_BOLD] = "0;1",   [STYLE_DIM] = "0;2",
		[STYLE_RED] = "1;31", [STYLE_GREEN] = "0;32", [STYLE_YELLOW] = "0;33",
	};

	if (wants_colour(stream))
		fprintf(stream, "\033[%sm", codes[style]);
}

unsigned int terminal_width(FILE *stream)
{
	struct winsize size;

	return ioctl(pager && stream == stdout ? STDERR_FILENO : fileno(stream), TIOCGWINSZ, &size)
		       ? 0
		       : size.ws_col;
}

void start_pager(void)
{
	const char *command = getenv("PAGER");

	if (pager || !isatty(STDOUT_FILENO) || (command && !*command))
		return;
	(void)wants_colour(stdout);
	fflush(stdout);
	/* Keep colours, and do not wait on a listing that fits the screen. */
	setenv("LESS", "FRX", 0);
	/* NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): $PAGER is a shell command. */
	pager = popen("eval \"${PAGER:-command -v less >/dev/null && exec less; exec cat}\"", "we");
	if (pager)
		dup2(fileno(pager), STDOUT_FILENO);
}

struct sonde_error *check_output(void)
{
	return ferror_unlocked(stdout) ? finish_output() : nullptr;
}

struct sonde_error *finish_output(void)
{
	/* stdio keeps only that a write failed; another one tells why. */
	bool failed = fflush(stdout) || ferror(stdout);
	int number = failed && ferror(stdout) && write(STDOUT_FILENO, "\n", 1) >= 0 ? EIO : errno;

	clear_progress();
	if (pager) {
		close(STDOUT_FILENO);
		pclose(pager);
		pager = nullptr;
	}
	if (failed)
		return write_failure(number);
	return output_has_gap ? sonde_error_no_memory() : nullptr;
}
