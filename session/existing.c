/*
 * Reading a process's maps waits for its memory lock, and opening a file that it maps waits for the
 * file system, both for as long as those like. Only SIGKILL ends such a wait. So the maps are read
 * by child processes, and one that takes too long is replaced by another that goes on after it.
 */
#include "session/existing.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/thread.h"
#include "record/live/process_records.h"
#include "session/child.h"

enum {
	TIME_LIMIT_MS = 1000, /* for one process */
	POLL_MS = 50,
	MAX_READERS = 16,
	PROCESSES_WORTH_A_READER = 64,
	RECEIVED_AT_ONCE = 64 << 10,
};

/* It sends for each of its processes the size of the records, and then the records. */
struct reader {
	const struct survey *survey;
	struct child child;
	size_t next; /* among the pids; readers take turns */
	uint64_t deadline;
	struct text received;
};

struct survey {
	const struct existing_options *options;
	struct pid_vec pids;
	struct reader readers[MAX_READERS];
	size_t reader_count;
	size_t late_count;
	pid_t first_late;
};

static void survey_free(struct survey *survey)
{
	for (size_t i = 0; i < survey->reader_count; i++) {
		child_kill(&survey->readers[i].child);
		text_free(&survey->readers[i].received);
	}
	vec_free(&survey->pids);
}

static struct sonde_error *send_processes(int socket, const struct reader *reader)
{
	const struct survey *survey = reader->survey;
	AUTO(process_describer_free)
	struct process_describer describer = { .tracker_id = survey->options->tracker_id,
					       .with_data = survey->options->with_data };
	struct text *records = &describer.records;

	for (size_t i = reader->next; i < survey->pids.count; i += survey->reader_count) {
		size_t size = 0;

		records->length = 0;
		text_add_bytes(records, &size, sizeof(size));
		TRY(describe_names(&describer, survey->pids.items[i]));
		TRY(describe_maps(&describer, survey->pids.items[i]));
		size = records->length - sizeof(size);
		memcpy(records->bytes, &size, sizeof(size));
		TRY(file_write_all(socket, records->bytes, records->length, "a socket"));
	}
	return nullptr;
}

static int read_processes(int socket, const void *reader)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	socket = child_isolate(socket, "sonde-maps");
	if (child_wait_for_word(socket))
		sonde_error_free(send_processes(socket, reader));
	return 0;
}

static void restart_clock(struct reader *reader)
{
	reader->deadline = monotonic_ns() + (uint64_t)TIME_LIMIT_MS * NS_PER_MS;
}

static bool has_work(const struct reader *reader)
{
	return reader->next < reader->survey->pids.count;
}

static struct sonde_error *start_reader(struct reader *reader)
{
	if (!has_work(reader))
		return nullptr;
	TRY(child_start(read_processes, reader, &reader->child));
	child_send_word(&reader->child);
	restart_clock(reader);
	return nullptr;
}

static struct sonde_error *receive(struct reader *reader, struct text *records)
{
	struct text *received = &reader->received;
	char *room = text_reserve(received, RECEIVED_AT_ONCE);

	TRY_ALLOC(room);
	ssize_t count = TEMP_FAILURE_RETRY(recv(reader->child.socket, room, RECEIVED_AT_ONCE, 0));
	if (count <= 0)
		return sonde_error_new(SONDE_ERROR_NO_MEMORY,
				       "out of memory while reading the maps of process %d",
				       reader->survey->pids.items[reader->next]);
	received->length += (size_t)count;
	restart_clock(reader);

	size_t done = 0, size;
	for (; received->length - done >= sizeof(size); done += sizeof(size) + size) {
		memcpy(&size, received->bytes + done, sizeof(size));
		if (received->length - done - sizeof(size) < size)
			break;
		text_add_bytes(records, received->bytes + done + sizeof(size), size);
		reader->next += reader->survey->reader_count;
	}
	received->length -= done;
	memmove(received->bytes, received->bytes + done, received->length);
	return nullptr;
}

/* Names never have to be waited for. */
static struct sonde_error *add_names(const struct survey *survey, pid_t pid, struct text *records)
{
	AUTO(process_describer_free)
	struct process_describer describer = { .tracker_id = survey->options->tracker_id };

	TRY(describe_names(&describer, pid));
	text_add_bytes(records, describer.records.bytes, describer.records.length);
	return nullptr;
}

static struct sonde_error *skip_late_process(struct survey *survey, struct reader *reader,
					     struct text *records)
{
	pid_t pid = survey->pids.items[reader->next];

	child_kill(&reader->child);
	if (!survey->late_count++)
		survey->first_late = pid;
	reader->received.length = 0;
	reader->next += survey->reader_count;
	TRY(add_names(survey, pid, records));
	return start_reader(reader);
}

static struct sonde_error *serve_readers(struct survey *survey, struct text *records, bool *is_done)
{
	struct pollfd polled[MAX_READERS];
	uint64_t now = monotonic_ns();

	*is_done = true;
	for (size_t i = 0; i < survey->reader_count; i++) {
		const struct reader *reader = &survey->readers[i];

		polled[i] =
			(struct pollfd){ has_work(reader) ? reader->child.socket : -1, POLLIN, 0 };
		*is_done &= !has_work(reader);
	}
	if (*is_done || poll(polled, survey->reader_count, POLL_MS) < 0)
		return nullptr;
	for (size_t i = 0; i < survey->reader_count; i++) {
		struct reader *reader = &survey->readers[i];

		if (polled[i].revents)
			TRY(receive(reader, records));
		else if (has_work(reader) && now > reader->deadline)
			TRY(skip_late_process(survey, reader, records));
	}
	return nullptr;
}

static struct sonde_error *read_with_maps(struct survey *survey, struct text *records)
{
	size_t cpus = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);

	survey->reader_count =
		MIN(howmany(survey->pids.count, PROCESSES_WORTH_A_READER), MIN(cpus, MAX_READERS));
	for (size_t i = 0; i < survey->reader_count; i++) {
		survey->readers[i] = (struct reader){ .survey = survey, .next = i };
		TRY(start_reader(&survey->readers[i]));
	}
	for (bool is_done = false; !is_done;)
		TRY(serve_readers(survey, records, &is_done));
	if (survey->late_count)
		observer_warn(survey->options->observer,
			      "the maps of process %d%s could not be read within %d ms: the code "
			      "that is mapped there already will have no symbols",
			      survey->first_late, survey->late_count > 1 ? " and others" : "",
			      TIME_LIMIT_MS);
	return nullptr;
}

struct sonde_error *describe_existing(const struct existing_options *options, struct text *records)
{
	AUTO(survey_free) struct survey survey = { .options = options };

	TRY(live_scope_list_processes(options->scope, &survey.pids));
	if (options->with_maps)
		TRY(read_with_maps(&survey, records));
	else
		VEC_FOR_EACH(pid, &survey.pids)
			TRY(add_names(&survey, *pid, records));
	return text_check(records);
}
