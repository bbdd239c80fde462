#include "watch.h"

#include <dirent.h>
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The number after "KEY:" in a process's status, or -1. */
static long status_field(long pid, const char *key)
{
    char line[256];
    long value = -1;
    snprintf(line, sizeof line, "/proc/%ld/status", pid);
    FILE *status = fopen(line, "re");
    while (status && value < 0 && fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            value = strtol(line + strlen(key), NULL, 10);
    if (status)
        fclose(status);
    return value;
}

static long find_child(pid_t parent)
{
    long child = 0;
    DIR *processes = opendir("/proc");
    if (!processes)
        err(1, "/proc");
    for (struct dirent *entry; !child && (entry = readdir(processes));) {
        long pid = strtol(entry->d_name, NULL, 10);
        child = pid > 0 && status_field(pid, "PPid:") == parent ? pid : 0;
    }
    closedir(processes);
    return child;
}

static ino_t program_of(long pid)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%ld/exe", pid);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static bool has_exited(pid_t pid, int flags)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT | flags) == 0 && info.si_pid;
}

/* This leaves out its children, and works until it is reaped. */
static double own_cpu_seconds(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
        errx(1, "cannot read the CPU time of process %d", pid);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

struct watched watch(const struct launch *launch, const char *const *recorder,
                     const char *const *command)
{
    struct watched watched = {.recorder = start_joined(launch, recorder, command)};
    pid_t pid = watched.recorder.pid;
    long child = 0;
    while (!has_exited(pid, WNOHANG) && !(child = find_child(pid)))
        usleep(1000);
    struct pollfd end = {(int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0};
    while (end.fd >= 0 && program_of(child) == program_of(pid) && poll(&end, 1, 1) == 0)
        ;

    double started = now();
    while (end.fd >= 0 && !end.revents) {
        watched.peak_kib = status_field(pid, "VmHWM:");
        poll(&end, 1, 100);
    }
    watched.command_seconds = now() - started;
    watched.cpu_while_recording = own_cpu_seconds(pid);
    close(end.fd);

    has_exited(pid, 0);
    watched.cpu_seconds = own_cpu_seconds(pid);
    watched.recorder = finish(watched.recorder);
    return watched;
}
