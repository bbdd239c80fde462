#include <perflet/command.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 127,
    POLL_WITHOUT_PIDFD_MS = 5,
};

struct perflet_command {
    pid_t pid;
    int pidfd;
    /* A byte sent lets the child exec; it answers with an errno, or closes its end by the exec. */
    int channel;
    bool running, ended;
    int status;
    struct rusage usage;
    bool has_usage; /* written after `usage`, for other threads */
    char name[];
};

/* The caller may have threads, so the child sticks to what is safe after a fork. */
static _Noreturn void run_child(int channel, char *const argv[])
{
    char go;
    if (PFL_RETRY(read(channel, &go, 1)) == 1) {
        execvp(argv[0], argv);
        int code = errno;
        send(channel, &code, sizeof code, MSG_NOSIGNAL);
    }
    _exit(EXIT_NOT_RUN);
}

static int open_pidfd(pid_t pid)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    (void)pid;
    return -1;
#endif
}

int perflet_command_open(char *const argv[], struct perflet_command **opened,
                         struct perflet_error *error)
{
    *opened = NULL;
    if (!argv || !argv[0])
        return pfl_fail(error, EINVAL, "there is no command to run");
    size_t name_size = strlen(argv[0]) + 1;
    struct perflet_command *command = calloc(1, sizeof *command + name_size);
    if (!command)
        return pfl_fail_memory(error);
    memcpy(command->name, argv[0], name_size);

    int ends[2] = {-1, -1};
    command->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (command->pid < 0) {
        int result = pfl_fail_errno(error, "cannot create a process for '%s'", argv[0]);
        pfl_file_close(&ends[0]);
        pfl_file_close(&ends[1]);
        free(command);
        return result;
    }
    if (command->pid == 0) {
        close(ends[0]);
        run_child(ends[1], argv);
    }
    close(ends[1]);
    command->channel = ends[0];
    command->pidfd = open_pidfd(command->pid);
    *opened = command;
    return 0;
}

void perflet_command_close(struct perflet_command *command)
{
    if (!command)
        return;
    /* Closing the channel is not enough: a child forked later may hold a copy of it. */
    if (!command->running && !command->ended) {
        kill(command->pid, SIGKILL);
        perflet_command_wait(command, -1, NULL, NULL);
    }
    pfl_file_close(&command->channel);
    pfl_file_close(&command->pidfd);
    free(command);
}

pid_t perflet_command_pid(const struct perflet_command *command)
{
    return command->pid;
}

static bool is_in_path(const char *name)
{
    const char *list = getenv("PATH");
    for (const char *directory = list ? list : "/bin:/usr/bin";; directory++) {
        char path[PATH_MAX];
        int length = (int)strcspn(directory, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, directory, length ? "/" : "", name);
        if (access(path, F_OK) == 0)
            return true;
        directory += length;
        if (!*directory)
            return false;
    }
}

static int explain_exec(const char *name, int code, struct perflet_error *error)
{
    bool searched = !strchr(name, '/');
    bool exists = searched ? *name && is_in_path(name) : access(name, F_OK) == 0;
    /* execvp() also says EACCES if it could not look into some directory of the PATH. */
    if ((code == ENOENT || code == EACCES) && searched && !exists) {
        code = ENOENT;
        pfl_error_set(error, code, "cannot run '%s': command not found", name);
        if (access(name, X_OK) == 0)
            pfl_error_remedy(error, "for the one in this directory, write ./%s", name);
    } else if (code == ENOENT && exists) {
        pfl_error_set(error, code, "cannot run '%s': its interpreter was not found", name);
    } else {
        pfl_error_set_system(error, code, "cannot run '%s'", name);
    }
    return -code;
}

int perflet_command_start(struct perflet_command *command, struct perflet_error *error)
{
    if (command->channel < 0)
        return pfl_fail(error, EALREADY, "'%s' was started before", command->name);

    int code = 0;
    if (PFL_RETRY(send(command->channel, "", 1, MSG_NOSIGNAL)) < 0 ||
        PFL_RETRY(recv(command->channel, &code, sizeof code, MSG_WAITALL)) < 0)
        code = pfl_errno();
    pfl_file_close(&command->channel);
    command->running = code == 0;
    return code ? explain_exec(command->name, code, error) : 0;
}

int perflet_command_wait(struct perflet_command *command, int timeout_ms, int *status,
                         struct perflet_error *error)
{
    uint64_t deadline = pfl_now() + (uint64_t)PFL_MAX(timeout_ms, 0) * PFL_MILLISECOND;

    while (!command->ended) {
        int flags = timeout_ms < 0 ? 0 : WNOHANG;
        pid_t found =
            (pid_t)PFL_RETRY(wait4(command->pid, &command->status, flags, &command->usage));
        if (found < 0)
            return pfl_fail_errno(error, "cannot wait for '%s'", command->name);
        command->ended = found > 0;
        __atomic_store_n(&command->has_usage, command->ended, __ATOMIC_RELEASE);
        if (command->ended)
            break;

        uint64_t now = pfl_now();
        if (now >= deadline)
            return 0;
        int left = (int)((deadline - now) / PFL_MILLISECOND) + 1;
        struct pollfd end = {.fd = command->pidfd, .events = POLLIN};
        poll(&end, 1, end.fd < 0 ? PFL_MIN(left, POLL_WITHOUT_PIDFD_MS) : left);
    }
    if (status)
        *status = command->status;
    return 1;
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * PFL_SECOND + (uint64_t)time.tv_usec * 1000;
}

uint64_t perflet_command_cpu_time(const struct perflet_command *command)
{
    if (!__atomic_load_n(&command->has_usage, __ATOMIC_ACQUIRE))
        return 0;
    return nanoseconds(command->usage.ru_utime) + nanoseconds(command->usage.ru_stime);
}
