#include "session/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { TIME_TO_DIE_MS = 1000 };

static bool receive_byte(int socket)
{
	char byte;

	return TEMP_FAILURE_RETRY(recv(socket, &byte, 1, 0)) == 1;
}

static void send_byte(int socket)
{
	(void)send(socket, "", 1, MSG_NOSIGNAL);
}

struct sonde_error *child_start(int (*body)(int socket, const void *context), const void *context,
				struct child *child)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return sonde_error_from_errno(errno, "cannot start a process");
	pid_t pid = fork();
	if (pid == 0) {
		close(sockets[0]);
		_exit(body(sockets[1], context));
	}
	int number = errno;
	close(sockets[1]);
	if (pid < 0) {
		close(sockets[0]);
		return sonde_error_from_errno(number, "cannot start a process");
	}
	*child = (struct child){ pid, sockets[0] };
	if (receive_byte(child->socket))
		return nullptr;
	(void)child_reap(child);
	return sonde_error_new(SONDE_ERROR_SYSTEM, "a process ended as soon as it was started");
}

int child_isolate(int socket, const char *name)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, nullptr);
	prctl(PR_SET_NAME, name);
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	return STDIN_FILENO;
}

bool child_wait_for_word(int socket)
{
	send_byte(socket);
	return receive_byte(socket);
}

void child_send_word(const struct child *child)
{
	send_byte(child->socket);
}

int child_reap(struct child *child)
{
	int status = 0;

	if (!child->pid)
		return 0;
	/* Unlike close(), this works even if a later child has a copy of the socket. */
	shutdown(child->socket, SHUT_RDWR);
	close(child->socket);
	TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
	child->pid = 0;
	return status;
}

void child_kill(struct child *child)
{
	struct pollfd hung_up = { .fd = child->socket };

	if (!child->pid)
		return;
	/* One that has exited may have been reaped by the program, and its number be another's. */
	if (!poll(&hung_up, 1, 0))
		kill(child->pid, SIGKILL);
	if (TEMP_FAILURE_RETRY(poll(&hung_up, 1, TIME_TO_DIE_MS)) == 1) {
		(void)child_reap(child);
		return;
	}
	close(child->socket);
	child->pid = 0;
}
