#include "machine.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

bool has_tracepoints(void)
{
    const char *sign = "/sys/kernel/tracing/events/syscalls/sys_enter_getppid/format";
    if (access(sign, R_OK) != 0 && unshare(CLONE_NEWNS) == 0 &&
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
        mount("nodev", "/sys/kernel/tracing", "tracefs", 0, NULL);
    return access(sign, R_OK) == 0 && may(MAY_SAMPLE_KERNEL);
}

struct process run_after_mounting(const char *mounting, const char *line, const char *argument)
{
    const char *isolation = geteuid() ? "-rm" : "-m";
    skip_unless(run("unshare", isolation, "sh", "-c", mounting).status == 0,
                "nothing can be mounted in a namespace");
    return run("unshare", isolation, "sh", "-c", format("%s && %s", mounting, line), "sh",
               argument);
}

bool has_watchpoints(void)
{
    static int variable;
    struct perf_event_attr attr = {
        .type = PERF_TYPE_BREAKPOINT, .size = PERF_ATTR_SIZE_VER1, .exclude_kernel = 1};
    attr.bp_type = HW_BREAKPOINT_W;
    attr.bp_addr = (uintptr_t)&variable;
    attr.bp_len = sizeof variable;
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    return fd >= 0 && close(fd) == 0;
}

const char *writes_in_exact(void)
{
    return format("mem:0x%s/8:w:u",
                  output_of("sh", "-c", "nm exact | awk '/ watched$/ { printf \"%s\", $1 }'"));
}

static const cpu_set_t *first_cpus(void)
{
    static cpu_set_t cpus;
    if (!CPU_COUNT(&cpus))
        sched_getaffinity(0, sizeof cpus, &cpus);
    return &cpus;
}

void move_to_cpu(unsigned nth)
{
    cpu_set_t one;
    int cpu = -1;
    for (nth %= (unsigned)CPU_COUNT(first_cpus()); !CPU_ISSET(++cpu, first_cpus()) || nth--;)
        ;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

void move_to_any_cpu(void)
{
    sched_setaffinity(0, sizeof(cpu_set_t), first_cpus());
}

static bool can_read(pid_t pid)
{
    static char byte;
    struct iovec part = {&byte, 1};
    return process_vm_readv(pid, &part, 1, &part, 1, 0) == 1;
}

static bool child_succeeds(pid_t child)
{
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

bool may_read_process(bool as_user, bool is_sibling)
{
    pid_t parent = fork();
    if (parent != 0)
        return child_succeeds(parent);
    if (as_user)
        become_user();
    prctl(PR_SET_DUMPABLE, 1); /* as it would be after an exec */
    pid_t target = fork();
    if (target == 0)
        _exit(pause());
    pid_t reader = is_sibling ? fork() : -1;
    if (reader == 0)
        _exit(!can_read(target));
    bool may = is_sibling ? child_succeeds(reader) : can_read(target);
    kill(target, SIGKILL);
    child_succeeds(target);
    _exit(!may);
}
