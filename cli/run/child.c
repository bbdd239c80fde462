#include "run/child.h"

#include "common/cli.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GRACE_MS = 2000, /* for a command to end by itself after a signal */
    LOOK_MS = 50,    /* between looks at a target that is not our child */
};

/* If SIGCHLD is ignored, the kernel throws the command's status away. */
static const struct {
    int signal;
    bool ignore;
} actions[] = {{SIGCHLD, false}, {SIGXFSZ, true}, {SIGPIPE, true}};

int child_open(struct child *child, char **argv, struct perflet_error *error)
{
    *child = (struct child){.name = argv[0], .signal_fd = -1, .survivors.fd = -1};
    int result = argv[0] ? perflet_command_open(argv, &child->command, error) : 0;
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
    sigprocmask(SIG_BLOCK, &taken, &child->first_mask);
    child->signal_fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    for (size_t i = 0; i < COUNT(actions); i++)
        sigaction(actions[i].signal,
                  &(struct sigaction){.sa_handler = actions[i].ignore ? SIG_IGN : SIG_DFL},
                  &child->first_actions[i]);

    getrlimit(RLIMIT_NOFILE, &child->first_descriptors);
    rlim_t most = child->first_descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    return 0;
}

static bool has_ended(const struct child *child, int timeout_ms)
{
    return child->command && perflet_command_wait(child->command, timeout_ms, NULL, NULL) != 0;
}

static void take_signals(struct child *child)
{
    struct signalfd_siginfo info;
    while (read(child->signal_fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        child->interruption = (int)info.ssi_signo;
        /* A terminal sends Ctrl-C to the command itself, and a second one would mean more. */
        if (info.ssi_code != SI_KERNEL && child->command && !has_ended(child, 0))
            kill(perflet_command_pid(child->command), child->interruption);
    }
}

static void release(struct child *child)
{
    take_signals(child);
    survivors_close(&child->survivors);
    perflet_command_close(child->command);
    close(child->signal_fd);
    setrlimit(RLIMIT_NOFILE, &child->first_descriptors);
    for (size_t i = 0; i < COUNT(actions); i++)
        sigaction(actions[i].signal, &child->first_actions[i], NULL);
    sigprocmask(SIG_SETMASK, &child->first_mask, NULL);
}

int child_fail(struct child *child, bool was_started, const struct perflet_error *error)
{
    /* Only a child whose exec failed ends by itself. */
    if (error)
        cli_fail(error);
    bool exec_failed = was_started && has_ended(child, GRACE_MS / 10);
    release(child);
    if (!exec_failed)
        return EXIT_FAILURE;
    return error && error->code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* One that has ended but is not yet reaped still has its directory, and is in state Z. */
static bool is_alive(pid_t tid)
{
    char path[32];
    char text[512];
    snprintf(path, sizeof path, "/proc/%d/stat", tid);
    const char *field = strrchr(cli_read_file(path, text, sizeof text), ')');
    if (!field || field[2] != 'Z')
        return field;
    for (int i = 0; field && i < 18; i++) /* on to the number of threads */
        field = strchr(field + 1, ' ');
    return field && strtol(field, NULL, 10) > 1;
}

static bool have_attached_ended(const struct child *child)
{
    for (size_t i = 0; i < child->attached_count; i++)
        if (is_alive(child->attached[i]))
            return false;
    return child->attached_count;
}

static int milliseconds_until(double time, int most)
{
    double left = (time - cli_now()) * 1000;
    return time == 0 || left >= most ? most : left > 0 ? (int)left + 1 : 0;
}

bool child_wait(struct child *child, int other_fd, double until)
{
    struct pollfd watched[] = {{child->signal_fd, POLLIN, 0}, {other_fd, POLLIN, 0}};
    while (!child->interruption && !has_ended(child, 0) && !have_attached_ended(child)) {
        if (child->deadline > 0 && cli_now() >= child->deadline)
            break;
        if (watched[1].revents || (until > 0 && cli_now() >= until))
            return false;
        int most = child->attached_count || child->signal_fd < 0 ? LOOK_MS : INT_MAX;
        poll(watched, 2, milliseconds_until(until, milliseconds_until(child->deadline, most)));
        take_signals(child);
    }
    if (child->command && !has_ended(child, child->interruption ? GRACE_MS : 0)) {
        child->was_ended = true;
        kill(perflet_command_pid(child->command), SIGTERM);
    }
    child->has_survivors =
        !child->was_ended && !child->interruption && survivors_exist(&child->survivors);
    child->is_over = true;
    return true;
}

static int wait_for_status(struct child *child)
{
    int status = 0;
    if (!child->is_over)
        child_wait(child, -1, 0);
    if (perflet_command_wait(child->command, GRACE_MS, &status, NULL) <= 0) {
        cli_say("%s (process %d) is still running", child->name,
                perflet_command_pid(child->command));
        return child->interruption ? EXIT_BY_SIGNAL + child->interruption : 0;
    }
    if (child->has_survivors)
        cli_say("the measurement ended with %s, but processes that it started ran on: keep a "
                "daemon in the foreground, or attach to it with -p PID --tree",
                child->name);
    if (WIFEXITED(status)) {
        if (WEXITSTATUS(status))
            cli_say("%s exited with status %d", child->name, WEXITSTATUS(status));
        return WEXITSTATUS(status);
    }
    if (child->was_ended && !child->interruption) /* the time was up, as planned */
        return 0;
    if (!child->interruption)
        cli_say("%s was killed by signal %d (%s)", child->name, WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    return EXIT_BY_SIGNAL + WTERMSIG(status);
}

int child_close(struct child *child)
{
    int status = child->command ? wait_for_status(child) : 0;
    release(child);
    return status;
}
