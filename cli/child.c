#include "child.h"

#include "cli.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GRACE_MS = 2000, /* for a command to end by itself after a signal */
};

int child_open(struct child *child, char **argv, struct perflet_error *error)
{
    *child = (struct child){.name = argv[0], .signal_fd = -1};
    int result = perflet_command_open(argv, &child->command, error);
    if (result < 0)
        return result;

    /* All this comes after the fork, so the command keeps what perflet was started with. */
    struct sigaction hangup;
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGCHLD);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not under nohup */
        sigaddset(&taken, SIGHUP);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    child->signal_fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the kernel throws the status away */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    return 0;
}

int child_fail(const struct child *child, const struct perflet_error *error)
{
    int status;
    cli_fail(error);
    if (perflet_command_wait(child->command, GRACE_MS / 10, &status, NULL) <= 0)
        return EXIT_FAILURE;
    return error->code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static bool has_ended(const struct child *child, int timeout_ms)
{
    return perflet_command_wait(child->command, timeout_ms, NULL, NULL) != 0;
}

static void take_signals(struct child *child)
{
    struct signalfd_siginfo info;
    while (read(child->signal_fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        child->interruption = (int)info.ssi_signo;
        /* A terminal sends Ctrl-C to the command itself, and a second one would mean more. */
        if (info.ssi_code != SI_KERNEL && !has_ended(child, 0))
            kill(perflet_command_pid(child->command), child->interruption);
    }
}

void child_wait(struct child *child, int other_fd)
{
    struct pollfd watched[] = {{child->signal_fd, POLLIN, 0}, {other_fd, POLLIN, 0}};
    while (!child->interruption && !watched[1].revents && !has_ended(child, 0)) {
        poll(watched, 2, child->signal_fd < 0 ? 10 : -1);
        take_signals(child);
    }
    if (child->interruption && !has_ended(child, GRACE_MS))
        kill(perflet_command_pid(child->command), SIGTERM);
}

int child_close(struct child *child)
{
    int status = 0;
    if (!child->interruption)
        child_wait(child, -1);
    if (perflet_command_wait(child->command, GRACE_MS, &status, NULL) <= 0) {
        cli_say("%s (process %d) is still running", child->name,
                perflet_command_pid(child->command));
        status = child->interruption;
    } else if (WIFSIGNALED(status) && !child->interruption) {
        cli_say("%s was killed by signal %d (%s)", child->name, WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    } else if (WIFEXITED(status) && WEXITSTATUS(status)) {
        cli_say("%s exited with status %d", child->name, WEXITSTATUS(status));
    }
    perflet_command_close(child->command);
    return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}
