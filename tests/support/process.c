#include "process.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    NOBODY = 65534,
};

/* Keeps a block reachable, so that leak checkers report only the product's leaks. */
static char *keep(char *block)
{
    static char **blocks;
    static size_t count;
    char **grown = reallocarray(blocks, count + 1, sizeof *blocks);
    if (!block || !grown)
        err(1, "out of memory");
    blocks = grown;
    return blocks[count++] = block;
}

char *format(const char *pattern, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    return keep(length < 0 ? NULL : text);
}

char *read_file(const char *path, size_t *size)
{
    char *bytes = NULL;
    size_t length = 0;
    char chunk[65536];
    FILE *in = fopen(path, "re");
    FILE *out = open_memstream(&bytes, &length);
    if (!in || !out)
        err(1, "%s", path);
    for (size_t got; (got = fread(chunk, 1, sizeof chunk, in));)
        fwrite(chunk, 1, got, out);
    fclose(in);
    fclose(out);
    if (size)
        *size = length;
    return keep(bytes);
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "we");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        err(1, "%s", path);
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void become_user(void)
{
    if (geteuid() == 0 && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
        err(1, "cannot become an ordinary user");
    prctl(PR_SET_DUMPABLE, 1);
}

static void refuse_call(long number)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        err(1, "seccomp");
}

static _Noreturn void be_child(const struct launch *launch, const struct process *process,
                               const char *const *words)
{
    struct rlimit limit = {launch->limit.value, launch->limit.value};
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(process->out_fd, STDOUT_FILENO);
    dup2(process->err_fd, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGINT, SIG_DFL); /* a shell's background job ignores it */
    if (limit.rlim_cur)
        setrlimit(launch->limit.resource, &limit);
    if (launch->own_group)
        setpgid(0, 0);
    if (launch->as_user) {
        become_user();
        setenv("PATH", "/usr/bin:/bin", 1);
    }
    if (launch->refused_call)
        refuse_call(launch->refused_call);
    execvp(words[0], (char *const *)words);
    _exit(127);
}

struct process start_words(const struct launch *launch, const char *const *words)
{
    struct process process = {.out_fd = memfd_create("out", MFD_CLOEXEC),
                              .err_fd = memfd_create("err", MFD_CLOEXEC),
                              .started = now()};
    /* Several processes may write to each at once. */
    fcntl(process.out_fd, F_SETFL, O_APPEND);
    fcntl(process.err_fd, F_SETFL, O_APPEND);
    process.pid = fork();
    if (process.pid < 0)
        err(1, "fork");
    if (process.pid == 0)
        be_child(launch ? launch : &(struct launch){0}, &process, words);
    return process;
}

struct process finish(struct process process)
{
    int status;
    struct rusage usage;
    if (wait4(process.pid, &status, 0, &usage) < 0)
        err(1, "wait4");
    process.peak_kib = usage.ru_maxrss;
    process.seconds = now() - process.started;
    process.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
    process.out = read_file(format("/proc/self/fd/%d", process.out_fd), NULL);
    process.err = read_file(format("/proc/self/fd/%d", process.err_fd), NULL);
    close(process.out_fd);
    close(process.err_fd);
    return process;
}

struct process start_joined(const struct launch *launch, const char *const *first,
                            const char *const *second)
{
    const char *words[64] = {*first++};
    size_t count = 1;
    while (*first && count < 63)
        words[count++] = *first++;
    while (*second && count < 63)
        words[count++] = *second++;
    return start_words(launch, words);
}

static char scratch[] = "/tmp/perflet-test-XXXXXX";
static pid_t scratch_owner;

static void remove_scratch(void)
{
    if (getpid() == scratch_owner)
        run("rm", "-rf", scratch);
}

void enter_scratch(void)
{
    scratch_owner = getpid();
    if (!mkdtemp(scratch) || chmod(scratch, 0777) || chdir(scratch) || atexit(remove_scratch))
        err(1, "%s", scratch);
    const char *copy = "find \"$1/perflet\" \"$1/examples\" \"$1/tests/programs\" -maxdepth 1 "
                       "-type f -executable -exec cp -t . {} + && cp \"$2\"/workloads/* . && "
                       "chmod a+rX *";
    struct process copying = run("sh", "-c", copy, "sh", BUILD_DIRECTORY, SOURCE_DIRECTORY);
    if (copying.status != 0)
        errx(1, "cannot fill %s: %s", scratch, copying.err);
    unsetenv("DEBUGINFOD_URLS"); /* or gdb and perf would go to the network */
    setenv("PERF_BUILDID_DIR", scratch, 1);
    if (mkdir("cache", 0777) == 0)
        setenv("XDG_CACHE_HOME", format("%s/cache", scratch), 1);
}
