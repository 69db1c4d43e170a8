/* The buffer and the error belong to the thread from a post of `filled` to one of `emptied`. */
#include "record/print/relay.h"

#include <errno.h>
#include <semaphore.h>

#include "base/thread.h"

struct relay {
	struct sonde_writer writer;
	pthread_t thread;
	sem_t filled;
	sem_t emptied;
	struct text buffer;
	struct sonde_error *error;
	bool is_writing;
	bool is_closing;
};

static void *write_buffers(void *context)
{
	struct relay *relay = context;

	while (!TEMP_FAILURE_RETRY(sem_wait(&relay->filled)) && !relay->is_closing) {
		relay->error = text_flush(&relay->buffer, &relay->writer);
		sem_post(&relay->emptied);
	}
	return nullptr;
}

struct sonde_error *relay_open(const struct sonde_writer *writer, struct relay **opened)
{
	AUTO_FREE struct relay *relay = calloc(1, sizeof(*relay));

	TRY_ALLOC(relay);
	relay->writer = *writer;
	sem_init(&relay->filled, 0, 0);
	sem_init(&relay->emptied, 0, 0);
	if (!thread_start(&relay->thread, write_buffers, relay))
		*opened = TAKE(relay);
	return nullptr;
}

struct sonde_error *relay_wait(struct relay *relay)
{
	if (relay->is_writing)
		TEMP_FAILURE_RETRY(sem_wait(&relay->emptied));
	relay->is_writing = false;
	return TAKE(relay->error);
}

struct sonde_error *relay_send(struct relay *relay, struct text *text)
{
	TRY(relay_wait(relay));

	struct text emptied = relay->buffer;
	relay->buffer = *text;
	*text = emptied;
	relay->is_writing = true;
	sem_post(&relay->filled);
	return nullptr;
}

void relay_close(struct relay *relay)
{
	if (!relay)
		return;
	sonde_error_free(relay_wait(relay));
	relay->is_closing = true;
	sem_post(&relay->filled);
	pthread_join(relay->thread, nullptr);
	text_free(&relay->buffer);
	free(relay);
}
