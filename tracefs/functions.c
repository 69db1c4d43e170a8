#include "tracefs/functions.h"

#include "base/file.h"
#include "tracefs/mount.h"

enum { MAX_LIST_SIZE = 256 << 20 };

/* A line is "NAME" or "NAME [MODULE]"; in the blacklist, addresses and a tab come first. */
struct sonde_error *function_list_parse(struct function_list *list)
{
	(void)text_string(&list->text);
	TRY(text_check(&list->text));
	for (char *rest = list->text.bytes, *line; (line = next_line(&rest));) {
		char *tab = strchr(line, '\t');
		char *words = tab ? tab + 1 : line;
		struct listed_function function = { .name = strsep(&words, " ") };

		if (words && *words++ == '[')
			function.module = strsep(&words, "]");
		TRY(VEC_PUSH(&list->functions, function));
	}
	return nullptr;
}

static struct sonde_error *read_list(int dir, const char *path, struct function_list *list)
{
	struct sonde_error *error = file_read(dir, path, MAX_LIST_SIZE, &list->text);

	return error ? error_tolerate(error) : function_list_parse(list);
}

struct sonde_error *function_list_read_blacklist(struct function_list *list)
{
	return read_list(AT_FDCWD, "/sys/kernel/debug/kprobes/blacklist", list);
}

struct sonde_error *function_list_read_traceable(struct function_list *list)
{
	AUTO_CLOSE int tracefs = -1;
	struct sonde_error *error = tracefs_find(&tracefs);

	return error ? error_tolerate(error)
		     : read_list(tracefs, "available_filter_functions", list);
}

void function_list_free(struct function_list *list)
{
	vec_free(&list->functions);
	text_free(&list->text);
}
