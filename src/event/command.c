#include "event/command.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 127,
    POLL_WITHOUT_PIDFD_MS = 5,
    VARIABLES_SIZE = 16 << 10,
};

struct perflet_command {
    pid_t pid;
    int pidfd;
    /*
     * The child is sent NAME=VALUE strings, and then an empty one, which lets it exec. It answers
     * with an errno, or closes its end by the exec.
     */
    int channel;
    size_t sent;
    bool running, ended;
    int status;
    struct rusage usage;
    bool has_usage; /* written after `usage`, for other threads */
    char name[];
};

/* Like putenv(), which is not safe after a fork. False without memory. */
static bool put_variable(char *variable)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **list = mmap(NULL, (count + 2) * sizeof *list, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (list == MAP_FAILED)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], variable, strcspn(variable, "=") + 1) != 0)
            list[kept++] = environ[i];
    list[kept] = variable;
    environ = list;
    return true;
}

/* False if the channel ends before the empty string. */
static bool receive_variables(int channel, char *text, size_t capacity)
{
    for (size_t size = 0; size < capacity;) {
        long count = PFL_RETRY(read(channel, text + size, capacity - size));
        if (count <= 0)
            break;
        size += (size_t)count;
        if (!text[size - 1] && (size == 1 || !text[size - 2]))
            return true;
    }
    return false;
}

/* The caller may have threads, so the child sticks to what is safe after a fork. */
static _Noreturn void run_child(int channel, char *const argv[])
{
    static char variables[VARIABLES_SIZE + 1]; /* only ever written in a child */
    if (receive_variables(channel, variables, sizeof variables)) {
        char *next = variables;
        while (*next && put_variable(next))
            next += strlen(next) + 1;
        if (!*next)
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

int pfl_command_setenv(struct perflet_command *command, const char *name, const char *value,
                       struct perflet_error *error)
{
    if (command->channel < 0)
        return pfl_fail(error, EALREADY, "'%s' was started before", command->name);
    if (!*name || strchr(name, '='))
        return pfl_fail(error, EINVAL, "'%s' cannot be the name of a variable", name);
    struct iovec parts[] = {
        {(char *)name, strlen(name)}, {"=", 1}, {(char *)value, strlen(value) + 1}};
    size_t size = parts[0].iov_len + 1 + parts[2].iov_len;
    if (size > VARIABLES_SIZE - command->sent)
        return pfl_fail(error, E2BIG, "the variable %s is too long", name);
    command->sent += size;
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = PFL_COUNT(parts)};
    return PFL_RETRY(sendmsg(command->channel, &message, MSG_NOSIGNAL)) < 0
               ? pfl_fail_errno(error, "cannot set %s for '%s'", name, command->name)
               : 0;
}

/* Looks for a file that allows the access `mode`, where execvp() would. */
static bool find_program(const char *name, int mode, char *path, size_t capacity)
{
    const char *list = strchr(name, '/') ? "" : getenv("PATH");
    for (const char *directory = list ? list : "/bin:/usr/bin"; *name; directory++) {
        int length = (int)strcspn(directory, ":");
        int size = snprintf(path, capacity, "%.*s%s%s", length, directory, length ? "/" : "", name);
        if ((size_t)size < capacity && access(path, mode) == 0)
            return true;
        directory += length;
        if (!*directory)
            break;
    }
    return false;
}

bool pfl_command_path(const struct perflet_command *command, char *path, size_t capacity)
{
    return find_program(command->name, X_OK, path, capacity);
}

static int explain_exec(const char *name, int code, struct perflet_error *error)
{
    bool searched = !strchr(name, '/');
    char path[PATH_MAX];
    bool exists = find_program(name, F_OK, path, sizeof path);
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

uint64_t pfl_command_cpu_time(const struct perflet_command *command)
{
    if (!__atomic_load_n(&command->has_usage, __ATOMIC_ACQUIRE))
        return 0;
    return nanoseconds(command->usage.ru_utime) + nanoseconds(command->usage.ru_stime);
}
