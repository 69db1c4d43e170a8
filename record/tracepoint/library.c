#include "record/tracepoint/library.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/text.h"

/* The size bounds the depth of the tree too. The kernel's longest formats are a fraction of it. */
enum { MAX_FORMAT_SIZE = 64 << 10, MOST_SECONDS = 10 };

/* As a cast does. */
static bool holds_only_words(const char *bracket)
{
	while (isalnum((unsigned char)*++bracket) || *bracket == '_' || *bracket == ' ')
		;
	return bracket[strspn(bracket, "* ")] == ')';
}

/*
 * Version 1.7 takes a & (b | c) for (a & b) | c. So brackets that follow an operator get a cast to
 * a type that means nothing, which keeps them together.
 */
static void protect_brackets(const char *format, struct text *text)
{
	const char *print_format = strstr(format, "print fmt:");
	bool in_string = false, after_operator = false;

	for (const char *next = format; *next; next++) {
		if (*next == '(' && after_operator && !in_string && print_format &&
		    next > print_format && !holds_only_words(next))
			text_add(text, "(grouped)");
		text_add_char(text, *next);
		if (*next == '\\' && next[1])
			text_add_char(text, *++next);
		else if (*next == '"')
			in_string = !in_string;
		if (*next != ' ')
			after_operator = strchr("&|^*/%+-<>=~!", *next);
	}
}

/*
 * The library uses some of its allocations untested, and leaks after others fail. So it is called
 * only when much more than it needs has just been had.
 */
static bool has_room_to_parse(size_t length)
{
	enum { BYTES_PER_BYTE = 256 };
	void *volatile room = malloc(BYTES_PER_BYTE * (length + BYTES_PER_BYTE));
	bool has_room = room;

	free(room);
	return has_room;
}

struct sonde_error *library_parse(const char *format, struct parsed_format *parsed)
{
	AUTO_TEXT struct text text = {};

	protect_brackets(format, &text);
	TRY(text_check(&text));
	TRY_ALLOC(has_room_to_parse(text.length));
	TRY_ALLOC(parsed->owner = tep_alloc());
	errno = 0;
	if (tep_parse_format(parsed->owner, &parsed->event, text_string(&text), text.length,
			     "events") ||
	    (parsed->event && (unsigned int)parsed->event->flags & TEP_EVENT_FL_FAILED))
		parsed->event = nullptr;
	/* To the library, a failed allocation is one more syntax error, or the end of a list. */
	return errno == ENOMEM ? sonde_error_no_memory() : nullptr;
}

void parsed_format_free(struct parsed_format *parsed)
{
	tep_free(parsed->owner);
}

[[noreturn]] static void try_in_child(const char *format, int report)
{
	struct parsed_format parsed = {};

	prctl(PR_SET_DUMPABLE, 0);
	close(STDERR_FILENO);
	signal(SIGSEGV, SIG_DFL);
	signal(SIGFPE, SIG_DFL);
	signal(SIGALRM, SIG_DFL);
	alarm(MOST_SECONDS);
	_exit(library_parse(format, &parsed) || !parsed.event || write(report, "", 1) != 1);
}

/* The answer comes through a pipe, as the program may have its own way of reaping children. */
bool library_can_parse(const char *format)
{
	int ends[2];
	char answer;

	if (strlen(format) > MAX_FORMAT_SIZE || pipe2(ends, O_CLOEXEC))
		return false;

	AUTO_CLOSE int from_child = ends[0];
	pid_t child = fork();

	if (!child)
		try_in_child(format, ends[1]);
	close(ends[1]);

	bool has_parsed = TEMP_FAILURE_RETRY(read(from_child, &answer, 1)) == 1;
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
	return has_parsed;
}
