#include "session/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/util.h"

enum { STATUS_NOT_RUN = 127 };

/* The program's handlers would swallow a signal that is meant for the command. */
static void forget_handlers(void)
{
	struct sigaction action;

	for (int number = 1; number < SIGRTMIN; number++)
		if (!sigaction(number, nullptr, &action) && action.sa_handler != SIG_IGN)
			signal(number, SIG_DFL);
}

static int wait_and_exec(int socket, const void *context)
{
	const struct launch *launch = context;
	char *const *command = launch->command;

	/* In a scope of every task, what exec does is the command's doing and not sonde's. */
	prctl(PR_SET_NAME, path_basename(command[0]));
	forget_handlers();
	if (launch->diverts_output)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!child_wait_for_word(socket))
		return STATUS_NOT_RUN;
	execvp(command[0], command);
	int number = errno;
	(void)send(socket, &number, sizeof(number), MSG_NOSIGNAL);
	return STATUS_NOT_RUN;
}

struct sonde_error *launch_prepare(struct launch *launch)
{
	TRY(child_start(wait_and_exec, launch, &launch->child));
	launch->exited = (int)syscall(SYS_pidfd_open, launch->child.pid, 0);
	if (launch->exited < 0)
		return sonde_error_from_errno(errno, "cannot watch %s", launch->command[0]);
	return nullptr;
}

/* Of a traced child. False if it has exited instead, and is yet to be reaped. */
static bool stops_after_exec(pid_t pid)
{
	for (siginfo_t change;;) {
		if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &change, WEXITED | WNOWAIT)) ||
		    change.si_code != CLD_TRAPPED)
			return false;

		int event = change.si_status >> 8;
		if (event == PTRACE_EVENT_EXEC)
			return true;
		ptrace(PTRACE_CONT, pid, nullptr, event ? 0L : (long)change.si_status);
	}
}

struct sonde_error *launch_run(struct launch *launch, const struct semaphore_vec *semaphores)
{
	pid_t pid = launch->child.pid;
	bool is_traced =
		semaphores->count && !ptrace(PTRACE_SEIZE, pid, nullptr, (long)PTRACE_O_TRACEEXEC);
	int number;

	child_send_word(&launch->child);
	if (is_traced && stops_after_exec(pid)) {
		semaphores_repair(semaphores, pid);
		ptrace(PTRACE_DETACH, pid, nullptr, nullptr);
	}
	/* A successful exec closes the other end. */
	if (TEMP_FAILURE_RETRY(recv(launch->child.socket, &number, sizeof(number), 0)) ==
	    sizeof(number))
		return sonde_error_from_errno(number, "cannot run %s", launch->command[0]);
	launch->is_running = true;
	return nullptr;
}

bool launch_has_exited(const struct launch *launch)
{
	struct pollfd exited = { .fd = launch->exited, .events = POLLIN };

	return launch->child.pid && poll(&exited, 1, 0) == 1;
}

int launch_wait(struct launch *launch, bool terminate)
{
	if (!launch->child.pid)
		return 0;
	if (terminate && launch->is_running && !launch_has_exited(launch)) {
		kill(launch->child.pid, SIGTERM);
		/* A stopped process would never see it. */
		kill(launch->child.pid, SIGCONT);
	}
	close_if_open(&launch->exited);
	return child_reap(&launch->child);
}
